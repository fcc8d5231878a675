"""The value of a term for each row of a table."""

from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.explanations.rules.terms import Absolute, Arithmetic, Cell, Gap, Statistic, Term, Today
from tellwhy.explanations.table.cells import Bounds, Numbers
from tellwhy.explanations.table.days import SECONDS_A_DAY, months_and_day, utc_offsets
from tellwhy.explanations.table.view import TableView

_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_SECONDS = {"minutes": 60, "hours": 3600, "days": SECONDS_A_DAY, "weeks": 7 * SECONDS_A_DAY}
_KEPT_DIGITS = 14


class Calculator:
    def __init__(self, view: TableView, today: date) -> None:
        self._view = view
        self._today = today
        self.divided_by_zero = np.zeros(view.rows, bool)

    def bounds(self, term: Term) -> Bounds:
        """A cell such as `10-19` keeps its two ends only alone, or times a number."""
        match term:
            case Cell(column, part):
                return self._view.bounds(column, part)
            case Arithmetic(int() | float() as factor, "*", Cell(column, part)):
                low, high = self._view.bounds(column, part)
                if low is not high:
                    low, high = (_calculated(end, "*", np.array(factor)) for end in (low, high))
                    return (low, high) if factor >= 0 else (high, low)
        return (self.values(term),) * 2

    def values(self, term: Term) -> Numbers:
        match term:
            case Cell(column, part):
                return _points(self._view.bounds(column, part))
            case Today():
                return np.full(self._view.rows, float(term.day(self._today)))
            case Arithmetic(left, operator, right):
                first, second = self.values(left), self.values(right)
                if operator == "/":
                    self.divided_by_zero |= (second == 0) & ~np.isnan(first)
                return _calculated(first, operator, second)
            case Absolute(inner):
                return np.abs(self.values(inner))
            case Gap():
                return self._gap(term)
            case Statistic():
                return self._figures(term)
        return np.full(self._view.rows, float(term))

    def _gap(self, gap: Gap) -> Numbers:
        start, end = (
            _points(self._view.numbers(term.column))
            if isinstance(term, Cell) and gap.unit in ("minutes", "hours")
            else self.values(term)
            for term in (gap.start, gap.end)
        )
        if gap.unit in _SECONDS:
            return (np.round((end - start) * SECONDS_A_DAY) - self._shift(gap)) / _SECONDS[gap.unit]
        (first_month, first_day), (last_month, last_day) = map(months_and_day, (start, end))
        months = last_month - first_month + (last_day - first_day) / 31
        return months / 12 if gap.unit == "years" else months

    def _shift(self, gap: Gap) -> Numbers | float:
        """The seconds by which the end's clock is ahead of the start's, where both give a zone."""
        if gap.unit not in ("minutes", "hours"):
            return 0.0
        if not (isinstance(gap.start, Cell) and isinstance(gap.end, Cell)):
            return 0.0
        first, last = (utc_offsets(self._view.cells(cell.column)) for cell in (gap.start, gap.end))
        return np.nan_to_num(last - first)

    def _figures(self, statistic: Statistic) -> Numbers:
        """Unknown for a group that fitting did not see enough of."""
        if statistic.by is None:
            return np.full(self._view.rows, dict(statistic.figures).get("", np.nan))
        groups = self._view.words(statistic.by)
        names = pa.array([name for name, _ in statistic.figures], pa.string())
        figures = np.array([*(figure for _, figure in statistic.figures), np.nan])
        places = pc.index_in(groups.keys, names).fill_null(-1).to_numpy()
        return groups.spread(figures[places], np.nan)


def _points(bounds: Bounds) -> Numbers:
    low, high = bounds
    return low if low is high else np.where(low == high, low, np.nan)


def _calculated(first: Numbers, operator: str, second: Numbers) -> Numbers:
    """Rounded to the digits that can be trusted, so that 0.1 + 0.2 is 0.3 as it is on paper."""
    with np.errstate(all="ignore"):
        result = _OPERATIONS[operator](first, second)
        if operator == "/":
            result = np.where(second == 0, np.nan, result)
        size = np.maximum(np.abs(first), np.abs(second)) if operator in "+-" else np.abs(result)
        scale = 10.0 ** np.clip(_KEPT_DIGITS - np.ceil(np.log10(size)), 0, 22)
        return np.round(result * scale) / scale
