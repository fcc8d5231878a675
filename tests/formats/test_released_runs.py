"""An earlier release's results and answers are kept, and its unfinished work starts afresh."""

import csv
import json

import pytest

import tellwhy
from tellwhy.answers.audit import audit_of
from tests import tickets
from tests.answers.stores import store_of
from tests.formats.release import FIRST, SECOND, THIRD, restore


def finished(name, folder):
    """A stored model, with the record of a run that made one like it."""
    return restore(FIRST, f"finished/{name}", restore(FIRST, name, folder))


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_finished_run_is_left_as_it_is_and_gives_its_report(tellwhy_command, tmp_path):
    folder, report = finished("quexent", tmp_path / "model"), tmp_path / "report.html"
    before, run = contents(folder), FIRST / "runs/quexent.yaml"
    code, _, errors = tellwhy_command("train", run, "-o", folder, "--report", report)
    assert code == 0, errors
    assert "an earlier release finished" in errors and "Learned quantifiers" in report.read_text()
    assert contents(folder) == before


def test_a_finished_run_is_refused_and_kept_if_a_setting_has_gone_since(tmp_path):
    before = contents(finished("quexent", tmp_path))
    with pytest.raises(tellwhy.TellwhyError, match=r"differs in: reading.*earlier release"):
        tellwhy.train(FIRST / "runs/quexent.yaml", tmp_path, reading="exact")
    assert contents(tmp_path) == before


def test_an_unfinished_run_starts_afresh_and_says_so(tmp_path, caplog):
    run, folder = SECOND / "runs/linear.yaml", restore(SECOND, "unfinished", tmp_path / "old")
    model = tellwhy.train(run, folder, answers=None)
    assert "starts afresh" in caplog.text
    rows = tickets.rows(60, seed=1)
    fresh = tellwhy.train(run, tmp_path / "new", answers=None)
    assert model.explain(rows) == fresh.explain(rows)
    assert tickets.accuracy(model, rows) > 0.95


@pytest.mark.long
def test_an_unfinished_search_keeps_its_finished_trial(cluster, tmp_path):
    restore(FIRST, "search", tmp_path)
    first = json.loads((tmp_path / "trials/001.json").read_text())
    tellwhy.tune(FIRST / "runs/search.yaml", tmp_path)
    with (tmp_path / "leaderboard.csv").open() as board:
        assert [trial["status"] for trial in csv.DictReader(board)] == ["finished"] * 2
    assert first.items() <= json.loads((tmp_path / "trials/001.json").read_text()).items()


def test_a_file_of_answers_opens_whole():
    store = store_of(THIRD / "project/run.yaml")
    assert (len(store.persons), len(store.teachers), len(audit_of(store).blind)) == (31, 10, 30)
    assert not (store.damaged or store.outside or store.disputed or store.unknown)
    rows = zip(store.pool.cells(list(store.standing)), store.standing.values(), strict=True)
    assert all(answer.row.items() <= row.items() for row, answer in rows)
