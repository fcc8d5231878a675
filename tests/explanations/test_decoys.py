"""Sentences that are written from known conditions are read rightly or not at all.

Each is read on a seeded table among decoy columns and values, and again with a further column and
more rows. It is also read without its own column, where any reading is a wrong one.
"""

import random

import numpy as np
import pyarrow as pa
import pytest

from tellwhy.data.task.definition import load_task
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table

# A column, its cells, and the ways to speak of it. Each is a decoy for the others.
NUMBERS = {
    "age": (
        18,
        90,
        ["the customer age is {}", "the customer is {} years old", "the applicant is {}"],
    ),
    "vehicle_age": (0, 25, ["the vehicle is {} years old", "the vehicle age is {}"]),
    "years_employed": (0, 40, ["they have been employed for {} years"]),
    "loan_duration_months": (6, 72, ["the loan duration is {} months", "the loan runs {} months"]),
    "policy_age_years": (0, 30, ["the policy is {} years old"]),
    "amount": (200, 9000, ["the amount is {} DM", "the amount is ${}"]),
    "annual_income": (9000, 90000, ["the annual income is {}", "they earn ${}"]),
    "MonthlyCharges": (10, 150, ["the monthly bill is ${}", "monthly charges are {}"]),
    "TotalCharges": (10, 9000, ["total charges are {}"]),
    "savings_balance": (0, 5000, ["savings are {}", "they have savings of {} DM"]),
    "freight_cost": (10, 900, ["the freight cost is ${}", "freight is {}"]),
    "weight_kg": (1, 90, ["the weight is {} kg", "it weighs {} kg"]),
}
WORDS = {
    "personal_status": (["divorced male", "single male", "female"], ["the personal status is {}"]),
    "property": (["building society savings", "real estate", "other"], ["the property is {}"]),
    "pickup_zone": (["Harlem", "Astoria", "Soho"], ["the pickup zone is {}"]),
    "dropoff_zone": (["Harlem", "Astoria", "Midtown"], ["the drop-off zone is {}"]),
    "PaperlessBilling": (["yes", "no"], ["paperless billing is {}"]),
    "foreign_worker": (["yes", "no"], ["foreign worker is {}"]),
}
SIGNS = {"over": ">", "under": "<", "at least": ">=", "no more than": "<=", "more than": ">"}
COLUMNS = [*NUMBERS, *WORDS]


def table_of(names, rows):
    """A longer table starts with the rows of a shorter one."""

    def cells(name):
        draw = random.Random(name)
        if name in NUMBERS:
            return [str(draw.randint(*NUMBERS[name][:2])) for _ in range(rows)]
        return [draw.choice(WORDS[name][0]) for _ in range(rows)]

    return pa.table({name: cells(name) for name in names})


def clause_about(name, draw):
    """Some words, and the condition that they were written from."""
    if name in WORDS:
        value = draw.choice(WORDS[name][0])
        return draw.choice(WORDS[name][1]).format(value), f'{name} is "{value}"'
    low, high, wordings = NUMBERS[name]
    sign, number = draw.choice(list(SIGNS)), draw.randint(low + 1, high - 1)
    wording = draw.choice(wordings).replace("${}", "{} $").replace("{} $", "{0} ${1:,}")
    return wording.replace("{}", "{0} {1:,}").format(sign, number), f"{name} {SIGNS[sign]} {number}"


def read(told, profile):
    return read_rulebook(
        load_task({"labels": ["refer", "pay", "deny"], "explanations": [told]}), profile
    )


def profiled(table):
    return profile_table([table], load_task({"labels": ["a", "b"]}))


@pytest.mark.parametrize("seed", range(40))
def test_a_sentence_is_right_or_unread_whatever_else_the_table_holds(seed):
    draw = random.Random(seed)
    *names, further = draw.sample(COLUMNS, draw.randint(5, 10))
    tables = [table_of(names, 12), table_of([*names, further], 12), table_of(names, 200)]
    profiles, right = list(map(profiled, tables)), 0
    for _ in range(5):
        parts = [clause_about(name, draw) for name in draw.sample(names, draw.randint(1, 2))]
        words, when = map(draw.choice([" and ", " or "]).join, zip(*parts, strict=True))
        sentence = draw.choice(["Refer if {}.", "If {}, refer it."]).format(words)
        for table, profile in zip(tables, profiles, strict=True):
            if (found := read(sentence, profile)).active:
                meant = read({"text": sentence, "when": when}, profile)
                is_right = np.array_equal(found.exact_truth(table), meant.exact_truth(table))
                assert is_right, (sentence, as_when(found.conditions[0], profile))
                right += 1
    assert right >= 3
    for name in set(COLUMNS) - set(names):
        sentence = f"Refer if {clause_about(name, random.Random(f'{seed}{name}'))[0]}."
        found = read(sentence, profiles[2])
        assert not found.active, (sentence, as_when(found.conditions[0], profiles[2]))
