import datetime as dt
import json
import pickle
import subprocess
import sys

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tellwhy.data.io import limits
from tellwhy.data.io.columns import find_column
from tellwhy.data.io.formats import base, json_rows
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.io.yaml_files import read_mapping
from tellwhy.errors import TellwhyError

ROWS = [{"id": "007", "n": 1, "ok": True}, {"id": "2024-01-02", "n": None, "ok": False}]


def rows_of(path, **options):
    return open_source(path, ReadOptions(**options)).table().to_pylist()


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


JSON_LAYOUTS = {
    "lines": ("rows.jsonl", json_lines(ROWS)),
    "lines with gaps": ("rows.ndjson", "\ufeff\n" + json_lines(ROWS).replace("\n", "\r\n \r\n")),
    "lines as .json": ("rows.json", json_lines(ROWS)),
    "lines with no ending": ("rows", json_lines(ROWS)),
    "list": ("rows.json", json.dumps(ROWS, indent=1)),
    "list as .jsonl": ("rows.jsonl", json.dumps(ROWS)),
    "under a key": ("rows.json", '{{"n": 2, "data": [\n{},\n{}]}}'.format(*map(json.dumps, ROWS))),
    "by id": ("rows.json", json.dumps(dict(zip("ab", ROWS, strict=True)))),
    "columns": ("rows.json", json.dumps(pa.Table.from_pylist(ROWS).to_pydict())),
    "pandas columns": (
        "rows.json",
        json.dumps({name: {"0": ROWS[0][name], "1": ROWS[1][name]} for name in ROWS[0]}),
    ),
    "pandas split": (
        "rows.json",
        json.dumps({"columns": list(ROWS[0]), "data": [list(row.values()) for row in ROWS]}),
    ),
}


@pytest.mark.parametrize(("name", "content"), JSON_LAYOUTS.values(), ids=JSON_LAYOUTS)
def test_json_layouts_keep_their_types(save, name, content):
    assert rows_of(save(name, content)) == ROWS


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        (1, 2.5, [1.0, 2.5]),
        (1, "n/a", ["1", "n/a"]),
        (1.0, True, ["1.0", "true"]),
        (None, 3, [None, 3]),
        (2**60 + 1, 0.5, [str(2**60 + 1), "0.5"]),
        (1, 2**70, ["1", str(2**70)]),
        ([], ["a"], [[], ["a"]]),
        ({"a": 1}, {"b": "x"}, [{"a": 1, "b": None}, {"a": None, "b": "x"}]),
        ({"a": 1}, "x", ['{"a": 1}', "x"]),
        ({}, {}, ["{}", "{}"]),
    ],
)
@pytest.mark.parametrize("chunk", [2, 100])
def test_a_type_that_changes_late(save, monkeypatch, chunk, early, late, expected):
    monkeypatch.setattr(base, "BLOCK_SIZE", 10 * chunk)
    source = open_source(save("rows.jsonl", json_lines([{"v": early}] * 4 + [{"v": late, "w": 1}])))
    batches = list(source.batches(3))
    assert all(batch.schema == source.schema for batch in batches)
    assert repr(batches[-1]["v"].to_pylist()) == repr(expected)
    assert batches[-1]["w"].to_pylist() == [None, 1]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=3,
)


@given(st.lists(JSON_VALUES, min_size=1, max_size=5))
@settings(deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
def test_any_json_values_give_a_row_each(save, monkeypatch, values):
    monkeypatch.setattr(base, "BLOCK_SIZE", 20)
    monkeypatch.setattr(json_rows, "_TYPED_BY_PYTHON", 1)
    table = open_source(save("rows.jsonl", json_lines({"v": value} for value in values))).table()
    table.validate(full=True)
    assert table["v"].is_null().to_pylist() == [value is None for value in values]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"a": 1,}', "not valid JSON"),
        ("[1, 2]", "the row is not an object"),
        ('{"a": "\\ud83d"}', "half of an escaped character"),
        ('{"a": ' + "[" * 40 + "]" * 40 + "}", "nested over 32 levels"),
        ('{"a": ' + "[" * 99_999 + "]" * 99_999 + "}", "nested over 32 levels"),
        ('{"a": "' + "x" * 1_000_001 + '"}', "a cell is over the limit"),
    ],
    ids=["syntax", "list", "surrogate", "nested", "very nested", "long"],
)
def test_a_broken_json_line_stops_or_is_set_aside(save, tmp_path, line, message):
    path = save("rows.jsonl", f'{{"a": 1}}\n\n{line}\n{{"a": 2}}\n')
    with pytest.raises(TellwhyError, match=rf"rows\.jsonl, line 3: .*{message}"):
        open_source(path)
    assert rows_of(path, rejects=tmp_path / "aside") == [{"a": 1}, {"a": 2}]
    assert json.loads((tmp_path / "aside").read_text())["line"] == 3


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"a": 1},\n]', "line 3: not valid JSON"),
        ('[{"a": 1}, 2]', "row 2: the row is not an object"),
        ('{"train": [{"a": 1}], "test": [{"a": 2}]}', r"several lists of rows \(train, test\)"),
        ("[]", "has no rows"),
        ("{}", "has no rows"),
        ("", "has no rows"),
    ],
)
def test_a_broken_json_document_is_named(save, content, message):
    with pytest.raises(TellwhyError, match=message):
        open_source(save("rows.json", content))


@pytest.mark.parametrize("name", ["rows.jsonl", "rows.json"])
def test_keys_match_across_rows_as_across_files(save, name):
    rows = [{"amount": 1, "Café": "a"}] * 150 + [{"Amount ": 2.5, "cafe\u0301": "b"}]
    content = json_lines(rows) if name == "rows.jsonl" else json.dumps(rows)
    assert rows_of(save(name, content))[-2:] == [
        {"amount": 1, "Café": "a"},
        {"amount": 2.5, "Café": "b"},
    ]


def test_two_spellings_in_one_row_stay_two_columns(save):
    rows = [{"label": "a", "Label": None}, {"label": "b", "Label": "c"}]
    assert rows_of(save("rows.jsonl", json_lines(rows))) == rows


def test_one_text_per_line(save):
    path = save("texts.txt", 'Good, "really".\r\n\r\nNone\nA\u2028B\n'.encode("utf-8-sig"))
    assert rows_of(path) == [{"text": 'Good, "really".'}, {"text": "None"}, {"text": "A\u2028B"}]


def test_parquet_keeps_its_types(tmp_path):
    table = pa.table({"n": pa.array([1], pa.int8()), "day": [dt.date(2024, 1, 2)], "l": [["a"]]})
    pq.write_table(table, tmp_path / "rows.parquet")
    assert open_source(tmp_path / "rows.parquet").table().equals(table)


@pytest.mark.parametrize(
    ("cell", "options"),
    [
        ("x" * 100_000, {}),
        (["x" * 100_000], {}),
        ({"inner": "x" * 100_000}, {}),
        (pa.scalar(b"x" * 100_000, pa.binary(100_000)), {}),
        ("x" * 100_000, {"use_dictionary": False}),
        ("x" * 100_000, {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
    ids=["dictionary", "list", "struct", "fixed", "plain", "delta"],
)
def test_the_unpacking_limit_holds_for_parquet(tmp_path, monkeypatch, cell, options):
    path = tmp_path / "rows.parquet"
    pq.write_table(pa.table({"a": [cell] * 120}), path, compression="zstd", **options)
    assert open_source(path).num_rows == 120
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000_000)
    with pytest.raises(TellwhyError, match="unpacks to over 10,000,000 bytes"):
        open_source(path)


def test_parquet_cells_have_the_same_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELL_LENGTH", 3)
    pq.write_table(pa.table({"a": ["long"]}), tmp_path / "rows.parquet")
    with pytest.raises(TellwhyError, match="column 'a': a cell is over the limit"):
        rows_of(tmp_path / "rows.parquet")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.parquet", b"PAR1\x15 cut short", "not a whole Parquet file"),
        ("rows.xlsx", b"PK\x03\x04 cut short", "not a whole .xlsx workbook"),
        ("rows.xls", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .xlsx"),
    ],
)
def test_a_damaged_binary_file_is_named(save, name, content, message):
    with pytest.raises(TellwhyError, match=f"{name} .*{message}"):
        open_source(save(name, content))


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet."])
    loans = book.create_sheet("Loans")
    for row in (
        [None, "Loans in 2024"],
        [],
        [None, "id ", "amount", "day", "note"],
        [None, 7, 1200, dt.date(2024, 1, 2), "None"],
        [],
        [None, 12, 2.5, dt.date(2024, 3, 4), 5],
    ):
        loans.append(row)
    loans["B4"].number_format = loans["B6"].number_format = "000"
    other = book.create_sheet("Other")
    other.append(["a", "b"])
    other.append([1, True])
    book.save(tmp_path / "book.xlsx")
    return tmp_path / "book.xlsx"


def test_a_workbook_is_read_as_it_looks(workbook, caplog):
    assert rows_of(workbook) == [
        {"id": "007", "amount": 1200, "day": dt.date(2024, 1, 2), "note": "None"},
        {"id": "012", "amount": 2.5, "day": dt.date(2024, 3, 4), "note": "5"},
    ]
    assert "read the sheet 'Loans'" in caplog.text


def test_a_sheet_is_chosen_by_name_or_number(workbook):
    assert rows_of(workbook, sheet="other") == rows_of(workbook, sheet=3) == [{"a": 1, "b": True}]
    assert rows_of(workbook, sheet="Loans", header_line=3) == rows_of(workbook)
    with pytest.raises(TellwhyError, match=r"no --sheet 'Lons'\. Did you mean 'Loans'"):
        rows_of(workbook, sheet="Lons")


def test_a_folder_joins_its_files_in_counting_order(save, tmp_path, caplog):
    save("in/part-10.csv", "ID ,extra\n007,x\n")
    save("in/part-2.jsonl", '{"id": 2.0}\n')
    save("in/part-3.csv", "")
    pq.write_table(pa.table({"id": [1]}), tmp_path / "in" / "part-1.parquet")
    for ignored in ("_SUCCESS", ".hidden.csv", "README.md", "notes.txt", "~$lock.xlsx"):
        save(f"in/{ignored}", "not,rows\nat,all\n")
    assert open_source(tmp_path / "in").table().to_pydict() == {
        "id": ["1", "2.0", "007"],
        "extra": [None, None, "x"],
    }
    assert "part-1.parquet lacks the column 'extra'" in caplog.text
    assert "notes.txt" in caplog.text


def test_every_file_that_is_passed_over_is_named(save, tmp_path, caplog):
    passed_over = ["b.dat", "c.tab", "d.xls", "e.zip", "_f.csv", "deep/g"]
    for name in ["a.csv", "_SUCCESS", *passed_over]:
        save(f"in/{name}", "id\n1\n")
    assert open_source(tmp_path / "in").num_rows == 1
    assert all(f"in/{name}" in caplog.text for name in passed_over)
    assert "_SUCCESS" not in caplog.text


def test_types_that_cannot_be_joined_are_never_rounded(save, tmp_path):
    save("a.jsonl", json_lines([{"id": 2**60 + 1}]))
    save("b.jsonl", json_lines([{"id": 0.5}]))
    with pytest.raises(TellwhyError, match="cannot be joined without loss"):
        rows_of(tmp_path)


def test_globs_uris_and_names_that_look_like_globs(save, tmp_path):
    odd = save("deep/a [1].txt", "one\n")
    save("b.txt", "two\n")
    assert rows_of(odd) == rows_of(odd.as_uri()) == [{"text": "one"}]
    assert rows_of(f"{tmp_path}/*.txt") == [{"text": "two"}]
    assert rows_of(f"{tmp_path}/**/*.txt") == rows_of(tmp_path) == rows_of(tmp_path.as_uri())


def test_an_object_store_is_read_like_a_disk(s3):
    (s3 / "in/a.csv").write(b"n,m\n1,x\n")
    (s3 / "in/_SUCCESS").write(b"")
    pq.write_table(
        pa.table({"n": [2], "m": ["y"]}), f"{s3.path}/in/b.parquet", filesystem=s3.filesystem
    )
    assert [row["n"] for row in rows_of(str(s3 / "in"))] == ["1", "2"]
    assert [row["n"] for row in rows_of(str(s3 / "*/*.parquet"))] == [2]
    assert [row["n"] for row in rows_of(str(s3 / "in/a.csv"))] == ["1"]
    with pytest.raises(TellwhyError, match=r"s3://tables/\w+/no\.csv does not exist"):
        rows_of(str(s3 / "no.csv"))


@pytest.mark.parametrize(
    ("location", "message"),
    [
        ("rwos.csv", "does not exist. Did you mean .*rows.csv"),
        ("*.tsv", "No file matches"),
        ("pictures", "holds no file that can be read"),
    ],
)
def test_a_wrong_location_is_named(save, tmp_path, location, message):
    save("rows.csv", "a\nb\n")
    save("pictures/cat.png", "")
    with pytest.raises(TellwhyError, match=message):
        open_source(tmp_path / location)


def test_batches_are_full_repeatable_and_survive_pickling(save, tmp_path):
    for part in range(3):
        save(f"{part}.csv", "n\n" + "".join(f"{part}{n}\n" for n in range(5)))
    source = open_source(tmp_path)
    assert source.num_rows == 15
    assert [len(batch) for batch in source.batches(4)] == [4, 4, 4, 3]
    assert pa.concat_tables(source.batches(4)) == pickle.loads(pickle.dumps(source)).table()


def test_rows_in_memory():
    table = pa.table({"n": [1, 2, 3]})
    source = Source.from_table(table, "rows")
    assert (source.name, source.files, source.table()) == ("rows", [], table)
    assert Source.from_table(table.slice(0, 0), "rows").table() == table.slice(0, 0)


@pytest.mark.parametrize(
    ("text", "encoding", "warnings"),
    [("cafe", "ascii", 0), ("café", "utf-8", 0), ("cafe", "utf-16", 0), ("café", "cp1252", 1)],
)
def test_a_settings_file_is_decoded_like_any_other(save, caplog, text, encoding, warnings):
    assert read_mapping(save("task.yaml", f"name: {text}\n".encode(encoding))) == {"name": text}
    assert len(caplog.records) == warnings


def test_find_column_prefers_the_exact_spelling():
    assert find_column(pa.schema({" Credit  Lines": pa.int8()}), "credit lines") == " Credit  Lines"
    assert find_column(["Label", "label"], "label") == "label"
    assert find_column(["labels"], "label") is None


def test_the_data_layer_loads_no_heavy_library():
    modules = ["io.writing", "datasets.synthetic"]
    modules += [f"datasets.importers.{name}" for name in ("clues", "elv", "tacred")]
    program = "".join(f"import tellwhy.data.{module};" for module in modules) + (
        "import sys; print({'torch', 'ray', 'pandas', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
