"""Where each rule holds in a batch of rows and what the rows get, just as `predict` finds it."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.task.label_space import Choices, Mask
from tellwhy.explanations.deciding import Decider
from tellwhy.explanations.rulebook import Rulebook, holding
from tellwhy.explanations.text_rules import with_position_columns
from tellwhy.models.rules.model import RuleModel
from tellwhy.models.text.evidence.evidence import Evidence
from tellwhy.models.text.evidence.reasons import applying
from tellwhy.models.text.evidence.source import SIMILARITY
from tellwhy.models.text.model import Steps, TextModel


class RuleResults(NamedTuple):
    cells: pa.Table  # as the rules read them
    holds: Mask  # [rules, rows]
    stands: Mask  # [rules, rows]: it holds, and gives way to no other
    choices: Choices
    covered: Mask  # [rows]: those with any evidence
    tied: int
    row_warnings: Counter[str]


RuleResultsOf = Callable[[pa.Table], RuleResults]


def by_rules(model: RuleModel, table: pa.Table, *, uses_nli: bool) -> RuleResults:
    """Without `uses_nli`, the clauses that need the NLI model count as unknown."""
    return _results(model.rulebook, model.decider, table, model.judged(table) if uses_nli else None)


def by_exact_rules(evidence: Evidence, table: pa.Table) -> RuleResults:
    """Applies a text task's exact rules, with no model. Guidelines count as unknown."""
    rules, book = evidence.rules, evidence.rules.rulebook
    cells = with_position_columns(evidence.reader.for_rules(table), rules.task, rules.positions)
    return _results(book, Decider(book, book.strengths, book.weights), cells, None)


def by_meaning(model: TextModel, evidence: Evidence, table: pa.Table) -> RuleResults:
    """A guideline holds for the texts that are more like it than like any other statement."""
    rules, batch = evidence.rules, evidence.read(table)
    scored = model.score(table, batch, batch.row_warnings, Steps(None, 1))
    _, choices, covered = model.decide(scored, batch)
    stands = batch.held.copy()
    if batch.windows:
        stands = applying(evidence, stands, batch.windows.text_vectors, batch.scores[SIMILARITY])
    exact = by_exact_rules(evidence, table)
    holds = stands | exact.holds.T
    is_left = ~holds[:, ~rules.is_remainder].any(axis=1, keepdims=True)
    holds[:, rules.is_remainder] = stands[:, rules.is_remainder] = is_left
    return RuleResults(exact.cells, holds.T, stands.T, choices, covered, 0, +batch.row_warnings)


def _results(
    book: Rulebook, decider: Decider, table: pa.Table, judged: NDArray[Any] | None
) -> RuleResults:
    row_warnings = Counter[str]()
    truth = book.tested(table, judged, row_warnings)
    standing = book.standing(truth)
    holds, stands = holding(truth).T, holding(standing).T
    remainders = list(book.precedence.remainders)
    holds[remainders] = stands[remainders]
    decision = decider.decide(standing)
    row_warnings.update(decision.row_warnings())
    tied = int(np.count_nonzero(decision.ties))
    return RuleResults(table, holds, stands, decision.choices, decision.covered, tied, row_warnings)
