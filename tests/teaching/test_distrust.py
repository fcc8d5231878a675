import json
import logging

import numpy as np
import pytest

import tellwhy
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.data.task.definition import load_task
from tellwhy.pipelines.teach.weighing import weigh_teacher
from tests import tickets

TASK = load_task({"labels": ["a", "b", "c"]})
TRUTH, NOBODY = np.arange(300) % 3, np.full(300, -1)
LOGITS = 2 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(300, 3))


def test_a_teacher_that_is_better_than_the_task_is_left_alone():
    by_people = np.where(np.arange(300) < 60, TRUTH, -1)
    for people in (NOBODY, by_people):
        assert (weigh_teacher(TASK, TRUTH, LOGITS, people) == TRUTH).all()


def test_a_label_that_is_only_rarer_than_the_task_makes_it_is_left_alone():
    rare = np.where(LOGITS[:, 2] - LOGITS[:, :2].max(1) > 3, 2, TRUTH % 2)
    assert 3 < (rare == 2).sum() < 30 and (weigh_teacher(TASK, rare, LOGITS, NOBODY) == rare).all()


def test_a_label_that_the_teacher_never_gives_comes_from_the_task():
    labels = weigh_teacher(TASK, TRUTH % 2, LOGITS, NOBODY)
    assert ((labels == 2) == (LOGITS.argmax(-1) == 2)).all() and np.mean(labels == TRUTH) > 0.85


def test_a_teacher_of_nearly_one_label_is_set_aside():
    assert (weigh_teacher(TASK, TRUTH * (np.arange(300) < 15), LOGITS, NOBODY) == -1).all()


def test_peoples_answers_mend_a_teacher_that_swaps_two_labels():
    swapped, by_people = np.array([1, 0, 2])[TRUTH], np.where(np.arange(300) < 60, TRUTH, -1)
    assert np.mean(weigh_teacher(TASK, swapped, LOGITS, by_people) == TRUTH) > 0.9


@pytest.mark.long
@pytest.mark.parametrize(
    "said",
    [
        {"billing": "login", "delivery": "login"},
        {"delivery": "login"},
        {"billing": "login", "login": "billing"},
    ],
)
def test_a_bad_teacher_does_not_spoil_a_model(tmp_path, word_encoder, caplog, said):
    caplog.set_level(logging.INFO, "tellwhy")
    rows, log = tickets.rows(150), AnswerLog(tmp_path / "answers.jsonl")
    log.add(Answer({"text": r["text"]}, said.get(r["label"], r["label"]), by="t") for r in rows)
    if is_checked := "login" in said:
        log.add(Answer({"text": r["text"]}, r["label"], random=True) for r in rows[:45])
    run = {"method": "elv-est", "task": tickets.write(tmp_path / "task.yaml", [tickets.TASK])}
    run |= {"pool": tickets.write(tmp_path / "pool.jsonl", [{"text": r["text"]} for r in rows])}
    run |= {"retrieval": {"model": word_encoder}, "predictor": {"entailment": False}}
    model = tellwhy.train(run | {"answers": log.path}, tmp_path / "model")
    assert tickets.accuracy(model, tickets.rows(60, 1)) > 0.9
    assert ("billing, 15 rows: it says login for 15" in caplog.text) == is_checked


def test_a_teacher_of_one_label_moves_no_rule_of_a_table(tmp_path, loans):
    run = {"method": "quexent", "recipe": "quick", "task": loans / "task.yaml"}
    run |= {"pool": (rows := loans / "rows.jsonl"), "answers": tmp_path / "answers.jsonl"}
    before = tellwhy.train(run, tmp_path / "before").predict_proba(rows)
    cells = [json.loads(line) for line in rows.read_text().splitlines()]
    features = ({k: str(v) for k, v in row.items() if k != "decision"} for row in cells)
    AnswerLog(run["answers"]).add(Answer(row, "decline", by="t") for row in features)
    assert (tellwhy.train(run, tmp_path / "after").predict_proba(rows) == before).all()
