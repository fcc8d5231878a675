"""What users stored with a release opens whole, predicts as it did, and resumes."""

import csv
import hashlib
import json
import logging

import numpy as np
import pytest

import tellwhy
from tests.formats.release import RELEASE, ROWS, RUNS, read, recorded, restore

MODELS = ["quexent", "elv-est", "student"]
# int8 arithmetic differs a little between processors.
TOLERANCE = {"quexent": 1e-4, "elv-est": 1e-4, "search": 1e-4, "student": 1e-2}


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def run_again(name, folder):
    if name == "student":
        given = recorded("runs/student.json")
        return tellwhy.distill(output=folder, **given)
    return (tellwhy.tune if name == "search" else tellwhy.train)(RUNS / f"{name}.yaml", folder)


def finished(name, folder):
    """A stored model, with the record of a run that made one like it."""
    restore(name, folder)
    return restore(f"{'un' * (name == 'student')}finished/{name}", folder)


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_writes_the_columns_that_it_wrote(name, tellwhy_command, tmp_path):
    output = tmp_path / "labelled.jsonl"
    code, _, errors = tellwhy_command(
        "predict", ROWS[name], "--model", RELEASE / name, "-o", output
    )
    assert code == 0, errors
    then, now = lines_of(RELEASE / f"{name}.expected.jsonl"), lines_of(output)
    assert list(now[0]) == list(then[0])
    assert now == [pytest.approx(row, abs=TOLERANCE[name]) for row in then]


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_explains_and_scores_as_it_did(name):
    then, model = recorded(f"{name}.explained.json"), tellwhy.load(RELEASE / name)
    for old, new in zip(then["rows"], model.explain(ROWS[name]), strict=False):
        for key, value in old.items():
            is_number = isinstance(value, float)
            assert new[key] == (pytest.approx(value, abs=TOLERANCE[name]) if is_number else value)
    scores = model.evaluate(ROWS[name])
    assert {key: scores[key] for key in then["scores"]} == then["scores"]


@pytest.mark.parametrize("name", MODELS)
def test_a_finished_run_is_known_as_the_same_run(name, tmp_path):
    model = run_again(name, finished(name, tmp_path / name))
    assert model.predict(ROWS[name]) == tellwhy.load(RELEASE / name).predict(ROWS[name])


@pytest.mark.parametrize(
    ("name", "heading"), [("quexent", "Learned quantifiers"), ("elv-est", "Pseudo-labels")]
)
def test_a_finished_run_gives_its_report(name, heading, tellwhy_command, tmp_path):
    folder, report = finished(name, tmp_path / name), tmp_path / "report.html"
    code, _, errors = tellwhy_command(
        "train", RUNS / f"{name}.yaml", "-o", folder, "--report", report
    )
    assert code == 0, errors
    assert heading in report.read_text()


def test_a_cut_labelling_job_keeps_its_finished_part(tellwhy_command, tmp_path):
    rows, output = tmp_path / "rows.jsonl", tmp_path / "labelled.jsonl"
    rows.write_text(ROWS["student"].read_text() * 46)
    [part] = restore("unfinished/labelling", tmp_path).glob(".*/JOB")
    job = read(RELEASE / "unfinished/labelling.job")
    part.rename(part.with_name(hashlib.sha256(job.encode()).hexdigest()[:16]))
    code, _, errors = tellwhy_command("predict", rows, "--model", RELEASE / "student", "-o", output)
    assert code == 0, errors
    assert "Resuming" in errors
    then = lines_of(RELEASE / "student.expected.jsonl") * 46
    assert lines_of(output) == [pytest.approx(row, abs=TOLERANCE["student"]) for row in then]
    assert sorted(tmp_path.iterdir()) == [output, rows]


def resume(name, folder):
    """Checks that it ends as the model that its release would have made."""
    model = run_again(name, restore(f"unfinished/{name}", folder))
    expected = recorded(f"unfinished/{name}.expected.json")
    np.testing.assert_allclose(model.predict_proba(ROWS[name])[:12], expected, atol=TOLERANCE[name])


@pytest.mark.parametrize("name", ["quexent", "student"])
def test_an_unfinished_run_resumes_from_its_checkpoint(name, tmp_path, caplog):
    with caplog.at_level(logging.INFO, "tellwhy"):
        resume(name, tmp_path)
    assert "from step 12" in caplog.text


def test_an_unfinished_elv_est_run_resumes_after_its_first_round(tmp_path):
    """Its later rounds are today's, whose calibration trusts a few validation rows less."""
    model = run_again("elv-est", restore("unfinished/elv-est", tmp_path))
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    first = recorded("unfinished/elv-est/run/work/round-0/result.json")
    assert [each["round"] for each in metrics["rounds"]] == [0, 1]
    assert metrics["rounds"][0]["iterations"] == first["iterations"]
    assert model.evaluate(RUNS / "validation.jsonl")["macro_f1"] == pytest.approx(metrics["score"])
    now, then = (
        (folder / "run/events.jsonl").read_text().count("on the explained rows")
        for folder in (tmp_path, RELEASE / "unfinished/elv-est")
    )
    assert now == then


def test_an_unfinished_search_resumes_within_its_second_trial(cluster, tmp_path):
    resume("search", tmp_path)
    with (tmp_path / "leaderboard.csv").open() as board:
        assert [trial["status"] for trial in csv.DictReader(board)] == ["finished"] * 2
