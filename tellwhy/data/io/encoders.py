"""Arrow tables as CSV or JSON Lines, a column at a time so that a million rows take seconds.

DuckDB's COPY writes a list as `[card, pin]` and NaN into JSON, and renames `label` beside `Label`.
"""

import json
import math
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import as_text, is_numeric, value_as_text

_FORMULA = r"^(\s*[=+@-]|[\t\r])"
# Signed figures as people write them, and the bare dash that stands for a missing one.
_HARMLESS = (
    r"^\s*([+-]\s?\p{Sc}?\s?[.,]?\d[\d.,' \x{a0}\x{202f}]*([eE][+-]?\d+)?\s?[%\p{Sc}]?"
    r"|[+-](?i:inf|infinity)|[+-]+)\s*$"
)
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_RARE_IN_JSON = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{85}\x{2028}\x{2029}]"


def csv_header(names: list[str], escape_formulas: bool) -> bytes:
    return csv_lines(pa.table([[name] for name in names], names=names), escape_formulas)


def without_escapes(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """The texts that `csv_lines` was given, without the `'` that it put before formulas."""
    if not pc.any(is_marked := pc.starts_with(cells, "'")).as_py():
        return cells
    rest = pc.utf8_slice_codeunits(cells, 1)
    return pc.if_else(pc.and_(is_marked, _is_formula(rest)), rest, cells)


def _is_formula(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    risky = pc.match_substring_regex(cells, _FORMULA)
    if not pc.any(risky).as_py():
        return risky
    return pc.and_not(risky, pc.match_substring_regex(cells, _HARMLESS))


def csv_lines(table: pa.Table, escape_formulas: bool) -> bytes:
    cells = [_csv_cells(column, escape_formulas) for column in table.columns]
    return _joined(_concatenate(pc.binary_join_element_wise(*cells, ","), "\n"))


def json_lines(table: pa.Table) -> bytes:
    parts: list[Any] = []
    for name, column in zip(table.column_names, table.columns, strict=True):
        key = json.dumps(name, ensure_ascii=False)
        parts += [f"{', ' if parts else '{'}{key}: ", _json_values(column).fill_null("null")]
    return _joined(_concatenate(*parts, "}\n"))


def _csv_cells(column: pa.ChunkedArray, escape_formulas: bool) -> pa.ChunkedArray:
    cells = as_text(column).fill_null("")
    if is_numeric(column.type):
        return cells
    if escape_formulas and pc.any(risky := _is_formula(cells)).as_py():
        cells = pc.if_else(risky, _concatenate("'", cells), cells)
    # Semicolons and tabs are quoted too, as spreadsheets in many locales split on them.
    needs_quotes = pc.match_substring_regex(cells, r'[",;\t\r\n]')
    if not pc.any(needs_quotes).as_py():
        return cells
    quoted = _concatenate('"', pc.replace_substring(cells, '"', '""'), '"')
    return pc.if_else(needs_quotes, quoted, cells)


def _json_values(column: pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _json_values(column.cast(kind.value_type))
    if pa.types.is_floating(kind):
        return pc.if_else(pc.is_finite(column.cast(pa.float64())), as_text(column), None)
    if is_numeric(kind) or pa.types.is_boolean(kind):
        return as_text(column)
    if pa.types.is_nested(kind):
        return pa.array([_dump(_finite(value)) for value in column.to_pylist()], pa.string())
    texts = as_text(column)
    if pc.any(pc.match_substring_regex(texts, _RARE_IN_JSON)).as_py():
        return pa.array([_dump(text) for text in texts.to_pylist()], pa.string())
    if pc.any(pc.match_substring_regex(texts, r'["\\\n\r\t]')).as_py():
        for character, escape in _JSON_ESCAPES.items():
            texts = pc.replace_substring(texts, character, escape)
    return _concatenate('"', texts, '"')


def _dump(value: Any) -> str:
    text = json.dumps(value, ensure_ascii=False, default=value_as_text)
    # JSON allows these three as they are, but many readers end a line at them.
    for line_break in "\x85\u2028\u2029":
        text = text.replace(line_break, f"\\u{ord(line_break):04x}")
    return text


def _finite(value: Any) -> Any:
    """JSON has no way to write NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _concatenate(*parts: Any) -> pa.ChunkedArray:
    return pc.binary_join_element_wise(*parts, "")


def _joined(lines: pa.Array | pa.ChunkedArray) -> bytes:
    return b"".join(lines.cast(pa.binary()).to_pylist())
