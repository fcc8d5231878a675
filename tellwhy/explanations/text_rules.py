"""A task's explanations as they bear on texts: exact rules, and guidelines about meaning."""

import copy
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.data.task.texts import input_columns, read_text, select_columns
from tellwhy.explanations.positions import Position, marked, position_within
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Rulebook, holding
from tellwhy.explanations.rules.conditions import Vague, is_exact
from tellwhy.explanations.settling import fit_rulebook
from tellwhy.explanations.table.sampling import Batches

_SUREST = 0.995  # the chance of an unhedged rule, which outweighs any likeness to a description
_FIRST = 3  # under `combine: first`, a rule that holds decides, however it is hedged


def positions_in(task: Task) -> dict[str, Position]:
    """The explanations about where words stand, by the name of a column that is to say so."""
    return {
        f"position_{number}": position
        for number, told in enumerate(task.explanations, 1)
        if told.when in (None, f"position_{number}") and (position := position_within(told.text))
    }


def with_positions_stated(task: Task) -> Task:
    """Each such explanation tests its column, so that the English reader need not read it."""
    names = positions_in(task)
    explanations = [
        told.model_copy(update={"when": name}) if (name := f"position_{number}") in names else told
        for number, told in enumerate(task.explanations, 1)
    ]
    return task.model_copy(update={"explanations": explanations})


def with_position_columns(
    table: pa.Table, task: Task, positions: Mapping[str, Position]
) -> pa.Table:
    if not positions:
        return table
    rows = select_columns(table, input_columns(task, table.schema)).to_pylist()
    texts = pa.array([marked(read_text(row, task)) for row in rows], pa.string())
    for name, position in positions.items():
        table = table.append_column(name, pa.array(position.holds(texts)))
    return table


@dataclass(frozen=True)
class TextRules:
    """Arrays are over the rulebook's E active rules, R rows and L labels."""

    rulebook: Rulebook

    @classmethod
    def fit(cls, task: Task, batches: Batches) -> Self:
        positions, task = positions_in(task), with_positions_stated(task)
        return cls(
            fit_rulebook(
                task, lambda: (with_position_columns(b, task, positions) for b in batches())
            )
        )

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        return cls(Rulebook.from_json(content["rulebook"], load_task(content["task"])))

    def without_values(self, columns: Sequence[str]) -> Self:
        """Forgets these columns' commonest cells, which for a text are whole rows."""
        book, names = copy.copy(self.rulebook), list(self.rulebook.profile.columns)
        texts = filter(None, (find_column(names, column) for column in columns))
        bare = {name: replace(book.profile.columns[name], values=()) for name in texts}
        book.profile = replace(book.profile, columns=book.profile.columns | bare)
        return type(self)(book)

    def to_json(self) -> dict[str, Any]:
        return {"task": self.task.to_json(), "rulebook": self.rulebook.to_json()}

    @property
    def task(self) -> Task:
        return self.rulebook.task

    @cached_property
    def positions(self) -> dict[str, Position]:
        return positions_in(self.task)

    @property
    def columns(self) -> list[str]:
        """The input columns that the rules read."""
        names = (name for name in self.rulebook.columns if name not in self.positions)
        return list(dict.fromkeys(map(self.rulebook.profile.outermost, names)))

    @cached_property
    def is_guideline(self) -> Mask:
        """[E]: about meaning from end to end."""
        return np.array([isinstance(c, Vague) for c in self.rulebook.conditions], bool)

    @cached_property
    def is_remainder(self) -> Mask:
        """[E]: "everything else is ...", which must leave the descriptions their say."""
        return np.array([rule.remainder for rule in self.rulebook.active], bool)

    @cached_property
    def ruled_labels(self) -> Mask:
        """[L]: those that an exact rule gives to rows."""
        exact = np.array(list(map(is_exact, self.rulebook.conditions)), bool)
        sides = self.rulebook.sides
        return sides.favoured[exact & sides.is_decisive & ~self.is_remainder].any(axis=0)

    def held(self, table: pa.Table, neural: Floats | None, row_warnings: Counter[str]) -> Mask:
        """[R, E]: where each rule holds, and no narrower or earlier one overrules it."""
        if not self.rulebook.active:
            return np.zeros((len(table), 0), bool)
        table = with_position_columns(table, self.task, self.positions)
        return holding(self.rulebook.truth_of(table, neural, row_warnings)) & ~self.is_remainder

    @cached_property
    def _log_odds(self) -> Floats:
        """[E]"""
        chances = self.rulebook.strengths.astype(np.float64).clip(1 - _SUREST, _SUREST)
        odds = np.log(chances / (1 - chances))
        if self.task.combine == "first":
            return np.sign(odds) * _FIRST * np.log(_SUREST / (1 - _SUREST))
        return odds * self.rulebook.weights

    def logits(self, held: Mask) -> Floats:
        """[R, L]: a rule that holds adds its quantifier's log-odds. One that fails says nothing."""
        sides = self.rulebook.sides
        named = np.zeros(sides.favoured.shape)
        for row, own, rule in zip(named, sides.named, self.rulebook.active, strict=True):
            row[list(own)] = -1 if rule.negated else 1
        return held @ (self._log_odds[:, None] * named)

    def deciding(self, held: Mask, labels: Sequence[int] | np.ndarray) -> np.ndarray:
        """[R]: the strongest rule that holds and gives the row its label, or -1."""
        if not held.shape[1]:
            return np.full(len(held), -1)
        sides = self.rulebook.sides
        gives = (sides.favoured & sides.is_decisive[:, None]).T[labels]
        strengths = (held & gives) * np.abs(self._log_odds)
        return np.where(strengths.max(-1) > 0, strengths.argmax(-1), -1)

    def rule(self, at: int) -> Reading:
        return self.rulebook.active[at]

    def words(self, table: pa.Table, at: int) -> list[list[str]]:
        """For each row that the rule holds of, the words that met it."""
        if position := self.positions.get(f"position_{self.rule(at).index + 1}"):
            return [list(position.quotes)] * len(table)
        return self.rulebook.matched_words(table, at)
