"""Where each rule holds in a batch of rows and what the rows get, just as `predict` finds it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task.answers import Choices, Mask
from tellwhy.explanations.rulebook import holding
from tellwhy.explanations.text_rules import with_position_columns
from tellwhy.models.evidence.reasons import applying
from tellwhy.models.evidence.saved import FittedTask
from tellwhy.models.evidence.source import SIMILARITY
from tellwhy.models.quexent.table_labeller import TableLabeller
from tellwhy.models.quexent.table_task import clause_truth


class Outcome(NamedTuple):
    cells: pa.Table  # as the rules read them
    holds: Mask  # [rules, rows]
    stands: Mask  # [rules, rows]: it holds, and gives way to no other
    choices: Choices
    covered: Mask  # [rows]: those with any evidence
    tied: int
    doubts: Counter[str]


OutcomeOf = Callable[[pa.Table], Outcome]


def by_rules(labeller: TableLabeller, table: pa.Table, *, uses_nli: bool) -> Outcome:
    """Without `uses_nli`, the clauses that need the NLI model count as unknown."""
    book, doubts = labeller.rulebook, Counter[str]()
    neural: NDArray[Any] = np.zeros((len(table), len(book.clauses)), np.int8)
    if uses_nli and book.clauses:
        neural = clause_truth(labeller.scores(table))
    truth = book.truth(book.exact_truth(table, doubts), neural)
    standing = book.standing(truth)
    holds, stands = holding(truth).T, holding(standing).T
    remainders = list(book.precedence.remainders)
    holds[remainders] = stands[remainders]
    decision = labeller.decider.decide(standing)
    doubts.update(decision.doubts())
    tied = int(np.count_nonzero(decision.ties))
    return Outcome(table, holds, stands, decision.choices, decision.covered, tied, doubts)


def by_meaning(fitted: FittedTask, table: pa.Table) -> Outcome:
    """A guideline holds for the texts that are more like it than like any other statement."""
    evidence, rules = fitted.evidence, fitted.evidence.rules
    batch = evidence.read(table)
    _, choices, covered = fitted.decide(batch)
    stands = batch.held.copy()
    if batch.windows:
        stands = applying(evidence, stands, batch.windows.text_vectors, batch.scores[SIMILARITY])
    cells = with_position_columns(evidence.reader.for_rules(table), rules.task, rules.positions)
    unknown = np.zeros((len(table), len(rules.rulebook.clauses)), np.int8)
    holds = stands | holding(rules.rulebook.truth(rules.rulebook.exact_truth(cells), unknown))
    is_left = ~holds[:, ~rules.is_remainder].any(axis=1, keepdims=True)
    holds[:, rules.is_remainder] = stands[:, rules.is_remainder] = is_left
    return Outcome(cells, holds.T, stands.T, choices, covered, 0, +batch.doubts)
