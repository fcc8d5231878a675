"""A task's explanations, read once and ready to be applied to rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task import Task
from tellwhy.explanations.conditions import (
    AllOf,
    AnyOf,
    Condition,
    Not,
    Vague,
    all_of,
    any_of,
    is_exact,
)
from tellwhy.explanations.evaluation import Evaluator
from tellwhy.explanations.profile import TableProfile
from tellwhy.explanations.readings import Reader, Reading
from tellwhy.explanations.votes import Array

__all__ = ["Clause", "Reading", "Rulebook", "read_rulebook"]

HOLDING = 2.0  # the score of a condition that holds: a lone "usually" then gives 0.77
FAILING = 0.5
NEURAL_THRESHOLD = 0.2  # below this the NLI model has not made up its mind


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
        self.active = [reading for reading in self.readings if reading.is_active]
        self.directions = np.full((len(self.active), len(self.task.classes)), -1, np.float32)
        for row, reading in zip(self.directions, self.active, strict=True):
            row[list(reading.labels)] = 1
            row *= -1 if reading.negated else 1
        self.strengths = np.array([reading.strength for reading in self.active], np.float32)
        self.weights = np.ones(len(self.active), np.float32)
        self.clauses = []
        self._subtrees: dict[Condition, int] = {}
        self._plans = [self._plan(r.condition, r.text) for r in self.active if r.condition]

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
        evaluator = Evaluator(table, self.profile)
        truth = np.empty((len(self._subtrees), len(table)), np.int8)
        for row, subtree in zip(truth, self._subtrees, strict=True):
            known = evaluator.truth(subtree).cast(pa.int8())
            row[:] = (2 * known.fill_null(0).to_numpy() - 1) * known.is_valid().to_numpy(False)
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
        return HOLDING * truth.clip(min=0), FAILING * (-truth).clip(min=0)

    def covered(self, entail: Array, contradict: Array) -> NDArray[np.bool_]:
        """[R]: the rows that have evidence."""
        covered = (entail > HOLDING * NEURAL_THRESHOLD).any(axis=1)
        if self.task.guess or (len(self.task.classes) == 2 and self.task.default is None):
            covered |= (contradict > FAILING * NEURAL_THRESHOLD).any(axis=1)
        return covered


def read_rulebook(task: Task, profile: TableProfile, *, exact: bool = True) -> Rulebook:
    reader = Reader(task, profile, exact=exact)
    return Rulebook(task, profile, [reader.read(*item) for item in enumerate(task.explanations)])
