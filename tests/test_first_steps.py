"""init, suggest, --min-confidence and doctor."""

import csv
import json

import pytest

from tellwhy.config.loading import load_run
from tellwhy.data.task.definition import load_task
from tests.tiny import REVIEWS


def test_init_drafts_files_whose_examples_work(tellwhy_command, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("Size #;Colour;Class\n1;red;yes\n2;red; YES\n7;blue;007\n9;blue;a: b\n3;red;\n")
    assert tellwhy_command("init", rows, "-o", tmp_path / "new")[0] == 0
    path = tmp_path / "new/task.yaml"
    assert (load_task(path).classes, load_task(path).target) == (["007", "a: b", "yes"], "Class")
    assert load_run(tmp_path / "new/run.yaml").train == str(rows)
    path.write_text(edited := path.read_text().replace("  # - ", "  - "))
    checked = json.loads(tellwhy_command("check", rows, "--task", path, "--json")[1])
    assert [rule["method"] for rule in checked["explanations"]] == ["exact", "exact"]

    code, _, error = tellwhy_command("init", rows, "-o", tmp_path / "new")
    assert code == 2 and "exists already" in error and path.read_text() == edited
    code, _, error = tellwhy_command("init", rows, "-o", tmp_path / "other", "--target", "clas")
    assert code == 2 and "Did you mean 'Class'" in error


@pytest.mark.parametrize(
    ("name", "method"), [("explained", "elv"), ("seeds", "elv"), ("pool", "elv-est")]
)
def test_init_takes_prose_for_a_text_task(tellwhy_command, tmp_path, name, method):
    assert tellwhy_command("init", REVIEWS / f"{name}.jsonl", "-o", tmp_path)[0] == 0
    run = load_run(tmp_path / "run.yaml")
    assert run.method == method and (run.train or run.pool).endswith(f"{name}.jsonl")


@pytest.fixture
def half_covered(tmp_path):
    colours = ["red"] * 40 + ["green"] * 30 + ["blue"] * 3
    (tmp_path / "rows.csv").write_text(
        "id,colour\n" + "".join(f"r{n},{c}\n" for n, c in enumerate(colours))
    )
    task = {"labels": ["stop", "go"], "explanations": ["If the colour is red, stop."]}
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    return [tmp_path / "rows.csv", "--task", tmp_path / "task.yaml", "-o", tmp_path / "out.csv"]


def test_suggested_rows_are_unsure_and_unlike_each_other(tellwhy_command, half_covered):
    assert tellwhy_command("suggest", *half_covered, "-n", 2)[0] == 0
    rows = list(csv.DictReader(half_covered[-1].open()))
    assert {row["colour"] for row in rows} == {"green", "blue"}
    assert all(row["id"] == f"r{int(row['row']) - 1}" for row in rows)


def test_min_confidence_abstains_and_keeps_the_probabilities(tellwhy_command, half_covered):
    assert tellwhy_command("predict", *half_covered, "--min-confidence", 0.8)[0] == 0
    rows = list(csv.DictReader(half_covered[-1].open()))
    assert [row["prediction"] for row in rows] == ["stop"] * 40 + [""] * 33
    assert 0.5 < float(rows[-1]["p_go"]) < 0.8


def test_doctor_reports_every_part(tellwhy_command, cluster):
    code, printed, _ = tellwhy_command("doctor")
    assert code == 0, printed
    assert "starts here, on loopback" in printed and len(printed.splitlines()) == 7
