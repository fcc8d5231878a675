"""How conditions that hold, fail or are unknown become labels."""

import numpy as np
import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.explanations.settling import read_rulebook, weigh
from tellwhy.explanations.table.profile import profile_table
from tellwhy.loader.kinds import Untrained
from tellwhy.models.nli.lazy_encoder import LazyEncoder

RICH = "Approve if income is above 50."
INDEBTED = "Decline if debt is above 60."
_random = np.random.default_rng(0)
ROWS = [
    {"income": int(income), "debt": int(debt), "age": int(age)}
    for income, debt, age in _random.integers(100, size=(300, 3))
]


def model(*explanations, labels=("approve", "decline"), **settings):
    return tellwhy.load(task={"labels": labels, "explanations": explanations, **settings})


@pytest.mark.parametrize("gap", [None, "", "n/a", float("nan")])
def test_a_missing_value_is_unknown_rather_than_false(gap):
    known = ["70", "20"] if isinstance(gap, str) else [70.0, 20.0]
    rows = [{"income": income} for income in (*known, gap)]
    assert model(RICH).predict(rows) == ["approve", "decline", None]
    assert model("Decline unless income is above 50.").predict(rows) == ["approve", "decline", None]


def test_a_known_part_settles_a_condition_where_logic_allows():
    rows = [{"income": None, "debt": 10}, {"income": None, "debt": 90}, {"income": 70, "debt": 10}]
    either = model("Approve if income is above 50 or debt is below 30.")
    both = model("Approve if income is above 50 and debt is below 30.")
    assert either.predict(rows) == ["approve", None, "approve"]
    assert both.predict(rows) == [None, "decline", "approve"]


def test_two_columns_of_words_compare_whatever_their_case():
    places = [("Spain", " spain"), ("Spain", "Italy"), ("Italy", ""), ("Peru", "Peru")]
    rows = [{"billing country": one, "shipping country": other} for one, other in places]
    rule = model("Decline if the billing country differs from the shipping country.")
    assert rule.predict(rows) == ["approve", "decline", None, "approve"]


def test_a_failing_rule_counts_for_the_other_label_more_weakly():
    holding, failing = model(RICH).predict_proba([{"income": 70}, {"income": 20}])
    assert 0.5 < failing[1] < holding[0]


def test_many_failing_rules_lose_to_one_that_holds():
    rules = [INDEBTED, "Decline if age is below 20.", "Decline if income is above 90.", RICH]
    assert model(*rules).predict([{"income": 70, "debt": 10, "age": 40}]) == ["approve"]


def test_a_default_takes_the_rows_for_which_no_rule_holds():
    rows = [{"income": 70}, {"income": 20}, {"income": None}]
    labels = ("approve", "decline", "refer")
    assert model(RICH, labels=labels).predict(rows) == ["approve", None, None]
    assert model(RICH, labels=labels, default="refer").predict(rows)[1:] == ["refer", "refer"]


def test_guess_labels_every_row_but_gives_no_reason_without_evidence():
    explained = model(RICH, guess=True).explain([{"income": 20}, {"income": None}])
    assert [row["prediction"] for row in explained] == ["decline", "approve"]
    assert (explained[1]["confidence"], explained[1]["explanation"]) == (0.5, None)


def test_guess_keeps_the_exact_part_beside_a_clause_that_names_no_column(caplog):
    guessing = model("Approve if income is above 50 and they own a boat.", guess=True)
    assert guessing.predict([{"income": 70}, {"income": 20}]) == ["approve", "decline"]
    assert "is read without 'they own a boat'" in caplog.text


def test_five_restatements_do_not_outvote_two_other_rules():
    restated = [
        RICH,
        "An income over 50 means approve.",
        "Applicants with an income of 51 or more are approved.",
        "If income > 50, approve.",
        "Approve when income is not below 52.",
    ]
    rows = [{"income": 70, "debt": 90, "age": 10}, *ROWS]
    assert model(*restated, INDEBTED, "Decline if age is below 20.").predict(rows)[0] == "decline"
    once, five_times = (model(*rules).predict_proba(rows) for rules in ([RICH], restated))
    assert np.median(np.abs(once - five_times)) < 0.01


@pytest.mark.parametrize("weighing", ["equal", "agreement"])
def test_a_row_is_labelled_alike_in_any_batch(weighing):
    rules = ["Approve high incomes.", "Decline if debt is above average."]
    task = load_task(
        {"labels": ["approve", "decline"], "explanations": rules, "weighing": weighing}
    )
    # Sorted, so that no batch is like the whole.
    table = pa.Table.from_pylist(ROWS).sort_by("income")
    shards = [table.slice(start, 37) for start in range(0, len(table), 37)]
    untrained = Untrained(LazyEncoder("never loaded", 128))
    whole = untrained.fit(task, lambda: [table]).label(table, explain=True)
    model = untrained.fit(task, lambda: shards)
    parts = [model.label(shard, explain=True) for shard in shards]
    by_shard = np.concatenate([part.probabilities for part in parts])
    np.testing.assert_allclose(by_shard, whole.probabilities, atol=1e-6)
    reasons = [reason for part in parts for reason in part.reasons["explanation"].to_pylist()]
    assert reasons == whole.reasons["explanation"].to_pylist()


def weights(labelled, **settings):
    """Of three rules about noisy copies of the label, and a last one that has it backwards."""
    random = np.random.default_rng(0)
    truth = random.integers(2, size=500)
    names = ["income", "savings", "tenure", "debt"]
    table = pa.table({name: (1 - truth) * 100 + random.normal(0, 40, 500) for name in names})
    rules = [f"Approve if {name} is above 50." for name in names[:3]] + [INDEBTED]
    task = load_task({"labels": ["approve", "decline"], "explanations": rules, **settings})
    rulebook = read_rulebook(task, profile_table([table], task))
    labels = np.where(np.arange(500) < labelled, truth, -1) if labelled else None
    return weigh(rulebook, table, labels).weights


def test_equal_weighing_leaves_distinct_rules_alike():
    np.testing.assert_array_equal(weights(0, weighing="equal"), 1)


def test_agreement_weighs_down_the_rule_that_the_others_contradict():
    *sound, backwards = weights(0, weighing="agreement")
    assert backwards < 0.6 and min(sound) > 1


def test_a_few_labels_weigh_down_the_rule_that_is_wrong():
    *sound, backwards = weights(30)
    assert backwards < min(sound) / 5
