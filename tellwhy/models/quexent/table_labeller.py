"""Labelling a table's rows from a task's explanations. Imports torch only if a clause needs it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.explanations.rulebook import Clause
from tellwhy.explanations.rules.votes import softmax
from tellwhy.models.labeller import Labelled, Report, choose
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.quexent.table_task import (
    Learned,
    TableTask,
    Verdict,
    clause_pairs,
    clause_truth,
)


def neural_truth(
    encoder: LazyEncoder, table: pa.Table, clauses: Sequence[Clause]
) -> NDArray[np.float32]:
    """How true each clause is of each row, from -1 to 1: [rows, clauses]."""
    scores = encoder.score([pair for pairs in clause_pairs(table, clauses) for pair in pairs])
    return clause_truth(scores.reshape(len(clauses), table.num_rows, 4)).T


@dataclass(frozen=True)
class TableLabeller:
    table_task: TableTask
    learned: Learned
    encoder: LazyEncoder

    @property
    def task(self) -> Task:
        return self.table_task.task

    @property
    def passes_per_row(self) -> int:
        return self.table_task.width

    def verdict(self, table: pa.Table, report: Report | None = None) -> Verdict:
        read = self.table_task
        pairs = [pair for row in read.pairs(table) for pair in row] if read.width else []
        scores = self.encoder.score(pairs, report).reshape(table.num_rows, read.width, 4)
        exact = read.rulebook.exact_truth(table).astype(np.float32)
        return read.judge(exact, scores, *read.learned_values(self.learned))

    def label(self, table: pa.Table, explain: bool, report: Report | None = None) -> Labelled:
        read, rows = self.table_task, table.num_rows
        if read.form.entails and not read.rulebook.active:
            verdict, covered = (
                Verdict(np.zeros((rows, len(self.task.classes)))),
                np.zeros(rows, bool),
            )
        else:
            verdict = self.verdict(table, report)
            covered = np.ones(rows, bool)
            if read.form.is_exact:
                covered = read.rulebook.covered(verdict.entail, verdict.contradict)
        probabilities, choices = choose(self.task, softmax(verdict.logits), covered)
        if not explain:
            return Labelled(probabilities, choices)
        reasons = self._reasons(table, verdict, np.where(covered, choices, -1))
        return Labelled(probabilities, choices, {"explanation": reasons})

    def _reasons(self, table: pa.Table, verdict: Verdict, choices: NDArray[np.integer]) -> pa.Array:
        """For each row, the explanation that did most for its label."""
        if verdict.pulls is None:
            return pa.nulls(table.num_rows, pa.string())
        rulebook = self.table_task.rulebook
        support = verdict.pulls * rulebook.directions.T[choices]
        holds = verdict.entail > verdict.contradict
        # One that holds is a better reason than one that helps by failing.
        holding = support * holds
        deciding = np.where(holding.max(-1) > 0, holding.argmax(-1), support.argmax(-1))
        met = holds[np.arange(table.num_rows), deciding]
        unexplained = (choices < 0) | ~verdict.pulls.any(-1)
        return rulebook.reasons(table, np.where(unexplained, -1, deciding), met)
