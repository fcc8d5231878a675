"""Dates as people write them. A date is a number of days since 1970, so it compares as one."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from tellwhy.explanations.language.amounts import read_amount
from tellwhy.explanations.language.words import Word, phrases, split_words

MONTH_NAMES = phrases(
    """january, february, march, april, may, june, july, august, september, october, november,
    december"""
)
DAY_NAMES = phrases("monday, tuesday, wednesday, thursday, friday, saturday, sunday")
MONTHS = {
    spelling: number for number, name in enumerate(MONTH_NAMES, 1) for spelling in (name, name[:3])
} | {"sept": 9}
WEEKDAYS: dict[str, tuple[int, ...]] = {
    spelling: days
    for name, days in [
        *((name, (number,)) for number, name in enumerate(DAY_NAMES, 1)),
        ("weekend", (6, 7)),
        ("weekday", (1, 2, 3, 4, 5)),
    ]
    for spelling in (name, f"{name}s")
}
NUMERIC_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})")
_PLACES = {"first": 1, "second": 2, "third": 3, "fourth": 4}
_PART_OF_YEAR = re.compile(
    r"""(?:(?P<leading>[12]\d{3})\ (?:-\ )?)?
    (?: (?P<letter>[qh])(?P<number>[1-4])
      | (?P<ordinal>first|second|third|fourth|last|final|[1-4]\ (?:st|nd|rd|th))
        \ (?P<part>quarter|half)
    )\ (?:(?:of\ |in\ |[-/]\ )?(?P<year>[12]\d{3})\ |of\ (?:the|any|a)\ year\ )?""",
    re.VERBOSE | re.ASCII,
)
MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_EPOCH = date(1970, 1, 1)


@dataclass(frozen=True, slots=True)
class Period:
    """A day, a month or a year, from its first day to its last."""

    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Moving:
    """A period that counts from the day of use: `last month` is from month -1 up to month 0."""

    period: str
    start: float
    end: float


def day_number(day: date) -> int:
    return (day - _EPOCH).days


def iso_date(days: float) -> str:
    return (_EPOCH + timedelta(days=int(days))).isoformat()


def period(year: int, month: int | None = None, day: int | None = None) -> Period | None:
    try:
        first = date(year, 1 if month is None else month, 1 if day is None else day)
        last = date(year, month or 12, day or calendar.monthrange(year, month or 12)[1])
    except (ValueError, OverflowError):
        return None
    return Period(day_number(first), day_number(last))


def read_date(words: Sequence[Word], at: int, dayfirst: bool) -> tuple[Period, int] | None:
    """The date that starts at word `at`, and the position after it. It must have a year."""
    if match := NUMERIC_DATE.fullmatch(words[at].text):
        found = _numeric(*match.groups(), dayfirst=dayfirst)
        return (found, at + 1) if found else None
    month = day = None
    for position in range(at, min(at + 6, len(words))):
        text = words[position].text
        if text in MONTHS and month is None:
            month = MONTHS[text]
        elif re.fullmatch(r"[0-9]{1,2}", text) and day is None:
            day = int(text)
        elif re.fullmatch(r"[0-9]{4}", text) and month is not None:
            found = period(int(text), month, day)
            return (found, position + 1) if found else None
        elif position == at or text not in ("st", "nd", "rd", "th", "of", ",", "."):
            break
    return None


def _numeric(first: str, second: str, third: str, *, dayfirst: bool) -> Period | None:
    if len(first) == 4:
        return period(int(first), int(second), int(third))
    if len(third) not in (2, 4):
        return None
    year = _full_year(third)
    day, month = (int(first), int(second)) if dayfirst else (int(second), int(first))
    return period(year, month, day) or period(year, day, month)


def _full_year(digits: str) -> int:
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)


def months_of(year: int, first: int, count: int) -> Period | None:
    """`count` months from the month `first` of a year. Month 0 is the December before."""
    start, end = (
        period(year + (month - 1) // 12, (month - 1) % 12 + 1)
        for month in (first, first + count - 1)
    )
    return Period(start.first, end.last) if start and end else None


def read_part_of_year(words: Sequence[Word], at: int) -> tuple[int | None, int, int, int] | None:
    """Of `Q4 2025` or `second half`: any year, the first month, their count, and the end."""
    texts = [word.text for word in words[at : at + 6]]
    found = _PART_OF_YEAR.match(" ".join(texts) + " ")
    if found is None:
        return None
    months = 3 if (found["letter"] or found["part"])[0] == "q" else 6
    place = found["number"] or found["ordinal"]
    number = 12 // months if place in ("last", "final") else _PLACES.get(place) or int(place[0])
    year = found["leading"] or found["year"]
    if number > 12 // months or (place == "last" and not year):  # `last quarter` counts from today
        return None
    return int(year) if year else None, (number - 1) * months + 1, months, at + found[0].count(" ")


def period_start(day: date, name: str, steps: float) -> int:
    """The first day of the week, month or other period that is `steps` after that of a day."""
    if name not in MONTHS_IN:
        return day_number(day) + round(steps if name == "day" else 7 * steps - day.weekday())
    month = round(((day.month - 1) // MONTHS_IN[name] + steps) * MONTHS_IN[name])
    return day_number(date(day.year + month // 12, month % 12 + 1, 1))


def read_date_cell(text: str, dayfirst: bool) -> tuple[float, float] | None:
    """The days that a cell covers. A time of day becomes the fraction."""
    text = text[:60].strip()
    words = split_words(re.sub(r"(?<=\d)T(?=\d)", " ", text))
    while words and (words[0].text == "," or any(d.startswith(words[0].text) for d in DAY_NAMES)):
        words = words[1:]
    found = read_date(words, 0, dayfirst) if words else None
    if found is None:
        return None
    days, end = found
    end += end < len(words) and words[end].text in (",", "at")
    if end >= len(words):
        return days.first, days.last
    time = read_amount(words, end)
    if time is None or time[0].form != "clock":
        return None
    return (days.first + time[0].value / 24,) * 2
