"""What one column holds, worked out from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.data.io.formats.hints import DAYFIRST_HINT, DECIMAL_HINT
from tellwhy.explanations.language.amounts import numeral, read_interval
from tellwhy.explanations.language.dates import NUMERIC_DATE, read_date_cell
from tellwhy.explanations.language.units import CURRENCY_SIGNS, UNITS, unit_in_name
from tellwhy.explanations.language.words import name_words
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.cells import BLANKS, NO, PLACEHOLDERS, YES, cell_key

MAX_VALUES = 2000
MAX_VALUE_LENGTH = 60
_PROBED_VALUES = 200  # distinct values tried in Python to tell a column's kind

Kind = Literal["number", "date", "flag", "category", "text", "empty"]


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    kind: Kind
    values: tuple[str, ...] = ()  # the words among its cells, commonest first
    complete: bool = True  # whether `values` has them all
    quantiles: tuple[float, ...] = ()  # at every percent
    mean: float = 0.0
    unit: str | None = None
    decimal: str = "."
    dayfirst: bool | None = None  # None where the cells do not settle it
    has_gaps: bool = False  # whether a column of words has empty cells
    unreadable: int = 0  # cells of a number or date column that are neither that nor empty

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def is_flag(self) -> bool:
        return self.kind == "flag" or (self.kind == "number" and set(self.quantiles) <= {0.0, 1.0})

    @property
    def blanks(self) -> frozenset[str]:
        """The spellings of "no value". `NA` is one, except among other two-letter codes."""
        if self.is_ordered:
            return PLACEHOLDERS
        coded = any(len(v) == 2 and cell_key(v) not in ("na", "no") for v in self.values[:50])
        return BLANKS if coded else BLANKS | {"na"}

    @property
    def noes(self) -> frozenset[str]:
        return NO | ({"na"} - self.blanks)

    def bounds(self, column: pa.Array) -> cells.Bounds:
        if self.kind == "date" or cells.is_dated(column.type):
            return cells.as_days(column, bool(self.dayfirst))
        return cells.as_numbers(column, self.decimal, self.unit)


def describe_column(
    name: str, sample: pa.Array, words: Mapping[str, int] | None, hints: Mapping[bytes, bytes]
) -> ColumnProfile:
    """`words` counts the cells of the whole column that are not plain numbers, if they were few."""
    unit = unit_in_name([*name_words(name), *re.findall(f"[%{CURRENCY_SIGNS}]", name)])
    if cells.is_dated(sample.type):
        return _with_spread(ColumnProfile(name, "date", dayfirst=False), sample)
    if is_numeric(sample.type) or pa.types.is_duration(sample.type):
        unit = "sec" if pa.types.is_duration(sample.type) else unit
        return _with_spread(ColumnProfile(name, "number", unit=unit), sample)
    sample = cells.as_text(sample)
    sampled = count_values(sample)
    counts = Counter(sampled | dict(words or {}))
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    filled = [value for value in sampled if cell_key(value) not in PLACEHOLDERS]
    column = _ordered(name, filled[:_PROBED_VALUES], sampled, unit, hints)
    if column is None:
        column = _worded(name, ranked, complete=words is not None)
        gaps = sample.null_count > 0 or any(cell_key(value) in column.blanks for value in ranked)
        return replace(column, has_gaps=gaps)
    low, _ = column.bounds(pa.array(ranked, pa.string()))
    odd = [ranked[at] for at in np.flatnonzero(low.is_null().to_numpy(zero_copy_only=False))]
    odd = [value for value in odd if cell_key(value) not in PLACEHOLDERS]
    unreadable = sum(counts[value] for value in odd)
    # Bands such as `10-19` can be named as they are written, like the odd words.
    bands = [
        v for v in ranked[:30] if re.search(r"\d ?(-|to) ?\d|^[<>]|\+$", v) and len(ranked) < 30
    ]
    named = [value[:MAX_VALUE_LENGTH] for value in odd[:20]] + bands * (column.kind == "number")
    return _with_spread(replace(column, values=tuple(named), unreadable=unreadable), sample)


def count_values(text: pa.Array) -> dict[str, int]:
    counted = pc.value_counts(text.drop_null())
    return dict(zip(*(part.to_pylist() for part in counted.flatten()), strict=True))


def _ordered(
    name: str,
    probed: list[str],
    counts: Mapping[str, int],
    unit: str | None,
    hints: Mapping[bytes, bytes],
) -> ColumnProfile | None:
    """The column as dates or numbers, if at least half of its cells are."""
    if not any(character.isdigit() for value in probed for character in value[:30]):
        return None
    half = sum(counts[value] for value in probed) / 2
    if sum(counts[value] for value in probed if read_date_cell(value, False)) >= half:
        return ColumnProfile(name, "date", dayfirst=_dayfirst(list(counts), hints))
    decimal = _decimal_mark(probed, hints)
    numbers = {value: found for value in probed if (found := read_interval(value, decimal))}
    if sum(counts[value] for value in numbers) < half:
        return None
    units = Counter(written for _, written in numbers.values() if written)
    if units and (unit is None or UNITS[unit].dimension != UNITS[min(units)].dimension):
        unit = units.most_common(1)[0][0]
    return ColumnProfile(name, "number", unit=unit, decimal=decimal)


def _decimal_mark(values: list[str], hints: Mapping[bytes, bytes]) -> str:
    """The mark that more cells can be read with; where they all can with both, the file's."""
    numerals = [match[0] for value in values if (match := re.search(r"\d+([.,]\d+)+", value))]
    point, comma = (sum(numeral(text, mark) is not None for text in numerals) for mark in ".,")
    if point == comma:
        return hints.get(DECIMAL_HINT, b".").decode()
    return "." if point > comma else ","


def _dayfirst(values: list[str], hints: Mapping[bytes, bytes]) -> bool | None:
    dates = [match for value in values if (match := NUMERIC_DATE.search(value))]
    pairs = [(int(match[1]), int(match[2])) for match in dates if len(match[1]) < 4]
    days_first, days_second = (sum(pair[place] > 12 for pair in pairs) for place in (0, 1))
    if days_first != days_second or not pairs:
        return days_first > days_second
    if DAYFIRST_HINT in hints:
        return hints[DAYFIRST_HINT] == b"1"
    return True if "." in dates[0][0] else None


def _worded(name: str, ranked: list[str], *, complete: bool) -> ColumnProfile:
    spellings: dict[str, str] = {}
    for value in ranked:
        spellings.setdefault(cell_key(value), value.strip())
    keys = spellings.keys() - BLANKS
    if not keys:
        return ColumnProfile(name, "empty")
    values = [value for key, value in spellings.items() if key and len(value) <= MAX_VALUE_LENGTH]
    answers = keys - PLACEHOLDERS
    # A lone `F` or `N` is more likely a sex or a direction than an answer.
    if answers and answers <= YES | NO and not answers <= {"f", "n"}:
        return ColumnProfile(name, "flag", tuple(values))
    if np.mean([len(value.split()) for value in ranked[:_PROBED_VALUES]]) > 5:
        return ColumnProfile(name, "text", complete=False)
    complete = complete and len(values) <= MAX_VALUES
    return ColumnProfile(name, "category", tuple(values[:MAX_VALUES]), complete)


def _with_spread(column: ColumnProfile, sample: pa.Array) -> ColumnProfile:
    low, high = (end.to_numpy(zero_copy_only=False) for end in column.bounds(sample))
    points = np.where(np.isfinite(low), low, high)
    points = points[np.isfinite(points)]
    points = np.floor(points) if column.kind == "date" else points  # dates compare by the day
    if not len(points):
        return ColumnProfile(column.name, "empty")
    quantiles = np.quantile(points, np.linspace(0, 1, 101), method="inverted_cdf")
    if column.kind == "number" and len(set(quantiles)) > 2:
        quantiles[50] = np.median(points)
    mean = float((points / len(points)).sum())
    return replace(column, quantiles=tuple(quantiles.tolist()), mean=float(f"{mean:.12g}"))
