"""Training again into a model's folder replaces it in one step, and never with less to go by."""

import json
import shutil
from contextlib import suppress
from itertools import count

import pytest

import tellwhy
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tests import tickets
from tests.review.runs import LOANS, decision, loans, write_run

ROW = [{"income": 40, "debt": 0}]


class Killed(BaseException):
    pass


@pytest.fixture
def run_file(tmp_path):
    run_file = write_run(tmp_path, LOANS + "default: decline\n", recipe="quick")
    rows = [{name: str(cell) for name, cell in row.items()} for row in loans(10)]
    AnswerLog(tmp_path / "run.answers.jsonl").add(Answer(row, decision(row)) for row in rows)
    tellwhy.train(run_file, tmp_path / "model")
    return run_file


def kill_at(step, patch):
    """Each change to a file is a step. After the kill there are none, not even to tidy up."""
    steps = count()

    def mortal(method):
        def call(*arguments):
            if next(steps) >= step:
                raise Killed
            return method(*arguments)

        return call

    for name in ("write", "remove", "link_to"):
        patch.setattr(Place, name, mortal(getattr(Place, name)))


def test_a_kill_at_any_step_leaves_the_old_model_or_the_new(run_file, tmp_path, monkeypatch):
    (tmp_path / "model/notes.txt").write_text("Mine.")
    (task := tmp_path / "task.yaml").write_text(task.read_text().replace("50", "30"))
    found = []
    for step in count():
        folder = shutil.copytree(tmp_path / "model", tmp_path / str(step))
        with monkeypatch.context() as patch, suppress(Killed):
            kill_at(step, patch)
            tellwhy.train(run_file, folder)
            break
        found += tellwhy.load(folder).predict(ROW)
        assert tellwhy.train(run_file, folder).predict(ROW) == ["approve"]
        assert (folder / "notes.txt").exists() and not (
            folder / ".retraining/tellwhy.json"
        ).exists()
    assert found == sorted(found, reverse=True) and set(found) == {"decline", "approve"}


def test_a_text_model_is_whole_at_every_step_of_its_replacement(
    tmp_path, word_encoder, monkeypatch
):
    rows, folder, remove = tickets.rows(45), tmp_path / "model", Place.remove
    keys = {"retrieval": {"model": word_encoder}, "predictor": {"entailment": False}}
    run_file = write_run(tmp_path, tickets.TASK, rows, method="elv-est", **keys)
    tellwhy.train(run_file, folder)
    told = list(tickets.TASK["labels"].values())
    swapped = {"labels": dict(zip(tickets.WORDS, told[::-1], strict=True))}
    (tmp_path / "task.yaml").write_text(json.dumps(swapped))
    found = []

    def remove_and_look(place):
        remove(place)
        found.extend(tellwhy.load(folder).predict(["invoice charge"]))

    monkeypatch.setattr(Place, "remove", remove_and_look)
    tellwhy.train(run_file, folder)
    assert found == sorted(found) and set(found) == {"billing", "login"}


def test_a_full_disk_is_a_message_and_leaves_the_old_model(
    run_file, tmp_path, monkeypatch, tellwhy_command
):
    def write(place, content):
        raise OSError(28, "No space left on device")

    (tmp_path / "task.yaml").write_text(LOANS.replace("50", "30"))
    monkeypatch.setattr(Place, "write", write)
    code, _, said = tellwhy_command("train", run_file, "-o", tmp_path / "model")
    assert code and "No space left" in said
    assert tellwhy.load(tmp_path / "model").predict(ROW) == ["decline"]


@pytest.mark.parametrize("new_answers", [0, 2])
def test_answers_that_cannot_be_found_are_an_error(run_file, tmp_path, new_answers):
    renamed = run_file.rename(tmp_path / "loans.yaml")
    AnswerLog(tmp_path / "loans.answers.jsonl").add([Answer({"id": "1"}, "approve")] * new_answers)
    before = (tmp_path / "model/tellwhy.json").read_bytes()
    for keys in ({}, {"answers": tmp_path / "misspelt.jsonl"}):
        with pytest.raises(tellwhy.TellwhyError, match=r"'answers: run\.answers\.jsonl'"):
            tellwhy.train(renamed, tmp_path / "model", **keys)
    assert (tmp_path / "model/tellwhy.json").read_bytes() == before
    tellwhy.train(renamed, tmp_path / "model", answers=tmp_path / "run.answers.jsonl")


def test_another_export_of_the_pool_trains_into_the_same_folder(run_file, tmp_path):
    tickets.write(tmp_path / "pool.jsonl", [row | {"income": 99, "new": 1} for row in loans()])
    tellwhy.train(run_file, tmp_path / "model")
    assert json.loads((tmp_path / "model/run/metrics.json").read_text())["shares"]["approve"] > 0.5
