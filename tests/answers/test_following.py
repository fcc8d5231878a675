"""An answer follows its row through another export, and its label through a renaming."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tellwhy
from tellwhy import TellwhyError
from tellwhy.data.task.answer_log import Answer, AnswerLog
from tellwhy.data.task.definition import load_task
from tests.answers.stores import give, store_of, store_with

TASK = {
    "labels": ["a", "b"],
    "explanations": [{"text": "Rich.", "label": "a", "when": "income > 3"}],
}
ROWS = [
    {"id": f"00{n}", "income": f"{n}.50", "note": f"Call {n} back", "vip": "TRUE", "votes": str(n)}
    for n in range(8)
]


def without(row, *names):
    return {name: cell for name, cell in row.items() if name not in names}


def respelt(row):
    typed = {"income": float(row["income"]), "vip": True, "note": f" {row['note']}  "}
    return row | typed | ({"id": int(row["id"])} if "id" in row else {})


EXPORTS = {
    "a column added": lambda row: row | {"exported": "2025-01-01"},
    "a column dropped": lambda row: without(row, "votes"),
    "columns reordered and renamed": lambda row: {k.upper(): v for k, v in reversed(row.items())},
    "other spellings": respelt,
    "an unread column changed": lambda row: row | {"votes": f"1{row['votes']}"},
    "other ids": lambda row: row | {"id": f"n{row['votes']}"},
    "other ids, and an unread column changed": lambda row: (
        row | {"id": f"n{row['votes']}", "vip": "FALSE"}
    ),
    "no ids": lambda row: without(row, "id"),
}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.answers.jsonl"


def answer_all(path, rows, task=TASK, is_text=False):
    store = store_with(path, rows, task, is_text)
    for at, key in enumerate(store.pool.rows.keys):
        give(store, key, "ab"[at % 2], why=str(at))


def reasons(store):
    return [key in store.persons and store.persons[key].explanation for key in store.pool.rows.keys]


@pytest.mark.parametrize("export", EXPORTS)
@pytest.mark.parametrize("kind", ["table with ids", "table", "text"])
def test_answers_follow_another_export(path, export, kind):
    rows = [without(row, "id") for row in ROWS] if kind == "table" else ROWS
    task = TASK | {"text": "note"} if kind == "text" else TASK
    answer_all(path, rows, task, kind == "text")
    store = store_with(path, list(map(EXPORTS[export], rows))[::-1], task, kind == "text")
    assert reasons(store) == list("76543210") and not store.outside


@pytest.mark.parametrize("is_text", [True, False])
def test_a_row_whose_read_cell_has_changed_is_asked_again_and_its_answer_still_trains(
    path, is_text
):
    task = TASK | {"text": "note"} if is_text else TASK
    answer_all(path, ROWS, task, is_text)
    store = store_with(path, [ROWS[0] | {"income": "90"}, *ROWS[1:]], task, is_text)
    assert reasons(store) == [False, *"1234567"]
    assert [store.for_training()[key].row for key in store.outside] == [ROWS[0]]


def test_a_name_that_went_to_another_label_gets_a_caution_and_no_guess(path):
    answer_all(path, ROWS, {"labels": ["a", "b"]})
    problem = store_with(path, ROWS, {"labels": ["b", "c"]}).unknown_labels()
    assert "If 'b' no longer means what it did" in problem and "{a: LABEL}" in problem


def test_a_row_with_the_cells_of_another_id_is_another_row(path):
    answer_all(path, ROWS)
    store = store_with(path, [ROWS[0] | {"id": "99"}, *ROWS[1:]], TASK)
    assert reasons(store) == [False, *"1234567"]


def test_a_correction_stands_after_its_row_has_left_the_pool(path):
    rows = [without(row, "id") for row in ROWS]
    answer_all(path, rows)
    store = store_with(path, [row | {"exported": "today"} for row in rows], TASK)
    give(store, store.pool.rows.keys[0], "b")
    store = store_with(path, rows[1:], TASK)
    assert [store.persons[key].label for key in store.outside] == ["b"]


def test_answers_follow_another_file_format(tmp_path, path):
    (tmp_path / "task.yaml").write_text(json.dumps(TASK))
    (tmp_path / "pool.csv").write_text(
        "income;share;day;vip\n1,50;24%;2024-01-02;yes\n7,25;5%;2024-03-04;no\n"
    )
    days = pa.array(["2024-01-02", "2024-03-04"]).cast(pa.timestamp("us"))
    typed = {"income": [1.5, 7.25], "share": [0.24, 0.05], "day": days, "vip": [True, False]}
    pq.write_table(pa.table(typed), tmp_path / "pool.parquet")
    (run := tmp_path / "run.yaml").write_text("{method: quexent, task: task.yaml, pool: pool.csv}")
    store = store_of(run)
    for at, key in enumerate(store.pool.rows.keys):
        give(store, key, "a", why=str(at))
    run.write_text(run.read_text().replace("csv", "parquet"))
    assert reasons(store_of(run)) == ["0", "1"]


def test_renamed_follows_a_chain_merges_labels_and_ends_a_dispute(path):
    store = store_with(path, ROWS, {"labels": ["a", "b", "c"]})
    key = store.pool.rows.keys[0]
    give(store, key, "a"), give(store, key, "b", name="second")
    assert list(store.disputed) == [key] and not store.for_training()
    task = {"labels": ["new", "c"], "renamed": {"a": "b", "b": "new"}}
    store = store_with(path, ROWS, task)
    assert store.persons[key].label == "new" and not store.outdated


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ("x: a\n  y: z\n  z: y", "line 4.*it loops: y to z to y"),
        ("x: a\n  y: bb", "line 4.*'bb' is not a label of the task. Did you mean 'b'"),
        ("a: b", "line 3.*'a' is still a label"),
        ("x:", "line 3"),
    ],
)
def test_a_bad_renamed_is_an_error_with_its_line(tmp_path, entries, message):
    (tmp_path / "task.yaml").write_text(f"labels: [a, b]\nrenamed:\n  {entries}\n")
    with pytest.raises(TellwhyError, match=message):
        load_task(tmp_path / "task.yaml")


def test_conflict_markers_are_an_error_with_their_line_and_nothing_is_written(path):
    store = store_with(path, ROWS, TASK)
    give(store, store.pool.rows.keys[0], "a")
    path.write_text(text := f"{path.read_text()}\n<<<<<<< HEAD\n=======\n>>>>>>> theirs\n")
    with pytest.raises(TellwhyError, match="line 3: a merge left a conflict marker"):
        give(store, store.pool.rows.keys[1], "a")
    assert path.read_text() == text


def test_a_line_that_another_writer_has_half_written_is_read_once_it_is_whole(path):
    AnswerLog(path).add([Answer(ROWS[0], "a"), Answer(ROWS[1], "b")])
    whole = path.read_bytes()
    path.write_bytes(whole[:-20])
    store = store_with(path, ROWS, TASK)
    assert (len(store.persons), store.damaged) == (1, [3])
    path.write_bytes(whole)
    store.refresh()
    assert (len(store.persons), store.damaged) == (2, [])


def test_a_correction_outranks_an_answer_from_a_clock_that_is_ahead(path):
    AnswerLog(path).add([Answer(ROWS[0], "a", name="first", time="2999-01-01T01:00:00+01:00")])
    store = store_with(path, ROWS, TASK)
    give(store, store.pool.rows.keys[0], "b")
    assert [each.label for each in store_with(path, ROWS, TASK).persons.values()] == ["b"]


def test_a_label_that_prodigy_rejected_or_ignored_is_no_true_label():
    task = {
        "labels": ["bug", "idea"],
        "default": "idea",
        "explanations": ['If text contains "crash", it is bug.'],
    }
    judged = {"A crash.": "accept", "A dark theme.": "reject", "test": "ignore"}
    rows = [{"text": text, "label": "bug", "answer": said} for text, said in judged.items()]
    assert tellwhy.load(task=task).evaluate(rows)["accuracy"] == 1
