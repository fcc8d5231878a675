"""Traits: what a row has or lacks, such as a label, a category, or a rule that holds.

Their counts add up over the parts of a job, and each is compared in the same way.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Mask, label_space
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.columns import MAX_VALUE_LENGTH, ColumnProfile
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.view import TableView
from tellwhy.models.model import ReadTexts

NEW = "new category"

_MOST_CATEGORIES, _MOST_NEW_NAMED = 30, 20


class Trait(NamedTuple):
    kind: str  # "labels", "rule", "column" or NEW
    name: str  # of the label, the rule's sentence, or the column
    phrase: str  # it goes on from "N% of rows"


@dataclass(frozen=True)
class Traits:
    task: Task
    rulebook: Rulebook | None
    profile: TableProfile  # of the columns to watch

    def listed(self) -> list[Trait]:
        labels = [Trait("labels", str(each), f"are labelled {each}") for each in self.task.classes]
        rules = self.rulebook.active if self.rulebook else []
        meet = "are decided by" if self.task.combine == "first" else "meet"
        return [
            *labels,
            Trait("labels", "", "get no label"),
            *(Trait("rule", rule.text, f'{meet} the rule "{rule.text}"') for rule in rules),
            *(trait for column in self.profile.columns.values() for trait in _traits_of(column)),
        ]

    def count(
        self, rows: pa.Table | None, choices: Choices, held: Mask | None = None
    ) -> tuple[list[int], dict[str, dict[str, int]]]:
        """The rows that have each listed trait, and each column's commonest new categories."""
        space = label_space(self.task)
        counts = [*space.totals(choices), (~space.answered(choices)).sum()]
        if self.rulebook:
            counts += [*(self.rulebook.truth_of(rows) > 0 if held is None else held).sum(0)]
        new: dict[str, dict[str, int]] = {}
        if rows is not None:
            view = TableView(rows, self.profile)
            for column in self.profile.columns.values():
                counts += _counts_in(view, column, new)
        return list(map(int, counts)), new

    def expected(self, rows: pa.Table, choices: Choices) -> list[int]:
        """The counts for the rows that the profile came from, none of whose categories is new.

        Fresh rows have a new one as often as these have one that occurs once (Good and Turing).
        """
        view, (counts, _) = TableView(rows, self.profile), self.count(rows, choices)
        return [
            max(count, _singles(view, trait.name)) if trait.kind == NEW else count
            for trait, count in zip(self.listed(), counts, strict=True)
        ]


def watched(profile: TableProfile, names: list[str], rows: pa.Table) -> TableProfile:
    """Only those columns. One whose cells mostly differ is prose, and keeps none of them."""
    view, columns = TableView(rows, profile), {}
    for column in (profile.columns[name] for name in names if name in profile.columns):
        is_varied = column.kind == "category" and _singles(view, column.name) > len(rows) / 2
        is_prose = is_varied or column.kind == "text"
        columns[column.name] = replace(column, kind="text", values=()) if is_prose else column
    return TableProfile(columns, profile.rows)


def prose_in(rows: pa.Table, profile: TableProfile) -> ReadTexts | None:
    """A table's texts: each row's cells of prose, joined."""
    view = TableView(rows, profile)
    names = [name for name, column in profile.columns.items() if column.kind == "text"]
    texts = [cells.as_text(view.cells(name)).fill_null("").to_pylist() for name in names]
    return ReadTexts(list(map("\n".join, zip(*texts, strict=True)))) if names else None


def _singles(view: TableView, name: str) -> int:
    places = view.words(name).places
    return int((np.bincount(places[places >= 0]) == 1).sum())


def _cuts(column: ColumnProfile) -> list[float]:
    """Its deciles. Dates have none, as they move on with every batch."""
    return sorted(set(column.quantiles[::10])) if column.kind == "number" else []


def _traits_of(column: ColumnProfile) -> Iterator[Trait]:
    name = column.name
    yield Trait("column", name, f"have no usable '{name}'")
    for cut in _cuts(column)[:1]:
        yield Trait("column", name, f"have '{name}' below {cut:,.10g}")
    for cut in _cuts(column):
        yield Trait("column", name, f"have '{name}' above {cut:,.10g}")
    if column.kind == "flag":
        yield Trait("column", name, f"have a yes in '{name}'")
    if column.kind == "category":
        for value in column.values[:_MOST_CATEGORIES]:
            yield Trait("column", name, f"have '{value}' in '{name}'")
        if column.complete:
            yield Trait(NEW, name, f"have a new category in '{name}'")


def _counts_in(view: TableView, column: ColumnProfile, new: dict[str, dict[str, int]]) -> list[int]:
    """In the order of `_traits_of`."""
    if column.is_ordered:
        numbers, cuts = view.numbers(column.name)[0], np.array(_cuts(column))
        beyond = np.hstack([numbers[:, None] < cuts[:1], numbers[:, None] > cuts])
        return [np.isnan(numbers).sum(), *beyond.sum(0)]
    counts = [(missing := view.missing(column.name)).sum()]
    words = view.words(column.name)
    if column.kind == "flag":
        counts.append(words.spread(words.among(cells.YES), False).sum())
    if column.kind == "category":
        known = cells.as_keys(pa.array(column.values, pa.string()))
        places = words.spread(pc.index_in(words.keys, known).fill_null(-1).to_numpy(), -1)
        counts += [*np.bincount(places[places >= 0], minlength=len(known))[:_MOST_CATEGORIES]]
        if column.complete:
            unknown = words.written.take(words.places[(places < 0) & ~missing]).to_pylist()
            named = Counter(value[:MAX_VALUE_LENGTH] for value in unknown)
            new[column.name] = dict(named.most_common(_MOST_NEW_NAMED))
            counts.append(len(unknown))
    return counts
