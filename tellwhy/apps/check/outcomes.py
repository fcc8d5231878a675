"""Where each rule holds in a batch of rows and what the rows get, just as `predict` finds it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.config.quexent import Form
from tellwhy.data.task.label_space import Choices, Mask
from tellwhy.explanations.rulebook import holding
from tellwhy.explanations.text_rules import with_position_columns
from tellwhy.models.quexent.table_labeller import TableLabeller
from tellwhy.models.quexent.table_task import Learned, TableTask, clause_truth
from tellwhy.models.text.evidence.reasons import applying
from tellwhy.models.text.evidence.saved import FittedTask
from tellwhy.models.text.evidence.source import SIMILARITY


class RuleResults(NamedTuple):
    cells: pa.Table  # as the rules read them
    holds: Mask  # [rules, rows]
    stands: Mask  # [rules, rows]: it holds, and gives way to no other
    choices: Choices
    covered: Mask  # [rows]: those with any evidence
    tied: int
    row_warnings: Counter[str]


RuleResultsOf = Callable[[pa.Table], RuleResults]


def by_rules(labeller: TableLabeller, table: pa.Table, *, uses_nli: bool) -> RuleResults:
    """Without `uses_nli`, the clauses that need the NLI model count as unknown."""
    book, row_warnings = labeller.rulebook, Counter[str]()
    neural: NDArray[Any] = np.zeros((len(table), len(book.clauses)), np.int8)
    if uses_nli and book.clauses:
        neural = clause_truth(labeller.scores(table))
    truth = book.truth(book.exact_truth(table, row_warnings), neural)
    standing = book.standing(truth)
    holds, stands = holding(truth).T, holding(standing).T
    remainders = list(book.precedence.remainders)
    holds[remainders] = stands[remainders]
    decision = labeller.decider.decide(standing)
    row_warnings.update(decision.row_warnings())
    tied = int(np.count_nonzero(decision.ties))
    return RuleResults(table, holds, stands, decision.choices, decision.covered, tied, row_warnings)


def by_exact_rules(fitted: FittedTask, table: pa.Table) -> RuleResults:
    """Applies a text task's exact rules, with no model. Guidelines count as unknown."""
    rules = fitted.evidence.rules
    cells = fitted.evidence.reader.for_rules(table)
    labeller = TableLabeller(TableTask(Form(), rules.rulebook), Learned(), fitted.nli)
    return by_rules(
        labeller, with_position_columns(cells, rules.task, rules.positions), uses_nli=False
    )


def by_meaning(fitted: FittedTask, table: pa.Table) -> RuleResults:
    """A guideline holds for the texts that are more like it than like any other statement."""
    evidence, rules = fitted.evidence, fitted.evidence.rules
    batch = evidence.read(table)
    _, choices, covered = fitted.decide(batch)
    stands = batch.held.copy()
    if batch.windows:
        stands = applying(evidence, stands, batch.windows.text_vectors, batch.scores[SIMILARITY])
    exact = by_exact_rules(fitted, table)
    holds = stands | exact.holds.T
    is_left = ~holds[:, ~rules.is_remainder].any(axis=1, keepdims=True)
    holds[:, rules.is_remainder] = stands[:, rules.is_remainder] = is_left
    return RuleResults(exact.cells, holds.T, stands.T, choices, covered, 0, +batch.row_warnings)
