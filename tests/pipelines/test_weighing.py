"""QuExEnt's quick recipe, which the review page trains by."""

import json
import random
from pathlib import Path

import pytest

import tellwhy
from tellwhy.apps.review.retraining import retrain
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.data.task.definition import load_task

EXAMPLES = Path(__file__).parents[2] / "examples"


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
    assert weighed == tellwhy.load(tmp_path / "page/model").explain(rows) != unweighed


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


@pytest.mark.parametrize("default", [None, "decline"])
@pytest.mark.parametrize(
    ("recipe", "seeds"),
    [("quick", range(8)), pytest.param("thorough", [1], marks=pytest.mark.long)],
)
def test_true_answers_do_not_make_the_tutorials_rules_worse(
    tmp_path, tiny_nli, default, recipe, seeds
):
    task, pool = load_task(EXAMPLES / "loans.yaml").to_json(), EXAMPLES / "loans.csv"
    task["explanations"].append("Three or more late payments almost always mean a decline.")
    (tmp_path / "task.yaml").write_text(json.dumps(task | {"default": default}))
    before = tellwhy.evaluate(pool, tmp_path / "task.yaml")["accuracy"]
    rows = [{k: str(v) for k, v in row.items()} for row in open_source(pool).table().to_pylist()]
    run = {"method": "quexent", "task": tmp_path / "task.yaml", "pool": pool, "model": tiny_nli}
    for seed in seeds:
        log = AnswerLog(tmp_path / f"{seed}.jsonl")
        log.add(Answer(row, row["decision"]) for row in random.Random(seed).sample(rows, 50))
        model = tellwhy.train(run, tmp_path / str(seed), answers=log.path, recipe=recipe)
        assert model.evaluate(pool)["accuracy"] >= before
