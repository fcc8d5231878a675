"""One side of a `when:` comparison: a column, arithmetic, a gap between dates or a statistic."""

import math
import re
from collections.abc import Mapping

from tellwhy.explanations.language.units import CURRENCY_SIGNS
from tellwhy.explanations.rules.terms import (
    DATE_PARTS,
    GAP_UNITS,
    Absolute,
    Arithmetic,
    Cell,
    Gap,
    Statistic,
    Term,
    Today,
    is_date,
)
from tellwhy.explanations.stating.names import Names, WhenError
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.days import days_of
from tellwhy.explanations.table.view import SIZES

MAX_OPERANDS = 100
_WITH_A_SHARE = ("percentile", "top", "bottom")
_STATISTICS = ("mean", "average", "median", *_WITH_A_SHARE)
_FUNCTION = rf"({'|'.join((*DATE_PARTS, *SIZES, *GAP_UNITS, *_STATISTICS, 'abs'))})\("
_NUMBER = (
    rf"[{CURRENCY_SIGNS}]?((?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+)(e[-+]?\d+)?"
    r"(%|k\b| *(?:day|week|month|year)s?\b)?(?!\w)"
)
_START = r"start\((day|week|month|quarter|year), *(-?\d{1,3}(?:\.\d+)?)\)"
_SCALES = {"": 1, "%": 0.01, "k": 1000, "day": 1, "week": 7}


class NoFormula(Exception):
    """What stands here is something else, such as a value or a condition in brackets."""

    def __init__(self, error: WhenError | None = None) -> None:
        self.error = error  # to show if it is nothing else either


class FormulaReader:
    """Reads by recursive descent. `at` ends up after the formula."""

    def __init__(self, names: Names, columns: Mapping[str, ColumnProfile], at: int) -> None:
        self._names = names
        self._columns = columns
        self._operands = 0
        self.at = at

    def formula(self) -> Term:
        start, term = self.at, self._product()
        while sign := self._take(r"[-+]"):
            term = self._arithmetic(term, sign[0], self._product(), start)
        return term

    def _product(self) -> Term:
        start, term = self.at, self._operand()
        while sign := self._take(r"[*/]"):
            term = self._arithmetic(term, sign[0], self._operand(), start)
        return term

    def _arithmetic(self, left: Term, operator: str, right: Term, start: int) -> Term:
        dates = [is_date(self._ordered(side, start), self._columns) for side in (left, right)]
        if (any(dates) and operator in "*/") or (all(dates) and operator == "+"):
            raise WhenError(start, "dates can only be subtracted, or have days added.")
        return Arithmetic(left, operator, right)

    def _ordered(self, term: Term, start: int) -> Term:
        column = self._columns[term.column] if isinstance(term, Cell) and not term.part else None
        if column and not column.is_ordered and column.kind != "empty":
            raise WhenError(start, f"'{column.name}' holds neither numbers nor dates.")
        return term

    def _operand(self) -> Term:
        self._take(" *")
        start, self._operands = self.at, self._operands + 1
        if self._operands > MAX_OPERANDS:
            raise WhenError(start, "the formula is too long. Simplify it.")
        if moving := self._take(_START):
            return Today(moving[1].lower(), float(moving[2]))
        found = self._names.quoted(start, any_quotes=False) or self._names.bare(start)
        word = self._take(_FUNCTION) or self._take(r"today\(\)")
        if found and found[1] >= self.at:  # a column may be called `weight(kg)`
            self.at = found[1]
            return Cell(found[0])
        if word and word.lastindex:
            return self._closed(self._call(word[1].lower(), start))
        if word or self._take(r"today\b"):
            return Today()
        if self._take(r"\("):
            return self._closed(self.formula())
        if self._take("-"):
            inner = self._operand()
            return -inner if isinstance(inner, float) else self._arithmetic(-1.0, "*", inner, start)
        return self._literal(start)

    def _literal(self, start: int) -> float:
        if day := self._take(r"\d{4}-\d\d-\d\d\b"):
            if (days := days_of(day[0], False)) is None:
                raise WhenError(start, f"there is no such date as {day[0]}.")
            return days[0]
        if not (number := self._take(_NUMBER)):
            name = self._take(r"[a-z_][\w.]*")
            raise NoFormula(name and self._names.unknown(start, name[0]))
        unit = (number[3] or "").strip().lower().removesuffix("s")
        if unit not in _SCALES:
            advice = f"{unit}s differ in length. Write it like: {unit}s(opened, today) > 2"
            raise NoFormula(WhenError(start, advice))
        value = float(number[1].replace(",", "") + (number[2] or "")) * _SCALES[unit]
        if not math.isfinite(value):
            raise NoFormula
        return float(f"{value:.15g}") if unit else value

    def _call(self, function: str, start: int) -> Term:
        first = self.formula()
        if function in (*SIZES, *DATE_PARTS):
            if not isinstance(first, Cell) or first.part:
                raise WhenError(start, f"{function}() takes a column's name.")
            if function in DATE_PARTS:
                self._date(first, start)
            return Cell(first.column, function)
        self._ordered(first, start)
        if function == "abs":
            return Absolute(first)
        if function in GAP_UNITS:
            if not self._take(","):
                raise WhenError(start, f"it takes two dates, as in {function}(opened, today).")
            return Gap(function, self._date(first, start), self._date(self.formula(), start))
        share = self._share(function, start) if function in _WITH_A_SHARE else 0.5
        group = None
        if self._take(r"by\b"):
            if not isinstance(cell := self._operand(), Cell):
                raise WhenError(start, "'by' takes a column's name.")
            group = cell.column
        return Statistic("mean" if function == "average" else function, first, share, group)

    def _date(self, term: Term, start: int) -> Term:
        if isinstance(term, Cell) and self._columns[term.column].kind not in ("date", "empty"):
            raise WhenError(start, f"'{term.column}' does not hold dates.")
        return term

    def _share(self, function: str, start: int) -> float:
        share = self._take(r", *(\d+(?:\.\d+)?)%?")
        if not share or float(share[1]) > 100:
            raise WhenError(start, f"it takes a percentage, as in {function}(sales, 10%).")
        return float(f"{float(share[1]) / 100:.12g}")

    def _closed(self, term: Term) -> Term:
        if not self._take(r"\)"):
            raise NoFormula
        return term

    def _take(self, pattern: str) -> re.Match[str] | None:
        text = self._names.text
        at = self.at
        while text[at : at + 1] == " ":
            at += 1
        if match := re.compile(pattern, re.IGNORECASE | re.ASCII).match(text, at):
            self.at = match.end()
        return match
