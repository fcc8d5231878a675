import csv
import gzip
import io
import json

import pandas
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tellwhy.data.io import limits
from tellwhy.data.io.formats import base
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.reading import open_source
from tellwhy.errors import TellwhyError

HEADER = "id,name,score,label\n"
BODY = '007,Zoë,1.50,None\n8,"Bob ""B"", Jr",,NA\n9,Åsa,3,yes\n'
CLEAN = HEADER + BODY
ROWS = [
    {"id": "007", "name": "Zoë", "score": "1.50", "label": "None"},
    {"id": "8", "name": 'Bob "B", Jr', "score": "", "label": "NA"},
    {"id": "9", "name": "Åsa", "score": "3", "label": "yes"},
]


def rows_of(path, **options):
    return open_source(path, ReadOptions(**options)).table().to_pylist()


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def rewritten(**dialect):
    return written(csv.reader(io.StringIO(CLEAN)), **dialect)


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": rewritten(delimiter=";"),
    "tabs": rewritten(delimiter="\t"),
    "pipes": rewritten(delimiter="|"),
    "all quoted": rewritten(quoting=csv.QUOTE_ALL),
    "Excel's separator line": "sep=^\n" + rewritten(delimiter="^"),
    "space after separator": rewritten(delimiter="|").replace("|", ", "),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "UTF-32": CLEAN.encode("utf-32"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "title": "Loans, by applicant\n\n" + CLEAN,
    "title without a gap": "Loans\n" + CLEAN,
    "padded title": "Loans,,,\n,,,\n" + CLEAN,
    "title over semicolons": "Loans, 2024, final\n" + rewritten(delimiter=";"),
    "export notes": "# Exported: 2024-03-01\n# Source: ledger\n" + CLEAN,
    "group names": "Who,,Result,\n" + CLEAN,
    "blank rows": "\n" + HEADER + "\n   \n" + BODY + ",,,\n\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "empty last column in rows only": HEADER + BODY.replace("\n", ",\n"),
    "spaces in the header": " id,name ,score , label\n" + BODY,
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_however_it_was_saved_the_cells_are_the_same(save, content):
    assert rows_of(save("rows.csv", content)) == ROWS


@pytest.mark.parametrize("name", ["ROWS.CSV", "rows.tsv.gz", "rows.txt", "rows", "rows.dat"])
def test_a_tabbed_table_is_recognised_under_any_ending(save, name):
    assert rows_of(save(name, gzip.compress(rewritten(delimiter="\t").encode("utf-16")))) == ROWS


@given(
    st.lists(st.tuples(*[st.text('aé ",;\r\n\0', max_size=5)] * 3), min_size=1, max_size=9),
    st.sampled_from(["", "\n", " \n"]),  # a line of spaces takes the file off Arrow's fast path
)
@settings(deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
def test_any_cells_survive_in_both_parsers(save, monkeypatch, rows, ending):
    monkeypatch.setattr(base, "BLOCK_SIZE", 5)
    path = save("rows.csv", written([("a", "b", "c"), *rows, "xyz"]) + ending)
    found = rows_of(path, separator=",", encoding="utf-8", header_line=1)
    expected = [row for row in [*rows, "xyz"] if "".join(row).strip()]
    assert [tuple(row.values()) for row in found] == [tuple(row) for row in expected]


def test_an_accent_on_the_last_line_settles_the_encoding(save):
    content = "text,n\n" + "plain words,1\n" * 90_000 + "café,2\n"
    table = open_source(save("rows.csv", content.encode("cp1252"))).table()
    assert table["text"][-1].as_py() == "café"


def test_an_encoding_that_was_guessed_is_named(save, caplog):
    word = "привет"
    path = save("rows.csv", f"text,n\nhello,1\n{word},2\n".encode("cp1251"))
    rows_of(path)
    assert "rows.csv is not Unicode" in caplog.text and "--encoding" in caplog.text
    assert rows_of(path, encoding="windows-1251")[1]["text"] == word


def test_one_column_of_prose_is_not_split_at_its_commas(save):
    texts = ["Good, cheap, quick", "Slow; cold", '"Jaws" is long', "Fine, really"]
    path = save("rows.csv", "\n".join(["Review text", *texts]))
    assert rows_of(path) == [{"Review text": text} for text in texts]


@pytest.mark.parametrize(
    ("content", "names"),
    [
        ("price, net;size, m\n1,5;2,5\n2,5;3,1\n", ["price, net", "size, m"]),
        ("id,tags\n1,a;b;c\n2,d;e;f\n3,g;h;i\n", ["id", "tags"]),
        ("Sales, 2024\na;b;c\nx;y;1,5\nx;z;2,5\n", ["a", "b", "c"]),
        ("Report\ntext,label\ngood one,a\n", ["text", "label"]),
    ],
)
def test_punctuation_in_cells_is_not_taken_for_the_separator(save, content, names):
    assert open_source(save("rows.csv", content)).schema.names == names


STRAY_QUOTES = 'id,note,amount\n1,"Big one,5000\n2,fine,5\n3,size 12",7\n4,ok,9000\n'


def test_stray_quotes_around_tab_separated_rows_are_named(save, tmp_path):
    path = save("rows.tsv", STRAY_QUOTES.replace(",", "\t"))
    with pytest.raises(TellwhyError, match=r"rows\.tsv, line 2: a quote is not closed"):
        rows_of(path)
    assert [row["id"] for row in rows_of(path, rejects=tmp_path / "aside")] == ["4"]
    assert json.loads((tmp_path / "aside").read_text())["text"].count("\n") == 2


@pytest.mark.parametrize("separator", ",;|\t")
@pytest.mark.parametrize("ending", ["", " \n"], ids=["Arrow", "Python"])
def test_a_quote_inside_a_bare_cell_is_text(save, caplog, separator, ending):
    content = 'id,note\n1,a 5" screen\n2,the "best" one\n3,size 12"\n' + ending
    rows = rows_of(save("rows.csv", content.replace(",", separator)))
    assert [row["note"] for row in rows] == ['a 5" screen', 'the "best" one', 'size 12"']
    assert not caplog.text


@pytest.mark.parametrize("separator", ",;|")
@pytest.mark.parametrize("block", [10, 1000])
def test_a_quoted_cell_that_holds_whole_rows_stops_the_reading(save, monkeypatch, separator, block):
    monkeypatch.setattr(base, "BLOCK_SIZE", block)
    for content in (STRAY_QUOTES, 'item,price\n"Big one,500\npizza 12",20\nmug,4\n'):
        with pytest.raises(TellwhyError, match="line 2: a quote is not closed"):
            rows_of(save("rows.csv", content.replace(",", separator)))


@pytest.mark.parametrize("names", [["text"], ["text", "price"], ["id", "text"]])
@pytest.mark.parametrize(
    "text",
    ["Dear Ann,\nIt broke,\nsadly,\nBob", "Hello\nthe lamp\nbroke\n\nBob", "1 High St,Leeds\nUK"],
)
def test_cells_of_several_lines_are_read_as_pandas_wrote_them(save, caplog, names, text):
    rows = [{name: text if name == "text" else str(n) for name in names} for n in range(3)]
    assert rows_of(save("rows.csv", pandas.DataFrame(rows).to_csv(index=False))) == rows
    assert not caplog.text


def test_a_quoted_letter_is_not_reported(save, caplog):
    letter = "Dear shop, hello,\nit broke, sadly.\nYours, Ada"
    assert rows_of(save("rows.csv", f'id,text\n1,"{letter}"\n'))[0]["text"] == letter
    assert not caplog.text


@pytest.mark.parametrize(
    "title",
    [
        "Loans, March export\n\n",
        "Loans, March export\n",
        "Loans,March\n\n",
        "Exported,2024-03-01\n",
        "Account:,123\nDate:,2024-01-01\nBy:,Ada\n\n",
    ],
)
def test_a_title_as_wide_as_the_table_is_skipped(save, caplog, title):
    path = save("rows.csv", f"{title}id,Income\n007,1200.5\n008,n/a\n")
    assert rows_of(path)[0] == {"id": "007", "Income": "1200.5"}
    assert "--header-line" in caplog.text


@pytest.mark.parametrize(
    ("top", "line"), [("Cities, by size\n", 2), ("Cities,list\n\n", 3)], ids=["prose", "gap"]
)
def test_a_row_that_may_be_a_title_is_reported(save, caplog, top, line):
    assert len(rows_of(save("rows.csv", f"{top}name,city\nAda,Leeds\nBo,Paris\n"))) == 3
    assert f"If it is a title, give --header-line {line}" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        "name, score\nAda,n/a\nBo,5\nCy,6\n",
        "name, label\nAda,good\nBo,bad\nCy,good\n",
        "name,score\n\nAda,4\nBo,5\nCy,6\n",
        "name,city\nAda,Leeds\nBo,Paris\nCy,Rome\n",
    ],
)
def test_a_first_row_of_data_is_not_taken_for_the_header(save, caplog, content):
    assert [row["name"] for row in rows_of(save("rows.csv", content))] == ["Ada", "Bo", "Cy"]
    assert not caplog.text


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        ("03/07/2024\n02/25/2024", {"dayfirst": True}, "02/25/2024, which contradict --dayfirst"),
        ("25/02/2024", {"dayfirst": False}, "25/02/2024, which contradict --monthfirst"),
        ('"1,5"\n2.75', {"decimal": ","}, "2.75, which contradict --decimal ','"),
    ],
)
def test_cells_that_contradict_an_option_are_reported(save, caplog, cells, options, message):
    rows_of(save("rows.csv", f"a\n{cells}\n"), **options)
    assert f"rows.csv: the column 'a' has cells such as {message}" in caplog.text


@pytest.mark.parametrize("word", ["Núñez", "£5", "Größe", "Zoë", "€12", "it\u2019s", "ações"])
def test_a_short_western_file_keeps_its_letters(save, caplog, word):
    assert rows_of(save("rows.csv", f"id,name\n1,{word}\n".encode("cp1252")))[0]["name"] == word
    assert f"read as Windows-1252, which gives '{word}'" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1250"])
def test_unicode_or_a_stated_encoding_needs_no_warning(save, caplog, encoding):
    path = save("rows.csv", "id,city\n1,Łódź\n".encode(encoding))
    stated = encoding if encoding == "cp1250" else None
    assert rows_of(path, encoding=stated)[0]["city"] == "Łódź"
    assert not caplog.text


def test_bytes_that_the_encoding_lacks_are_named_with_their_line(save):
    with pytest.raises(TellwhyError, match=r"rows\.csv, line 3 is not text in utf-8"):
        rows_of(save("rows.csv", b"a,b\n1,x\n2,caf\xe9\n"), encoding="utf-8")


def test_bare_quotes_in_tab_separated_text_are_text(save):
    path = save("rows.tsv", 'text\tlabel\n"Wow, she said\tgood\na 12" pizza\tbad\n')
    assert [row["text"] for row in rows_of(path)] == ['"Wow, she said', 'a 12" pizza']


def test_a_column_without_a_name_gets_one(save):
    assert rows_of(save("rows.csv", ",text\n0,good\n")) == [{"column_1": "0", "text": "good"}]


def test_a_skipped_title_is_reported_and_can_be_overruled(save, caplog):
    path = save("rows.csv", "only,,\na,b,c\nd,e,f\n")
    assert rows_of(path) == [{"a": "d", "b": "e", "c": "f"}]
    assert "took line 2 as the header" in caplog.text
    assert rows_of(path, header_line=1)[0] == {"only": "a", "column_2": "b", "column_3": "c"}


@pytest.mark.parametrize(
    ("content", "warning"),
    [
        ("name,mass\n,kg\nAda,61\nBo,70\n", "line 2 looks like a row of units"),
        ("name,mass\nAda,61\nBo,70\nTotal,131\n", "line 4 looks like a totals row"),
    ],
)
def test_rows_that_may_not_be_data_are_kept_and_reported(save, caplog, content, warning):
    assert len(rows_of(save("rows.csv", content))) == 3
    assert warning in caplog.text


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("a;b\n52.000;1,5\n", {}, {b"tellwhy.decimal": b","}),
        ('a,b\n"52,000",1.5\n', {}, {b"tellwhy.decimal": b"."}),
        ('a,b\n"52,000",01/02/2024\n', {}, None),
        ("a,b\n01/02/2024,25/02/2024\n", {}, {b"tellwhy.dayfirst": b"1"}),
        ("a,b\n01/02/2024,2/25/2024\n", {}, {b"tellwhy.dayfirst": b"0"}),
        (
            "a,b\n1.5,25/02/2024\n",
            {"decimal": ",", "dayfirst": False},
            {b"tellwhy.decimal": b",", b"tellwhy.decimal.stated": b","}
            | {b"tellwhy.dayfirst": b"0", b"tellwhy.dayfirst.stated": b"0"},
        ),
    ],
)
def test_hints_come_from_options_or_from_cells_with_one_reading(save, content, options, expected):
    source = open_source(save("rows.csv", content), ReadOptions(**options))
    assert source.schema.metadata == expected
    assert next(source.batches()).schema.metadata == expected


def test_a_doubtful_mark_among_semicolons_names_the_option(save, caplog):
    path = save("rows.csv", "a;b\nx;1,250\n")
    open_source(path, ReadOptions(decimal="."))
    assert not caplog.text
    assert open_source(path).schema.metadata[b"tellwhy.decimal"] == b","
    assert "1,250" in caplog.text and "--decimal '.'" in caplog.text


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('a,b\n"two\nlines",1\nx,y,z\n3,4\n', "line 4: the row has 3 cell.* --rejects"),
        ("a,b\n1,x;y\n2,x;y\n3,,x;y\n4,,x;y\n5,x;y\n", "line 4: the row has 3 cell"),
        ("price\n1,5\n2,5\n", "line 2: the row has 2 cell"),
        ("a,b\n1,2\nx\n", "line 3: the row has 1 cell"),
        ("a,b,c\nw,x,y,z\nw,x,y,z\n", "line 2: the row has 4 cell"),
        ('a,b\n1,2\n"open,3\n4,5\n', "line 3: a quote is not closed"),
        ('a,b\n1,2\n3,"Jaws" is long\n', "line 3: a quote is not closed"),
        ("a,a\n1,2\n", "2 columns named 'a'"),
        ("5.1,3.5\n4.9,3.0\n", "line 1 holds numbers .* --header-line"),
        ("```csv\na,b\n1,2\n```\n", "code fence"),
        ("a,b\n", "has no rows"),
        ("\n \n", "has no rows"),
        ("", "has no rows"),
        (bytes(range(256)) * 4, "is not text"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-12], "damaged or cut short"),
    ],
)
def test_a_broken_file_is_named_with_its_line(save, content, message):
    with pytest.raises(TellwhyError, match=rf"rows\.csv.*{message}"):
        open_source(save("rows.csv", content))


def test_rejects_hold_the_broken_rows_and_no_others(save, tmp_path, caplog):
    path = save("rows.csv", 'a,b\n1,2\nx,y,z\n"open,3\n4,5\n6,7\n')
    rejects = tmp_path / "aside" / "rejects.jsonl"
    source = open_source(path, ReadOptions(rejects=rejects))
    assert source.table()["a"].to_pylist() == source.table()["a"].to_pylist() == ["1", "4", "6"]
    aside = [json.loads(line) for line in rejects.read_text().splitlines()]
    assert [(row["line"], row["text"]) for row in aside] == [(3, "x,y,z"), (4, '"open,3')]
    assert caplog.text.count("Set 2 broken row(s) aside") == 1


def test_rejects_never_overwrite_the_input(save):
    path = save("rows.csv", "a,b\n1,2\nx\n")
    with pytest.raises(TellwhyError, match="would overwrite the input"):
        rows_of(path, rejects=path)


@pytest.mark.parametrize(
    ("limit", "value", "content", "message"),
    [
        ("MAX_CELL_LENGTH", 50, "a,b\n1,2\n" + "x" * 51 + ",3\n", "line 3: a cell is over"),
        ("MAX_LINE_LENGTH", 50, "a,b\n1,2\n" + "x," * 51 + "\n", "line 3 is over the limit"),
        ("MAX_COLUMNS", 2, "a,b,c\n1,2,3\n", "over 2 columns"),
        ("MAX_UNPACKED_BYTES", 99, gzip.compress(b"a,b\n" * 99_999, mtime=0), "unpacks to over"),
    ],
    ids=["cell", "line", "columns", "unpacked"],
)
def test_limits(save, monkeypatch, limit, value, content, message):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TellwhyError, match=message):
        open_source(save("rows.csv", content))


@pytest.mark.parametrize(
    ("option", "value"),
    [("separator", "ab"), ("encoding", "rot13"), ("decimal", ";"), ("header_line", 0)],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(TellwhyError, match="--" + option.replace("_", "-")):
        ReadOptions(**{option: value})


def test_a_header_line_past_the_end_is_named(save):
    with pytest.raises(TellwhyError, match="no column names on line 9"):
        rows_of(save("rows.csv", CLEAN), header_line=9)
