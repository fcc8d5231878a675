"""`tellwhy check`, and the reasons that `predict --explain` gives."""

import csv
import json
import subprocess
import sys

import pyarrow as pa
import pytest

from tellwhy.apps.check import checking
from tellwhy.data.io.reading import Source
from tellwhy.data.io.yaml_files import read_mapping, write_mapping
from tellwhy.loader.opening import open_model
from tests import tickets

ROWS = """\
income,debt,opened,decision
70,10,2024-03-01,approve
80,90,2023-01-15,approve
20,70,2022-06-30,decline
30,20,2021-02-11,approve
,,2020-09-09,
"""
RICH = "If income is above 50, it is usually approve."
INDEBTED = "Decline if debt is above 60."


@pytest.fixture
def files(tmp_path):
    """Writes the rows and a task, and returns the arguments that name them."""

    def write(*explanations, rows=ROWS, **settings):
        (tmp_path / "rows.csv").write_text(rows)
        task = {"labels": ["approve", "decline"], "target": "decision", **settings}
        write_mapping(task | {"explanations": list(explanations)}, tmp_path / "task.yaml")
        return tmp_path / "rows.csv", "--task", tmp_path / "task.yaml"

    return write


@pytest.fixture
def predicted(tellwhy_command, tmp_path):
    def predict(*arguments):
        output = tmp_path / "out.csv"
        assert tellwhy_command("predict", *arguments, "-o", output, "--explain")[0] == 0
        return list(csv.DictReader(output.read_text(encoding="utf-8-sig").splitlines()))

    return predict


def test_check_shows_each_reading_and_the_uncovered_rows(tellwhy_command, files):
    code, out, _ = tellwhy_command("check", *files(RICH, INDEBTED, default="decline"))
    assert code == 0
    assert "exact: if income is above 50: approve (usually, 80%)" in out
    assert "covers 40.0% of 5 rows, conflicts 20.0%, accuracy 100.0%" in out
    assert "No explanation holds for 2 of 5 rows (40.0%). 2 get the default, decline." in out
    assert "2021-02-11" in out


def test_dates_and_single_rows_are_put_in_plain_english(tellwhy_command, files):
    _, out, _ = tellwhy_command(
        "check", *files("Decline if opened before March 2024.", default="approve")
    )
    assert "if opened is before 2024-03-01: decline" in out
    assert "1 gets the default, approve." in out


def test_json_has_coverage_conflicts_and_accuracy(tellwhy_command, files):
    code, out, _ = tellwhy_command("check", *files(RICH, INDEBTED), "--json")
    result = json.loads(out)
    keys = ("method", "labels", "when", "coverage", "conflicts", "accuracy")
    assert (code, [[rule[key] for key in keys] for rule in result["explanations"]]) == (
        0,
        [
            ["exact", ["approve"], "income > 50", 0.4, 0.2, 1.0],
            ["exact", ["decline"], "debt > 60", 0.4, 0.2, 0.5],
        ],
    )
    assert result["uncovered"] == {"count": 2, "share": 0.4, "rows": [4, 5], "without_evidence": 1}


def test_accuracy_is_that_of_evaluate_and_absent_without_labels(tellwhy_command, files, loans):
    arguments = (loans / "rows.jsonl", "--task", loans / "task.yaml", "--json")
    checked, scored = (json.loads(tellwhy_command(c, *arguments)[1]) for c in ("check", "evaluate"))
    assert checked["accuracy"] == scored["accuracy"]
    _, out, _ = tellwhy_command("check", *files(RICH, rows="income\n70\n20\n"), "--json")
    result = json.loads(out)
    assert (result["accuracy"], result["explanations"][0]["accuracy"]) == (None, None)


def test_an_unread_sentence_gets_its_words_and_a_when_to_start_from(tellwhy_command, files):
    arguments = files("Approve if income is above 50 and they seem honest.", "Decline wobbly debt.")
    code, out, err = tellwhy_command("check", *arguments, "--json")
    partly, wholly = json.loads(out)["explanations"]
    assert (code, partly["method"], partly["suggested_when"]) == (0, "none", "income > 50")
    assert "honest" in partly["unread_words"][0] and "they seem honest." in err
    assert partly["suggested_when_is_partial"]
    assert (wholly["unread_words"], wholly["suggested_when"]) == (["wobbly"], None)


def test_only_the_stated_clause_is_left_to_the_model(tellwhy_command, files, tiny_nli):
    honest = 'model("they seem honest")'
    arguments = files(
        {"text": "Approve.", "when": f"income > 50 and {honest}"},
        {"text": "Decline.", "when": f'at least 2 of ({honest}, model("rude"), model("late"))'},
    )
    _, out, _ = tellwhy_command("check", *arguments, "--model", tiny_nli, "--json")
    mixed, neural = json.loads(out)["explanations"]
    assert (mixed["method"], neural["method"]) == ("mixed", "neural")
    assert mixed["when"] == 'income > 50 and model("they seem honest")'


def test_written_readings_give_the_same_labels_and_can_be_corrected(
    tellwhy_command, files, predicted, tmp_path
):
    rows, _, task = files(
        RICH,
        "Applicants with high debt are not likely to be approved.",
        "Approve if opened after 2022, otherwise decline.",
        "Only those with an income over 25 are approved.",
        "Nine out of ten with a debt of 10 or 20 are approved.",
        "Everything else is declined.",
    )
    stated = tmp_path / "stated.yaml"
    assert tellwhy_command("check", rows, "--task", task, "--write", stated)[0] == 0
    assert predicted(rows, "--task", stated) == predicted(rows, "--task", task)
    content = read_mapping(stated)
    first = content["explanations"][0]
    assert (first["label"], first["when"]) == ("approve", "income > 50")
    write_mapping(content | {"explanations": [first | {"when": "income < 25"}]}, stated)
    labels = [row["prediction"] for row in predicted(rows, "--task", stated)]
    assert labels == ["decline", "decline", "approve", "decline", ""]


@pytest.mark.parametrize(
    ("when", "position", "help_"),
    [
        ("debt < 5 and incme > 50", 14, "'income'"),
        ("income >", 9, "a value for 'income'"),
        ("(income > 5", 12, "a closing bracket"),
        ("income > plenty of cash", 10, "'income' holds numbers"),
    ],
)
def test_a_malformed_when_gets_its_position_and_a_mend(
    tellwhy_command, files, when, position, help_
):
    code, out, err = tellwhy_command("check", *files(RICH, {"text": INDEBTED, "when": when}))
    assert (code, out) == (2, "")
    assert f"Explanation 2, 'when', position {position}:" in err and help_ in err


def test_text_in_a_numeric_column_is_counted_and_unknown(tellwhy_command, files, predicted):
    arguments = files(RICH, rows="income\n70\n20\nask Finance\n90\ntbc\n10\n")
    _, out, err = tellwhy_command("check", *arguments, "--json")
    assert json.loads(out)["columns"][0]["unreadable_cells"] == 2
    assert "'income' holds numbers, but 2 of its cells do not" in err
    labels = [row["prediction"] for row in predicted(*arguments)]
    assert labels == ["approve", "decline", "", "approve", "", "decline"]


def test_an_absent_column_gives_a_warning_and_no_evidence(tellwhy_command, files, predicted):
    without = predicted(*files(RICH))
    arguments = files(RICH, "Decline if the credit score is below 600.")
    code, out, err = tellwhy_command("check", *arguments, "--json")
    assert (code, json.loads(out)["explanations"][1]["method"]) == (0, "none")
    assert "Explanation 2" in err and "a column that the table lacks" in err
    assert predicted(*arguments, "--no-strict") == without


def test_explain_names_the_deciding_explanation_and_its_cells(files, predicted):
    both = "Approve if income is above 50 and debt is below 60."
    reasons = [row["explanation"] for row in predicted(*files(both, INDEBTED))]
    assert reasons[0] == f"{both} (income: 70; debt: 10)"
    assert reasons[2] == f"{INDEBTED} (debt: 70)"
    assert reasons[3:] == ["", ""]  # both fail, which is a tie; and both are unknown
    assert predicted(*files(both))[3]["explanation"].startswith("Does not apply: ")


def test_exactly_read_rules_import_neither_torch_nor_ray(files):
    rows, _, task = files(RICH, INDEBTED)
    program = (
        "import sys, tellwhy; tellwhy.check(*sys.argv[1:]); tellwhy.predict(*sys.argv[1:]);"
        "print(sorted({'torch', 'ray'} & set(sys.modules)))"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, rows, task], capture_output=True, text=True
    )
    assert run.stdout == "[]\n", run.stderr


def test_the_words_that_a_keyword_met_are_listed(tellwhy_command, tmp_path):
    texts = ["My tap is leaking", "It keeps leaking", "A leak again", "A bleak day"]
    rows, task = tmp_path / "rows.jsonl", tmp_path / "task.yaml"
    rows.write_text("\n".join(json.dumps({"text": text}) for text in texts))
    told = ['Messages that mention "leak" are urgent.', "Most messages are routine."]
    task.write_text(json.dumps({"labels": ["urgent", "routine"], "explanations": told}))
    code, out, _ = tellwhy_command("check", rows, "--task", task, "--strict")
    assert code == 0
    assert '"leak" met leaking (2), leak (1)' in out
    assert "share: about 80% of the rows are routine" in out


def test_a_text_tasks_exact_rules_are_counted_on_every_row(tiny_nli, word_encoder, monkeypatch):
    monkeypatch.setattr(checking, "MOST_PASSES", 60)
    told = ['Texts that say "parcel" are delivery.', "Texts about a lost password are login."]
    task = tickets.TASK | {"explanations": told, "embeddings": word_encoder}
    rows = tickets.rows(200)
    result = checking.check(
        open_model(tiny_nli, task, None), Source.from_table(pa.Table.from_pylist(rows))
    )
    exact, guideline = result.explanations
    assert (exact.rows, guideline.rows) == (200, 60)
    assert exact.coverage == sum("parcel" in row["text"] for row in rows) / 200
