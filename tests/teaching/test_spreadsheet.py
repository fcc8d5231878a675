import csv
import json
from pathlib import Path

import openpyxl
import pytest

from tellwhy.data.task.answer_log import Answer, AnswerLog, row_key

MENTIONS = ["@user hello there", "@user @other why? #rage"]
FORMULAS = ["=1+1", "@SUM(1+1)", "-2+3", "+cmd|' /C calc'!A0", "@a+cmd|' /C calc'!A0", "\t=1"]
TEXTS = [*MENTIONS, *FORMULAS, "'quoted", "two\nlines; café 😊"]
ROWS = [{"text": text, "code": f"00{n}", "price": "1.50"} for n, text in enumerate(TEXTS)]
IN_ORDER = sorted(ROWS, key=row_key)
TASK = {
    "labels": ["yes", "no"],
    "explanations": [{"text": "A", "label": "yes", "when": "code = 1"}],
}
LOG = AnswerLog(Path("run.answers.jsonl"))


@pytest.fixture
def suggest(tellwhy_command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, ROWS)))
    Path("task.yaml").write_text(json.dumps(TASK))
    Path("run.yaml").write_text("{method: elv-est, task: task.yaml, pool: pool.jsonl}")
    return lambda *flags: tellwhy_command("suggest", "--run", "run.yaml", *flags)


def read(name):
    with Path(name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fill(name, labels, encoding="utf-8", delimiter=",", **changed):
    """As a spreadsheet program saves it: sorted anew, and with its own idea of the cells."""
    rows = [row | changed for row in read(name)]
    for row, label in zip(rows, labels, strict=False):
        row["label"] = label
    with Path(name).open("w", newline="", encoding=encoding, errors="replace") as file:
        writer = csv.DictWriter(file, list(rows[0]), delimiter=delimiter)
        writer.writeheader()
        writer.writerows(rows[::-1])


def test_random_rows_come_in_the_order_of_their_keys_without_a_guess(suggest):
    assert suggest("-n", 4, "-o", "sheet.csv")[0] == 0
    rows = read("sheet.csv")
    assert list(rows[0]) == ["text", "code", "price", "row", "label", "explanation", "row_key"]
    assert [ROWS[int(row["row"]) - 1] for row in rows] == IN_ORDER[:4]
    assert [row["code"] for row in rows] == [row["code"] for row in IN_ORDER[:4]]
    assert not any(row["label"] or row["explanation"] for row in rows)


def test_a_mention_stays_as_it_is_and_no_formula_can_run(suggest):
    suggest("-o", "sheet.csv")
    expected = {f"'{text}" if text in FORMULAS else text for text in TEXTS}
    assert {row["text"] for row in read("sheet.csv")} == expected


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ","), ("cp1252", ";"), ("utf-16", "\t")]
)
def test_a_filled_in_csv_gives_answers_with_the_original_rows(suggest, encoding, delimiter):
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["Yes ", *["no"] * 8], encoding, delimiter, code="7", explanation="Voilà.")
    assert "Added 9 answers" in suggest("--answers", "sheet.csv")[1]
    labels = zip(IN_ORDER, ["yes", *["no"] * 8], strict=False)
    assert list(LOG.current().values()) == [Answer(*each, "Voilà.", random=True) for each in labels]
    assert "Added 0 answers" in suggest("--answers", "sheet.csv", "-o", "next.csv")[1]
    assert [row["code"] for row in read("next.csv")] == [IN_ORDER[9]["code"]]


def test_a_filled_in_workbook_gives_answers_with_the_original_rows(suggest):
    suggest("-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert {cell.data_type for cell in book.active["A"]} == {"s"}
    for cell in book.active["E"][1:]:
        cell.value = True
    book.save("sheet.xlsx")
    suggest("--answers", "sheet.xlsx")
    assert LOG.read() == [Answer(row, "yes", random=True) for row in IN_ORDER]
    code, _, said = suggest()
    assert code == 2 and "answered every row" in said


@pytest.mark.parametrize("flags", [["--unsure"], ["--task", "task.yaml"]])
def test_rows_that_show_a_guess_are_not_marked_random(suggest, flags):
    LOG.add(Answer(row, "no") for row in ROWS[2:])
    suggest(*flags, "-o", "sheet.csv")
    assert [float(row["confidence"]) > 0 for row in read("sheet.csv")] == [True, True]
    fill("sheet.csv", ["yes", "yes"])
    suggest("--answers", "sheet.csv")
    assert [answer.random for answer in LOG.current().values()] == [False] * len(ROWS)


def test_several_labels_are_typed_as_people_type_them(suggest):
    Path("task.yaml").write_text("{labels: [a, b, 'c, d'], multi_label: true}")
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["a, b", "b;a", "c, d", "[]", ""])
    suggest("--answers", "sheet.csv")
    assert [a.label for a in LOG.current().values()] == [["a", "b"], ["a", "b"], ["c, d"], []]


@pytest.mark.parametrize(
    ("labels", "changed", "message"),
    [
        (["yes", "yse"], {}, "row 9: 'yse' is not a label"),
        ([], {}, "has no labels"),
        (["yes"], {"row_key": "random-0"}, "No row of sheet.csv is in"),
    ],
)
def test_a_faulty_file_adds_nothing(suggest, labels, changed, message):
    suggest("-o", "sheet.csv")
    fill("sheet.csv", labels, **changed)
    code, _, said = suggest("--answers", "sheet.csv")
    assert code == 2 and message in said and not LOG.read()


def test_rows_that_have_left_the_pool_are_counted(suggest):
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["yes"] * 10)
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, ROWS[3:])))
    _, printed, said = suggest("--answers", "sheet.csv")
    assert "Added 7" in printed and "3 labelled rows" in said


def test_a_file_that_may_hold_labels_is_not_overwritten(suggest):
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["yes"])
    assert suggest("-o", "sheet.csv")[0] == 2 and read("sheet.csv")[-1]["label"] == "yes"


def test_what_is_missing_is_named(suggest, tellwhy_command):
    assert "has no column 'row_key'" in suggest("--answers", "pool.jsonl")[2]
    assert "Give INPUT" in tellwhy_command("suggest")[2]
    assert "needs --run" in tellwhy_command("suggest", "pool.jsonl", "--answers", "a.csv")[2]


def test_a_wide_table_is_printed_with_every_cell_whole(suggest):
    row = {f"LongColumnName{n}": f"Its own value {n}" for n in range(21)}
    Path("pool.jsonl").write_text(json.dumps(row | {"label": "yes"}))
    printed = suggest()[1]
    assert all(f"{name}: {cell}" in printed for name, cell in row.items())
    assert "yes" not in printed
