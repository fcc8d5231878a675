"""The tutorials' commands, as printed, but for tiny models in place of the default ones."""

import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.storage.places import Place
from tellwhy.models.saved import read_manifest
from tellwhy.models.student.model import Student
from tellwhy.models.student.network import StudentEncoder
from tellwhy.pipelines.elv.preparing import Screen
from tests.tiny import REVIEWS

ROOT = Path(__file__).parents[1]


def follow(page, folder, added):
    """`added` holds more arguments for the commands that begin with each of its keys."""
    shutil.copytree(ROOT / "examples", folder / "examples")
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S))
    for start, arguments in added.items():
        script, count = re.subn(rf"(?m)^(tellwhy {start}.*)$", rf"\1 {arguments}", script)
        assert count
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-e", "-c", script],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_the_table_tutorial_gets_better_as_it_goes(tiny_nli, tmp_path):
    done = follow("tutorial-tables.md", tmp_path, {"train": f"model={tiny_nli}"})
    assert "Warning" not in done.stderr and done.stdout.count("exact:") == 2
    before, after = map(float, re.findall(r"Accuracy ([\d.]+)% on 120 rows", done.stdout))
    assert 70 < before < after
    report = (tmp_path / "runs/loans/training.html").read_text()
    assert all(part in report for part in ("Learning curves", "Learned quantifiers", "Forgetting"))
    assert "Labels: approve, decline." in (tmp_path / "runs/loans/model/README.md").read_text()


@pytest.fixture(scope="module")
def text(tiny_nli, tiny_encoder, tiny_seq2seq, tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    added = {
        "predict .*described": f"--model {tiny_nli}",
        "train .*run.yaml": f"retrieval.model={tiny_encoder} predictor.entailment=false "
        "self_training.rounds=1",
        "train .*elv-est": f"predictor.model={tiny_encoder} predictor.nli_model={tiny_nli} "
        f"generator.model={tiny_seq2seq} generator.max_new_tokens=4 "
        f"retrieval.model={tiny_encoder} self_training.threshold=0",
        "distill": f"model={tiny_encoder} training.learning_rate=0.01 training.epochs=20",
    }
    return folder / "runs", follow("tutorial-text.md", folder, added).stdout


def test_the_text_tutorial_ends_with_a_student_that_learnt_from_its_teacher(text):
    runs, printed = text
    assert "Pseudo-labels" in (runs / "training.html").read_text()
    assert "agrees with its teacher on" in printed
    taught, learnt = (
        tellwhy.load(runs / name).predict_proba(REVIEWS / "pool.jsonl")
        for name in ("reviews", "student")
    )
    assert np.abs(learnt - taught).mean() < 0.7 * np.abs(taught.mean(0) - taught).mean()


@pytest.fixture(scope="module")
def student(text):
    folder = Place.at(text[0] / "student")
    return Student.from_manifest(folder, read_manifest(folder))


def test_the_export_gives_the_torch_models_labels_whatever_the_batch(student):
    from tellwhy.data.io.reading import open_source

    rows = open_source(REVIEWS / "test.jsonl").table()
    passages, _ = student.input.passages(rows, student._tokenizer)
    exported = student.logits(passages)
    in_torch = StudentEncoder(f"{student.folder}/predictor", student.input).score(passages)
    np.testing.assert_allclose(exported, in_torch, atol=0.1 * np.ptp(in_torch))
    assert np.mean(exported.argmax(-1) == in_torch.argmax(-1)) >= 0.9
    np.testing.assert_array_equal(student.logits(passages[5:6]), exported[5:6])


def test_a_student_labels_without_torch_or_ray(student):
    program = (
        "import sys, tellwhy;"
        f"tellwhy.predict([{{'text': 'soft ' * 900, 'aspect': 'bed'}}], model='{student.folder}');"
        "print({'torch', 'ray', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


def test_cached_models_load_by_their_hub_names_at_once_if_the_hub_is_out_of_reach(
    student, tiny_nli, tmp_path
):
    for name, folder in (("reviews", student.folder.path), ("nli", tiny_nli)):
        repository = tmp_path / f"models--someone--{name}"
        shutil.copytree(folder, repository / "snapshots" / ("a" * 40))
        (repository / "refs").mkdir()
        (repository / "refs/main").write_text("a" * 40)
    row = {"text": "Soft.", "aspect": "bed"}
    program = (
        f"import tellwhy; print(tellwhy.predict([{row}], model='someone/reviews'));"
        f"tellwhy.predict([{row}], '{REVIEWS}/task.yaml', 'someone/nli');"
        "from tellwhy.retrieval.encoder import SentenceEncoder as S; S('someone/nli', 'cpu')"
    )
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        hub = {"HF_ENDPOINT": f"http://127.0.0.1:{deaf.getsockname()[1]}", "HF_HUB_OFFLINE": "0"}
        variables = os.environ | hub | {"HF_HUB_CACHE": str(tmp_path), "NO_PROXY": "127.0.0.1"}
        done = subprocess.run(
            [sys.executable, "-c", program], env=variables, capture_output=True, text=True
        )
    assert done.returncode == 0 and "Retrying" not in done.stderr, done.stderr
    assert done.stdout == f"{tellwhy.predict([row], model=student.folder.path)}\n"


def test_a_screen_keeps_the_rows_of_which_the_student_is_sure(student):
    rows = pa.table({"text": ["The bed was soft.", "Rude staff.", ""], "aspect": ["bed"] * 3})
    confidence = student.label(rows, explain=False).probabilities.max(-1)
    assert Screen(student, np.median(confidence))(rows) == rows.take([confidence.argmax()])


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [(5, {}, "has 5 rows"), (50, {"trainig.epochs": 1}, "Did you mean 'training'")],
)
def test_a_bad_distillation_is_refused_at_once(text, tmp_path, rows, settings, message):
    pool = [{"text": "Soft.", "aspect": "bed"}] * rows
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.distill(text[0] / "reviews", pool, tmp_path / "student", settings)
    assert not (tmp_path / "student").exists()
