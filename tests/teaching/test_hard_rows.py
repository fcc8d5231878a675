import csv
import random
import re

import numpy as np
import pytest

import tellwhy
from benchmarks.simulated_teacher import chat_server, completion
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.pipelines.teach.threshold import plan_for, rows_kept
from tests import tickets

TASK = {
    "labels": ["approve", "decline"],
    "explanations": [
        "If income is above 60, it is always approve.",
        "If income is below 40, it is always decline.",
    ],
}
ROWS = [{"id": at, "income": random.Random(at).randrange(100)} for at in range(400)]


def truth(income):
    return "approve" if int(income) > 50 else "decline"


def respond(request):
    label = truth(request["messages"][-1]["content"].split()[-1])
    return completion({"explanation": "By its income.", "label": label})


@pytest.fixture
def server(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with chat_server(respond) as running:
        yield running


@pytest.fixture
def predict(tmp_path, server, tellwhy_command):
    """Labels ROWS with a teacher, and returns the exit code, the messages and the output."""
    tickets.write(tmp_path / "task.yaml", [TASK])
    tickets.write(tmp_path / "pool.jsonl", [{"id": -1, "income": 1}, {"id": -2, "income": 99}])
    tellwhy.load(task=TASK).fit(ROWS).save(tmp_path / "model")
    rows, output = tickets.write(tmp_path / "rows.jsonl", ROWS), tmp_path / "labelled.csv"

    def run(*options, budget=400, **keys):
        teacher = {"model": "tiny", "url": server.url, "rows": budget}
        content = {"method": "quexent", "recipe": "quick", "task": "task.yaml"}
        content |= {"pool": "pool.jsonl", "teacher": teacher} | keys
        given = "--teacher", tickets.write(tmp_path / "run.yaml", [content]), *options
        code, _, told = tellwhy_command(
            "predict", rows, "--model", tmp_path / "model", "-o", output, *given
        )
        return code, told, output.exists() and [*csv.DictReader(output.read_text().splitlines())]

    return run


def test_the_teacher_labels_the_hard_rows_and_none_twice(predict, server, tmp_path):
    code, told, rows = predict("--agreement", 0.95, "--explain")
    taught = [row for row in rows if row["labelled_by"] == "teacher"]
    assert not code and {row["labelled_by"] for row in rows} == {"model", "teacher"}
    assert np.mean([row["prediction"] == truth(row["income"]) for row in rows]) >= 0.95
    assert len(taught) == len(server.requests) < 250
    assert {row["explanation"] for row in taught} == {"By its income."}
    assert told.index("Expecting to send") < told.index(server.url.split("/")[2])
    assert "agreement with the teacher" in told and "accura" not in told
    assert len(AnswerLog(tmp_path / "run.answers.jsonl").read()) == len(taught)
    assert predict("--agreement", 0.95, "--explain")[2] == rows
    assert len(server.requests) == len(taught)


def test_the_same_rows_in_another_order_cost_nothing_and_need_no_budget(predict, server, tmp_path):
    rows, sent = predict("--agreement", 0.95)[2], len(server.requests)
    tickets.write(tmp_path / "rows.jsonl", ROWS[::-1])
    assert predict("--agreement", 0.95, budget=sent)[2] == rows[::-1]
    assert len(server.requests) == sent


def test_a_teacher_of_one_label_is_stopped_early(predict, server, monkeypatch):
    monkeypatch.setitem(globals(), "truth", lambda _: "approve")
    code, told, rows = predict("--agreement", 0.95)
    assert (code, rows) == (2, False) and "nearly every row the label 'approve'" in told
    assert len(server.requests) <= 40


@pytest.mark.parametrize(("agreement", "sent"), [(0, 0), (1, 400)])
def test_the_ends_of_the_scale(predict, server, agreement, sent):
    assert not predict("--agreement", agreement)[0]
    assert 0.97 * sent <= len(server.requests) <= sent


def test_a_persons_answer_stands_and_its_row_is_not_sent(predict, tmp_path):
    row = {name: str(cell) for name, cell in ROWS[0].items()}
    other = next(label for label in TASK["labels"] if label != truth(row["income"]))
    (log := AnswerLog(tmp_path / "run.answers.jsonl")).add([Answer(row, other)])
    first = predict("--agreement", 1)[2][0]
    assert (first["prediction"], first["labelled_by"]) == (other, "person")
    assert sum(answer.row == row for answer in log.read()) == 1


@pytest.mark.parametrize(
    ("options", "keys", "message"),
    [
        (["--agreement", 97], {}, "from 0 to 1"),
        (["--agreement", "nan"], {}, "from 0 to 1"),
        (["--min-confidence", 0.5], {}, "Leave out --min-confidence"),
        ([], {"teacher": None}, "has no teacher"),
        ([], {"budget": 20}, "Raise teacher.rows"),
    ],
)
def test_a_mistake_stops_it_before_any_row_is_sent(predict, server, options, keys, message):
    code, told, rows = predict(*options, **keys)
    assert code == 2 and message in told and not rows and not server.requests


def test_it_stays_within_the_budget_if_the_teacher_differs_more_than_expected(predict):
    told = predict(budget=1)[1]
    coin = random.Random(0)
    budget = int(re.search(r"Raise teacher.rows to (\d+)", told)[1])
    with chat_server(lambda _: completion({"label": coin.choice(TASK["labels"])})) as other:
        code, told, rows = predict(teacher={"model": "odd", "url": other.url, "rows": budget})
    assert code == 2 and "Replies so far are kept" in told and not rows
    assert 0 < len(other.requests) <= budget


@pytest.mark.parametrize("is_misleading", [False, True])
def test_the_agreement_is_met_however_good_the_confidence_is(is_misleading):
    confidence, allowed = np.linspace(1, 0.7, 2000), 60
    differs = np.random.default_rng(0).random(2000) > confidence[:: -1 if is_misleading else 1]
    plan, misses = plan_for(confidence, np.ones(2000), allowed), 0
    for seed in range(400):
        unseen = differs.copy()

        def disagree(places, unseen=unseen):
            unseen[places] = False
            return differs[places]

        kept = rows_kept(plan, 2000, seed, disagree)
        misses += unseen[:kept].sum() > allowed
        assert kept > (50 if is_misleading else 500)
    assert misses <= 20
