"""A glossary gives the user's own words, and `check` offers its lines where two readings fit."""

import json
import random

import pyarrow as pa
import pytest

import tellwhy
from tellwhy.data.io.yaml_files import parse_yaml
from tellwhy.data.task.definition import load_task, save_task
from tellwhy.errors import TellwhyError
from tellwhy.explanations.choices import choices_for
from tellwhy.explanations.rules.conditions import columns_of
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table

COLUMNS = "Amount of damage, Wildlife Size, Wildlife Species, Phase, Cost Repair, Cost Total"
STRIKES = [
    dict(zip(COLUMNS.split(", "), cells, strict=True))
    for cells in [
        ("None", "Medium", "Canada goose", "Climb", 0, 0),
        ("Minor", "Small", "Unknown bird - small", "Landing Roll", 100, 400),
        ("Medium", "Large", "Mallard", "Approach", 2000, 2500),
        ("Substantial", "Small", "Barn owl", "Climb", 9000, 90000),
    ]
]
TRIPS = [
    {
        "pickup": "2019-03-01 10:00:00",
        "dropoff": f"2019-03-01 {end}:00",
        "fare": fare,
        "tip": tip,
        "pickup_borough": origin,
        "dropoff_borough": destination,
    }
    for end, fare, tip, origin, destination in [
        ("10:10", 10, 1, "Queens", "Bronx"),
        ("10:50", 40, 20, "Bronx", "Queens"),
        ("11:30", 80, 0, "Queens", "Queens"),
    ]
]
DAMAGE = {"order": {"damage": ["None", "Minor", "Medium", "Substantial"]}}
PHONES = {
    "words": {
        "bill": "MonthlyCharges",
        "paying": "MonthlyCharges",
        "autopay": 'PaymentMethod contains "automatic"',
        "phone-only": "InternetService is No",
        "with us": "tenure",
    },
    "units": {"tenure": "months"},
}


def task_of(*explanations, **settings):
    return {"labels": ["flag", "pass", "hold"], "explanations": list(explanations)} | settings


def read(rows, sentence, **settings):
    task = load_task(task_of(sentence, **settings))
    return read_rulebook(task, profile_table([pa.Table.from_pylist(rows)], task))


def when(rulebook):
    rules = rulebook.active
    return " ; ".join(as_when(rule.condition, rulebook.profile) for rule in rules) or None


def choices(rulebook):
    return choices_for(rulebook.readings[0], 0, rulebook.task, rulebook.profile)


@pytest.mark.parametrize(
    ("subject", "meant"),
    [
        ("Customers with a bill over $100", "MonthlyCharges > 100"),
        ("Bills over $100", "MonthlyCharges > 100"),
        ("Customers who pay more than $80", "MonthlyCharges > 80"),
        ("Customers who pay by mailed check", 'PaymentMethod is "Mailed check"'),
        ("Customers who have paid over $5,000 in total", None),
        ("Customers on autopay", 'PaymentMethod contains "automatic"'),
        ("Customers not on autopay", 'PaymentMethod does not contain "automatic"'),
        ("Phone only seniors", 'InternetService is "No" and SeniorCitizen is yes'),
        ("Customers who have been with us for over 3 years", "tenure > 36"),
        ("Customers in their first 6 months", "tenure <= 6"),
    ],
)
def test_words_stand_for_columns_and_conditions(trade, subject, meant):
    rulebook = trade("phones").read(f"{subject} are high risk.", glossary=PHONES)
    assert when(rulebook) == meant


@pytest.mark.parametrize(
    ("sentence", "meant"),
    [
        ("Flag rides lasting over 45 minutes.", "minutes(pickup, dropoff) > 45"),
        ("Flag any ride that lasted over an hour.", "hours(pickup, dropoff) > 1"),
        ("Flag rides under 15 minutes.", "minutes(pickup, dropoff) < 15"),
        ("Flag a generosity above 30%.", "tip / fare > 0.3"),
    ],
)
def test_a_word_stands_for_a_calculation(sentence, meant):
    words = {"lasting": "minutes(pickup, dropoff)", "generosity": "tip / fare"}
    assert when(read(TRIPS, sentence, glossary={"words": words})) == meant


def test_a_word_leaves_a_longer_name_its_own_column():
    glossary = {"words": {"cost": "Cost Total"}}
    assert "Total" in when(read(STRIKES, "Flag a cost over 500.", glossary=glossary))
    assert "Repair" in when(read(STRIKES, "Flag a repair cost over 500.", glossary=glossary))


@pytest.mark.parametrize(
    ("explanation", "flagged"),
    [
        ("Flag it if the damage is medium or worse.", [2, 3]),
        ("Flag it if the damage is better than medium.", [0, 1]),
        ("Flag it if the damage is between minor and medium.", [1, 2]),
        ({"text": "Flag bad ones.", "when": "Amount of damage > Minor"}, [2, 3]),
    ],
)
def test_an_order_holds_whichever_values_the_rows_have(explanation, flagged):
    task = task_of(explanation, glossary=DAMAGE)
    wanted = ["flag" if at in flagged else None for at in range(4)]
    assert tellwhy.load(task=task).predict(STRIKES) == wanted
    assert [tellwhy.load(task=task).predict([row])[0] for row in STRIKES] == wanted


def test_worse_needs_words_that_say_which_way_is_worse():
    rows = [{"band": band} for band in ("low", "medium", "high")]
    assert when(read(rows, "Flag it if the band is medium or worse.")) is None
    rows = [{"risk": row["band"]} for row in rows]
    assert tellwhy.load(task=task_of("Flag it if risk is medium or worse.")).predict(rows) == [
        None, "flag", "flag",
    ]  # fmt: skip


def test_an_unknown_subject_is_taken_for_the_row_only_if_no_column_could_hold_it():
    [rule] = read(STRIKES, "Flag strikes on approach.").active
    assert "takes 'strikes' for any row" in rule.notes[0]
    assert when(read(TRIPS, "Flag taxis with a fare over 50.")) == "fare > 50"
    assert when(read(STRIKES, "Flag gulls on approach.")) is None
    [rule] = read(STRIKES, "Flag critters on approach.", glossary={"rows": "critter"}).active
    assert not rule.notes


@pytest.mark.parametrize(
    "sentence",
    [
        "Flag it if the damage is medium or worse.",
        "Flag it if the damage is large.",
        "Flag strikes with small wildlife during landing.",
        "Strikes with small wildlife during landing are flagged.",
    ],
)
def test_a_test_is_not_moved_to_another_column_or_passed_over(sentence):
    assert when(read(STRIKES, sentence)) is None


def test_unknown_is_an_empty_cell_or_one_that_says_so():
    task = task_of("Flag it if the species is unknown.")
    rows = [*STRIKES, STRIKES[0] | {"Wildlife Species": None}]
    assert tellwhy.load(task=task).predict(rows) == [None, "flag", None, None, "flag"]


@pytest.mark.parametrize(
    ("sentence", "last"),
    [
        ("Tenure under 12 is high, 12 to 24 is medium, and anything longer is low.", "> 24"),
        ("Tenure under 1 year is high, 1 to 3 is medium, and anything above that is low.", "> 36"),
        ("Tenure over 36 is low, 12 to 36 is medium, anything shorter is high.", "< 12"),
        ("Tenure under 12 is high, and longer tenures are low.", ">= 12"),
    ],
)
def test_the_last_band_starts_where_the_one_before_it_ends(trade, sentence, last):
    rulebook = trade("phones").read(sentence, glossary={"units": {"tenure": "months"}})
    assert when(rulebook).endswith(f" ; tenure {last}")


@pytest.mark.parametrize(
    ("rows", "sentence", "readings"),
    [
        (STRIKES, "Flag a cost over 50,000.", {"Cost Total > 50000", "Cost Repair > 50000"}),
        (
            TRIPS,
            "Flag trips in Queens.",
            {'pickup_borough is "Queens"', 'dropoff_borough is "Queens"'},
        ),
        (STRIKES, "Flag critters on approach.", {'Phase is "Approach"'}),
    ],
)
def test_each_choice_has_a_glossary_line_that_gives_it(rows, sentence, readings):
    offered = choices(read(rows, sentence))
    assert {choice.when for choice in offered} == readings
    for choice in offered:
        assert when(read(rows, sentence, glossary=parse_yaml(choice.glossary, ""))) == choice.when


def test_a_missing_order_is_asked_for():
    [choice] = choices(read(STRIKES, "Flag it if the damage is medium or worse."))
    assert choice.glossary == "order: {Amount of damage: [Medium, Minor, None, Substantial]}"


def test_two_columns_are_listed_though_other_words_stop_the_sentence_too():
    offered = choices(read(STRIKES, "Flag dubious ones with a cost over 500."))
    assert [choice.when for choice in offered] == [None, None]
    assert "Cost Repair" in offered[0].glossary + offered[1].glossary


def test_no_sample_moves_a_sentence_to_another_column(trade):
    phones = trade("phones").table.to_pylist()
    cases = [
        (phones, "Flag seniors paying over $80 a month.", {"SeniorCitizen", "MonthlyCharges"}),
        (phones, "Flag charges over $200.", None),
        (phones, "Flag customers with no phone service.", {"PhoneService"}),
        (TRIPS, "Flag trips from Queens.", {"pickup_borough"}),
        (TRIPS, "Flag trips in the Bronx.", None),
        (STRIKES, "Flag medium damage.", {"Amount of damage"}),
    ]
    draw = random.Random(0)
    for rows, sentence, columns in cases:
        for size in (1, 1, 1, 2, 2, 3):
            active = read(draw.sample(rows, size), sentence).active
            assert not active or set(columns_of(active[0].condition)) == columns, sentence


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["7590-VHVEG"], "category"),
        (["7590-VHVEG", "5575-GNVDE", "3668-QPYBK"], "category"),
        (["1012 AB", "3511 CX", "9711 LM", "2511 DP"], "category"),
        (["3-star", "4-star"], "number"),
        (["3 stars", "1 star", "4 stars"], "number"),
    ],
)
def test_an_id_that_starts_with_digits_is_no_number(cells, kind):
    profile = profile_table([pa.table({"code": cells})], load_task(task_of()))
    assert profile.columns["code"].kind == kind


@pytest.mark.parametrize(
    ("section", "entry", "problem"),
    [
        ("words", "price: faer", "no column 'faer'. Did you mean 'fare'"),
        ("words", "big: fare >", "expected a value"),
        ("words", "lasting: minutes(pickup)", "two dates"),
        ("words", "Tip: fare", "hides the column 'tip'"),
        ("words", "pickup borough: fare > 5", "hides the column 'pickup_borough'"),
        ("words", "hold: fare > 5", "hides the label"),
        ("words", "not: fare", "grammar"),
        ("words", "price: [fare]", "valid string"),
        ("rows", "- fare", "hides the column 'fare'"),
        ("units", "distance: miles", "no column 'distance'"),
        ("units", "fare: dolars", "Did you mean 'dollars'"),
        ("units", "pickup_borough: miles", "does not hold numbers"),
        ("order", "borough: [Queens, Bronx]", "could be any of"),
        ("order", "fare: [low, high]", "not categories"),
        ("order", "pickup_borough: [Queens, queens]", "twice"),
        ("order", "pickup_borough: Queens", "valid list"),
    ],
)
def test_a_bad_entry_gets_an_error_with_its_line(tmp_path, section, entry, problem):
    path = tmp_path / "task.yaml"
    path.write_text(
        "labels: [flag, hold]\nexplanations: [Flag a fare over 5.]\n"
        f"glossary:\n  {section}:\n    # a comment\n    {entry}\n"
    )
    with pytest.raises(TellwhyError, match=f"task.yaml, line 6.*{problem}"):
        tellwhy.load(task=path).predict(TRIPS)


def test_a_glossary_is_saved_with_its_task(tmp_path):
    task = load_task(task_of(glossary=DAMAGE | {"rows": ["strike"], "words": {737: "Phase is x"}}))
    save_task(task, tmp_path / "task.yaml")
    assert load_task(tmp_path / "task.yaml") == task
    assert "glossary" not in load_task(task_of()).to_json()


def test_check_gives_the_choices_in_text_json_and_its_report(tellwhy_command, tmp_path):
    rows, task, report = (tmp_path / name for name in ("rows.jsonl", "task.yaml", "report.html"))
    rows.write_text("\n".join(map(json.dumps, STRIKES)))
    task.write_text(json.dumps(task_of("Flag a cost over 500.")))
    line = "words: {cost: Cost Repair}"
    assert line in tellwhy_command("check", rows, "--task", task, "--report", report)[1]
    assert line in report.read_text()
    [rule] = json.loads(tellwhy_command("check", rows, "--task", task, "--json")[1])["explanations"]
    assert {"when": "Cost Repair > 500", "glossary": line, "note": None} in rule["choices"]


def test_init_drafts_a_glossary_whose_guesses_are_valid(tellwhy_command, tmp_path):
    rows = [
        {"trip_id": at, **trip, **strike, "wait": at, "label": "ab"[at % 2]}
        for at, (trip, strike) in enumerate(zip(TRIPS, STRIKES, strict=False))
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert tellwhy_command("init", tmp_path / "rows.jsonl", "-o", tmp_path)[0] == 0
    drafted = (tmp_path / "task.yaml").read_text()
    assert load_task(tmp_path / "task.yaml").glossary.rows == ["trip"]
    task = load_task(parse_yaml(drafted.replace("    # ", "    "), ""))
    assert task.glossary.words == {"cost": "Cost Repair", "lasting": "minutes(pickup, dropoff)"}
    assert task.glossary.order["Wildlife Size"] == ["Small", "Medium", "Large"]
    assert list(task.glossary.units) == ["wait"]
    assert not read_rulebook(task, profile_table([pa.Table.from_pylist(rows)], task)).active


def test_an_adjective_that_is_a_value_is_read_of_the_column_that_holds_it():
    rows = [
        {"roast level": level, "roasted_kg": kg} for kg, level in enumerate(["Dark", "Light"] * 3)
    ]
    assert when(read(rows, "Flag light roasts.")) == 'roast level is "Light"'
