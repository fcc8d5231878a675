"""Settling a condition's averages and percentiles on the rows that it is fitted to."""

from dataclasses import replace
from datetime import date

import numpy as np

from tellwhy.explanations.rules.calculation import Calculator
from tellwhy.explanations.rules.conditions import (
    Compare,
    CompareTerms,
    Condition,
    Leaf,
    with_leaves,
)
from tellwhy.explanations.rules.terms import Absolute, Arithmetic, Cell, Gap, Statistic, Term
from tellwhy.explanations.rules.thresholds import LEAST_ROWS, cut_off
from tellwhy.explanations.table.cells import Numbers
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.view import TableView


class TooFewRows(Exception):
    """The rows cannot settle a statistic."""


class Statistician:
    def __init__(self, profile: TableProfile, today: date) -> None:
        self._columns = profile.columns
        self._view = None if profile.sample is None else TableView(profile.sample, profile)
        self._today = today

    def settled(self, condition: Condition) -> Condition:
        """With each statistic's figures filled in. Raises `TooFewRows`."""
        return with_leaves(condition, self._leaf)

    def _leaf(self, leaf: Leaf) -> Condition:
        if not isinstance(leaf, CompareTerms):
            return leaf
        left, right = self._term(leaf.left), self._term(leaf.right)
        if isinstance(left, Cell) and isinstance(right, Statistic) and right.by is None:
            [(_, figure)] = right.figures
            is_day = self._columns[left.column].kind == "date" and left.part is None
            figure = figure // 1 if is_day else figure
            return Compare(left.column, leaf.operator, figure, left.part, from_rows=True)
        return CompareTerms(left, leaf.operator, right)

    def _term(self, term: Term) -> Term:
        match term:
            case Arithmetic(left, operator, right):
                return Arithmetic(self._term(left), operator, self._term(right))
            case Gap(unit, start, end):
                return Gap(unit, self._term(start), self._term(end))
            case Absolute(inner):
                return Absolute(self._term(inner))
            case Statistic():
                term = replace(term, term=self._term(term.term))
                if not (figures := self._figures(term)):
                    raise TooFewRows
                return replace(term, figures=tuple(sorted(figures.items())))
        return term

    def _figures(self, statistic: Statistic) -> dict[str, float]:
        if self._view is None:
            return self._from_quantiles(statistic)
        values = Calculator(self._view, self._today).values(statistic.term)
        known = np.isfinite(values)
        groups = {"": values[known]}
        if statistic.by is not None:
            known &= ~self._view.missing(statistic.by)
            words = self._view.words(statistic.by)
            keys = np.array(words.keys.to_pylist(), object)[words.places[known]]
            order = np.argsort(keys)
            names, starts = np.unique(keys[order], return_index=True)
            groups = dict(zip(names, np.split(values[known][order], starts[1:]), strict=False))
        is_tail = statistic.function in ("top", "bottom")
        return {
            name: _figure(statistic, np.sort(own))
            for name, own in groups.items()
            if len(own) >= LEAST_ROWS and (np.ptp(own) > 0 or not is_tail)
        }

    def _from_quantiles(self, statistic: Statistic) -> dict[str, float]:
        """A stored profile has no rows, so it settles only a statistic of one whole column."""
        term = statistic.term
        if statistic.by or not isinstance(term, Cell) or term.part:
            return {}
        column = self._columns[term.column]
        if not column.quantiles:
            return {}
        is_mean = statistic.function == "mean"
        return {"": column.mean if is_mean else _figure(statistic, np.array(column.quantiles))}


def _figure(statistic: Statistic, values: Numbers) -> float:
    if statistic.function == "top":
        return cut_off(values, statistic.share)
    if statistic.function == "bottom":
        return 0.0 - cut_off(-values, statistic.share)
    if statistic.function == "mean":
        return float(f"{(values / len(values)).sum():.12g}")
    share = statistic.share if statistic.function == "percentile" else 0.5
    return float(f"{np.quantile(values, share):.15g}")
