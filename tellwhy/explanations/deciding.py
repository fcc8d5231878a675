"""From which rules hold for each row to its label, and to the rules that decided it."""

from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.explanations.rulebook import SURELY_FAILS, Rulebook, holding, pulls

_CELLS_AT_ONCE = 500_000  # of the float arrays, which then stay in the processor's cache
_MOST_RULES_IN_A_PATTERN = 12
_MOST_REMEMBERED = 1000
TIED = 1e-6
_NO_RULE = -1


class Tie(IntEnum):
    """How a row's tie was settled."""

    NONE = 0  # there was none, or the default settled it
    EARLIER_RULE = 1
    LEFT_EMPTY = 2
    FIRST_LABEL = 3


TIE_WARNINGS = {
    Tie.EARLIER_RULE: "Explanations that disagree are equally strong for {} of the rows. The one "
    "written first decides there. Make one narrower or surer, or set 'combine: first'.",
    Tie.LEFT_EMPTY: "The explanations cannot choose between two labels for {} of the rows, so "
    "their prediction is empty. Add an explanation for them, or a 'default:'.",
    Tie.FIRST_LABEL: "The explanations cannot choose between two labels for {} of the rows. They "
    "get the one that comes first in 'labels:'.",
}


def leading_labels(logits: Floats) -> Mask:
    """[rows, labels]: those with the row's best score, but for rounding."""
    return logits >= logits.max(axis=1, keepdims=True) - TIED


def failures_decide(task: Task) -> bool:
    """Whether rules that fail are evidence enough to give a row a label."""
    is_binary = len(task.classes) == 2 and task.default is None
    return task.guess or task.multi_label or is_binary


@dataclass(frozen=True)
class Decision:
    """Each array has an entry for each row."""

    probabilities: Floats
    choices: Choices
    covered: Mask  # whether it has any evidence
    ties: NDArray[np.int8]  # each a `Tie`
    # [rows, 1 or labels]: the rule that did most for each label that was given, if that was asked.
    deciding: NDArray[np.integer]

    def row_warnings(self) -> Counter[str]:
        counts = np.bincount(self.ties).tolist()
        return Counter({TIE_WARNINGS[Tie(at)]: n for at, n in enumerate(counts) if at and n})

    def causes(self) -> tuple[NDArray[np.integer], NDArray[np.integer]]:
        """Pairs of a row and a rule that decided it, sorted by row."""
        rules = np.sort(self.deciding, axis=1)
        rows, places = np.nonzero(np.diff(rules, axis=1, prepend=_NO_RULE))
        return rows, rules[rows, places]


class Decider:
    def __init__(self, rulebook: Rulebook, strengths: Floats, weights: Floats) -> None:
        self._book = rulebook
        self._task = task = rulebook.task
        self._space = label_space(task)
        self._gains = rulebook.gains(strengths, weights)
        self._stated = None  # [rules, labels]: the probabilities that each gives, where it decides
        if task.combine == "first" and not rulebook.is_weighed:
            sure = np.maximum(strengths, 1 - strengths).astype(np.float64)[:, None]
            others = (1 - sure) / (len(task.classes) - 1)
            self._stated = np.where(rulebook.sides.favoured, sure, others)
        self._default = task.index_of(task.default)
        self._failures_decide = failures_decide(task)
        self._remembered: dict[tuple[bytes, bool], Decision] = {}

    def decide(self, truth: NDArray[Any], explain: bool = False) -> Decision:
        """`truth` is `Rulebook.truth_of`."""
        rows, rules = truth.shape
        if truth.dtype == np.int8 and rows == 1:
            return self._of_one_row(truth, explain)
        if truth.dtype == np.int8 and rules <= _MOST_RULES_IN_A_PATTERN and rows > 1000:
            return self._by_pattern(truth, explain)
        return self._in_steps(truth, explain)

    def _of_one_row(self, truth: NDArray[np.int8], explain: bool) -> Decision:
        """A server is asked about one row at a time, and meets the same patterns again."""
        if (decision := self._remembered.get(key := (truth.tobytes(), explain))) is None:
            decision = self._decide(truth, explain)
            if len(self._remembered) < _MOST_REMEMBERED:
                self._remembered[key] = decision
        return Decision(*(values.copy() for values in vars(decision).values()))

    def _by_pattern(self, truth: NDArray[np.int8], explain: bool) -> Decision:
        """Few rules can hold and fail in few ways, so each way is decided once."""
        codes = np.zeros(len(truth), np.int32)
        for own in truth.T:
            codes *= 3
            codes += own + 1
        some_row = np.full(3 ** truth.shape[1], -1)
        some_row[codes] = np.arange(len(truth))
        places = (np.cumsum(some_row >= 0) - 1)[codes]
        found = self._in_steps(truth[some_row[some_row >= 0]], explain)
        return Decision(*(values.take(places, axis=0) for values in vars(found).values()))

    def _in_steps(self, truth: NDArray[Any], explain: bool) -> Decision:
        step = max(_CELLS_AT_ONCE // max(truth.shape[1], len(self._task.classes)), 64)
        first = self._decide(truth[:step], explain)
        if len(truth) <= step:
            return first
        whole = {  # by column, as they are written out
            name: np.empty((len(truth), *values.shape[1:]), values.dtype, order="F")
            for name, values in vars(first).items()
        }
        for start in range(0, len(truth), step):
            part = self._decide(truth[start : start + step], explain) if start else first
            for name, values in vars(part).items():
                whole[name][start : start + step] = values
        return Decision(**whole)

    def _decide(self, truth: NDArray[Any], explain: bool) -> Decision:
        moved = pulls(truth, *self._gains)
        logits = self._book.sides.logits(moved)
        covered = self._covered(truth)
        probabilities, choices = self._space.choose(self._space.probabilities(logits), covered)
        ties = np.zeros(len(truth), np.int8)
        if not self._task.multi_label:
            leading = leading_labels(logits)
            if len(tied := np.flatnonzero(covered & (leading.sum(axis=1) > 1))):
                choices[tied], ties[tied] = self._broken(leading[tied], truth[tied], choices[tied])
        if self._stated is not None:  # in an ordered policy one rule decides, and nothing votes
            rows, rules = np.nonzero((truth == 1) & self._book.sides.is_decisive)
            probabilities[rows] = self._stated[rules]
        deciding = np.empty((len(truth), 0), np.int32)
        if explain and len(self._book.active):
            deciding = self._deciding(moved, truth, self._space.only(choices, covered))
        return Decision(probabilities, choices, covered, ties, deciding)

    def _covered(self, truth: NDArray[Any]) -> Mask:
        """The rows that have evidence, or all of them where a guess beats no label."""
        if self._task.guess and self._default is None and truth.shape[1]:
            return np.ones(len(truth), bool)
        evident = holding(truth)
        if self._failures_decide:
            evident |= truth < (0 if truth.dtype == np.int8 else -SURELY_FAILS)
        return (evident & self._book.sides.speaks).any(axis=1)

    def _broken(self, leading: Mask, truth: NDArray[Any], choices: Choices) -> tuple[Any, Any]:
        """The answers for tied rows, and how each was settled."""
        if self._task.guess and self._default is None:
            return leading.argmax(axis=1), Tie.FIRST_LABEL
        sides = self._book.sides
        own_label = sides.favoured.argmax(axis=1)
        backing = holding(truth) & (sides.is_decisive & sides.speaks) & leading[:, own_label]
        is_backed = backing.any(axis=1)
        if self._task.guess:
            choices, ties = leading.argmax(axis=1), np.full(len(truth), Tie.FIRST_LABEL)
        else:
            choices = self._space.only(choices, is_backed)
            ties = np.full(len(truth), Tie.LEFT_EMPTY)
        if self._default is not None:
            choices[leading[:, self._default]] = self._default
            ties[leading[:, self._default]] = Tie.NONE
        choices[is_backed] = own_label[backing[is_backed].argmax(axis=1)]
        ties[is_backed] = Tie.EARLIER_RULE
        return choices, ties

    def _deciding(self, moved: Floats, truth: NDArray[Any], choices: Choices) -> NDArray[np.int32]:
        directions, given = self._book.directions, self._space.members(choices)
        if self._task.multi_label:
            deciding = np.full(given.shape, _NO_RULE, np.int32)
            for label in np.flatnonzero(given.any(axis=0)):
                if len(rules := self._book.sides.rules_by_label[label]):
                    support = moved[:, rules] * directions[rules, label]
                    has = given[:, label] & (support.max(axis=1) > 0)
                    deciding[has, label] = rules[support[has].argmax(axis=1)]
            return deciding
        support = moved * directions.T[given.argmax(axis=1)]
        # One that holds is a better reason than one that helps by failing.
        held = support * (truth > 0)
        best = np.where(held.max(axis=1) > 0, held.argmax(axis=1), support.argmax(axis=1))
        has_reason = given.any(axis=1) & moved.any(axis=1)
        return np.where(has_reason, best, _NO_RULE).astype(np.int32)[:, None]
