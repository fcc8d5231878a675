"""What one column holds, worked out from a sample of its cells."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Set
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric
from tellwhy.data.io.formats.hints import (
    DAYFIRST_HINT,
    DECIMAL_HINT,
    DECIMAL_IN_DOUBT,
    STATED_DAYFIRST,
    STATED_DECIMAL,
)
from tellwhy.data.io.plain_text import hides_text
from tellwhy.explanations.language.amounts import numeral
from tellwhy.explanations.language.dates import NUMERIC_DATE
from tellwhy.explanations.language.dictionary import is_word
from tellwhy.explanations.language.units import CURRENCY_SIGNS, UNITS, unit_in_name
from tellwhy.explanations.language.words import name_words, stem, stems
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.cells import BLANKS, NO, PLACEHOLDERS, YES, cell_key
from tellwhy.explanations.table.days import (
    MONTH_AND_SHORT_YEAR,
    Spelling,
    as_days,
    could_be_other_numbers,
    days_of,
    is_dated,
    own_order,
    spelling_of,
)
from tellwhy.explanations.table.nesting import (
    is_list_type,
    is_written_list,
    is_written_object,
    list_items,
)
from tellwhy.explanations.table.numbers import (
    MARKED_NUMERAL,
    NumberStyle,
    as_numbers,
    read_number_cell,
)

MAX_VALUES = 2000
MAX_VALUE_LENGTH = 60
LONGEST_COUNTED = 300  # characters of a cell; its start is enough to tell what it is
_PROBED_VALUES = 200  # distinct values tried in Python to tell a column's kind
_DIGITS_AND_LETTERS = re.compile(r"\d+([- ])([^\W\d_]+)")

_MOST_NOTES = 3  # distinct phrases, which leave a column of numbers one however few its numbers
_BIRTHS = stems("born, birth, birthday, birthdate, dob")
_DEADLINES = stems("due, expiry, expiration, expires, maturity, end, until")

TODAY = b"tellwhy.today"  # among the hints: the day of use
Kind = Literal["number", "date", "flag", "category", "text", "list", "object", "empty"]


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
    filled: int = 0  # the cells that the quantiles come from, or 0 if they are not counted
    caveats: tuple[str, ...] = ()  # warnings for whoever uses the column
    order: tuple[str, ...] = ()  # its values from least to most, if a glossary gives them
    years_ahead: int | None = None  # how far after today a year of two digits may lie
    spelling: Spelling = "iso"  # of its dates
    hides_text: bool = False  # whether cells have HTML or quoted mail, which keywords pass over
    doubt: str | None = None  # a cell such as 1,250, if nothing tells what its mark is for

    @property
    def is_ordered(self) -> bool:
        return self.kind in ("number", "date")

    @property
    def is_flag(self) -> bool:
        return self.kind == "flag" or (self.kind == "number" and set(self.quantiles) <= {0.0, 1.0})

    @cached_property
    def typical(self) -> float:
        """The usual size of its numbers, zeros aside."""
        sizes = [abs(value) for value in self.quantiles if value]
        return float(np.median(sizes)) if sizes else 0.0

    @cached_property
    def in_fractions(self) -> bool:
        """Whether it would write 40% as 0.4. A few outliers do not change that."""
        if self.unit == "%" or not self.quantiles:
            return False
        one_cell = 1 / self.filled if self.filled else 0
        large = np.mean(np.abs(self.quantiles) > 5)
        return bool(self.typical <= 1 and large <= max(one_cell, 0.05) + 0.02)

    @cached_property
    def blanks(self) -> frozenset[str]:
        """The spellings of "no value". `NA` is one, except among other two-letter codes."""
        if self.is_ordered:
            return PLACEHOLDERS
        coded = any(len(v) == 2 and cell_key(v) not in ("na", "no") for v in self.values[:50])
        return BLANKS if coded else BLANKS | {"na"}

    @cached_property
    def noes(self) -> frozenset[str]:
        """Beside `yes`, `none` is a no. Beside `True` it is Python's empty cell."""
        is_pythons = {"true", "false"} & set(map(cell_key, self.values))
        return NO | ({"na"} - self.blanks) | (set() if is_pythons else {"none", "nil"})

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was taken for granted about its cells."""
        if self.kind != "date" or self.dayfirst is not None:
            return self.caveats
        order = (
            f"The dates in '{self.name}' could have the day or the month first. They are read "
            "month first; give --dayfirst if that is wrong."
        )
        return (*self.caveats, order)

    def bounds(self, column: pa.Array, hints: Mapping[bytes, bytes]) -> cells.Bounds:
        """The cells as numbers or days. An option that the user stated beats this profile."""
        if self.kind == "date" or (self.kind == "empty" and is_dated(column.type)):
            stated = hints.get(STATED_DAYFIRST)
            # Dates such as 2024-07-25 showed no order, so the file at hand may show it.
            order = stated or (hints.get(DAYFIRST_HINT) if self.spelling == "iso" else None)
            dayfirst = order == b"1" if order else bool(self.dayfirst)
            latest = None
            if self.years_ahead is not None:
                today = (
                    date.fromisoformat(hints[TODAY].decode()) if TODAY in hints else date.today()
                )
                latest = today + timedelta(days=365.25 * self.years_ahead)
            return as_days(column, dayfirst, is_stated=bool(stated), latest=latest)
        mark = hints.get(STATED_DECIMAL, b"").decode()
        in_fractions = self.in_fractions and self.unit is None
        return as_numbers(
            column, NumberStyle(mark or self.decimal, self.unit, bool(mark), in_fractions)
        )


def describe_column(
    name: str,
    sample: pa.Array,
    words: Mapping[str, int] | None,
    hints: Mapping[bytes, bytes],
    stated: str | None = None,
) -> ColumnProfile:
    """`words` counts the cells of the whole column that are not plain numbers, if they were few.

    `stated` is the glossary's type for it.
    """
    unit = unit_in_name([*name_words(name), *re.findall(f"[%{CURRENCY_SIGNS}]", name)])
    if stated == "text":
        sample = cells.as_text(sample)
    if is_dated(sample.type) or (stated != "number" and _holds_compact_dates(sample)):
        return _with_spread(ColumnProfile(name, "date", dayfirst=False), sample, hints)
    if pa.types.is_struct(sample.type):
        return ColumnProfile(name, "object", has_gaps=True)
    if is_list_type(sample.type):
        return _listed(name, sample)
    if is_numeric(sample.type) or pa.types.is_duration(sample.type):
        unit = "sec" if pa.types.is_duration(sample.type) else unit
        return _with_spread(ColumnProfile(name, "number", unit=unit), sample, hints, stated)
    sample = cells.as_text(sample)
    sampled = count_values(cells.shortened(sample, LONGEST_COUNTED))
    counts = Counter(sampled | dict(words or {}))
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    filled = [value for value in sampled if cell_key(value) not in PLACEHOLDERS]
    if filled and all(value.lstrip().startswith(("[", "{")) for value in filled):
        whole = cells.matching(sample, r"^\s*[\[{]").drop_null()[:_PROBED_VALUES].to_pylist()
        if all(map(is_written_list, whole)):
            return _listed(name, sample)
        if all(map(is_written_object, whole)):
            return ColumnProfile(name, "object", has_gaps=True)
    column = _ordered(name, filled[:_PROBED_VALUES], sampled, unit, hints, stated)
    if column is None:
        column = _worded(name, ranked, complete=words is not None)
        gaps = sample.null_count > 0 or any(cell_key(value) in column.blanks for value in ranked)
        return replace(column, has_gaps=gaps, hides_text=hides_text(sample))
    low, _ = column.bounds(pa.array(ranked, pa.string()), hints)
    odd = [ranked[at] for at in np.flatnonzero(np.isnan(low))]
    odd = [value for value in odd if cell_key(value) not in PLACEHOLDERS]
    unreadable = sum(counts[value] for value in odd)
    # Bands such as `10-19` can be named as they are written, like the odd words.
    bands = [
        v for v in ranked[:30] if re.search(r"\d ?(-|to) ?\d|^[<>]|\+$", v) and len(ranked) < 30
    ]
    named = [value[:MAX_VALUE_LENGTH] for value in odd[:20]] + bands * (column.kind == "number")
    column = replace(column, values=tuple(named), unreadable=unreadable)
    return _with_spread(column, sample, hints, stated)


def count_values(text: pa.Array) -> dict[str, int]:
    counted = pc.value_counts(text.drop_null())
    return dict(zip(*(part.to_pylist() for part in counted.flatten()), strict=True))


def _holds_compact_dates(sample: pa.Array) -> bool:
    """Whether a column of numbers has only such ones as 20240725."""
    if not is_numeric(sample.type) or sample.null_count == len(sample):
        return False
    values = cells.as_floats(sample.cast(pa.float64(), safe=False))
    values = values[~np.isnan(values)]
    if not len(values) or values.min() < 19_000_101 or values.max() > 20_991_231:
        return False
    return all(days_of(f"{value:.12g}", False) for value in np.unique(values))


def _listed(name: str, sample: pa.Array) -> ColumnProfile:
    counts = count_values(list_items(sample)[0])
    ranked = sorted(counts, key=lambda value: (-counts[value], value))
    values = [value for value in ranked if 0 < len(value) <= MAX_VALUE_LENGTH]
    return ColumnProfile(name, "list", tuple(values[:MAX_VALUES]), complete=False, has_gaps=True)


def _ordered(
    name: str,
    probed: list[str],
    counts: Mapping[str, int],
    unit: str | None,
    hints: Mapping[bytes, bytes],
    stated: str | None,
) -> ColumnProfile | None:
    """The column as dates or numbers, if it is stated to be, or its other cells are only notes."""
    has_digits = any(character.isdigit() for value in probed for character in value[:30])
    if stated == "text" or not (has_digits or stated):
        return None
    dates = {value for value in probed if days_of(value, False)}
    lookalikes = set(filter(could_be_other_numbers, probed))
    if (
        len(lookalikes - dates) > len(lookalikes) / 10
    ):  # ids or seasons, of which some fit by chance
        dates -= lookalikes
    if stated == "date" or (not stated and _are_most(dates, probed)):
        return _dated(name, list(counts), hints)
    decimal = _decimal_mark(probed, hints)
    numbers = {value: found for value in probed if (found := read_number_cell(value, decimal))}
    if not stated and not _are_most(numbers.keys() - _codes(numbers), probed):
        return None
    units: Counter[str] = Counter()
    for value, (_, written) in numbers.items():
        units.update({written: counts[value]} if written else {})
    if units and (unit is None or UNITS[unit].dimension != UNITS[min(units)].dimension):
        unit = units.most_common(1)[0][0]
    bare = [value for value, ((low, _), written) in numbers.items() if low and not written]
    is_unclear = bare and (len(units) > 1 or "%" in units)
    caveats = [
        f"Some cells of '{name}' have a unit and some have none (such as '{value}'). "
        f"Those are taken to be in {unit}."
        for value in bare[: bool(is_unclear)]
    ]
    marked = [match[0] for value in numbers if (match := MARKED_NUMERAL.search(value))]
    is_in_doubt = DECIMAL_IN_DOUBT in hints and all(numeral(n) and numeral(n, ",") for n in marked)
    doubt = min(marked, default=None) if is_in_doubt else None
    column = ColumnProfile(name, "number", unit=unit, decimal=decimal)
    return replace(column, caveats=tuple(caveats), doubt=doubt)


def _are_most(read: Set[str], probed: list[str]) -> bool:
    """It goes by distinct cells, as how often a note is repeated varies with the batch."""
    others = [value for value in probed if value not in read]
    words = [value for value in others if len(re.findall(r"[^\W\d]{2,}", value)) < 2]
    notes = {re.sub(r"\d+", "", value) for value in others if value not in words}
    is_noted = not words and len(notes) <= _MOST_NOTES
    return bool(read) and (is_noted or len(read) >= len(words) + len(notes))


def _codes(values: Collection[str]) -> set[str]:
    """Those that start with digits and are no numbers: `7590-VHVEG`, unlike `3-star` or `4 stars`.

    The letters after a number say what it counts, so they are a word or the same in most cells.
    """
    found = {value: m for value in values if (m := _DIGITS_AND_LETTERS.fullmatch(value.strip()))}
    tails = {value: match[2].lower() for value, match in found.items()}
    are_varied = len(set(tails.values()) - UNITS.keys()) > max(len(values) / 2, 2)
    return {
        value
        for value, tail in tails.items()
        if tail not in UNITS and (are_varied or (found[value][1] == "-" and not is_word(tail)))
    }


def _decimal_mark(values: list[str], hints: Mapping[bytes, bytes]) -> str:
    """The mark that more cells can be read with; where they all can with both, the file's."""
    numerals = [match[0] for value in values if (match := MARKED_NUMERAL.search(value))]
    point, comma = (sum(numeral(text, mark) is not None for text in numerals) for mark in ".,")
    if point == comma or STATED_DECIMAL in hints:
        return (hints.get(STATED_DECIMAL) or hints.get(DECIMAL_HINT, b".")).decode()
    return "." if point > comma else ","


def _dated(name: str, values: list[str], hints: Mapping[bytes, bytes]) -> ColumnProfile:
    named = set(map(stem, name_words(name)))  # nobody is born in the future
    ahead = 0 if named & _BIRTHS else 50 if named & _DEADLINES else 20
    column = ColumnProfile(name, "date", years_ahead=ahead)
    if STATED_DAYFIRST in hints:
        return replace(column, dayfirst=hints[STATED_DAYFIRST] == b"1")
    dates = [m[0] for value in values if (m := NUMERIC_DATE.search(value)) and len(m[1]) < 4]
    orders = Counter(map(own_order, dates))
    if orders[True] != orders[False] or not dates:
        dayfirst: bool | None = orders[True] > orders[False]
    elif DAYFIRST_HINT in hints:
        dayfirst = hints[DAYFIRST_HINT] == b"1"
    else:
        dayfirst = True if "." in dates[0] else None
    caveats = [
        f"In '{name}', a cell such as '{month}' is taken for a month and a year."
        for month in sorted(filter(MONTH_AND_SHORT_YEAR.fullmatch, values))[:1]
    ]
    if orders[True] and orders[False] and orders[None]:
        caveats.append(
            f"Some dates in '{name}' have the day first and some the month. Those that could have "
            f"either are read {'day' if dayfirst else 'month'} first."
        )
    return replace(column, dayfirst=dayfirst, caveats=tuple(caveats))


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


def _with_spread(
    column: ColumnProfile, sample: pa.Array, hints: Mapping[bytes, bytes], stated: str | None = None
) -> ColumnProfile:
    low, high = column.bounds(sample, hints)
    points = np.where(np.isfinite(low), low, high)
    points = np.sort(points[np.isfinite(points)])
    points = np.floor(points) if column.kind == "date" else points  # dates compare by the day
    if not len(points):
        unknown = replace(column, quantiles=(np.nan,) * 101)
        return unknown if stated else ColumnProfile(column.name, "empty")
    if column.kind == "date":
        column = replace(column, spelling=spelling_of(sample))
    quantiles = np.quantile(points, np.linspace(0, 1, 101), method="inverted_cdf")
    if column.kind == "number" and len(set(quantiles)) > 2:
        quantiles[50] = points[len(points) // 2] / 2 + points[(len(points) - 1) // 2] / 2
    mean = float((points / len(points)).sum())
    return replace(
        column, quantiles=tuple(quantiles.tolist()), mean=float(f"{mean:.12g}"), filled=len(points)
    )
