"""A task's rules as a model. It has no network, and takes microseconds for a row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats
from tellwhy.explanations import settling
from tellwhy.explanations.deciding import Decider, Decision
from tellwhy.explanations.rulebook import Clause, Rulebook, pulls
from tellwhy.models.model import Labelled, OnProgress
from tellwhy.models.rules.reweighing import is_borne_out
from tellwhy.models.saved import write_manifest

_TRUTHS_AT_ONCE = 16_000_000  # rows times rules, of a byte each
_FALLEN_THROUGH = (
    '{} of the rows fell through to the default or to "everything else", as a rule could not be '
    "tested on their cells. --explain names the rule."
)


class Judge(Protocol):
    """Whatever settles the clauses that no exact test can, such as "the note sounds angry"."""

    def judge(
        self, table: pa.Table, clauses: Sequence[Clause], report: OnProgress | None = None
    ) -> Floats:
        """[rows, clauses]: how true each clause is of each row, from -1 to 1."""

    def save(self, folder: Place, is_needed: bool) -> dict[str, Any]:
        """Returns the manifest's keys for it."""


@dataclass(frozen=True)
class RuleModel:
    rulebook: Rulebook
    judge: Judge

    cpu_only = False

    @property
    def task(self) -> Task:
        return self.rulebook.task

    @property
    def columns(self) -> list[str]:
        """A nested key such as `order.total` is read from the column that holds it."""
        return list(dict.fromkeys(map(self.rulebook.profile.outermost, self.rulebook.columns)))

    @property
    def passes_per_row(self) -> int:
        return len(self.rulebook.clauses)

    @property
    def taken_from_rows(self) -> list[str]:
        return list(settling.taken_from_rows(self.rulebook))

    @property
    def rows_at_once(self) -> int:
        return max(_TRUTHS_AT_ONCE // max(len(self.rulebook.active), 1), 1024)

    @property
    def votes(self) -> tuple[Floats, Floats]:
        """Each rule's strength and its weight: [rules] each."""
        return self.rulebook.strengths, self.rulebook.weights

    @cached_property
    def decider(self) -> Decider:
        return Decider(self.rulebook, *self.votes)

    def weighed(self, rows: pa.Table, truth: Choices) -> Self:
        """Each rule then counts as far as these labels bear it out."""
        before, book = (
            settling.weigh(self.rulebook, rows, None),
            settling.weigh(self.rulebook, rows, truth),
        )
        votes = ((each.strengths, each.weights) for each in (before, book))
        if book.active and not is_borne_out(book, book.truth_of(rows), truth, *votes):
            # One factor for all moves the confidence, and no label.
            book.weights = before.weights * (book.weights.sum() / before.weights.sum())
        return replace(self, rulebook=book)

    def save(self, folder: Place) -> None:
        content = {"task": self.task.to_json(), "rulebook": self.rulebook.to_json()}
        content |= self.judge.save(folder, is_needed=bool(self.rulebook.clauses))
        write_manifest(folder, "rules", content)

    def judged(self, table: pa.Table, report: OnProgress | None = None) -> Floats | None:
        clauses = self.rulebook.clauses
        return self.judge.judge(table, clauses, report) if clauses else None

    def attention(self, table: pa.Table) -> tuple[Floats, Floats]:
        """Each rule's weight, and how far it moves each row's labels: [rows, rules]."""
        truth = self.rulebook.truth_of(table, self.judged(table))
        return self.votes[1], pulls(truth, *self.rulebook.gains(*self.votes))

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        if len(table) <= (step := self.rows_at_once):
            return self._label(table, explain, report)
        parts = []
        for start in range(0, len(table), step):
            parts.append(self._label(table.slice(start, step), explain, None))
            if report:
                report(min(start + step, len(table)), len(table))
        reasons = [part.reasons["explanation"] for part in parts if explain]
        return Labelled(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.choices for part in parts]),
            {"explanation": pa.concat_arrays(reasons)} if explain else {},
            sum((Counter(part.row_warnings) for part in parts), Counter()),
        )

    def _label(self, table: pa.Table, explain: bool, report: OnProgress | None) -> Labelled:
        rulebook, row_warnings = self.rulebook, Counter[str]()
        found = rulebook.tested(table, self.judged(table, report), row_warnings)
        truth = rulebook.standing(found)
        decision = self.decider.decide(truth, explain)
        row_warnings.update(decision.row_warnings())
        fallen, untested = self._fallen_through(found, truth, decision)
        if len(fallen):
            row_warnings[_FALLEN_THROUGH] = len(fallen)
            if self.task.combine == "first" and not rulebook.is_weighed:
                decision.probabilities[fallen] = 1 / len(self.task.classes)
        reasons = {}
        if explain:
            rows, rules = decision.causes()
            signs = np.append(np.where(truth[rows, rules] > 0, 1, -1), np.zeros_like(fallen))
            order = np.argsort(rows := np.append(rows, fallen), kind="stable")
            rules = np.append(rules, untested)[order]
            reasons["explanation"] = rulebook.reasons(table, rows[order], rules, signs[order])
        return Labelled(decision.probabilities, decision.choices, reasons, row_warnings)

    def _fallen_through(
        self, found: NDArray[Any], truth: NDArray[Any], decision: Decision
    ) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """The rows left to "everything else" or the default, each with a rule that was unknown."""
        if found.all():
            return np.empty(0, int), np.empty(0, int)
        is_left = (truth[:, list(self.rulebook.precedence.remainders)] > 0).any(axis=1)
        if self.task.default is not None:
            is_left |= ~decision.covered
        rows = np.flatnonzero(is_left & ~found.all(axis=1))
        return rows, (found[rows] == 0).argmax(axis=1)
