"""What goes in comes out as the same thing, whichever way the rows travel."""

import openpyxl
import pyarrow as pa
import pytest

from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.io.writing import open_output


def copied(source, path):
    with open_output(path, inputs=source) as output:
        output.write(source.table())
    return path


def in_a_sheet(tmp_path, content, name="in.csv"):
    (tmp_path / name).write_text(content)
    sheet = openpyxl.load_workbook(
        copied(open_source(tmp_path / name), tmp_path / "out.xlsx")
    ).active
    return {column[0].value: column[1:] for column in sheet.columns}


def test_numbers_from_a_csv_file_reach_a_sheet_as_numbers_and_codes_as_text(tmp_path):
    cells = in_a_sheet(
        tmp_path,
        "n,price,zip,card,phone,word\n"
        '12,"$1,250.50",007,1234567890123456,+4420,1e5\n'
        "-3.10,$5,12345,1,5,5\n"
        "n/a,=1+1,10001,2,6,two\n",
    )
    assert {name: [cell.value for cell in own] for name, own in cells.items()} == {
        "n": [12, -3.1, "n/a"],
        "price": [1250.5, 5, "=1+1"],
        "zip": ["007", "12345", "10001"],
        "card": ["1234567890123456", "1", "2"],
        "phone": ["+4420", "5", "6"],
        "word": ["1e5", "5", "two"],
    }
    assert [cells["n"][1].number_format, cells["price"][0].number_format] == ["0.00", '"$"#,##0.00']
    assert cells["price"][2].data_type == "s"


def test_a_decimal_comma_is_followed_and_typed_text_stays_text(tmp_path):
    cells = in_a_sheet(tmp_path, "a;b\n1,5;x\n1.250,25;y\n")["a"]
    assert [cell.value for cell in cells] == [1.5, 1250.25]
    assert in_a_sheet(tmp_path, '{"a": "12"}', "in.jsonl")["a"][0].value == "12"


def test_an_output_with_escaped_formulas_reads_back_as_the_original_text(tmp_path):
    texts = ["@user hello", "=1+1", "- a list", "'quoted'", "'-5", "-5"]
    table = pa.table({"@text": texts, "prediction": ["+"] * 6, "confidence": ["1"] * 6})
    path = copied(Source.from_table(table), tmp_path / "out.csv")
    assert "'@user hello" in path.read_text()
    assert open_source(path).table().to_pydict() == table.to_pydict()
    (tmp_path / "other.csv").write_text("text\n'@user\n")
    assert open_source(tmp_path / "other.csv").table()["text"].to_pylist() == ["'@user"]


@pytest.mark.parametrize("comments", ["# Exported: today\n# Source: here\n", "#a, b\n#\n\n# c\n"])
def test_comments_above_a_single_column_are_left_out_with_a_warning(tmp_path, caplog, comments):
    (tmp_path / "in.csv").write_text(f'{comments}text\n"Cold, and wet"\n#winter\nA leak\n')
    rows = open_source(tmp_path / "in.csv").table().to_pydict()
    assert rows == {"text": ["Cold, and wet", "#winter", "A leak"]}
    assert "--header-line" in caplog.text


def test_one_such_line_may_be_the_name_so_it_stays_with_a_warning(tmp_path, caplog):
    (tmp_path / "in.csv").write_text("# of items\nmany\nfew\n")
    assert open_source(tmp_path / "in.csv").table().column_names == ["# of items"]
    assert "--header-line 2" in caplog.text
