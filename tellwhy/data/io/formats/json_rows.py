"""JSON Lines, and JSON documents that hold a list of rows."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any, Self

import pyarrow as pa
import pyarrow.json

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import Contents, Note, TableBlock
from tellwhy.data.io.formats.hints import Evidence, find_evidence
from tellwhy.data.io.formats.json_columns import Columns, Keys
from tellwhy.data.io.formats.scanning import Findings, Scan
from tellwhy.data.io.formats.text import TextFile, split_lines
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import MAX_KEPT_LENGTH, BrokenRow
from tellwhy.data.rows import Row
from tellwhy.errors import TellwhyError

_TYPED_BY_PYTHON = 100  # lines of a block, after which Arrow tries the rest with their types
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")
_NOT_A_ROW = ("the row is not an object", 'Write it as {"column": value}')


def open_json(text: TextFile, options: ReadOptions) -> Contents | Scan:
    """Goes by content, as people give either layout either ending."""
    opening = text.head(lines=2)[2].strip()
    first_line, _, rest = opening.replace("\r", "\n").partition("\n")
    if text.file.ending == ".json" and opening:
        is_document = not (rest and _is_json(first_line))
    else:
        is_document = opening.startswith("[") or first_line.strip() == "{"
    if is_document:
        return _read_document(text, options.decimal)
    return Scan(text, JsonLines(text.name, options.decimal), options.rejects is None)


def _is_json(line: str) -> bool:
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return False
    return True


@dataclass(frozen=True)
class JsonLines:
    """Arrow is quick, but takes no column of mixed types and names no broken line. Python does."""

    name: str
    decimal: str | None
    columns: Columns = field(default_factory=Columns)
    kind = "json"

    @property
    def schema(self) -> pa.Schema:
        return self.columns.schema

    def survey(self, lines: str, ahead: Iterator[str]) -> Findings:
        split = split_lines(lines)
        rows, broken = _parse_with_python(split[:_TYPED_BY_PYTHON])
        keys, evidence = Keys.of_rows(rows, self.name)
        if len(split) > _TYPED_BY_PYTHON:
            table = None if broken else _parse_with_arrow(split, pa.schema(keys.types))
            if table is not None and keys.add_table(table):
                return Findings(len(table), [], keys, find_evidence(table))
            rows, broken = _parse_with_python(split)
            keys, evidence = Keys.of_rows(rows, self.name)
        return Findings(len(rows), broken, keys, evidence)

    def settle(
        self, name: str, details: Sequence[tuple[int, Keys]], evidence: Evidence
    ) -> tuple[Self, list[Note]]:
        columns = Columns.of([keys for _, keys in details], evidence, self.decimal, name)
        return replace(self, columns=columns), []

    def parse(self, lines: str) -> pa.Table:
        split = split_lines(lines)
        table = _parse_with_arrow(split, self.columns.by_key)
        if table is None:
            return self.columns.from_rows(_parse_with_python(split)[0])
        return self.columns.from_keys(table)


def _parse_with_arrow(lines: list[str], schema: pa.Schema) -> pa.Table | None:
    """None unless each line is one object whose values fit `schema`."""
    lines = [line for line in lines if not line.isspace()]
    if not schema or not all(
        line[0] == "{" and len(line) <= limits.MAX_CELL_LENGTH for line in lines
    ):
        return None
    content = "".join(lines).encode()
    try:
        table = pyarrow.json.read_json(
            pa.BufferReader(content),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(content) + 1),
            pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except pa.ArrowException:
        return None
    return table if len(table) == len(lines) else None


def _parse_with_python(lines: list[str]) -> tuple[list[Row], list[BrokenRow]]:
    rows, broken = [], []
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        problem: tuple[str, str] | None
        try:
            row = _as_row(json.loads(line))
            problem = _find_problem(row) if _needs_a_look(row, line) else None
        except ValueError as error:
            problem = f"not valid JSON ({_describe(error)})", "Put one whole object on a line"
        except RecursionError:
            problem = _too_deep()
        if problem:
            broken.append(BrokenRow(number, *problem, line[:MAX_KEPT_LENGTH].rstrip("\r\n")))
        else:
            rows.append(row)
    return rows, broken


def _read_document(text: TextFile, decimal: str | None) -> Contents:
    text, stored, content = text.head(limits.MAX_JSON_DOCUMENT + 1)
    if len(stored) > limits.MAX_JSON_DOCUMENT >= len(content):  # in characters, it may yet fit
        text, stored, content = text.head(4 * limits.MAX_JSON_DOCUMENT)
    del stored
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
        if problem := _find_problem(row):
            broken.append(BrokenRow(number, *problem, json.dumps(item), unit="row"))
        else:
            rows.append(row)
    keys, evidence = Keys.of_rows(rows, text.name)
    table = Columns.of([keys], evidence, decimal, text.name).from_rows(rows)
    notes = [text.note] if text.note else []
    return Contents(table.schema, [TableBlock(table)], evidence, notes, broken, JsonLines.kind)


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
