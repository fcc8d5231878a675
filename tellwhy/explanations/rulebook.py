"""A task's explanations, read once and ready to be applied to rows."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.explanations.readings import Reading, read_explanations
from tellwhy.explanations.rules import weighing
from tellwhy.explanations.rules.conditions import (
    AllOf,
    AnyOf,
    Condition,
    Not,
    Vague,
    all_of,
    any_of,
    columns_of,
    is_exact,
)
from tellwhy.explanations.rules.evaluation import Evaluator
from tellwhy.explanations.rules.statistics import Statistician, TooFewRows
from tellwhy.explanations.rules.votes import Array, pull
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.profile import TableProfile

HOLDING = 2.0  # the score of a condition that holds: a lone "usually" then gives 0.77
FAILING = 1.0  # shared between the explanations that speak for the same labels
# Short of these the NLI model has not made up its mind. It calls irrelevant text a contradiction.
SURELY_HOLDS, SURELY_FAILS = 0.25, 0.6
WEIGHING_ROWS = 5000  # a sample of this many is enough for `weigh`
_LONGEST_CELL = 80


@dataclass(frozen=True)
class Clause:
    """A part of a condition that is left to the NLI model."""

    text: str
    sentence: str
    columns: tuple[str, ...]


@dataclass
class Rulebook:
    """Arrays are over `active`: E readings, L labels, R rows, X exact subtrees, C clauses."""

    task: Task
    profile: TableProfile
    readings: list[Reading]
    active: list[Reading] = field(init=False)
    directions: NDArray[np.float32] = field(init=False)  # [E, L]
    strengths: NDArray[np.float32] = field(init=False)  # [E]
    weights: NDArray[np.float32] = field(init=False)  # [E]
    clauses: list[Clause] = field(init=False)

    def __post_init__(self) -> None:
        self.active = [
            rule for reading in self.readings for rule in reading.rules if rule.is_active
        ]
        self.directions = np.full((len(self.active), len(self.task.classes)), -1, np.float32)
        for row, reading in zip(self.directions, self.active, strict=True):
            row[list(reading.labels)] = 1
            row *= -1 if reading.negated else 1
        self.strengths = np.array([reading.strength for reading in self.active], np.float32)
        self.conditions = [reading.condition for reading in self.active if reading.condition]
        self.sides = self.directions * np.where(self.strengths < 0.5, -1, 1)[:, None]
        kin = weighing.kinship(self.conditions, self.sides, None)
        self.weights = self.shares = 1 / kin.sum(axis=1)
        self.clauses = []
        self._subtrees: dict[Condition, int] = {}
        self._plans = [
            self._plan(c, r.text) for c, r in zip(self.conditions, self.active, strict=True)
        ]

    def _plan(self, condition: Condition, sentence: str) -> tuple[Any, ...]:
        """The tree with its exact subtrees and its clauses replaced by their positions."""
        if isinstance(condition, Vague):
            columns = condition.columns or tuple(self.profile.columns)
            self.clauses.append(Clause(condition.text, sentence, columns))
            return "neural", len(self.clauses) - 1
        if isinstance(condition, Not) and not is_exact(condition):
            return "not", self._plan(condition.part, sentence)
        if isinstance(condition, AllOf | AnyOf) and not is_exact(condition):
            join = all_of if isinstance(condition, AllOf) else any_of
            exact = [part for part in condition.parts if is_exact(part)]
            parts = [join(exact)] * bool(exact) + [p for p in condition.parts if p not in exact]
            return join.__name__, *(self._plan(part, sentence) for part in parts)
        return "exact", self._subtrees.setdefault(condition, len(self._subtrees))

    def exact_truth(self, table: pa.Table) -> NDArray[np.int8]:
        """[R, X]: +1 where a subtree holds, -1 where it fails, 0 where a cell is missing."""
        evaluator = Evaluator(table, self.profile, self.task.today)
        truth = np.empty((len(self._subtrees), len(table)), np.int8)
        for row, subtree in zip(truth, self._subtrees, strict=True):
            row[:] = evaluator.truth(subtree)
        return truth.T

    def truth(self, exact: Array, neural: Array, xp: Any = np) -> Array:
        """[R, E], from -1 (fails) to +1 (holds)."""

        def follow(plan: Sequence[Any]) -> Array:
            step, *parts = plan
            if step in ("exact", "neural"):
                return (exact if step == "exact" else neural)[:, parts[0]]
            if step == "not":
                return -follow(parts[0])
            result = follow(parts[0])
            for part in parts[1:]:
                result = (xp.minimum if step == "all_of" else xp.maximum)(result, follow(part))
            return result

        return xp.stack([follow(plan) for plan in self._plans]).T if self._plans else exact[:, :0]

    def evidence(self, exact: Array, neural: Array, xp: Any = np) -> tuple[Array, Array]:
        """Entailment and contradiction scores, each [R, E]."""
        truth = self.truth(exact, neural, xp)
        failing = xp.asarray(self._failing(), dtype=truth.dtype, device=truth.device)
        return HOLDING * truth.clip(min=0), failing * (-truth).clip(min=0)

    def _failing(self) -> NDArray[np.floating]:
        """[E]. All the failing rules for a label together weigh less than one that holds."""
        _, side = np.unique(self.sides, axis=0, return_inverse=True)
        return FAILING / np.maximum(np.bincount(side, self.shares), 1)[side]

    def covered(self, entail: Array, contradict: Array) -> NDArray[np.bool_]:
        """[R]: the rows that have evidence, or all of them where a guess beats no label."""
        if self.task.guess and self.task.default is None:
            return np.ones(len(entail), bool)
        speaks = self.strengths != 0.5
        covered = ((entail > HOLDING * SURELY_HOLDS) & speaks).any(axis=1)
        if self.task.guess or (len(self.task.classes) == 2 and self.task.default is None):
            covered |= ((contradict > self._failing() * SURELY_FAILS) & speaks).any(axis=1)
        return covered

    def reasons(
        self, table: pa.Table, deciding: NDArray[np.integer], holds: NDArray[np.bool_]
    ) -> pa.Array:
        """[R]: the deciding explanation, with the row's cells that it turns on. Null for -1."""
        order = np.argsort(deciding, kind="stable")
        found, starts = np.unique(deciding[order], return_index=True)
        pieces = [
            pa.nulls(len(rows), pa.string())
            if at < 0
            else self._reasons(table, at, rows, holds[rows])
            for at, rows in zip(found, np.split(order, starts[1:]), strict=False)
        ]
        return pa.chunked_array(pieces, pa.string()).combine_chunks().take(np.argsort(order))

    def _reasons(
        self, table: pa.Table, at: int, rows: NDArray[np.integer], holds: NDArray[np.bool_]
    ) -> pa.Array:
        text = self.active[at].text
        pieces = [pc.if_else(holds, text, f"Does not apply: {text}")]
        names = [name for name in columns_of(self.conditions[at]) if name in table.column_names]
        for position, name in enumerate(names):
            shown = cells.as_text(cells.flat(table[name].take(rows)))
            shown = pc.utf8_slice_codeunits(shown, 0, _LONGEST_CELL).fill_null("")
            pieces += [
                f"{'; ' if position else ' ('}{name}: ",
                pc.if_else(pc.equal(shown, ""), "empty", shown),
            ]
        return pc.binary_join_element_wise(*pieces, ")" if names else "", "")


def read_rulebook(task: Task, profile: TableProfile, *, exact: bool = True) -> Rulebook:
    today = task.today or date.today()
    statistician = Statistician(profile, today)
    readings = read_explanations(task.model_copy(update={"today": today}), profile, exact=exact)
    return Rulebook(task, profile, [_settled(reading, statistician) for reading in readings])


def _settled(reading: Reading, statistician: Statistician) -> Reading:
    further = tuple(_settled(rule, statistician) for rule in reading.further)
    try:
        condition = reading.condition and statistician.settled(reading.condition)
    except TooFewRows:
        condition = None
    return replace(reading, condition=condition, further=further)


def weigh(rulebook: Rulebook, table: pa.Table, labels: NDArray[np.integer] | None) -> Rulebook:
    """The rulebook with its weights fitted to a sample of rows; -1 in `labels` means no label.

    Explanations that select the same rows always share one vote. Clauses left to the NLI model
    count as unknown here, so that weighing never loads it.
    """
    if not rulebook.active or not len(table):
        return rulebook
    exact = rulebook.exact_truth(table).astype(np.float32)
    neural = np.zeros((len(table), len(rulebook.clauses)), np.float32)
    kin = weighing.kinship(rulebook.conditions, rulebook.sides, rulebook.truth(exact, neural))
    weighed = copy.copy(rulebook)
    weighed.weights = weighed.shares = 1 / kin.sum(axis=1)
    pulls = pull(*weighed.evidence(exact, neural), weighed.strengths, weighed.weights)
    if labels is not None and (known := labels >= 0).any():
        gains = weighing.gains_by_accuracy(pulls[known], weighed.directions, labels[known])
    elif rulebook.task.weighing == "agreement":
        gains = weighing.gains_by_agreement(pulls, weighed.directions, kin)
    else:
        return weighed
    weighed.weights = (weighed.shares * gains).astype(np.float32)
    return weighed
