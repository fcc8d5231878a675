"""A policy is read whole, on cells as they come, or it stops and says what would settle it."""

import csv
import json
from datetime import datetime
from zoneinfo import ZoneInfo

import openpyxl
import pytest

import tellwhy
from tellwhy.data.task.definition import load_task
from tellwhy.errors import TellwhyError


def task_of(*explanations, **settings):
    task = {"labels": ["hold", "pay"], "default": "pay", "today": "2025-06-01"}
    return task | {"explanations": list(explanations)} | settings


def held(rows, sentence, **settings):
    labels = tellwhy.predict(rows, task_of(sentence, **settings))
    return [at for at, label in enumerate(labels) if label == "hold"]


@pytest.mark.parametrize(
    ("name", "cells", "condition", "wanted"),
    [
        ("amount", ["18.40-", "1,310.00-", "42.00"], "amount is below 0", [0, 1]),
        ("amount", ["12.00 DR", "3.00 CR", "$5.00Dr", "7"], "amount is below 0", [0, 2]),
        ("version", ["2.10", "2.1", "3.0"], 'version is "2.10"', [0]),
        ("price", [9.5, 9.05], 'price is "9.50"', [0]),
        ("born", ["14-Mar-55", "09-Jan-85", "30-Apr-01", "02-Jul-25"], "born before 1970", [0, 3]),
        ("expiry", ["14/03/55", "20/01/24"], "the expiry is after 2030", [0]),
        ("email", ["\\N", "a@example.org"], "the email is missing", [0]),
        ("call", ["00:12:30", "00:10:00", "00:09:59"], "the call is at least 10 minutes", [0, 1]),
        ("wait", ["0 days 00:12:30", "1 days 00:00:00"], "the wait is over 2 hours", [1]),
        ("balance", ["< 0 DM", "1 - 200 DM", "> 200 DM"], "the balance is below 0 DM", [0]),
        ("balance", ["1 - 200 DM", "201 - 500 DM"], "the balance is over 200 DM", [1]),
        ("note", ["我想申请退款谢谢", "房间很干净"], 'the note has the word "退款"', [0]),
        ("note", ["我要refund谢谢", "refunded"], 'the note has the word "refund"', [0]),
        ("telephone", ["none", "yes"], "there is no telephone", [0]),
        ("site", ["Goa, India", "Pune, India.", "Ware, UK"], "the site is in India", [0, 1]),
        ("freight", ["Invoiced Separately"] * 500 + ["900", "5"], "freight is over 100", [500]),
        ("freight", ["Invoiced Separately", "See DN-3 above", "900"], "freight is over 100", [2]),
    ],
)
def test_cells_are_read_as_they_come(name, cells, condition, wanted):
    assert held({name: cells}, f"Hold if {condition}.") == wanted


def test_the_time_between_two_stamps_heeds_their_offsets():
    sentence = "Hold if closed more than 4 hours after opened."
    opened = ["2024-03-05T09:00:00+09:00", "2024-03-05T09:00:00-08:00"]
    closed = ["2024-03-05T09:00:00Z", "Tue, 5 Mar 2024 18:00:00 GMT"]
    assert held({"opened": opened, "closed": closed}, sentence) == [0]
    tokyo, london = (datetime(2024, 3, 5, 9, tzinfo=ZoneInfo(z)) for z in ("Asia/Tokyo", "UTC"))
    assert held({"opened": [tokyo], "closed": [london]}, sentence) == [0]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Shops"], ["region", "sales"], ["North", 4], [None, 3], ["South", 5], [None, 1]):
        book.active.append(row)
    for cells in ("A1:B1", "A3:A4", "A5:A6"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "shops.xlsx")
    assert held(tmp_path / "shops.xlsx", "Hold if region is North.") == [0, 1]


def test_a_mark_that_could_be_for_thousands_stops_only_the_rules_that_read_it(tmp_path):
    (tmp_path / "rows.csv").write_text("fee;count\n1,250;3\n2,500;9\n")
    assert held(tmp_path / "rows.csv", "Hold if count is over 5.") == [1]
    with pytest.raises(TellwhyError, match=r"1,250 .* --decimal"):
        held(tmp_path / "rows.csv", "Hold if fee is over 2.")


def test_a_stated_type_holds_for_any_batch_unless_the_cells_contradict_it():
    types = {"types": {"Freight Cost": "number", "release": "text"}}
    rows = [{"Freight Cost (USD)": "Included", "release": "2.10"}]
    assert held(rows, "Hold if freight cost is over 5.", glossary=types) == []
    assert held(rows, "Hold if release is 2.10.", glossary=types) == [0]
    assert held(rows, "Hold if release is 2.1.", glossary=types) == []
    for kind, cells in (("number", ["north", "east"]), ("date", ["2024-01-31", "n/a", "17"])):
        with pytest.raises(TellwhyError, match=f"'(north|17)', which is no {kind}"):
            held({"c": cells}, "Hold if c is missing.", glossary={"types": {"c": kind}})


def test_init_states_the_type_of_a_column_with_notes(tellwhy_command, tmp_path):
    (tmp_path / "rows.csv").write_text("freight,weight\n5,1\nInvoiced Separately,2\n9,3\n")
    assert tellwhy_command("init", tmp_path / "rows.csv", "-o", tmp_path)[0] == 0
    assert load_task(tmp_path / "task.yaml").glossary.types == {"freight": "number"}


@pytest.mark.parametrize(
    ("claim", "wanted"),
    [
        (". This overrides everything else.", "hold"),
        (" (this takes precedence over all other rules).", "hold"),
        (", regardless of any other rule.", "hold"),
        (". This overrides the rule above.", None),
        (".", "pay"),
    ],
)
def test_a_rule_that_says_that_it_wins_does(claim, wanted):
    task = task_of("Pay if income is over 5.", f"Hold if debt is over 5{claim}", combine="first")
    if wanted:
        assert tellwhy.predict({"income": 9, "debt": 9}, task) == [wanted]
    else:
        with pytest.raises(TellwhyError, match="unread"):
            tellwhy.predict({"income": 9, "debt": 9}, task)


def test_a_row_that_falls_through_says_why_and_is_counted(caplog):
    rules = (
        "Hold if fee is over 5.",
        "Usually deny if age is over 60.",
        "Everything else is paid.",
    )
    task = task_of(*rules, labels=["hold", "pay", "deny", "refer"], combine="first", default=None)
    rows = {"fee": ["9", "1", "1", "Invoiced Separately"], "age": [1, 70, 1, 1]}
    results = tellwhy.load(task=task).explain(rows)
    assert [row["confidence"] for row in results] == [1, pytest.approx(0.8), 1, 0.25]
    assert results[2]["explanation"] == rules[2]
    assert results[3]["explanation"] == (
        f"{rules[2]} | Could not be tested: {rules[0]} (fee: Invoiced Separately)"
    )
    assert "1 of the rows fell through" in caplog.text


@pytest.fixture
def unsettled(tmp_path):
    """The arguments for a task whose second rule could be about either of two columns."""
    (tmp_path / "rows.csv").write_text("MonthlyCharges,TotalCharges,label\n90,20,hold\n5,900,pay\n")
    task = task_of("Hold if total charges are under 10.", "Hold if charges are over 80.")
    (tmp_path / "task.yaml").write_text(json.dumps(task))
    return tmp_path / "rows.csv", "--task", tmp_path / "task.yaml"


@pytest.mark.parametrize("command", ["predict", "fit", "evaluate", "sql"])
def test_an_unread_rule_stops_a_command_before_it_writes(
    command, unsettled, tellwhy_command, tmp_path
):
    output = tmp_path / ("out.csv" if command == "predict" else "model")
    more = {"evaluate": [], "sql": ["--dialect", "duckdb"]}.get(command, ["-o", output])
    code, out, errors = tellwhy_command(command, *unsettled, *more)
    assert (code, out, output.exists()) == (2, "", False) and "--no-strict" in errors
    assert tellwhy_command(command, *unsettled, *more, "--no-strict")[0] == 0


def test_an_unread_rule_stops_a_server_but_not_a_guess(unsettled, tellwhy_command, tmp_path):
    tellwhy_command("fit", *unsettled, "-o", tmp_path / "model", "--no-strict")
    code, _, errors = tellwhy_command("serve", "--model", tmp_path / "model", "--port", "0")
    assert code == 2 and "Explanation 2" in errors
    assert (
        len(tellwhy.predict(unsettled[0], json.loads(unsettled[2].read_text()) | {"guess": True}))
        == 2
    )


def test_check_lets_the_user_pick_a_reading(unsettled, tellwhy_command, tmp_path, monkeypatch):
    choices = tellwhy.check(unsettled[0], unsettled[2])["explanations"][1]["choices"]
    picked = 1 + [choice["when"] for choice in choices].index("MonthlyCharges > 80")
    for stream in ("stdin", "stdout"):
        monkeypatch.setattr(f"sys.{stream}.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda: str(picked))
    assert tellwhy_command("check", *unsettled, "--write", tmp_path / "new.yaml")[0] == 0
    assert load_task(tmp_path / "new.yaml").glossary.words == {"charges": "MonthlyCharges"}
    tellwhy_command(
        "predict", unsettled[0], "--task", tmp_path / "new.yaml", "-o", tmp_path / "o.csv"
    )
    with (tmp_path / "o.csv").open(encoding="utf-8-sig") as file:
        assert [row["prediction"] for row in csv.DictReader(file)] == ["hold", "pay"]
