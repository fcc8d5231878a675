"""Comparing the values of a column that are words with an order, such as low, medium and high."""

import operator as operators

from tellwhy.explanations.language.thesaurus import ranks
from tellwhy.explanations.language.words import name_words, stem, stems
from tellwhy.explanations.rules.conditions import OneOf
from tellwhy.explanations.rules.thresholds import direction
from tellwhy.explanations.table.cells import cell_key
from tellwhy.explanations.table.columns import ColumnProfile

ORDER = {"<": operators.lt, "<=": operators.le, ">": operators.gt, ">=": operators.ge}
_HARMS = stems("damage, severity, risk, injury, pain, harm, threat, hazard, danger, urgency")
_PRAISE = stems(
    """good, excellent, poor, bad, fair, positive, negative, bronze, silver, gold, platinum, basic,
    premium, beginner, advanced, expert, bachelor, master"""
)
_HARMFUL = stems("mild, severe, serious, critical")


def places_in(column: ColumnProfile, *others: str) -> dict[str, float] | None:
    """The place of each value and of the `others`, by the glossary or on a well-known scale.

    A value that the glossary's order leaves out has no place, and passes no comparison.
    """
    if not column.order:
        values = [value for value in column.values if cell_key(value) not in column.blanks]
        found = ranks([*values, *others])
        return dict(found) if found else None
    places = {cell_key(value): at for at, value in enumerate(column.order)}
    if any(cell_key(value) not in places for value in others):
        return None
    return {value: places[cell_key(value)] for value in (*column.order, *others)}


def better_way(column: ColumnProfile) -> int | None:
    """Whether a later value in the order is better (+1) or worse (-1), if the words tell."""
    values = {stem(word) for value in column.values for word in name_words(value)}
    if values & _PRAISE:
        return 1
    is_a_harm = values & _HARMFUL or _HARMS & set(map(stem, name_words(column.name)))
    return -1 if is_a_harm else direction("quality", column)


def beside(
    column: ColumnProfile, operator: str, named: str, places: dict[str, float]
) -> OneOf | None:
    """The values that pass a comparison with the named one."""
    passes = ORDER[operator]
    chosen = [v for v in column.values if v in places and passes(places[v], places[named])]
    return OneOf(column.name, tuple(chosen or [named])) if chosen or "=" in operator else None
