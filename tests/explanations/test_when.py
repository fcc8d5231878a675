"""The `when:` language: what each form selects, and that it is printed back with that meaning."""

from collections import Counter

import pyarrow as pa
import pytest

from tellwhy import TellwhyError
from tellwhy.data.task.definition import load_task
from tellwhy.explanations.rules.printing import as_when, in_words
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table

TABLE = pa.table(
    {
        "sales": [100.0, 200.0, 0.0, 50.0, None],
        "profit": [40.0, 20.0, 5.0, -10.0, 1.0],
        "Sales Tax": [0.1, 0.2, 0.3, 0.4, 0.5],
        "ordered": ["2026-12-20", "2025-11-03", "2024-12-25", "2026-02-28", "2026-02-30"],
        "shipped": ["2026-12-27", "2025-11-04", "2024-12-20", "2026-03-31", "2026-03-01"],
        "note": ["You could WIN a car", "Open the window", "win-win", "Café", None],
        "code": ["AB-12", "ab-12", "CD-3", "AB-x", ""],
        "tags": [["vip", "new"], ["non-vip"], [], ["VIP"], None],
        "order": [{"total": 900}, {"total": 5}, {"total": None}, None, {"total": 101}],
        "account": [712345678901234561, 712345678901234562, 1, 2, 3],
        "level": ["low", "medium", "high", "low", "high"],
        "team": ["a", "a", "a", "b", "b"],
        "paid": ["yes", "no", "yes", "no", ""],
    }
)
SETTINGS = {"labels": ["hit", "miss"], "today": "2026-12-25"}
PROFILE = profile_table([TABLE], load_task(SETTINGS))


def read(when):
    told = {"text": "Stated.", "label": "hit", "when": when}
    return read_rulebook(load_task(SETTINGS | {"explanations": [told]}), PROFILE)


def selected(rulebook):
    return "".join("-?+"[truth + 1] for truth in rulebook.truth_of(TABLE)[:, 0])


@pytest.mark.parametrize(
    ("when", "rows"),
    [
        ("profit / sales > 0.3", "+-?-?"),
        ("profit / sales > 30%", "+-?-?"),
        ("(sales - profit) * 2 >= 120", "++-+?"),
        ("sales - profit * 2 > 60", "-+-+?"),
        ("sales - (profit - 10) = 70", "+--+?"),
        ("2 * profit < sales", "++-+?"),
        ("sales > 2 * profit + 1k", "----?"),
        ("sales_tax + 0.2 = 0.3", "+----"),
        ("abs(profit) between 5 and 10", "--++-"),
        ("profit between -1 * sales and sales", "++-+?"),
        ("(sales > 60 or profit < 0) and (paid)", "+---?"),
        ("days(ordered, shipped) > 5", "+--+?"),
        ("shipped - ordered > 1 week", "---+?"),
        ("shipped < ordered", "--+-?"),
        ("shipped > ordered + 5 days", "+--+?"),
        ("ordered >= today - 90 days", "+---?"),
        ("shipped > today", "+----"),
        ("years(ordered, today) >= 2", "--+-?"),
        ("years(ordered, today) > 2", "----?"),
        ("months(2026-01-31, shipped) >= 2", "+--+-"),
        ("quarter(ordered) = 4 and year(ordered) = 2025", "-+--?"),
        ("ordered = Q4 2025", "-+--?"),
        ("ordered in [H1 2026, 2024]", "--++?"),
        ("half(ordered) = H2", "+++-?"),
        ("ordered = December", "+-+-?"),
        ("weekday(shipped) = weekend", "+---+"),
        ("ordered before March 2026", "-+++?"),
        ("at least 2 of (sales > 60, profit > 30, paid)", "+---?"),
        ("at most one of (sales > 60, profit > 30, paid)", "-+++?"),
        ("exactly 1 of (sales > 60, profit < 0)", "++-+?"),
        ("length(note) > 10", "++--?"),
        ("words(note) = 3", "-+--?"),
        ('note contains "win"', "+++-?"),
        ('note contains word "win"', "+-+-?"),
        ('note does not contain the word "win"', "-+-+?"),
        ('note contains exactly "WIN"', "+---?"),
        ('note = "cafe\u0301"', "---+?"),
        ('code is exactly "AB-12"', "+---?"),
        (r'code matches "^[A-Z]+-\d+\b"', "+-+-?"),
        ("code does not match '(?i)^ab'", "--+-?"),
        ('tags contains "vip"', "+--+?"),
        ("tags in [new, old]", "+---?"),
        ("items(tags) >= 2", "+---?"),
        ("order.total > 100", "+-??+"),
        ("account = 712345678901234561", "+----"),
        ("account in [712345678901234562, 3]", "-+--+"),
        ("level >= medium", "-++-+"),
        ("profit > average", "++---"),
        ("profit >= percentile(profit, 75)", "++---"),
        ("profit >= top(profit, 20%)", "+----"),
        ("profit <= bottom(profit, 40%)", "---++"),
        ("profit > median(profit by team)", "+--??"),
        ("profit is very high", "+----"),
    ],
)
def test_a_condition_selects_its_rows_and_is_printed_back(when, rows):
    rulebook = read(when)
    [condition] = rulebook.conditions
    assert selected(rulebook) == rows
    assert selected(read(as_when(condition, PROFILE))) == rows
    assert "(column=" not in in_words(condition, PROFILE)


@pytest.mark.parametrize(
    ("when", "position", "help_"),
    [
        ("profit / slaes > 1", 10, "Did you mean 'sales'?"),
        ("sales > proft * 2", 9, "Did you mean 'profit'?"),
        ("sales + note > 1", 1, "'note' holds neither numbers nor dates"),
        ("days(sales, shipped) > 1", 1, "'sales' does not hold dates"),
        ("days(shipped) > 1", 1, "two dates"),
        ("ordered + shipped > 1", 1, "dates can only be subtracted"),
        ("ordered > today - 2 years", 19, "years(opened, today)"),
        ("ordered > 2026-02-30", 11, "holds dates"),
        ("sales > today", 9, "cannot be compared"),
        ('code matches "(?<=a)b"', 14, "RE2"),
        ("at least 3 of (paid, sales > 1)", 1, "from 0 to 2"),
        ('sales * 2 contains "1"', 1, "takes a column"),
        ("sales > top(sales, 150)", 9, "percentage"),
    ],
)
def test_a_mistake_gets_its_position_and_a_mend(when, position, help_):
    with pytest.raises(TellwhyError) as error:
        read(when)
    assert f"position {position}:" in str(error.value) and help_ in str(error.value)


def test_a_division_by_zero_and_an_impossible_date_are_counted():
    row_warnings = Counter()
    read("profit / sales > 1 or ordered > today").exact_truth(TABLE, row_warnings)
    dates, zeros = sorted(row_warnings, reverse=True)
    assert "'2026-02-30'" in dates and "divides by zero" in zeros
    assert set(row_warnings.values()) == {1}


@pytest.mark.parametrize("column", ["code", "profit"])
def test_a_list_of_two_thousand_values_is_read(column):
    values = ["cd-3" if column == "code" else "5", *map(str, range(100, 2100))]
    rulebook = read(f"{column} in [{', '.join(values)}]")
    assert selected(rulebook)[:4] == "--+-"
    assert read(as_when(rulebook.conditions[0], PROFILE)).conditions == rulebook.conditions


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ('note contains "win"', [["WIN"], ["window"], ["win"], [], []]),
        ('note contains word "win" or note ends with "ow"', [["WIN"], ["window"], ["win"], [], []]),
        ('note matches "c.r$" and not note contains "open"', [["car"], [], [], [], []]),
    ],
)
def test_the_words_that_met_a_keyword_are_found(when, words):
    assert read(when).matched_words(TABLE, 0) == words
