"""QuExEnt's quick recipe, which the review page trains by."""

import json

import pytest

import tellwhy
from tellwhy.apps.review.retraining import retrain
from tellwhy.data.task.answer_log import Answer, AnswerLog


@pytest.fixture
def run_file(loans, tmp_path):
    run = {"method": "quexent", "task": str(loans / "task.yaml"), "pool": str(loans / "rows.jsonl")}
    (tmp_path / "run.yaml").write_text(json.dumps(run))
    return tmp_path / "run.yaml"


def answer(run_file, loans, count):
    rows = map(json.loads, (loans / "rows.jsonl").read_text().splitlines()[:count])
    AnswerLog(run_file.with_name("run.answers.jsonl")).add(
        Answer({k: str(v) for k, v in row.items() if k != "decision"}, row["decision"], random=True)
        for row in rows
    )


def test_the_command_gives_the_pages_model_and_trains_again_on_new_answers(
    run_file, loans, tmp_path
):
    rows = loans / "rows.jsonl"
    unweighed = tellwhy.train(run_file, tmp_path / "model", recipe="quick").explain(rows)
    assert unweighed == tellwhy.load(task=loans / "task.yaml").explain(rows)
    answer(run_file, loans, 40)
    retrain(run_file, tmp_path / "page")
    weighed = tellwhy.train(run_file, tmp_path / "model", recipe="quick").explain(rows)
    assert weighed == tellwhy.load(tmp_path / "page").explain(rows) != unweighed


def test_it_weighs_the_rules_on_a_file_of_labelled_rows(run_file, loans, tmp_path):
    rows = loans / "rows.jsonl"
    model = tellwhy.train(run_file, tmp_path / "model", recipe="quick", train=rows, validation=rows)
    accuracy = model.evaluate(rows)["accuracy"]
    assert accuracy > tellwhy.evaluate(rows, loans / "task.yaml")["accuracy"]
    assert json.loads((tmp_path / "model/run/metrics.json").read_text())["score"] == accuracy


def test_it_has_no_stages_and_nothing_to_search(run_file, tmp_path):
    with pytest.raises(tellwhy.TellwhyError, match="Leave out 'stages'"):
        tellwhy.train(run_file, tmp_path / "model", recipe="quick", stages=[{"synthetic": {}}])
    with pytest.raises(tellwhy.TellwhyError, match="no settings to search"):
        tellwhy.tune(run_file, tmp_path / "search", recipe="quick")
