import datetime as dt
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pytest

from tellwhy.data.io import sheets
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.io.writing import check_output, open_output
from tellwhy.errors import TellwhyError


def write(path, table):
    with open_output(path, inputs=Source.from_table(table)) as output:
        output.write(table[:1])
        output.write(table[1:])
    return path


def test_text_stays_text(tmp_path):
    texts = ["=1+1", "@SUM(A1)", "{=A1}", "007", "1e5", "2024-01-02", "https://example.com"]
    texts += ["#N/A", " spaced ", "two\r\nlines", "bell\x07", "_x000D_", "<r>x</r>", "Zoë 🙂"]
    table = pa.table({"=name": texts, "n": range(len(texts))})
    sheet = openpyxl.load_workbook(write(tmp_path / "out.xlsx", table)).active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}
    assert not any(cell.hyperlink for cell in sheet["A"])
    assert open_source(tmp_path / "out.xlsx").table().to_pylist() == table.to_pylist()


def test_typed_cells_keep_their_types_unless_a_sheet_would_change_them(tmp_path):
    pairs = [
        (7, 7),
        (0.25, 0.25),
        (Decimal("1.5"), 1.5),
        (True, True),
        (dt.datetime(2024, 1, 2, 3, 4), dt.datetime(2024, 1, 2, 3, 4)),
        (float("nan"), None),
        (2**60 + 1, str(2**60 + 1)),
        (dt.date(1850, 1, 2), "1850-01-02"),
        (dt.datetime(2024, 1, 2, tzinfo=dt.UTC), "2024-01-02 00:00:00+00:00"),
        (["a", "b"], '["a", "b"]'),
    ]
    table = pa.table({f"c{n}": [value] for n, (value, _) in enumerate(pairs)})
    sheet = openpyxl.load_workbook(write(tmp_path / "out.xlsx", table)).active
    assert [cell.value for cell in sheet[2]] == [shown for _, shown in pairs]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (pa.nulls(sheets.MAX_ROWS + 1), "a sheet holds 1,048,575 rows"),
        (["short", "x" * 32_768], "'a' in row 2 has more"),
        (["🙂" * 16_384], "'a' in row 1 has more"),
    ],
    ids=["rows", "cell", "emoji"],
)
def test_rows_that_cannot_fit_are_refused_before_any_work(tmp_path, cells, message):
    with pytest.raises(TellwhyError, match=message):
        check_output(tmp_path / "out.xlsx", inputs=Source.from_table(pa.table({"a": cells})))
    assert not list(tmp_path.iterdir())
