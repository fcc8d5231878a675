import csv
import json
import shutil
from pathlib import Path

import openpyxl
import pytest

from tellwhy.answers.store import login_name
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tests.answers.stores import give, in_drawn_order, store_of

MENTIONS = ["@user hello there", "@user @other why? #rage"]
FORMULAS = ["=1+1", "@SUM(1+1)", "-2+3", "+cmd|' /C calc'!A0", "@a+cmd|' /C calc'!A0", "\t=1"]
TEXTS = [*MENTIONS, *FORMULAS, "'quoted", "two\nlines; café 😊"]
ROWS = [{"text": text, "code": f"00{n}", "price": "1.50"} for n, text in enumerate(TEXTS)]
IN_ORDER = in_drawn_order(ROWS)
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


def standing():
    return list(store_of("run.yaml").standing.values())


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
    assert list(rows[0]) == [
        "text",
        "code",
        "price",
        "row",
        "label",
        "explanation",
        "row_stamp",
        "row_key",
    ]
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
    assert standing()[::-1] == [Answer(*each, "Voilà.", random=True) for each in labels]
    assert "Added 0 answers" in suggest("--answers", "sheet.csv", "-o", "next.csv")[1]
    assert [row["code"] for row in read("next.csv")] == [IN_ORDER[9]["code"]]


def test_a_filled_in_workbook_gives_answers_with_the_original_rows(suggest):
    suggest("-o", "sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert {cell.data_type for cell in book.active["A"]} == {"s"}
    [rule] = book.active.data_validations.dataValidation
    assert (rule.formula1, str(rule.sqref)) == ("Choices!$A$1:$A$2", "E2:E11")
    assert [cell.value for cell in book["Choices"]["A"]] == ["yes", "no"]
    assert book.active["A2"].alignment.wrap_text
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
    assert [answer.random for answer in standing()] == [False] * len(ROWS)


def test_several_labels_are_typed_as_people_type_them(suggest):
    Path("task.yaml").write_text("{labels: [a, b, 'c, d'], multi_label: true}")
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["a, b", "b;a", "c, d", "[]", ""])
    suggest("--answers", "sheet.csv")
    assert [a.label for a in standing()[::-1]] == [["a", "b"], ["a", "b"], ["c, d"], []]


@pytest.mark.parametrize(
    ("labels", "changed", "message"),
    [
        (["yes", "yse"], {}, "row 9: 'yse' is not a label"),
        ([], {}, "has no labels"),
        (
            ["yes"],
            {"row_key": "random-0", "row_stamp": "", "text": "Another"},
            "No row of sheet.csv is in",
        ),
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


def first_key(name="sheet.csv"):
    return read(name)[0]["row_key"].partition("-")[2]


@pytest.mark.parametrize("read_before", [True, False])
def test_an_old_sheet_or_its_copy_reverts_no_correction(suggest, read_before):
    suggest("-n", 1, "-o", "sheet.csv")
    fill("sheet.csv", ["yes"])
    shutil.copy("sheet.csv", "copy.csv")
    if read_before:
        suggest("--answers", "sheet.csv")
    give(store_of("run.yaml"), first_key(), "no", login_name(), blind=False)
    for name in ("sheet.csv", "copy.csv", "sheet.csv"):
        assert suggest("--answers", name)[0] == 0
        assert [answer.label for answer in standing()] == ["no"]


def test_a_cell_that_is_edited_after_the_sheet_was_read_corrects_it(suggest):
    suggest("-n", 1, "-o", "sheet.csv")
    for label in ("yes", "no"):
        fill("sheet.csv", [label])
        suggest("--answers", "sheet.csv")
    assert [answer.label for answer in standing()] == ["no"]
    fill("sheet.csv", ["yes"])
    assert "A later answer stands for row 1 of sheet.csv" in suggest("--answers", "sheet.csv")[2]


def test_a_name_in_another_case_is_the_same_person(suggest):
    suggest("-n", 2, "-o", "sheet.csv")
    fill("sheet.csv", ["yes", "no"])
    suggest("--answers", "sheet.csv", "--name", "first")
    assert "Added 0 answers" in suggest("--answers", "sheet.csv", "--name", "First")[1]


@pytest.mark.parametrize(
    ("labels", "outdated"), [(["yes", "nope", "rare"], 0), (["yes", "nope", "rare", "new"], 2)]
)
def test_a_sheet_that_was_out_during_a_renaming_knew_all_the_labels(suggest, labels, outdated):
    Path("task.yaml").write_text(json.dumps(TASK | {"labels": ["yes", "no", "rare"]}))
    suggest("-n", 2, "-o", "sheet.csv")
    fill("sheet.csv", ["yes", "no"])
    Path("task.yaml").write_text(json.dumps(TASK | {"labels": labels, "renamed": {"no": "nope"}}))
    suggest("--answers", "sheet.csv")
    assert len(standing()) == 2 and len(store_of("run.yaml").outdated) == outdated


def test_random_rows_of_an_earlier_output_show_none_of_its_guesses(suggest):
    guesses = {"prediction": "yes", "confidence": 0.9, "p_yes": 0.9, "explanation": "It is."}
    Path("pool.jsonl").write_text("\n".join(json.dumps(row | guesses) for row in ROWS))
    suggest("-n", 1, "-o", "sheet.csv")
    [row] = read("sheet.csv")
    assert row["text"] and not any(map(row.get, guesses))


@pytest.mark.parametrize("is_named", [True, False])
def test_two_copies_of_a_sheet_that_disagree_dispute_the_row(suggest, is_named):
    suggest("-n", 3, "-o", "first.csv")
    shutil.copy("first.csv", "second.csv")
    for name, labels in {"first": ["yes", "yes", "no"], "second": ["yes", "no", "no"]}.items():
        fill(f"{name}.csv", labels)
        said = suggest("--answers", f"{name}.csv", *["--name", name] * is_named)[2]
    assert "agree on 2 of 3 rows" in said and "Disputed rows do not train: 1." in said
    assert sorted(answer.label for answer in standing()) == ["no", "yes"]


def test_one_sheet_that_gives_a_row_two_labels_adds_nothing(suggest):
    suggest("-n", 1, "-o", "sheet.csv")
    text = Path("sheet.csv").read_text()
    Path("sheet.csv").write_text(text + text.partition("\n")[2])
    fill("sheet.csv", ["yes", "no"])
    code, _, said = suggest("--answers", "sheet.csv")
    assert code == 2 and "rows 1 and 2 are the same row" in said and not LOG.read()


def test_a_sheet_follows_a_table_that_was_exported_again_but_not_a_changed_row(suggest):
    Path("run.yaml").write_text("{method: quexent, task: task.yaml, pool: pool.jsonl}")
    rows = [{"id": at, "code": at, "votes": 0} for at in range(6)]
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["yes"] * 6)
    rows = [row | {"votes": 3, "code": row["code"] or 99} for row in rows]
    Path("pool.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert "Added 5" in suggest("--answers", "sheet.csv", "-o", "next.csv")[1]
    assert [row["id"] for row in read("next.csv")] == ["0"]


def test_a_sheet_of_release_0_3_is_known_by_its_cells(suggest):
    Path("sheet.csv").write_text(
        "text,code,price,row,label,explanation,row_key\n"
        "@user hello there,0,1.5,1,yes,,random-5d41402abc4b2a76b971\n"
    )
    suggest("--answers", "sheet.csv")
    assert standing() == [Answer(ROWS[0], "yes", random=True)]


def test_a_text_in_a_column_called_explanation_stays_in_the_sheet(suggest):
    Path("task.yaml").write_text("{labels: [a, b], text: explanation}")
    Path("pool.jsonl").write_text("\n".join(json.dumps({"explanation": each}) for each in MENTIONS))
    suggest("-o", "sheet.csv")
    fill("sheet.csv", ["a", "b"], why="So.")
    suggest("--answers", "sheet.csv")
    assert {(a.row["explanation"], a.explanation) for a in standing()} == {
        (t, "So.") for t in MENTIONS
    }
