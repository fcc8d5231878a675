"""Choosing the rows that go to the teacher, so that enough of all rows get the teacher's label.

First the least sure rows go, in rounds, and a linear head learns from the replies where the model
differs from the teacher. That only orders the other rows. A random sample of those then sets how
many keep the model's label.
"""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tellwhy.data.task.label_space import Choices, Floats, LabelSpace, Mask
from tellwhy.models.arrays import Integers
from tellwhy.models.text.evidence.combiner import LEARNER, Combiner
from tellwhy.models.text.evidence.logistic import Examples, Penalties, fit_logistic
from tellwhy.pipelines.teach.threshold import Plan, plan_for, rows_kept

Ask = Callable[[Integers], Choices]  # the teacher's labels for some rows. It may leave some out

_ROUND, _MOST_A_ROUND, _MOST_ROUNDS = 0.05, 2000, 10  # a share of the rows, up to so many
_FEWEST_REPLIES, _NEARLY_ALL, _PROBES = 20, 0.9, 8
_PENALTIES = Penalties(0.01, sources={LEARNER: 1.5})


@dataclass(frozen=True)
class Router:
    space: LabelSpace
    choices: Choices
    logits: Floats  # [rows, labels]
    vectors: Floats  # [rows, width], where the width may be 0
    costs: Floats  # [rows]: of sending each. Repeats of a row share one request
    is_open: Mask  # [rows]: those that no person has answered
    agreement: float

    @cached_property
    def _allowed(self) -> int:
        """How many rows may differ from the teacher."""
        return math.floor((1 - self.agreement) * len(self.choices) + 1e-9)

    def expected(self, is_unasked: Mask) -> int:
        """The requests that it would take if the model's confidence were the chance of agreeing."""
        order, plan = self._planned(self.logits, self.is_open)
        costs, end = (self.costs * is_unasked)[order], plan.expected_end
        return round(plan.rate * costs[:end].sum() + costs[end:].sum())

    def route(self, ask: Ask) -> Integers:
        """Asks all that it must, and returns the rows that needed the teacher's label.

        The sample turns on the model's labels, so a rerun asks about the same rows. A model that
        has learnt from the replies gets another sample, since they could not test it.
        """
        sent, order, plan = self.first_rounds(ask)
        seed = int.from_bytes(hashlib.sha256(self.choices.tobytes()).digest()[:8])
        return np.append(sent, self.rest(order, plan, seed, ask))

    def rest(self, order: Integers, plan: Plan, seed: int, ask: Ask) -> Integers:
        """Checks a sample of the rows in this order, and sends those past the model's part."""
        kept = rows_kept(plan, len(order), seed, lambda at: self._differ(order[at], ask))
        ask(order[kept:])
        return order[kept:]

    def first_rounds(self, ask: Ask) -> tuple[Integers, Integers, Plan]:
        """The least sure rows, which it has sent; the others in their order; and their plan."""
        left, size = self.is_open.copy(), min(math.ceil(_ROUND * len(self.choices)), _MOST_A_ROUND)
        order, plan = self._planned(self.logits, left)
        sent, differing = np.zeros(0, int), 0.0
        # A round is worth its cost if its rows would go anyway, or differ more often than a sample.
        for _ in range(_MOST_ROUNDS):
            if not len(order) or (len(order) - plan.expected_end < size and differing <= plan.rate):
                break
            differing = float(self._differ(order[-size:], ask).mean())
            left[sent := np.append(sent, order[-size:])] = False
            order, plan = self._planned(self._corrected(sent, ask(sent)), left)
        return sent, order, plan

    def only_label(self, replies: Choices, ask: Ask) -> int | None:
        """The label that a broken teacher gives to all rows. Unsure ones may truly share one."""
        given = replies[self.space.answered(replies)]
        if self.space.task.multi_label or len(given) < _FEWEST_REPLIES:
            return None
        if np.mean(given == (label := int(np.bincount(given).argmax()))) < _NEARLY_ALL:
            return None
        others = self.is_open & self.space.answered(self.choices) & (self.choices != label)
        if others.sum() < _FEWEST_REPLIES:
            return None
        surest = self._planned(self.logits, others)[0][:_PROBES]
        return label if (ask(surest) == label).all() else None

    def _differ(self, rows: Integers, ask: Ask) -> Mask:
        """A row for which the teacher has no label counts as one that differs."""
        return ~(
            self.space.same(truth := ask(rows), self.choices[rows]) & self.space.answered(truth)
        )

    def _planned(self, logits: Floats, among: Mask) -> tuple[Integers, Plan]:
        """Those rows, from the likeliest to agree, and the plan for them."""
        space, rows = self.space, np.flatnonzero(among)
        chances = np.exp(-space.losses(logits, space.members(self.choices)))
        chances *= space.answered(self.choices)
        order = rows[np.argsort(-chances[rows], kind="stable")]
        return order, plan_for(chances[order], self.costs[order], self._allowed)

    def _corrected(self, rows: Integers, truth: Choices) -> Floats:
        space, known = self.space, self.space.answered(truth)
        if not len(rows := rows[known]):
            return self.logits
        targets = space.members(truth[known]).astype(float)
        examples = Examples(
            self.vectors[rows], {LEARNER: self.logits[rows]}, targets, np.ones(len(rows))
        )
        start = Combiner({LEARNER: 1.0}, [0.0] * self.logits.shape[1])
        matrix, combiner = fit_logistic(space.task, start, examples, _PENALTIES)
        own = combiner.logits({LEARNER: self.logits}, space.task)
        return own + self.vectors @ matrix.astype(self.vectors.dtype)
