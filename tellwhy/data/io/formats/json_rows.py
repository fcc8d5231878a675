"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.json

from tellwhy.data.io import limits
from tellwhy.data.io.columns import common_type, fits_a_float, infer_type, to_array
from tellwhy.data.io.formats.base import Reader, TableReader, chunked
from tellwhy.data.io.formats.header import check_names
from tellwhy.data.io.formats.text import TextFile, long_cell_problem
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

_CHUNK = 4096  # rows held as Python objects at once
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_A_ROW = ("the row is not an object", 'Write it as {"column": value}')

Row = dict[str, Any]


def open_json(text: TextFile, rejects: Rejects) -> Reader:
    """Goes by content, as people give either layout either ending."""
    opening = text.read(limits.MAX_LINE_LENGTH if text.file.ending == ".json" else 4096).strip()
    first_line, _, rest = opening.partition("\n")
    if text.file.ending == ".json" and opening:
        is_document = not (rest and _is_json(first_line))
    else:
        is_document = opening.startswith("[") or first_line.strip() == "{"
    return _read_document(text, rejects) if is_document else JsonLinesReader(text, rejects)


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


class JsonLinesReader:
    def __init__(self, text: TextFile, rejects: Rejects) -> None:
        self._text = text
        self._broken_lines: set[int] = set()
        self.schema, self.num_rows = _survey(self._checked_rows(rejects), text.name)

    def batches(self, rows: int) -> Iterator[pa.Table]:
        sound = (line for number, line in self._lines() if number not in self._broken_lines)
        for lines in chunked(sound, min(rows, _CHUNK)):
            content = "".join(lines).encode()
            try:
                yield pyarrow.json.read_json(
                    pa.BufferReader(content),
                    pyarrow.json.ReadOptions(block_size=len(content) + 1),
                    pyarrow.json.ParseOptions(self.schema, unexpected_field_behavior="error"),
                )
            except pa.ArrowException:  # Arrow is quick, but takes no column of mixed types
                yield _to_table([_as_row(json.loads(line)) for line in lines], self.schema)

    def _lines(self) -> Iterator[tuple[int, str]]:
        return ((n, line) for n, line in enumerate(self._text.lines(), 1) if line.strip())

    def _checked_rows(self, rejects: Rejects) -> Iterator[Row]:
        for number, line in self._lines():
            problem: tuple[str, str] | None
            try:
                row = _as_row(json.loads(line))
                problem = _find_problem(row) if _needs_a_look(row, line) else None
            except ValueError as error:
                problem = f"not valid JSON ({_describe(error)})", "Put one whole object on a line"
            except RecursionError:
                problem = _too_deep()
            if problem is None:
                yield row
            else:
                self._broken_lines.add(number)
                rejects.add(self._text.name, number, *problem, line.rstrip("\r\n"))


def _read_document(text: TextFile, rejects: Rejects) -> Reader:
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
    rows = []
    for number, item in enumerate(_find_rows(document, text.name), 1):
        row = _as_row(item)
        if problem := _find_problem(row):
            rejects.add(text.name, number, *problem, json.dumps(item), unit="row")
        else:
            rows.append(row)
    return TableReader(_to_table(rows, _survey(rows, text.name)[0]))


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


def _find_problem(row: Any) -> tuple[str, str] | None:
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
                return long_cell_problem()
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


def _survey(rows: Iterable[Row], name: str) -> tuple[pa.Schema, int]:
    """The schema that holds every row, and their number."""
    types: dict[str, pa.DataType] = {}
    beyond_floats = set()
    count = 0
    for chunk in chunked(rows, _CHUNK):
        count += len(chunk)
        keys = dict.fromkeys(chain.from_iterable(chunk))
        check_names(list(types | keys), name)
        for key in keys:
            values = [row.get(key) for row in chunk]
            kind = infer_type(values)
            if pa.types.is_integer(kind) and not fits_a_float(values):
                beyond_floats.add(key)
            types[key] = common_type(types.get(key, kind), kind)
    for key in beyond_floats:
        if pa.types.is_floating(types[key]):
            types[key] = pa.string()
    return pa.schema(types), count if types else 0


def _to_table(rows: list[Row], schema: pa.Schema) -> pa.Table:
    columns = [
        to_array([row.get(name) for row in rows], kind)
        for name, kind in zip(schema.names, schema.types, strict=True)
    ]
    return pa.table(columns, schema=schema)
