"""What the reader leaves unread, what it takes for granted, and what reaches the NLI model."""

import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.explanations.rules.conditions import OneOf
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table

LABELS = ["approve", "review", "reject"]


def read(rows, *explanations, nli="prose", **settings):
    task = load_task({"labels": LABELS, "explanations": explanations} | settings)
    return read_rulebook(task, profile_table([pa.Table.from_pylist(rows)], task), nli=nli)


def predict(rows, *explanations, **settings):
    task = {"labels": LABELS, "explanations": explanations} | settings
    return tellwhy.load(task=task, strict=False).predict(rows)


SALES = [{"sales": 900, "segment": "Corporate"}, {"sales": 20, "segment": "Consumer"}]
VAGUE = "Reject dubious orders with sales over 500."


def test_an_unread_sentence_gives_its_stopping_words_and_a_start(caplog):
    rulebook = read(SALES, VAGUE)
    [reading] = rulebook.readings
    assert (reading.unread, rulebook.active, rulebook.clauses) == (("dubious",), [], [])
    assert as_when(reading.partial, rulebook.profile) == "sales > 500"
    assert f'("{VAGUE}") is unread' in caplog.text and "'dubious'" in caplog.text


def test_one_unread_alternative_leaves_the_whole_sentence_unread():
    sentence = "Reject if sales are over 500 or the buyer looks shifty."
    assert predict(SALES, sentence, labels=["approve", "reject"]) == [None, None]


def test_a_guess_passes_over_words_and_says_which(caplog):
    [reading] = read(SALES, "Reject sales over 500 at the flagship.", guess=True).active
    assert "flagship" in " ".join(reading.ignored) and "is read without" in caplog.text


def test_a_guess_does_not_pass_over_a_word_that_turns_the_label_round():
    assert not read(SALES, "We stopped approving sales over 500.", guess=True).active


def test_only_a_clause_about_prose_reaches_an_untrained_model():
    rows = [
        row | {"message": "I have waited three weeks and nobody has called me"} for row in SALES
    ]
    [clause] = read(rows, "Review if sales are over 500 and the message sounds angry.").clauses
    assert (clause.text, clause.columns) == ("the message sounds angry", ("message",))
    assert not read(rows, VAGUE).clauses


def test_a_trained_model_is_given_any_clause():
    assert read(SALES, "Reject orders that seem dubious.", nli="any").clauses


@pytest.mark.parametrize(
    ("sentence", "note"),
    [
        ("Reject Corprate orders.", "takes 'Corprate' to mean 'Corporate'."),
        ("Reject if the segmnet is Corporate.", "takes 'segmnet' to mean 'segment'."),
        ("Rejcet Corporate orders.", "takes 'Rejcet' to mean 'reject'."),
        ("Reject if the segment is Retail.", "names 'Retail', which no row has in 'segment'."),
    ],
)
def test_what_is_taken_for_granted_is_said(sentence, note, caplog):
    [reading] = read(SALES, sentence).active
    assert reading.notes == (note,) and note in caplog.text


@pytest.mark.parametrize(
    ("cell", "written"), [("Ireland", "Iceland"), ("premium plus", "premium"), ("Gold", '"Golds"')]
)
def test_a_like_value_is_not_the_value(cell, written):
    rows = [{"kind": cell}, {"kind": "other"}]
    assert predict(rows, f"Reject if the kind is {written}.") == [None, None]


def test_a_number_is_english_beside_a_file_with_decimal_commas():
    rows = [{"income": "60.000,50"}, {"income": "700,25"}]
    assert predict(rows, "Approve if income is above 50,000.") == ["approve", None]


@pytest.mark.parametrize("tenures", [(6, 30), (1, 9), (1, 30)])
def test_years_meet_a_column_without_a_unit_only_by_the_glossary(tenures):
    sentence, rows = "Approve a tenure of over 2 years.", [{"tenure": n} for n in tenures]
    assert not read(rows, sentence).active
    rulebook = read(rows, sentence, glossary={"units": {"tenure": "months"}})
    assert as_when(rulebook.conditions[0], rulebook.profile) == "tenure > 24"


def test_a_percentage_meets_a_column_of_shares_that_is_named_as_percentages():
    rows = [{"Win %": share, "Games": 30} for share in (0.75, 0.5, 0.25)]
    assert predict(rows, "Approve teams that won over 60% of games.") == ["approve", None, None]


def test_the_noun_for_the_rows_is_not_the_date_that_is_named_after_it():
    rows = [row | {"ordered": "2026-03-02"} for row in SALES]
    assert predict(rows, "Review all orders except Consumer.") == ["review", None]


@pytest.mark.parametrize(
    ("test", "when"),
    [
        ("region is north", 'region is "north"'),
        ("the region is not far east", 'region is not "far east"'),
        ("region is south or north", 'region in ["south", "north"]'),
        ("region is east, west or south", 'region in ["east", "west", "south"]'),
        ("priority is high", 'priority is "high"'),
        ("the region is dangerous", None),
    ],
)
def test_on_one_row_a_named_column_takes_a_value_that_the_row_lacks(test, when):
    rulebook = read([{"region": "south", "priority": "low"}], f"If {test}, reject.")
    [reading] = rulebook.readings
    assert (reading.condition and as_when(reading.condition, rulebook.profile)) == when


def test_a_noun_for_all_the_rows_is_not_the_values_that_end_in_it():
    rows = [{"vessel": kind, "draft": 2} for kind in ("Narrow Boat", "Fishing Boat", "Yacht")]
    assert predict(rows, "Reject boats with a draft over 1.") != ["reject", "reject", None]


def test_a_verb_that_is_in_a_dates_name_leaves_its_not_to_the_test():
    rows = [{"MakeDate": "2026-03-02", "milk": milk} for milk in ("Cow", "Goat")]
    assert predict(rows, "Reject those not made from cow milk.") == [None, "reject"]


def test_high_needs_enough_rows(caplog):
    assert not read(SALES[:1], "Reject high sales.").active
    assert "too few rows" in caplog.text


@pytest.mark.parametrize("separator", [", ", " or "])
def test_a_list_of_500_values_is_read_exactly(separator):
    codes = tuple(f"SKU-{number:04}" for number in range(500))
    rows = [{"sku": "SKU-0007"}, {"sku": "SKU-9000"}]
    [reading] = read(rows, f"If the sku is {separator.join(codes)}, reject.").active
    assert reading.condition == OneOf("sku", codes)


def test_a_long_id_keeps_its_digits():
    rows = [{"account": 712345678901234561}, {"account": 712345678901234562}]
    assert predict(rows, "Review if account is 712345678901234561.") == ["review", None]


def test_a_nested_key_is_a_column():
    rows = [{"order": {"total": 900, "tax": 1}}, {"order": {"total": 5, "tax": 900}}]
    assert predict(rows, "Review if order.total is above 100.") == ["review", None]


@pytest.mark.parametrize("labels", [("positive", "negative"), (1, 0), ("present", "absent")])
def test_two_labels_stand_for_the_targets_name(labels):
    rows, task = [{"glucose": 180}, {"glucose": 90}], {"labels": labels, "target": "diabetes"}
    assert predict(rows, "Glucose over 140 means diabetes.", **task) == list(labels)
    assert predict(rows, "Patients with glucose under 100 do not have diabetes.", **task) == list(
        labels
    )


ORDERS = [
    {"sales": 900, "segment": "Corporate"},
    {"sales": 900, "segment": "Consumer"},
    {"sales": 20, "segment": "Corporate"},
    {"sales": 20, "segment": "Consumer"},
]


@pytest.mark.parametrize(
    ("sentences", "wanted"),
    [
        (
            ["Reject sales over 500.", "Everything else is approved."],
            "reject reject approve approve",
        ),
        (
            ["Reject sales over 500.", "Review all other Corporate orders."],
            "reject reject review -",
        ),
        (["Reject sales over 500; the others are approved."], "reject reject approve approve"),
        (["Reject sales over 500. Review Corporate ones instead."], "review reject - -"),
        (["Reject sales over 500 except Corporate ones, which are reviewed."], "review reject - -"),
        (["Reject sales over 500, but approve Corporate orders."], "approve reject approve -"),
        (
            ["Corporate orders must have sales over 500 to be approved, otherwise reject."],
            "approve - reject -",
        ),
    ],
)
def test_rules_that_refer_to_one_another(sentences, wanted):
    assert [label or "-" for label in predict(ORDERS, *sentences)] == wanted.split()
