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
        self.view = evaluator.view
        # A search meets the same conditions and the same lists of rules again and again.
        self.truth_of = lru_cache(8192)(evaluator.truth)
        self.policy = lru_cache(512)(lambda rules: Policy(self, rules))

    def __len__(self) -> int:
        return len(self.table)

    def holds(self, condition: Condition) -> Mask:
        return self.truth_of(condition) > 0

    def values(self, column: str, part: str | None = None) -> Floats:
        """Each row's number or day, and NaN if it has none. A band counts as one of its ends."""
        low, high = self.view.bounds(column, part)
        return np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, np.nan))


class Policy:
    """Rules that label the rows as `predict` does, but with no evidence from the NLI model."""

    def __init__(self, rows: LabelledRows, rules: Rules) -> None:
        self.rows, self.rules = rows, rules
        self.book = Rulebook(rows.task, rows.given.profile, list(rules), rows.given.today)
        if rows.task.weighing == "agreement":
            self.book = weigh(self.book, rows.table, None)
        else:
            self.book.share_votes(self._truth({}).astype(np.float32))
        self._decider = Decider(self.book, self.book.strengths, self.book.weights)
        self.choices, self.score = self._outcome({})
        self.right = rows.space.same(self.choices, rows.truth)

    @cached_property
    def standing(self) -> Mask:
        """[rows, rules]: where each rule holds and is not overruled."""
        return self.book.standing(self._truth({})) > 0

    def score_if(self, changed: Mapping[int, Condition]) -> Floats:
        """Each row's score if the rules at these positions had other conditions."""
        return self._outcome(changed)[1]

    def _truth(self, changed: Mapping[int, Condition]) -> Truth:
        conditions = [changed.get(at, own) for at, own in enumerate(self.book.conditions)]
        by_rule = np.array([self.rows.truth_of(each) for each in conditions], np.int8)
        return by_rule.reshape(len(conditions), len(self.rows)).T

    def _outcome(self, changed: Mapping[int, Condition]) -> tuple[Choices, Floats]:
        """Each row's label and score. Putting a wrong row right raises its score by about 1.

        Where rules vote, half of the score is the Brier score. It leads the search on through
        changes that turn no row until another one is made.
        """
        rows, truth = self.rows, self.book.standing(self._truth(changed))
        if rows.by_meaning is not None:
            return self._beside_meaning(rows.by_meaning, truth > 0)
        decision = self._decider.decide(truth)
        right = rows.space.same(decision.choices, rows.truth).astype(float)
        if rows.task.combine == "first":
            return decision.choices, right
        chances = rows.space.soft_targets(decision.probabilities, decision.choices)
        return decision.choices, (right - ((chances - rows.members) ** 2).sum(axis=1)) / 2

    def _beside_meaning(self, before: Labelled, held: Mask) -> tuple[Choices, Floats]:
        """A keyword adds its log-odds to what the text model found, which is not run again."""
        space, choices = self.rows.space, before.choices.copy()
        if (moved := held.any(axis=1)).any():
            logits = space.logits(before.probabilities[moved])
            logits = logits + TextRules(self.book).logits(held[moved])
            choices[moved] = space.decide(space.probabilities(logits))
        return choices, space.same(choices, self.rows.truth).astype(float)
