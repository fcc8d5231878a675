"""Manifests as each released format wrote them. Never regenerate one: add the next format's."""

from pathlib import Path

import pytest

import tellwhy
from tellwhy.models.elv.network import ElvForm
from tellwhy.models.text.evidence.combiner import Combiner

FIRST = Path(__file__).parent / "1"


def test_a_fine_tuned_table_model_labels_as_it_did():
    row = {"income": 90_000, "debt ratio": "55%", "employment": "student"}
    [result] = tellwhy.load(FIRST / "quexent").explain([row])
    assert (result["prediction"], result["confidence"]) == (
        "decline",
        pytest.approx(0.736458, abs=1e-5),
    )


def test_text_models_open():
    """Their weights are not committed, so only the manifests are read."""
    elv, student = (tellwhy.load(FIRST / name) for name in ("elv-est", "student"))
    assert elv.classes_ == student.classes_ == ["negative", "neutral", "positive"]
    content = elv._opened.core.content
    assert ElvForm(**content["form"]).neighbours == 10
    assert Combiner(**content["calibration"]).seen == [True, False, True]


@pytest.mark.parametrize(("number", "pooling"), [("1", "sides"), ("2", "anchors")])
def test_a_student_is_given_its_rows_as_it_was_trained(number, pooling):
    student = tellwhy.load(FIRST.with_name(number) / "student")
    assert student._opened.core.input.pooling == pooling
