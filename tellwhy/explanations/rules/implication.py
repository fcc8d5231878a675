"""Which conditions are narrower than which, by their logic alone and whatever the rows.

It may miss that one condition implies another, but never claims so wrongly.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import chain, product

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.explanations.rules.conditions import (
    IN_PROSE,
    AllOf,
    AnyOf,
    AtLeast,
    Compare,
    CompareColumns,
    CompareTerms,
    Condition,
    HasText,
    Not,
    OneOf,
    negation,
)
from tellwhy.explanations.rules.keywords import keyword_pattern
from tellwhy.explanations.table.cells import cell_key

Mask = NDArray[np.bool_]
Case = tuple[Condition, ...]  # tests that hold together
Range = tuple[Hashable, float, float]  # what is measured, and the least and most that it may be

_MOST_CASES = 64  # of one condition; past that, its alternatives are not taken apart
_TEXT_PLACES = (*IN_PROSE, *IN_PROSE.values(), "contains word", "is")


def narrower(conditions: Sequence[Condition], lists: frozenset[str] = frozenset()) -> Mask:
    """[i, k]: wherever condition i holds k does too, but not the other way round.

    `lists` names the columns in which one cell has several values.
    """
    normal = [_without_outer_nots(condition) for condition in conditions]
    cases = [_cases(condition) for condition in normal]
    index = _CaseIndex(list(chain.from_iterable(cases)), lists)
    starts = np.cumsum([0, *map(len, cases)])[:-1]
    implied = np.empty((len(normal), len(normal)), bool)  # [k, i]
    for row, condition in zip(implied, normal, strict=True):
        row[:] = np.logical_and.reduceat(index.implying(condition), starts)
    return implied.T & ~implied


def _without_outer_nots(condition: Condition) -> Condition:
    match condition:
        case Not(AllOf(parts)):
            return _without_outer_nots(AnyOf(tuple(map(negation, parts))))
        case Not(AnyOf(parts)):
            return _without_outer_nots(AllOf(tuple(map(negation, parts))))
        case AllOf(parts) | AnyOf(parts):
            return type(condition)(tuple(map(_without_outer_nots, parts)))
    return condition


def _cases(condition: Condition) -> list[Case]:
    """The ways in which it can hold: at least one, and at most `_MOST_CASES`."""
    if isinstance(condition, AllOf | AnyOf):
        parts = [_cases(part) for part in condition.parts]
        if isinstance(condition, AnyOf):
            found = list(chain.from_iterable(parts))
            return found if 0 < len(found) <= _MOST_CASES else [(condition,)]
        if math.prod(map(len, parts)) > _MOST_CASES:
            return [condition.parts]
        return [tuple(chain.from_iterable(choice)) for choice in product(*parts)]
    return [(condition,)]


def _range(test: Condition) -> Range | None:
    subject: Hashable
    match test:
        case Compare(column, operator, value, part) if abs(value) < 2**53:
            subject = column, part
        case CompareTerms(subject, operator, int() | float() as value):
            pass
        case CompareColumns(column, operator, other, factor):
            subject, value = (column, other, factor), 0
        case AtLeast(value, parts):
            subject, operator = frozenset(parts), ">="
        case _:
            return None
    low = {">": math.nextafter(value, math.inf), ">=": value, "=": value}.get(operator, -math.inf)
    high = {"<": math.nextafter(value, -math.inf), "<=": value, "=": value}.get(operator, math.inf)
    return None if operator == "!=" else (subject, low, high)


def _values(test: OneOf) -> frozenset[str]:
    return frozenset(map(cell_key, test.values))


class _CaseIndex:
    """All conditions' cases, arranged so that one test is held against them all at once."""

    def __init__(self, cases: Sequence[Case], lists: frozenset[str]) -> None:
        self._count = len(cases)
        self._lists = lists
        self._having: dict[Condition, list[int]] = defaultdict(list)
        ranges: dict[Hashable, list[tuple[int, float, float]]] = defaultdict(list)
        # By column, and then by one of the values: each case with all the values that it allows.
        self._allowed: dict[str, dict[str, list[tuple[int, frozenset[str]]]]] = {}
        self._barred: dict[str, dict[str, list[int]]] = {}
        self._texts: dict[str, list[tuple[int, HasText]]] = defaultdict(list)
        for at, case in enumerate(cases):
            for test in case:
                self._having[test].append(at)
                if found := _range(test):
                    ranges[found[0]].append((at, *found[1:]))
                self._add_words(at, test)
        self._ranges = {subject: np.array(found).T for subject, found in ranges.items()}

    def _add_words(self, at: int, test: Condition) -> None:
        match test:
            case OneOf(column):
                for value in (values := _values(test)):
                    self._allowed.setdefault(column, {}).setdefault(value, []).append((at, values))
            case Not(OneOf(column) as inner):
                for value in _values(inner):
                    self._barred.setdefault(column, {}).setdefault(value, []).append(at)
            case HasText(column, place) if place in _TEXT_PLACES and column not in self._lists:
                self._texts[column].append((at, test))

    def implying(self, condition: Condition) -> Mask:
        """The cases in which the condition must hold."""
        found = self._mask(self._having.get(condition, []))
        if bounds := _range(condition):
            found |= self._within(*bounds)
        match condition:
            case AllOf(parts) | AnyOf(parts) | AtLeast(_, parts):
                needed = len(parts) if isinstance(condition, AllOf) else 1
                needed = condition.count if isinstance(condition, AtLeast) else needed
                found |= sum(map(self.implying, parts), np.zeros(self._count, int)) >= needed
            case OneOf(column):
                values, allowed = _values(condition), self._allowed.get(column, {})
                sharing = dict.fromkeys(chain.from_iterable(allowed.get(v, []) for v in values))
                found |= self._mask([at for at, own in sharing if own <= values])
            case Not(OneOf() as inner):
                found |= self._excluding(inner)
            case Compare(column, "!=", value, part) if abs(value) < 2**53:
                found |= self.implying(Compare(column, "<", value, part))
                found |= self.implying(Compare(column, ">", value, part))
            case HasText():
                texts = self._texts[condition.column]
                found |= self._mask([at for at, own in texts if _has_more_text(own, condition)])
        return found

    def _mask(self, cases: Sequence[int] | NDArray[np.integer]) -> Mask:
        mask = np.zeros(self._count, bool)
        mask[cases] = True
        return mask

    def _within(self, subject: Hashable, low: float, high: float) -> Mask:
        if subject not in self._ranges:
            return self._mask([])
        cases, lows, highs = self._ranges[subject]
        above, below = (self._mask(cases[ok].astype(int)) for ok in (lows >= low, highs <= high))
        return above & below

    def _excluding(self, test: OneOf) -> Mask:
        """Cases that bar all these values, or that allow only others."""
        values, barred = _values(test), self._barred.get(test.column, {})
        found = np.logical_and.reduce([self._mask(barred.get(value, [])) for value in values])
        if test.column in self._lists:
            return found
        allowing = chain.from_iterable(self._allowed.get(test.column, {}).values())
        return found | self._mask([at for at, own in allowing if own.isdisjoint(values)])


def _has_more_text(test: HasText, other: HasText) -> bool:
    """Whether a cell that passes `test` must pass `other`: `full refund` holds `refund`."""
    if other.cased or test.is_keyword != other.is_keyword:
        return False
    text, wanted = test.text.lower(), other.text.lower()
    if wanted not in text:
        return False
    if other.is_keyword:
        is_met = pc.match_substring_regex(text, keyword_pattern(other)).as_py()
        return is_met and other.place in ("mentions", test.place)
    if other.place == "contains word":
        return test.place in ("contains word", "is") and f" {wanted} " in f" {text} "
    if other.place == "starts with":
        return test.place in ("starts with", "is") and text.startswith(wanted)
    if other.place == "ends with":
        return test.place in ("ends with", "is") and text.endswith(wanted)
    return other.place == "contains"
