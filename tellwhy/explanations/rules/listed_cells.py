"""Checking a sentence's tests of words against the cells, such as `peanut;gluten`."""

import re

import pyarrow.compute as pc

from tellwhy.explanations.rules.conditions import (
    Condition,
    HasText,
    Leaf,
    OneOf,
    any_of,
    leaves,
    with_leaves,
)
from tellwhy.explanations.table.cells import as_text, cell_key
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile

_BETWEEN_ITEMS = re.compile(r"\s*[;|,]\s*")


def with_items(condition: Condition, profile: TableProfile) -> Condition:
    """Where cells list several values, a value is met by any cell that lists it."""

    def as_items(leaf: Leaf) -> Condition:
        if not isinstance(leaf, OneOf) or leaf.column not in profile.columns:
            return leaf
        if _listed_in(profile.columns[leaf.column]).isdisjoint(map(cell_key, leaf.values)):
            return leaf
        return any_of(HasText(leaf.column, "contains item", value) for value in leaf.values)

    return with_leaves(condition, as_items)


def misplaced_word(condition: Condition, profile: TableProfile) -> str | None:
    """A word that is sought among ids which all lack it, and is a value of another column.

    In `lots containing peanut`, `lots` are the rows and not the column of their numbers.
    """
    for leaf in leaves(condition):
        if isinstance(leaf, HasText) and leaf.place == "contains" and profile.sample is not None:
            others = (each for name, each in profile.columns.items() if name != leaf.column)
            key = cell_key(leaf.text)
            if leaf.column in profile.sample.column_names and any(
                key in {*map(cell_key, each.values), *_listed_in(each)} for each in others
            ):
                sought = rf"\s|{re.escape(leaf.text)}"
                cells = as_text(profile.sample[leaf.column].combine_chunks())
                if not pc.match_substring_regex(cells, sought, ignore_case=True).true_count:
                    return leaf.text
    return None


def _listed_in(column: ColumnProfile) -> set[str]:
    """`Paris, Texas` is no list, so commas count only between values that also stand alone."""
    values = set(map(cell_key, column.values)) if column.kind == "category" else set()
    cells = ((value, _BETWEEN_ITEMS.split(value)) for value in values)
    return {
        item
        for value, items in cells
        if len(items) > 1 and ("," not in value or len(values.intersection(items)) > 1)
        for item in items
    }
