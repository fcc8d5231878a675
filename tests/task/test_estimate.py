import json

import numpy as np
import pytest
from scipy.special import expit, softmax
from scipy.stats import binomtest

from tellwhy.data.task.definition import load_task
from tellwhy.data.task.estimate import describe, estimate
from tellwhy.data.task.label_space import label_space
from tellwhy.models.text.evidence import calibration

ONE = load_task({"labels": ["a", "b", "c"]})
MANY = load_task({"labels": ["a", "b", "c"], "multi_label": True})


def population(task, rows=20_000, spread=3.0):
    """Calibrated logits, and true answers that are drawn from them."""
    random = np.random.default_rng(0)
    logits = random.normal(0, spread, (rows, 3)) - [0, 0, 2]
    if task.multi_label:
        return logits, (random.random(logits.shape) < expit(logits)).astype(np.int8)
    return logits, (logits + random.gumbel(size=logits.shape)).argmax(-1)


def audits(rows, size=100):
    random = np.random.default_rng(1)
    return [random.choice(rows, size, replace=False) for _ in range(200)]


def calibration_error(task, logits, truth):
    answers = label_space(task)
    probabilities = answers.probabilities(logits)
    confidence = answers.confidence(probabilities)
    gaps = confidence - answers.same(truth, answers.decide(probabilities))
    return np.abs(np.bincount((confidence * 10).astype(int), gaps)).sum() / len(gaps)


def test_figures_are_those_counted_by_hand():
    probabilities = np.eye(3)[[0, 0, 1, 1, 1]]
    found = json.loads(json.dumps(estimate(ONE, np.array([0, 1, 1, 1, -1]), probabilities)))
    exact = binomtest(3, 4).proportion_ci(method="exact")
    assert found["rows"] == 4
    assert found["accuracy"] == pytest.approx({"value": 0.75, "low": exact.low, "high": exact.high})
    a, b, c = found["labels"]
    assert [a[key]["value"] for key in ("precision", "recall", "share")] == [0.5, 1, 0.25]
    assert (b["label"], b["rows"], b["recall"]["value"]) == ("b", 3, pytest.approx(2 / 3))
    assert (c["precision"], c["recall"], c["share"]["low"]) == (None, None, 0)
    assert [each["min_confidence"] for each in found["thresholds"]] == [None] * 4


@pytest.mark.parametrize("task", [ONE, MANY])
def test_intervals_hold_the_truth(task):
    logits, truth = population(task)
    probabilities = label_space(task).probabilities(logits)

    def figures(rows):
        found = estimate(task, truth[rows], probabilities[rows])
        return [found["accuracy"], *map(found["labels"][2].get, ("precision", "recall", "share"))]

    true = [each["value"] for each in figures(slice(None))]
    held = [
        [each["low"] <= value <= each["high"] for each, value in zip(figures(a), true, strict=True)]
        for a in audits(len(truth))
    ]
    assert np.mean(held, 0).min() >= 0.92


@pytest.mark.parametrize("task", [ONE, MANY])
def test_a_threshold_reaches_its_precision_on_other_rows(task):
    answers = label_space(task)
    logits, truth = population(task, spread=5)
    probabilities = answers.probabilities(logits)
    right = answers.same(truth, answers.decide(probabilities))
    confidence = answers.confidence(probabilities)
    reached = [
        right[confidence >= each["min_confidence"]].mean() >= each["precision"]
        for rows in audits(len(truth))
        for each in estimate(task, truth[rows], probabilities[rows])["thresholds"]
        if each["min_confidence"] is not None
    ]
    assert len(reached) > 100
    assert np.mean(reached) >= 0.95


def test_a_threshold_keeps_all_the_rows_that_tie_at_it():
    truth = np.array([0] * 60 + [1] * 40)
    found = estimate(ONE, truth, np.tile([0.9, 0.1, 0], (100, 1)))
    assert found["thresholds"][0] == {"precision": 0.8, "min_confidence": None, "kept": None}


def test_an_unanswered_row_is_wrong_and_is_never_kept():
    choices = np.array([0] * 50 + [-1] * 50)
    found = estimate(ONE, np.zeros(100, int), np.tile([0.9, 0.1, 0], (100, 1)), choices)
    assert found["accuracy"]["value"] == 0.5
    assert found["thresholds"][1] == {"precision": 0.9, "min_confidence": 0.9, "kept": 0.5}
    assert found["thresholds"][2]["min_confidence"] is None  # 50 rows cannot show 95%
    assert estimate(ONE, np.zeros(2, int), np.eye(3)[:2], np.full(2, -1))["accuracy"]["value"] == 0


def temperature(task, logits, truth):
    return calibration.temperature(task, logits, calibration.is_right(task, logits, truth))


@pytest.mark.parametrize("task", [ONE, MANY])
@pytest.mark.parametrize("scale", [0.2, 5])
def test_the_temperature_calibrates_other_rows(task, scale):
    logits, truth = population(task, spread=4)
    logits *= scale
    errors = [
        calibration_error(task, logits * temperature(task, logits[rows], truth[rows]), truth)
        for rows in audits(len(truth))[:30]
    ]
    assert calibration_error(task, logits, truth) > 0.1
    assert np.mean(errors) < (0.08 if task.multi_label else 0.05)


@pytest.mark.parametrize("truth", [[0, 0, 0], [1, 1, 1]])
def test_three_rows_move_the_temperature_only_a_little(truth):
    logits = np.tile([2.0, 0, -np.inf], (3, 1))
    scale = temperature(ONE, logits, np.array(truth))
    assert (scale > 1) == (truth[0] == 0)
    assert 0.5 < softmax(scale * logits[0]).max() < 0.95


def test_rows_that_show_nothing_leave_the_temperature_alone():
    assert temperature(ONE, np.zeros((4, 3)), np.zeros(4, int)) == pytest.approx(1, abs=1e-3)


def test_the_description():
    found = estimate(ONE, np.zeros(50, int), np.tile([0.9, 0.1, 0], (50, 1)))
    shares = {"a": 0.75, "b": 0.25, "c": 0}
    lines = describe({"estimate": found, "shares": shares, "audit": {"pool": "pool.csv"}})
    assert lines[0].startswith("Accuracy is 100% (93-100), from 50 random rows of pool.csv.")
    assert lines[3] == "  b: share 25.0%, precision unknown, recall unknown"
    assert lines[-1] == "For 90% precision, --min-confidence 0.9 keeps about 100% of rows."
    [unknown] = describe({"estimate": estimate(ONE, np.array([-1]), np.eye(3)[:1])})
    assert "unknown" in unknown
    assert "tellwhy review RUN" in unknown


def test_the_description_hides_no_label():
    task = load_task({"labels": list(range(30))})
    lines = describe({"estimate": estimate(task, np.arange(30), np.eye(30))})
    assert [line.partition(":")[0].strip() for line in lines[1:31]] == list(map(str, range(30)))
