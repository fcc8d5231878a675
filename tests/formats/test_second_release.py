"""What release d95dc3b stored, in model format 3 and run format 1."""

import json

import numpy as np
import pytest

import tellwhy
from tests import tickets
from tests.formats.release import SECOND, recorded, restore

ROWS = dict.fromkeys(["fitted-text", "linear", "tags", "student"], SECOND / "tickets.jsonl")
ROWS |= {"rules": SECOND / "loans.csv", "stacked": SECOND / "reviews.jsonl"}


def lines_of(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


def assert_alike(then, now, name):
    # Processors differ in their int8 arithmetic, and in which of equally near neighbours they find.
    tolerance = {"student": 1e-2, "linear": 2e-3}.get(name, 1e-4)
    for old, new in zip(then, now, strict=True):
        for key, value in old.items():
            is_number = isinstance(value, float)
            assert new[key] == (pytest.approx(value, abs=tolerance) if is_number else value)


@pytest.mark.parametrize("name", ROWS)
def test_a_stored_model_predicts_as_it_did_and_so_does_a_copy(name, tmp_path):
    model, then = tellwhy.load(SECOND / name), lines_of(SECOND / f"{name}.expected.jsonl")
    model.save(tmp_path / "copy")
    for each in (model, tellwhy.load(tmp_path / "copy")):
        assert_alike(then, each.explain(ROWS[name]), name)


@pytest.mark.parametrize("name", ROWS)
def test_a_stored_model_explains_as_it_did_but_for_keyword_rules_that_do_not_hold(name):
    then = recorded(f"{name}.explained.json", SECOND)["rows"]
    for row in then:
        if row.get("explanation") and row["explanation"].startswith("Like "):
            row["explanation"] = row["explanation"].partition(" Messages that mention")[0]
    assert_alike(then, tellwhy.load(SECOND / name).explain(ROWS[name])[:6], name)


def resumed(name, folder):
    run = SECOND / f"runs/{name}.yaml"
    return tellwhy.train(run, restore(f"unfinished/{name}", folder, SECOND), answers=None)


def test_an_unfinished_run_about_aspects_ends_as_it_would_have(tmp_path):
    probabilities = resumed("stacked", tmp_path).predict_proba(ROWS["stacked"])
    expected = recorded("unfinished/stacked.expected.json", SECOND)
    np.testing.assert_allclose(probabilities[:12], expected, atol=1e-4)


def test_an_unfinished_run_on_plain_text_keeps_its_rounds_and_goes_on(tmp_path):
    """Its later rounds weigh the sources as today's do."""
    model, first = resumed("linear", tmp_path), "run/pseudo-labels/round-1.parquet"
    assert (tmp_path / first).read_bytes() == (SECOND / "unfinished/linear" / first).read_bytes()
    assert json.loads((tmp_path / "run/metrics.json").read_text())["kept_round"] > 1
    expected = np.array(recorded("unfinished/linear.expected.json", SECOND))
    assert (model.predict_proba(ROWS["linear"])[:12].argmax(-1) == expected.argmax(-1)).all()
    assert tickets.accuracy(model, tickets.rows(60, seed=1)) > 0.95
