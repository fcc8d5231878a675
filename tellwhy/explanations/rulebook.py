"""A task's explanations, read once and ready to be applied to rows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Array
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rules import reasons, storing, weighing
from tellwhy.explanations.rules.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Condition,
    Not,
    Vague,
    all_of,
    any_of,
    columns_of,
    is_exact,
)
from tellwhy.explanations.rules.evaluation import Evaluator
from tellwhy.explanations.rules.implication import narrower
from tellwhy.explanations.rules.precedence import Precedence, exceptions_among
from tellwhy.explanations.rules.sides import Floats, Sides
from tellwhy.explanations.table.profile import TableProfile

HOLDING = 2.0  # the score of a condition that holds: a lone "usually" then gives 0.77
FAILING = 1.0  # shared between the explanations that speak for the same labels
# Short of these the NLI model has not made up its mind. It calls irrelevant text a contradiction.
SURELY_HOLDS, SURELY_FAILS = 0.25, 0.6

Plan = tuple[Any, ...]  # a step's name, and then its arguments


@dataclass(frozen=True)
class Clause:
    """A part of a condition that is left to the NLI model."""

    text: str
    sentence: str
    columns: tuple[str, ...]


@dataclass
class Rulebook:
    """Arrays are over `active`: E rules, L labels, R rows, X exact subtrees, C clauses."""

    task: Task
    profile: TableProfile
    readings: list[Reading]
    pinned: date | None = None  # the day that it always counts from, if not the day of use
    is_weighed: bool = False  # its weights were fitted, so its votes give the probabilities
    today: date = field(init=False)
    active: list[Reading] = field(init=False)
    strengths: Floats = field(init=False)  # [E]
    shares: Floats = field(init=False)  # [E]: of one vote, among rules that restate each other
    weights: Floats = field(init=False)  # [E]
    clauses: list[Clause] = field(init=False)

    def __post_init__(self) -> None:
        self.count_from(None)
        self.active = [rule for each in self.readings for rule in each.rules if rule.is_active]
        self.conditions = [rule.condition for rule in self.active if rule.condition]
        self.strengths = np.array([rule.strength for rule in self.active], np.float32)
        self.sides = Sides(
            [rule.labels for rule in self.active],
            [rule.negated for rule in self.active],
            self.strengths,
            len(self.task.classes),
            self.task.multi_label,
        )
        self.directions = self.sides.directions
        self.share_votes(None)
        self._sentences = [(r.text, c) for r, c in zip(self.active, self.conditions, strict=True)]
        self.clauses = []
        self._subtrees: dict[Condition, int] = {}
        self._plans = [self._plan(condition, text) for text, condition in self._sentences]
        self._is_all_exact = all(plan[0] == "exact" for plan in self._plans)

    def count_from(self, day: date | None) -> None:
        """Sets the day of use. All rows of one job count from it, also past midnight."""
        self.today = day or self.pinned or date.today()

    def share_votes(self, truth: Floats | None) -> None:
        """Rules that restate each other get one vote between them. `truth` is a sample's."""
        self.shares = np.ones(len(self.active), np.float32)
        if self.task.combine == "vote":
            for members, kin in weighing.restatements(self.conditions, self.sides, truth):
                self.shares[members] = 1 / kin.sum(axis=1)
        self.weights = self.shares

    def to_json(self) -> dict[str, Any]:
        """All but the task, and of the table only what the rules need."""
        return {
            "readings": storing.to_json(self.readings),
            "profile": self.profile.only(self.columns).to_json(),
            "today": self.pinned and self.pinned.isoformat(),
            "is_weighed": self.is_weighed,
            "shares": self.shares.tolist(),
            "weights": self.weights.tolist(),
        }

    @classmethod
    def from_json(cls, content: Mapping[str, Any], task: Task) -> Self:
        book = cls(
            task,
            TableProfile.from_json(content["profile"]),
            list(storing.from_json(content["readings"], Reading)),
            content["today"] and date.fromisoformat(content["today"]),
            content["is_weighed"],
        )
        book.shares, book.weights = (
            np.array(content[key], np.float32).reshape(len(book.active))
            for key in ("shares", "weights")
        )
        return book

    @property
    def unread(self) -> list[Reading]:
        """Rules that give no evidence, or of which a part gives none."""
        rules = (rule for reading in self.readings for rule in reading.rules if rule.share is None)
        return [rule for rule in rules if not rule.is_active or rule.absent or rule.unread]

    @cached_property
    def columns(self) -> list[str]:
        """Those that any rule reads."""
        read = [*map(columns_of, self.conditions), *(clause.columns for clause in self.clauses)]
        return list(dict.fromkeys(name for names in read for name in names))

    @cached_property
    def precedence(self) -> Precedence:
        is_first = self.task.combine == "first"
        exceptions = []
        if not is_first and len(self.active) > 1:
            lists = frozenset(c.name for c in self.profile.columns.values() if c.kind == "list")
            exceptions = exceptions_among(narrower(self.conditions, lists), self.sides)
        remainders = [
            at
            for at, rule in enumerate(self.active)
            if rule.remainder and rule.condition == AllOf(())
        ]
        overriding = [at for at, r in enumerate(self.active) if r.overrides and not r.remainder]
        counts_failures = self.task.guess or not is_first
        return Precedence(self.sides, is_first, counts_failures, remainders, exceptions, overriding)

    def _plan(self, condition: Condition, sentence: str) -> Plan:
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
            needed = len(parts) if isinstance(condition, AllOf) else 1
            return "count", needed, *(self._plan(part, sentence) for part in parts)
        if isinstance(condition, AtLeast) and not is_exact(condition):
            if not 0 < condition.count <= len(condition.parts):
                return self._plan(AnyOf(()) if condition.count else AllOf(()), sentence)
            return "count", condition.count, *(self._plan(p, sentence) for p in condition.parts)
        return "exact", self._subtrees.setdefault(condition, len(self._subtrees))

    def exact_truth(
        self, table: pa.Table, row_warnings: Counter[str] | None = None
    ) -> NDArray[np.int8]:
        """[R, X]: +1 where a subtree holds, -1 where it fails, 0 where that is unknown.

        `row_warnings` gains warnings about the cells, each with {} for its count of rows.
        """
        evaluator = Evaluator(table, self.profile, self.today)
        truth = np.empty((len(self._subtrees), len(table)), np.int8)
        for row, subtree in zip(truth, self._subtrees, strict=True):
            row[:] = evaluator.truth(subtree)
        if row_warnings is not None:
            row_warnings.update(evaluator.row_warnings())
        return truth.T

    def truth(self, exact: Array, neural: Array, xp: Any = np) -> Array:
        """[R, E], from -1 (fails) to +1 (holds), before any rule overrules another."""
        if self._is_all_exact:
            is_one_each = len(self._subtrees) == len(self._plans)
            return exact if is_one_each else exact.T[[at for _, at in self._plans]].T

        def follow(plan: Plan) -> Array:
            step, first, *rest = plan
            if step in ("exact", "neural"):
                return (exact if step == "exact" else neural)[:, first]
            return -follow(first) if step == "not" else _nth_truest(first, [*map(follow, rest)], xp)

        return xp.stack([follow(plan) for plan in self._plans]).T

    def standing(self, truth: Array, xp: Any = np) -> Array:
        """`truth`, with 0 where a rule is overruled."""
        if not self.precedence.overrules:
            return truth
        holds, fails = holding(truth).T, (truth < 0).T
        if xp is np:
            return truth * self.precedence.counted(holds, fails).T
        counted = self.precedence.counted(holds.cpu().numpy(), fails.cpu().numpy())
        return truth * xp.asarray(counted.T, device=truth.device)

    def tested(
        self, table: pa.Table, neural: Floats | None, row_warnings: Counter[str] | None
    ) -> NDArray[Any]:
        """[R, E]: `truth` for a table. Without `neural` [R, C], clauses are unknown."""
        if neural is None:
            neural = np.zeros((len(table), len(self.clauses)), np.int8)
        return self.truth(self.exact_truth(table, row_warnings), neural)

    def truth_of(
        self,
        table: pa.Table,
        neural: Floats | None = None,
        row_warnings: Counter[str] | None = None,
    ) -> NDArray[Any]:
        """[R, E]: 0 is unknown or overruled."""
        return self.standing(self.tested(table, neural, row_warnings))

    def evidence(self, exact: Array, neural: Array, xp: Any = np) -> tuple[Array, Array]:
        """Entailment and contradiction scores, each [R, E]."""
        truth = self.standing(self.truth(exact, neural, xp), xp)
        failing = xp.asarray(self.failing(), dtype=truth.dtype, device=truth.device)
        return HOLDING * truth.clip(min=0), failing * (-truth).clip(min=0)

    def failing(self) -> Floats:
        """[E]. All the failing rules for a label together weigh less than one that holds."""
        side = self.sides.ids
        return FAILING / np.maximum(np.bincount(side, self.shares), 1)[side]

    def logits(self, truth: NDArray[Any]) -> Floats:
        """[R, L]: the rules' votes, from `truth_of`."""
        return self.sides.logits(pulls(truth, *self.gains(self.strengths, self.weights)))

    def gains(self, strengths: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """[E] each: how far a rule moves its labels by holding, and back by failing."""
        gain = weights * (strengths.astype(np.float64) - 0.5)
        return HOLDING * gain, self.failing() * gain

    def reasons(
        self,
        table: pa.Table,
        rows: NDArray[np.integer],
        deciding: NDArray[np.integer],
        signs: NDArray[np.integer],
    ) -> pa.Array:
        """[R]: the deciding rules, with the cells that they turn on. `rows` is sorted."""
        return reasons.reasons_for(table, self._sentences, rows, deciding, signs)

    def matched_words(self, table: pa.Table, at: int) -> list[list[str]]:
        """For each row, the words of its text that met the keywords of the active rule `at`."""
        return reasons.matched_words(table, self.conditions[at])

    def words_met(self, table: pa.Table, at: int) -> dict[str, Counter[str]]:
        """For each keyword of the active rule `at`, the words that it met and their row counts."""
        return reasons.words_met(table, self.conditions[at])


def holding(truth: Array) -> Array:
    """Where rules hold. Whole numbers are compared as such, which is several times as quick."""
    return truth > (0 if truth.dtype == np.int8 else SURELY_HOLDS)


def pulls(truth: NDArray[Any], on_holding: Floats, on_failing: Floats) -> Floats:
    """[R, E]: how far each rule moves its labels for each row."""
    moved = np.where(truth.T > 0, on_holding[:, None], on_failing[:, None])
    moved *= truth.T
    return moved.T


def _nth_truest(count: int, parts: Sequence[Array], xp: Any) -> Array:
    """How true it is that `count` of the parts hold: the least for all, the greatest for one."""
    ordered = xp.sort(xp.stack(parts), 0)
    return (ordered if xp is np else ordered.values)[-count]
