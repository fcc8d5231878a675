"""Answers in S3-style storage, which is where a submitted job keeps them."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks.simulated_teacher import chat_server, completion
from tellwhy import TellwhyError
from tellwhy.answers import runs
from tellwhy.config.loading import load_run
from tellwhy.data.storage import versions
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.pipelines.teach import teach
from tests import tickets


def test_writers_at_the_same_time_lose_nothing(s3):
    logs = [AnswerLog(str(s3 / "answers.jsonl")) for _ in range(2)]
    assert not logs[0].stamp() and not logs[0].read()
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: logs[n % 2].add([Answer({"text": "a"}, n)]), range(24)))
    assert sorted(answer.label for answer in logs[0].read()) == list(range(24))


def test_a_write_whose_reply_is_lost_counts_once(s3, monkeypatch):
    write_if = versions.write_if
    monkeypatch.setattr(versions, "write_if", lambda *arguments: write_if(*arguments) and None)
    (log := AnswerLog(str(s3 / "answers.jsonl"))).add([Answer({"text": "a"}, "billing")])
    assert len(log.read()) == 1


def test_storage_without_conditional_writes_is_refused():
    with pytest.raises(TellwhyError, match="Use s3://"):
        AnswerLog("gs://bucket/answers.jsonl")


def test_what_a_teacher_was_paid_for_outlives_the_jobs_folder(s3, tmp_path, monkeypatch):
    def job(number, url, rows):
        folder = tmp_path / f"runtime_resources/working_dir_files/{number}"
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder)
        (folder / "task.yaml").write_text(json.dumps(tickets.TASK))
        tickets.write(folder / "pool.jsonl", tickets.rows(30))
        run = {"method": "elv-est", "task": "task.yaml", "pool": "pool.jsonl"}
        teacher = {"model": "tiny", "url": url, "rows": rows}
        teach(run := load_run(run | {"answers": str(s3 / "a.jsonl"), "teacher": teacher}))
        assert sorted(path.name for path in folder.iterdir()) == ["pool.jsonl", "task.yaml"]
        return runs.store_if_any(run, runs.task_of(run), runs.pool_of(run))

    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with chat_server(lambda _: completion({"explanation": "", "label": "login"})) as server:
        first = job(1, server.url, 10)
        assert len(first.standing) == 10
        assert len(job(2, server.url, 15).standing) == len(server.requests) == 15
    first.refresh()
    assert len(first.standing) == 15 and list(s3.sizes()) == ["a.jsonl"]
