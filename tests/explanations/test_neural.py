"""With `reading: neural`, the NLI model gets each condition in the words that it was written in."""

import pytest


@pytest.mark.parametrize("guess", [False, True])
@pytest.mark.parametrize(
    ("sentence", "clause"),
    [
        ("Reject if sales are over 500 or it seems odd.", "sales are over 500 or it seems odd"),
        ("Reject if the note has fewer than 4 words.", "the note has fewer than 4 words"),
        (
            "Review if sales exceed 300 in the East, 500 in the West and 700 elsewhere.",
            "sales exceed 300 in the East, 500 in the West and 700 elsewhere",
        ),
        ("Corporate orders are rejected. They can afford it.", "Corporate orders"),
    ],
)
def test_a_condition_is_one_clause_with_all_its_words(trade, sentence, clause, guess):
    rulebook = trade("orders").read(sentence, exact=False, guess=guess)
    assert [rule.condition.text for rule in rulebook.active] == [clause]


def test_a_stated_condition_is_put_into_words(trade):
    stated = {"text": "Large orders are rejected.", "when": "sales > 500"}
    [clause] = trade("orders").read(stated, exact=False).clauses
    assert "500" in clause.text and clause.columns == ("sales",)


@pytest.mark.parametrize(
    "sentence", ["Everything else is approved.", "Reject if the age is over 9."]
)
def test_what_the_model_cannot_judge_gives_no_evidence(trade, sentence):
    assert not trade("orders").read(sentence, exact=False).active
