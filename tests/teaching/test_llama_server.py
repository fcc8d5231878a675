"""A real LLM behind a real server, from the run file to the answers file."""

import csv
import json
import shutil
import socket
import subprocess
from contextlib import suppress
from pathlib import Path
from urllib.request import urlopen

import pytest

import tellwhy
from tellwhy import TellwhyError
from tellwhy.config.loading import load_run
from tellwhy.data.task.answer_log import AnswerLog
from tellwhy.data.task.definition import load_task
from tellwhy.pipelines.teach import teach
from tests.cluster.harness import wait_for

pytestmark = [
    pytest.mark.long,
    pytest.mark.skipif(not shutil.which("llama-server"), reason="llama-server is not on PATH"),
]

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
REPAIRS = Path(__file__).parents[2] / "examples/repairs"
KEY = "only-for-this-test"


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    from tests.teaching.gguf_file import write_gguf

    write_gguf(MODEL, weights := tmp_path_factory.mktemp("llama") / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = ["--host", "127.0.0.1", "--port", str(port), "--api-key", KEY]
    limits = ["--threads", "1", "--parallel", "1", "--ctx-size", "1024", "--predict", "100"]

    def is_ready():
        assert server.poll() is None, "llama-server ended"
        with suppress(OSError), urlopen(f"http://127.0.0.1:{port}/health"):
            return True

    with subprocess.Popen(["llama-server", "-m", weights, *address, *limits]) as server:
        try:
            wait_for(is_ready, 120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_a_real_model_labels_and_explains_rows(url, tmp_path, monkeypatch):
    texts = ["The tap drips.", "A fuse blew.", "My sink is blocked.", "No lights.", "wet " * 1500]
    (tmp_path / "pool.jsonl").write_text("\n".join(json.dumps({"text": text}) for text in texts))
    log = AnswerLog(tmp_path / "answers.jsonl")
    keys = {"task": REPAIRS / "task.yaml", "pool": tmp_path / "pool.jsonl", "answers": log.path}
    run = load_run({"method": "elv-est", "teacher": {"model": MODEL, "url": url}, **keys})

    monkeypatch.setenv("OPENAI_API_KEY", "wrong")
    with pytest.raises(TellwhyError, match="refused the key"):
        teach(run)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    teach(run)

    answers = [each for each in log.read() if not each.skipped]
    assert len(log.read()) == 5 and len(answers) >= 3  # so small a model may ramble until cut off
    assert [a.skipped for a in log.read() if a.row["text"] == texts[-1]] == ["too long"]
    assert {answer.label for answer in answers} <= set(load_task(run.task).classes)
    assert any(len(answer.explanation.split()) > 2 for answer in answers)


def test_a_real_model_labels_the_hard_rows(url, tmp_path, monkeypatch, tellwhy_command):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    rules = [
        'Messages that mention "tap" are plumber.',
        'Messages that mention "fuse" are electrician.',
    ]
    task = {"labels": ["plumber", "electrician"], "explanations": rules}
    texts = ["The tap drips.", "A fuse blew.", "My sink is blocked.", "No lights.", "A pipe burst."]
    (rows := tmp_path / "rows.csv").write_text("\n".join(["text", *texts]))
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    tellwhy.load(task=task).fit(rows).save(tmp_path / "model")
    run = {"method": "quexent", "recipe": "quick", "task": "task.yaml", "pool": "rows.csv"}
    (tmp_path / "run.yaml").write_text(json.dumps(run | {"teacher": {"model": MODEL, "url": url}}))

    options = "--model", tmp_path / "model", "--teacher", tmp_path / "run.yaml", "--agreement", 0.6
    code, _, told = tellwhy_command("predict", rows, "-o", tmp_path / "out.csv", *options)

    labelled = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    taught = {row["text"]: row["prediction"] for row in labelled if row["labelled_by"] == "teacher"}
    answers = AnswerLog(tmp_path / "run.answers.jsonl").read()
    assert not code and "tokens" in told and len(taught) >= 2
    assert taught == {each.row["text"]: each.label for each in answers if not each.skipped}
