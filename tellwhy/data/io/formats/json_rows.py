"""JSON Lines, and JSON documents that hold a list of rows.

DuckDB's read_json turns the text `01-02-2024` into a date, and rounds long ids among decimals.
"""

import json
import re
from functools import partial
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.json

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import Block, Contents
from tellwhy.data.io.formats.json_columns import JsonColumns, Keys
from tellwhy.data.io.formats.text import Lines, Scan, TextFile, split_lines
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import BrokenRow
from tellwhy.data.rows import Row
from tellwhy.errors import TellwhyError

_TYPED_BY_PYTHON = 100  # lines, after which Arrow tries the rest with their types
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_A_ROW = ("the row is not an object", 'Write it as {"column": value}')


def check_json(text: TextFile, head: list[str], options: ReadOptions) -> Contents:
    """Goes by content, as people give either layout either ending."""
    first, *rest = [line.strip() for line in head if line.strip()] or [""]
    if text.file.ending == ".json" and first:
        is_document = not (rest and _is_json(first))
    else:
        is_document = first.startswith("[") or first == "{"
    return _read_document(text, options.decimal) if is_document else _check_lines(text, options)


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


def _check_lines(text: TextFile, options: ReadOptions) -> Contents:
    """Arrow is quick, but takes no column of mixed types and names no broken line. Python does."""
    scan, keys = Scan(text, not options.rejects), Keys(text.name)
    for lines in scan:
        if not keys.types:
            first = "".join(split_lines(lines.text)[:_TYPED_BY_PYTHON])
            keys.add_rows(_parse_with_python(Lines(first)))
        rows = _parse_with_arrow(lines, pa.schema(keys.types))
        if rows is None or not keys.add_table(rows):
            keys.add_rows(rows := _parse_with_python(lines))
        lines.num_rows = len(rows)
    columns = keys.columns(options.decimal)
    return scan.contents(
        columns.schema, partial(_parse, columns), notation=keys.notation, kind="json"
    )


def _parse(columns: JsonColumns, lines: Lines) -> pa.Table:
    table = _parse_with_arrow(lines, columns.by_key) if lines.is_regular else None
    return columns.from_keys(table) if table else columns.from_rows(_parse_with_python(lines))


def _parse_with_arrow(block: Lines, schema: pa.Schema) -> pa.Table | None:
    """None unless each line is one object whose values fit `schema`."""
    lines = [] if block.is_regular else list(filter(str.strip, split_lines(block.text)))
    if not all(line[0] == "{" and len(line) <= limits.MAX_CELL_LENGTH for line in lines):
        return None
    content = block.text.encode()
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(content),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    block.is_regular = block.is_regular or len(table) == len(lines)
    return table if block.is_regular else None


def _parse_with_python(lines: Lines) -> list[Row]:
    rows = []
    for number, line in enumerate(split_lines(lines.text), lines.first):
        if line.isspace():
            continue
        problem: tuple[str, str] | None
        try:
            row = _as_row(json.loads(line))
            problem = find_problem(row) if _needs_a_look(row, line) else None
        except ValueError as error:
            problem = f"not valid JSON ({_describe(error)})", "Put one whole object on a line"
        except RecursionError:
            problem = _too_deep()
        if problem:
            lines.broken.append(BrokenRow.of(number, problem, line))
        else:
            rows.append(row)
    return rows


def _read_document(text: TextFile, decimal: str | None) -> Contents:
    content = text.read(limits.MAX_JSON_DOCUMENT + 1)
    if len(content) > limits.MAX_JSON_DOCUMENT:
        raise TellwhyError(
            f"{text.name} is over {limits.MAX_JSON_DOCUMENT:,} characters, the limit for one "
            "JSON document. Save it as JSON Lines, one row a line."
        )
    try:
        document = json.loads(content)
    except ValueError as error:
        raise TellwhyError(
            f"{text.name}, line {getattr(error, 'lineno', 1)}: not valid JSON "
            f"({_describe(error)}). Give a list of objects, or one object a line."
        ) from None
    except RecursionError:
        raise TellwhyError("{}: {}. {}.".format(text.name, *_too_deep())) from None
    rows, broken = [], []
    for number, item in enumerate(_find_rows(document, text.name), 1):
        row = _as_row(item)
        if problem := find_problem(row):
            broken.append(BrokenRow.of(number, problem, json.dumps(item), unit="row"))
        else:
            rows.append(row)
    keys = Keys(text.name)
    keys.add_rows(rows)
    table = keys.columns(decimal).from_rows(rows)
    return Contents(table.schema, [Block.of(table)], keys.notation, broken=broken, kind="json")


def _find_rows(document: Any, name: str) -> list[Any]:
    """A list of rows, bare or under one key; columns, as pandas writes them; or a single row."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else [document]
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = [str(column) for column in document["columns"]]
        if all(isinstance(row, list) and len(row) == len(names) for row in document["data"]):
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
    values = list(document.values())
    lists = [k for k, v in document.items() if isinstance(v, list) and v and type(v[0]) is dict]
    if len(lists) > 1:
        raise TellwhyError(
            f"{name} holds several lists of rows ({', '.join(lists[:5])}). "
            "Save the one to read in a file of its own."
        )
    if lists:
        return document[lists[0]]
    if values and all(isinstance(v, list) and len(v) == len(values[0]) for v in values):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in values[0]):
            return [{k: column.get(key) for k, column in document.items()} for key in values[0]]
        return values
    return [document]


def _as_row(item: Any) -> Any:
    return {"text": item} if type(item) is str else item


def _needs_a_look(row: Any, line: str) -> bool:
    """A cheap test that spares nearly every row the walk over its values."""
    return (
        type(row) is not dict
        or len(line) > limits.MAX_CELL_LENGTH
        or line.count("{") + line.count("[") > limits.MAX_NESTING
        or ("\\u" in line and bool(_SURROGATE_ESCAPE.search(line)))
    )


def find_problem(row: Any) -> tuple[str, str] | None:
    """What makes it a broken row, and how to mend that."""
    if type(row) is not dict:
        return _NOT_A_ROW
    level: list[Any] = [row]
    for _ in range(limits.MAX_NESTING + 1):
        below: list[Any] = []
        for value in level:
            if type(value) is dict:
                below += chain(value, value.values())
            elif type(value) is list:
                below += value
            elif type(value) is str and len(value) > limits.MAX_CELL_LENGTH:
                return limits.long_cell_problem()
            elif type(value) is str and not value.isascii() and re.search("[\ud800-\udfff]", value):
                return "a text holds half of an escaped character", "Remove the lone \\ud… escape"
        if not below:
            return None
        level = below
    return _too_deep()


def _too_deep() -> tuple[str, str]:
    return f"values are nested over {limits.MAX_NESTING} levels deep", "Flatten them"


def _describe(error: ValueError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"{error.msg.removesuffix(' at')} at character {error.colno}"
    return "a number is too long"
