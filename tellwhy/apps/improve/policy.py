"""Labelled rows, and how well a list of rules labels them."""

from collections.abc import Mapping
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa

from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.explanations.deciding import Decider
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import Condition
from tellwhy.explanations.rules.evaluation import Evaluator, Truth
from tellwhy.explanations.rules.terms import Term
from tellwhy.explanations.settling import weigh
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.model import Labelled

Rules = tuple[Reading, ...]  # active rules, in the order of the task
NEW = -1  # the index of a rule that no sentence of the task states


class LabelledRows:
    """`given` is the task as it was read. `by_meaning` is what a text model made of the rows."""

    def __init__(
        self, given: Rulebook, table: pa.Table, truth: Choices, by_meaning: Labelled | None = None
    ) -> None:
        self.given, self.table, self.truth, self.by_meaning = given, table, truth, by_meaning
        self.task = given.task
        self.space = label_space(given.task)
        self.members = self.space.members(truth)  # [rows, labels]
        evaluator = Evaluator(table, given.profile, given.today)
        self.view, self._calculator = evaluator.view, evaluator.calculator
        # A search meets the same conditions and the same lists of rules again and again.
        self.truth_of = lru_cache(8192)(evaluator.truth)
        self.policy = lru_cache(512)(lambda rules: Policy(self, rules))

    def __len__(self) -> int:
        return len(self.table)

    def holds(self, condition: Condition) -> Mask:
        return self.truth_of(condition) > 0

    def values(self, term: Term) -> Floats:
        """Each row's number or day, and NaN if it has none. A band counts as one of its ends."""
        low, high = self._calculator.bounds(term)
        return np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, np.nan))

    def metric(self, choices: Choices, some: Mask) -> float:
        """The task's metric on some rows, times their number, so that it counts like right rows."""
        return float(
            self.space.score(self.task.metric, self.truth[some], choices[some]) * some.sum()
        )


class Policy:
    """Rules that label the rows as `predict` does, but with no evidence from the NLI model."""

    def __init__(self, rows: LabelledRows, rules: Rules) -> None:
        self.rows, self.rules = rows, rules
        self.book = Rulebook(rows.task, rows.given.profile, list(rules), rows.given.pinned)
        if rows.task.weighing == "agreement":
            self.book = weigh(self.book, rows.table, None)
        else:
            self.book.share_votes(self._truth({}).astype(np.float32))
        self._decider = Decider(self.book, self.book.strengths, self.book.weights)
        self.choices, self.closeness = self._outcome({})
        self.right = rows.space.same(self.choices, rows.truth)
        self._share = 1 if rows.task.combine == "first" or rows.by_meaning is not None else 0.5

    def worth(self, some: Mask) -> float:
        """The metric on some rows. Where rules vote, half of it is the Brier score.

        That leads the search on through changes that turn no row until another one is made.
        """
        return self.worth_of(self.choices, self.closeness, some)

    def worth_of(self, choices: Choices, closeness: Floats, some: Mask) -> float:
        return self._share * self.rows.metric(choices, some) + float(closeness[some].sum())

    @cached_property
    def score(self) -> Floats:
        return self.score_if({})

    @cached_property
    def standing(self) -> Mask:
        """[rows, rules]: where each rule holds and is not overruled."""
        return self.book.standing(self._truth({})) > 0

    def score_if(self, changed: Mapping[int, Condition]) -> Floats:
        """What each row would add to `worth`, if the rules at these places had other conditions.

        Macro-F1 is no sum over rows, so its slope at this policy stands in for it.
        """
        rows, (choices, closeness) = self.rows, self._outcome(changed)
        if rows.task.metric != "macro-f1":
            return self._share * rows.space.same(choices, rows.truth) + closeness
        right, given, true = rows.space.counts(rows.truth, self.choices)
        sizes = np.maximum(given + true, 1)
        slopes = 2 * (rows.members - right / sizes) / sizes * len(rows) / np.count_nonzero(true)
        return self._share * (rows.space.members(choices) * slopes).sum(axis=1) + closeness

    def _truth(self, changed: Mapping[int, Condition]) -> Truth:
        conditions = [changed.get(at, own) for at, own in enumerate(self.book.conditions)]
        by_rule = np.array([self.rows.truth_of(each) for each in conditions], np.int8)
        return by_rule.reshape(len(conditions), len(self.rows)).T

    def _outcome(self, changed: Mapping[int, Condition]) -> tuple[Choices, Floats]:
        """Each row's label, and how near its probabilities are to the truth where rules vote."""
        rows, truth = self.rows, self.book.standing(self._truth(changed))
        if rows.by_meaning is not None:
            return self._beside_meaning(rows.by_meaning, truth > 0)
        decision = self._decider.decide(truth)
        if rows.task.combine == "first":
            return decision.choices, np.zeros(len(rows))
        chances = rows.space.soft_targets(decision.probabilities, decision.choices)
        return decision.choices, -((chances - rows.members) ** 2).sum(axis=1) / 2

    def _beside_meaning(self, before: Labelled, held: Mask) -> tuple[Choices, Floats]:
        """A keyword adds its log-odds to what the text model found, which is not run again."""
        space, choices = self.rows.space, before.choices.copy()
        if (moved := held.any(axis=1)).any():
            logits = space.logits(before.probabilities[moved])
            logits = logits + TextRules(self.book).logits(held[moved])
            choices[moved] = space.decide(space.probabilities(logits))
        return choices, np.zeros(len(choices))
