import csv
import datetime as dt
import json
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tellwhy.data.io import writing
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.io.writing import append_columns, check_output, open_output
from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError

TABLE = pa.table({"id": ["007", "None", "x"], "text": ['a "b", c', "two\nlines", "Zoë"]})
TYPED = pa.table(
    {
        "whole": [1, None],
        "real": [2.0, float("nan")],
        "flag": [True, None],
        "day": [dt.date(2024, 1, 2), None],
        "time": [dt.datetime(2024, 1, 2, 3, 4, 5), None],
        "money": [Decimal("-1.50"), None],
        "kind": pa.array(["a", None]).dictionary_encode(),
        "list": [[0.5, float("inf")], None],
        "nothing": [None, None],
    }
)


def write(path, table=TABLE, inputs=None, **options):
    source = Source.from_table(table, "rows")
    with open_output(path, inputs=inputs or source, **options) as output:
        for batch in source.batches(2):
            output.write(batch)
    return path


def csv_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def json_rows(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "new/OUT.PARQUET", "out.xlsx"])
def test_a_file_reads_back_as_it_was_written(tmp_path, name):
    assert open_source(write(tmp_path / name)).table() == TABLE


@given(st.lists(st.none() | st.text(), min_size=1, max_size=4))
@settings(deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
def test_any_text_is_read_back_by_the_standard_library(tmp_path, texts):
    table = pa.table({'a "b",': pa.array(texts, pa.string()), "n": range(len(texts))})
    assert json_rows(write(tmp_path / "out.jsonl", table)) == table.to_pylist()
    rows = csv_rows(write(tmp_path / "out.csv", table, escape_formulas=False))
    assert [row[0] for row in rows] == ['a "b",', *(text or "" for text in texts)]


def test_typed_columns_in_text_formats(tmp_path):
    first, second = json_rows(write(tmp_path / "out.jsonl", TYPED))
    expected = [1, 2.0, True, "2024-01-02", "2024-01-02 03:04:05", -1.5, "a", [0.5, None], None]
    assert repr(list(first.values())) == repr(expected)
    assert set(second.values()) == {None}
    cells = csv_rows(write(tmp_path / "out.csv", TYPED))[1]
    assert cells[:7] == ["1", "2.0", "true", "2024-01-02", "2024-01-02 03:04:05", "-1.50", "a"]


def test_formulas_are_escaped_in_csv_but_numbers_never(tmp_path):
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1", "\tx", "-1+cmd|x"]
    harmless = ["-5", "+3.2e-4", "-1,5", "-1 234,5", "-5%", "-$5", "-.5", "-", "a=b"]
    table = pa.table({"=name": formulas + harmless, "n": [-1] * len(formulas + harmless)})
    escaped = [f"'{text}" for text in ["=name", *formulas]] + harmless
    rows = csv_rows(write(tmp_path / "out.csv", table))
    assert [row[0] for row in rows] == escaped
    assert {row[1] for row in rows[1:]} == {"-1"}
    assert csv_rows(write(tmp_path / "out.csv", table, escape_formulas=False))[1][0] == "=1+1"
    assert json_rows(write(tmp_path / "out.jsonl", table))[0]["=name"] == "=1+1"


def test_a_folder_has_parts_row_ids_and_a_marker(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "ROWS_PER_PART", 2)
    folder = write(tmp_path / "out")
    names = ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"]
    assert sorted(path.name for path in folder.iterdir()) == names
    assert pq.read_table(folder).to_pydict() == TABLE.to_pydict() | {"row_id": [0, 1, 2]}

    write(folder, pa.table({"row_id": ["mine"]}))
    assert pq.read_table(folder).to_pylist() == [{"row_id": "mine", "tellwhy_row_id": 0}]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx", "out"])
def test_a_failure_leaves_nothing_new_and_the_old_output_whole(tmp_path, name):
    def fail(path):
        with pytest.raises(KeyboardInterrupt):  # noqa: SIM117
            with open_output(path, inputs=Source.from_table(TABLE)) as output:
                output.write(TABLE.slice(0, 1))
                raise KeyboardInterrupt

    fail(tmp_path / "new" / name)
    assert not list(tmp_path.iterdir())
    path = write(tmp_path / name)
    before = sorted(tmp_path.rglob("*"))
    fail(path)
    assert sorted(tmp_path.rglob("*")) == before
    assert open_source(path).num_rows == 3


def test_the_input_is_never_overwritten(tmp_path):
    file, folder = write(tmp_path / "in.csv"), write(tmp_path / "in")
    (tmp_path / "link.csv").symlink_to(file)
    for source, output in ((file, file), (file, tmp_path / "link.csv"), (folder, folder)):
        with pytest.raises(TellwhyError, match="would overwrite the input"):
            write(output, inputs=open_source(source))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out.xls", "end the output in .csv"),
        ("notes", "holds other files"),
        ("spark", "holds other files"),
        ("folder.csv", "is not an ordinary file"),
        ("file", "is not a folder"),
        ("file/out.csv", "Cannot write"),
    ],
)
def test_a_bad_path_is_refused_on_entry(save, tmp_path, name, message):
    for existing in (
        "notes/a.md",
        "spark/_SUCCESS",
        "spark/part-0.parquet",
        "folder.csv/a",
        "file",
    ):
        save(existing, "")
    output = open_output(tmp_path / name, inputs=Source.from_table(TABLE))
    with pytest.raises(TellwhyError, match=message):
        output.__enter__()


def test_output_to_an_object_store(s3):
    write(str(s3 / "out.csv"))
    write(str(s3 / "out"))
    write(str(s3 / "out"), TABLE.slice(0, 1))
    assert open_source(str(s3 / "out.csv")).table() == TABLE
    assert open_source(str(s3 / "out")).num_rows == 1


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet", "out.xlsx"])
def test_a_file_joined_from_workers_parts_is_the_one_written_in_place(tmp_path, name):
    with open_output(tmp_path / name, inputs=Source.from_table(TABLE)) as output:
        for first, rows in ((0, TABLE[:2]), (2, TABLE[2:])):
            output.write_encoded(output.destination.encode(rows, first), len(rows))
    assert output.num_rows == 3 and open_source(tmp_path / name).table() == TABLE


@pytest.mark.parametrize("on_disk", [True, False])
def test_workers_parts_replace_an_earlier_folder(tmp_path, s3, on_disk):
    home = Place.at(tmp_path) if on_disk else s3
    folder = write(str(home / "out"), pa.table({"old": [1]}))
    destination = check_output(folder, inputs=Source.from_table(TABLE))
    (home / "a").write(destination.encode(TABLE[:2], 0))
    (home / "b").write(destination.encode(TABLE[2:], 2))
    destination.publish([home / "a", home / "b"])
    names = [item.name for item in (home / "out").children()]
    assert names == ["_SUCCESS", "part-00000.parquet", "part-00001.parquet"]
    assert open_source(folder).table().to_pydict() == TABLE.to_pydict() | {"row_id": [0, 1, 2]}


def test_a_folder_that_was_half_sent_is_replaced(s3, monkeypatch):
    def stop(*_, **__):
        (s3 / "out/part-00000.parquet").write(b"half")
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(writing.fs, "copy_files", stop)
        write(str(s3 / "out"))
    assert not (s3 / "out/_SUCCESS").exists()
    assert open_source(write(str(s3 / "out"))).num_rows == 3


def test_a_new_column_gives_way_to_the_inputs_with_one_warning(caplog):
    table = pa.table({"prediction": ["old"], "tellwhy_prediction": ["older"]})
    for _ in range(2):
        joined = append_columns(table, {"prediction": pa.array(["new"]), "p": pa.array([1.0])})
    assert joined.to_pylist() == [
        {**table.to_pylist()[0], "tellwhy_tellwhy_prediction": "new", "p": 1.0}
    ]
    assert len(caplog.records) == 1
