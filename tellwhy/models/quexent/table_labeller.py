"""Labelling a table's rows from a task's explanations. Imports torch only if a clause needs it."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.explanations.deciding import TIE_WARNINGS, Decider, Tie, leading_labels
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.models.labeller import Labelled, OnProgress
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.quexent.table_task import Learned, TableTask, TaskScores, clause_truth

_TRUTHS_AT_ONCE = 16_000_000  # rows times rules, of a byte each


@dataclass(frozen=True)
class TableLabeller:
    table_task: TableTask
    learned: Learned
    encoder: LazyEncoder

    @property
    def task(self) -> Task:
        return self.table_task.task

    @property
    def rulebook(self) -> Rulebook:
        return self.table_task.rulebook

    @property
    def columns(self) -> list[str]:
        """A nested key such as `order.total` is read from the column that holds it."""
        read = self.table_task
        names = read.rulebook.columns if read.reads_named_columns else read.columns
        return list(dict.fromkeys(map(read.rulebook.profile.outermost, names)))

    @property
    def passes_per_row(self) -> int:
        return self.table_task.width

    @property
    def rows_at_once(self) -> int:
        return max(_TRUTHS_AT_ONCE // max(len(self.rulebook.active), 1), 1024)

    @cached_property
    def decider(self) -> Decider:
        strengths, gains = self.table_task.learned_values(self.learned)
        rulebook = self.rulebook
        return Decider(rulebook, strengths, rulebook.weights * gains)

    def scores(self, table: pa.Table, report: OnProgress | None = None) -> NDArray[np.float32]:
        """Returns the encoder's scores for each row's pairs: [rows, width, 4]."""
        read = self.table_task
        pairs = [pair for row in read.pairs(table) for pair in row] if read.width else []
        return self.encoder.score(pairs, report).reshape(table.num_rows, read.width, 4)

    def verdict(self, table: pa.Table, report: OnProgress | None = None) -> TaskScores:
        read = self.table_task
        exact = read.rulebook.exact_truth(table).astype(np.float32)
        return read.combine(exact, self.scores(table, report), *read.learned_values(self.learned))

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        read = self.table_task
        if not read.form.is_exact and (read.rulebook.active or not read.form.entails):
            return self._by_the_encoder(table, explain, report)
        if len(table) <= (step := self.rows_at_once):
            return self._by_rules(table, explain, report)
        parts = []
        for start in range(0, len(table), step):
            parts.append(self._by_rules(table.slice(start, step), explain, None))
            if report:
                report(min(start + step, len(table)), len(table))
        reasons = [part.reasons["explanation"] for part in parts if explain]
        return Labelled(
            np.concatenate([part.probabilities for part in parts]),
            np.concatenate([part.choices for part in parts]),
            {"explanation": pa.concat_arrays(reasons)} if explain else {},
            sum((Counter(part.row_warnings) for part in parts), Counter()),
        )

    def _by_rules(self, table: pa.Table, explain: bool, report: OnProgress | None) -> Labelled:
        rulebook = self.rulebook
        row_warnings: Counter[str] = Counter()
        neural = clause_truth(self.scores(table, report)) if rulebook.clauses else None
        truth = rulebook.truth_of(table, neural, row_warnings)
        decision = self.decider.decide(truth, explain)
        row_warnings.update(decision.row_warnings())
        reasons = {}
        if explain:
            rows, rules = decision.causes()
            reasons["explanation"] = rulebook.reasons(table, rows, rules, truth[rows, rules] > 0)
        return Labelled(decision.probabilities, decision.choices, reasons, row_warnings)

    def _by_the_encoder(
        self, table: pa.Table, explain: bool, report: OnProgress | None
    ) -> Labelled:
        """Labels as the paper and its baselines do, for which every row has evidence."""
        verdict, space = self.verdict(table, report), label_space(self.task)
        covered = np.ones(len(table), bool)
        if verdict.pulls is not None and self.task.combine == "first":
            covered = verdict.pulls.any(axis=1)
        probabilities, choices = space.choose(space.probabilities(verdict.logits), covered)
        reasons, row_warnings = {}, {}
        if not self.task.multi_label:
            is_tied = covered & (leading_labels(verdict.logits).sum(axis=1) > 1)
            row_warnings[TIE_WARNINGS[Tie.FIRST_LABEL]] = int(is_tied.sum())
        if explain:
            given = space.members(choices) & covered[:, None]
            reasons["explanation"] = self._reasons(table, verdict, given)
        return Labelled(probabilities, choices, reasons, +Counter(row_warnings))

    def _reasons(self, table: pa.Table, verdict: TaskScores, given: NDArray[Any]) -> pa.Array:
        """For each row, the explanation that did most for its labels."""
        if verdict.pulls is None:
            return pa.nulls(table.num_rows, pa.string())
        rulebook = self.rulebook
        support = verdict.pulls * (given @ rulebook.directions.T)
        holds = verdict.entail > verdict.contradict
        # One that holds is a better reason than one that helps by failing.
        holding = support * holds
        deciding = np.where(holding.max(-1) > 0, holding.argmax(-1), support.argmax(-1))
        rows = np.flatnonzero(given.any(-1) & verdict.pulls.any(-1))
        return rulebook.reasons(table, rows, deciding[rows], holds[rows, deciding[rows]])
