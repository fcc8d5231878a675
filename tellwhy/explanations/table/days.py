"""A column's cells as days since 1970, with the time of day as the fraction."""

import re
from contextlib import suppress
from datetime import date, datetime
from email.utils import parsedate_tz
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.explanations.language.dates import (
    MONTHS,
    NUMERIC_DATE,
    Period,
    day_number,
    period,
    read_date_cell,
)
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.numbers import TICKS_A_SECOND

Spelling = Literal["iso", "zoned", "other"]

FIRST_DAY, LAST_DAY = day_number(date.min), day_number(date.max)
SECONDS_A_DAY = 86_400

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].*)?", re.ASCII)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)", re.ASCII)
_MONTH = re.compile(r"([12]\d{3})[-/](\d\d)|(\d\d?)[-/]([12]\d{3})", re.ASCII)
MONTH_AND_SHORT_YEAR = re.compile(r"([A-Za-z]{3})-(\d\d)", re.ASCII)  # as Excel shows a month
_NAMED_MONTH = re.compile(r"(\d\d?)[-/ ]([a-z]{3,9})[-/ ](\d\d|\d{4})((?: .*)?)", re.ASCII)
_SHORT_YEAR = re.compile(
    r"(?P<start>\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ])(?P<year>\d\d)(?P<rest>$|[ T,].*)", re.ASCII
)
_ZONED = (
    r"^.*\d:\d\d(?:\.\d+)? ?(?:[AaPp][Mm])? ?(?:UTC|GMT)?"
    r"(Z|UTC|GMT|[ECMP][SD]T|[-+]\d\d:?(?:\d\d)?)$"
)
_READ_BY_SQLITE = r"^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?Z?)?$"


def is_dated(kind: pa.DataType) -> bool:
    return bool(pa.types.is_date(kind) or pa.types.is_timestamp(kind))


def as_days(
    column: pa.Array, dayfirst: bool, *, is_stated: bool = False, latest: date | None = None
) -> cells.Bounds:
    """Where the user stated the order, a cell that needs the other one is no date.

    A year of two digits lies in the hundred years that end with the day `latest`.
    """

    def parsed(cell: str) -> tuple[float, float] | None:
        if not latest or not (short := _SHORT_YEAR.match(cell.strip())):
            return days_of(cell, dayfirst, is_stated)
        year = latest.year - (latest.year - int(short["year"])) % 100
        late, early = (f"{short['start']}{each}{short['rest']}" for each in (year, year - 100))
        days = days_of(late, dayfirst, is_stated)
        return (
            days
            if days and days[0] < day_number(latest) + 1
            else days_of(early, dayfirst, is_stated)
        )

    if not is_dated(column.type):
        text = cells.as_text(column)
        if (column := cells.cast_or_none(text, pa.timestamp("us"))) is None:
            unknown = np.full(len(text), np.nan)
            return cells.filled_in(unknown, text, parsed)
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    elif column.type.tz:
        column = pc.local_timestamp(column)
    seconds = cells.as_floats(column.cast(pa.int64())) / TICKS_A_SECOND[column.type.unit]
    days = in_calendar(np.floor(seconds) / SECONDS_A_DAY)
    return days, days


def utc_offsets(column: pa.Array) -> cells.Numbers:
    """The seconds by which each cell's clock is ahead of UTC. NaN where it gives no zone."""
    if pa.types.is_timestamp(column.type) and column.type.tz:
        local, utc = (
            cells.as_floats(c.cast(pa.int64())) for c in (pc.local_timestamp(column), column)
        )
        return np.round((local - utc) / TICKS_A_SECOND[column.type.unit])
    unknown = np.full(len(column), np.nan)
    if not cells.is_text(column.type):
        return unknown
    zoned = cells.matching(pc.utf8_trim_whitespace(column), _ZONED)
    return cells.filled_in(unknown, pc.replace_substring_regex(zoned, _ZONED, r"\1"), _offset)[0]


def _offset(zone: str) -> tuple[float, float] | None:
    zone = zone.replace(":", "").ljust(5, "0") if zone[0] in "+-" else zone
    parsed = parsedate_tz(f"1 Jan 2000 00:00 {zone}")
    return parsed and (parsed[9] or 0,) * 2


def spelling_of(column: pa.Array) -> Spelling:
    """`iso` is 2024-12-31 23:59. `zoned` cells have clocks that are not UTC's."""
    if np.nan_to_num(utc_offsets(column)).any():
        return "zoned"
    if is_dated(column.type):
        return "iso"
    text = pc.unique(cells.as_text(column)).drop_null()
    others = text.filter(pc.invert(pc.match_substring_regex(text, _READ_BY_SQLITE)))
    return "other" if any(days_of(cell, False) for cell in others.to_pylist()) else "iso"


def in_calendar(days: cells.Numbers) -> cells.Numbers:
    return np.where((days >= FIRST_DAY) & (days < LAST_DAY + 1), days, np.nan)


def days_of(cell: str, dayfirst: bool, is_stated: bool = False) -> tuple[float, float] | None:
    """The first and last day that a cell covers. None for an impossible date."""
    text = cell.strip().translate(cells.FULL_WIDTH)
    if _ISO.fullmatch(text):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text).replace(tzinfo=None, microsecond=0)
            return ((moment - datetime(1970, 1, 1)).total_seconds() / SECONDS_A_DAY,) * 2
    if match := _COMPACT.fullmatch(text):
        return _ends(period(int(match[1]), int(match[2]), int(match[3])))
    if match := _MONTH.fullmatch(text):
        return _ends(period(int(match[1] or match[4]), int(match[2] or match[3])))
    if (match := _NAMED_MONTH.fullmatch(text.lower())) and match[2] in MONTHS:
        return read_date_cell(f"{match[1]}/{MONTHS[match[2]]}/{match[3]}{match[4]}", True)
    if (match := MONTH_AND_SHORT_YEAR.fullmatch(text)) and match[1].lower() in MONTHS:
        year = int(match[2]) + (1900 if int(match[2]) >= 69 else 2000)
        return _ends(period(year, MONTHS[match[1].lower()]))
    if is_stated and own_order(text) not in (None, dayfirst):
        return None
    return read_date_cell(text, dayfirst)


def _ends(days: Period | None) -> tuple[float, float] | None:
    return (days.first, days.last) if days else None


def own_order(cell: str) -> bool | None:
    """Whether the day comes first in a date such as 25/07/2024; None if the cell cannot tell."""
    match = NUMERIC_DATE.search(cell)
    if match is None or len(match[1]) == 4 or (int(match[1]) > 12) == (int(match[2]) > 12):
        return None
    return int(match[1]) > 12


def could_be_other_numbers(cell: str) -> bool:
    """Whether it is written as ids and seasons are too: 20240725, 2024-07."""
    return bool(re.fullmatch(r"\d{8}|\d{1,4}[-/]\d{2,4}", cell.strip()))


def date_part(days: cells.Numbers, part: str | None) -> cells.Numbers:
    """Whole days, or one of `terms.DATE_PARTS`. Monday is 1."""
    whole = np.floor(days)
    if part is None:
        return whole
    if part == "hour":
        return np.round((days - whole) * SECONDS_A_DAY) / 3600
    if part == "weekday":
        return (whole + 3) % 7 + 1  # 1970 began on a Thursday
    months, day = months_and_day(whole)
    if part == "day":
        return day
    if part == "year":
        return months // 12 + 1970
    return months % 12 // {"month": 1, "quarter": 3, "half": 6}[part] + 1


def months_and_day(days: cells.Numbers) -> tuple[cells.Numbers, cells.Numbers]:
    """Months since January 1970, and the day of the month."""
    days = in_calendar(days)
    unknown = np.isnan(days)
    dates = np.where(unknown, 0, np.floor(days)).astype(np.int64).astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    day = (dates - months).astype(np.int64) + 1
    return np.where(unknown, np.nan, months.astype(np.int64)), np.where(unknown, np.nan, day)
