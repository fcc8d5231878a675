"""The numbers that a condition can compare: cells, arithmetic on them, gaps and statistics."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date

from tellwhy.explanations.language.dates import period_start
from tellwhy.explanations.table.columns import ColumnProfile

DATE_PARTS = ("year", "half", "quarter", "month", "day", "weekday", "hour")
GAP_UNITS = ("minutes", "hours", "days", "weeks", "months", "years")


@dataclass(frozen=True, slots=True)
class Cell:
    """A number, a date as whole days since 1970, or the cell's `part`: a date part or a size."""

    column: str
    part: str | None = None


@dataclass(frozen=True, slots=True)
class Today:
    """The day of use, as days since 1970; or the first day of a period that counts from it."""

    period: str = "day"  # or week, month, quarter or year
    steps: float = 0  # -1 is the period before this one

    def day(self, today: date) -> int:
        return period_start(today, self.period, self.steps)


@dataclass(frozen=True, slots=True)
class Arithmetic:
    left: "Term"
    operator: str  # + - * /
    right: "Term"


@dataclass(frozen=True, slots=True)
class Absolute:
    term: "Term"


@dataclass(frozen=True, slots=True)
class Gap:
    """The time from one date to another, which is negative if `end` comes first.

    Months and years follow the calendar, so a gap is exactly 2 years on its second anniversary.
    Only minutes and hours look at the time of day.
    """

    unit: str
    start: "Term"
    end: "Term"


@dataclass(frozen=True, slots=True)
class Statistic:
    """A figure of a term over all rows, or over those with the same cell in the column `by`.

    `top` and `bottom` are the last value that is still within that `share` of the rows.
    """

    function: str  # mean, median, percentile, top or bottom
    term: "Term"
    share: float = 0.5
    by: str | None = None
    # Filled in by fitting: each group's figure, or the table's under the key "".
    figures: tuple[tuple[str, float], ...] = field(default=(), compare=False)


Term = float | int | Cell | Today | Arithmetic | Absolute | Gap | Statistic


def within(term: Term) -> Iterator[Term]:
    """The term and all that it is made of."""
    yield term
    match term:
        case Arithmetic(first, _, second) | Gap(_, first, second):
            yield from within(first)
            yield from within(second)
        case Absolute(inner) | Statistic(_, inner):
            yield from within(inner)


def plain_column(term: Term) -> str | None:
    """The column's name, if the term is a whole cell and no more."""
    return term.column if isinstance(term, Cell) and not term.part else None


def varies(term: Term) -> bool:
    """Whether it is more than a constant."""
    return any(isinstance(part, Cell | Today) for part in within(term))


def columns_in(term: Term) -> Iterator[str]:
    for part in within(term):
        if isinstance(part, Cell):
            yield part.column
        elif isinstance(part, Statistic) and part.by:
            yield part.by


def is_date(term: Term, columns: Mapping[str, ColumnProfile]) -> bool:
    """Whether its value is a day, rather than a number of days or of anything else."""
    match term:
        case Cell(column, None):
            return columns[column].kind == "date"
        case Arithmetic(left, "+" | "-", right):
            return is_date(left, columns) != is_date(right, columns)
        case Statistic(_, inner):
            return is_date(inner, columns)
    return isinstance(term, Today)
