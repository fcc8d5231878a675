"""Choosing a cut-off that a person would have written."""

import math
from dataclasses import replace

import numpy as np

from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.rules.conditions import Compare, CompareColumns, CompareTerms, Leaf
from tellwhy.explanations.rules.terms import Arithmetic, Cell, Term


def cut_of(test: Leaf) -> tuple[Term, str, float] | None:
    """What a test measures, its sign and its cut-off. `a > 20% of b` cuts `a / b` at 0.2."""
    match test:
        case Compare(column, operator, value, part):
            return Cell(column, part), operator, value
        case CompareTerms(term, operator, int() | float() as value):
            return term, operator, value
        case CompareTerms(term, operator, Arithmetic(int() | float() as factor, "*", other)):
            return Arithmetic(term, "/", other), operator, factor
        case CompareColumns(column, operator, other, factor) if factor != 1:
            return Arithmetic(Cell(column), "/", Cell(other)), operator, factor
    return None


def with_cut(test: Leaf, value: float) -> Leaf:
    match test:
        case Compare():
            return replace(test, value=value, from_rows=False)
        case CompareTerms(right=Arithmetic() as multiple):
            return replace(test, right=replace(multiple, left=value))
        case CompareTerms():
            return replace(test, right=value)
        case CompareColumns():
            return replace(test, factor=value)
    return test


def roundest(low: float, high: float, but: float | None = None) -> float:
    """The number with the fewest digits from `low` to `high`, other than `but`.

    Of several, it is the one nearest to the middle. A last digit of 5 counts as half a digit.
    """
    middle = (low + high) / 2
    largest = math.ceil(math.log10(max(abs(low), abs(high))))
    for power in range(largest + 1, largest - 16, -1):
        for step in (10.0**power, 10.0**power / 2):
            near = (round((middle // step + up) * step, 1 - power) + 0.0 for up in (0, 1))
            if fitting := [value for value in near if low <= value <= high and value != but]:
                return min(fitting, key=lambda value: abs(value - middle))
    return middle


def best_gap(values: Floats, gains: Floats) -> tuple[float, float] | None:
    """The two neighbouring values between which to cut, where a row above the cut has its gain."""
    counted = (gains != 0) & np.isfinite(values)
    distinct, places = np.unique(values[counted], return_inverse=True)
    if len(distinct) < 2:
        return None
    lost = np.bincount(places, gains[counted]).cumsum()[:-1]
    best = np.flatnonzero(np.isclose(lost, lost.min()))
    at = best[len(best) // 2]
    return float(distinct[at]), float(distinct[at + 1])
