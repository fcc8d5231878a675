"""How much each explanation counts. Arrays are over R rows, E explanations and L labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz import fuzz, process

from tellwhy.data.task.label_space import Choices, LabelSpace
from tellwhy.explanations.rules.conditions import Condition, Vague, columns_of
from tellwhy.explanations.rules.sides import Floats, Sides

_ALIKE_WORDING = 85  # out of 100
_PRIOR_ROWS = 10  # how many rows' worth of trust an explanation starts with
_LEAST_GAIN, _GREATEST_GAIN = 0.02, 4.0
_AGREEMENT_ROUNDS = 5
_FITTING_STEPS = 200


def restatements(
    conditions: Sequence[Condition], sides: Sides, truth: Floats | None
) -> Iterator[tuple[list[int], Floats]]:
    """Groups of explanations, with how far each only restates each other one, from 0 to 1.

    Restatements speak for the same labels and are about the same columns. With rows at hand they
    are known by selecting the same ones; without, by having the same condition.
    """
    is_binary = sides.favoured.shape[1] == 2 and not sides.multi_label
    groups = defaultdict(list)
    for at, condition in enumerate(conditions):
        side = -1 if is_binary and sides.is_decisive[at] else sides.ids[at]
        groups[side, frozenset(columns_of(condition))].append(at)
    for members in (members for members in groups.values() if len(members) > 1):
        # Between two labels, `A if X` is `B if not X`.
        signs = np.where(sides.ids[members] == sides.ids[members[0]], 1, -1).astype(np.float32)
        block = _same_wording([conditions[at] for at in members]) * (signs[:, None] == signs)
        if truth is not None and len(truth):
            block = np.maximum(block, _same_rows(truth[:, members] * signs))
        yield members, block


def _same_wording(conditions: Sequence[Condition]) -> Floats:
    ids: dict[Condition, int] = {}
    numbers = np.array([ids.setdefault(condition, len(ids)) for condition in conditions])
    same = numbers[:, None] == numbers
    if vague := {at: c.text.lower() for at, c in enumerate(conditions) if isinstance(c, Vague)}:
        texts = list(vague.values())
        alike = process.cdist(texts, texts, scorer=fuzz.token_sort_ratio) >= _ALIKE_WORDING
        same[np.ix_(list(vague), list(vague))] |= alike
    return same.astype(np.float32)


def _same_rows(votes: Floats) -> Floats:
    """The squared correlation of each pair of columns of `votes`, where it is positive."""
    votes -= votes.mean(axis=0)
    votes /= np.maximum(np.sqrt(np.einsum("re,re->e", votes, votes)), 1e-6)
    return np.clip(votes.T @ votes, 0, 1) ** 2


def gains_by_agreement(pulls: Floats, directions: Floats, space: LabelSpace, kin: Floats) -> Floats:
    """[E]: more for an explanation that the others bear out, as in Snorkel's label model.

    Each is judged by the labels that the rest give, leaving out its own restatements.
    """
    gains = np.ones(len(directions), np.float32)
    even = space.probabilities(np.zeros(directions.shape[1]))
    for _ in range(_AGREEMENT_ROUNDS):
        updated = gains.copy()
        for at, own in enumerate(pulls.T):
            others = space.probabilities(pulls @ (directions.T * gains * (1 - kin[at])).T)
            lift = own @ ((others - even) @ directions[at])
            updated[at] = 1 + lift / (np.abs(own).sum() + _PRIOR_ROWS * np.abs(own).max() + 1e-6)
        gains = updated.clip(_LEAST_GAIN, _GREATEST_GAIN)
    return gains


def gains_by_accuracy(
    pulls: Floats, directions: Floats, space: LabelSpace, labels: Choices
) -> Floats:
    """[E]: the gains under which the labels are likeliest, held near 1 while rows are few."""
    wanted = space.members(labels)
    gains = np.ones(len(directions), np.float32)
    # A bound on the curvature along each gain, so that no step overshoots.
    size = np.abs(pulls)
    curvature = size.T @ size.sum(axis=1) + 1.0
    for _ in range(_FITTING_STEPS):
        errors = wanted - space.probabilities((pulls * gains) @ directions)
        slope = (pulls * (errors @ directions.T)).sum(axis=0) - (gains - 1)
        gains = (gains + slope / curvature).clip(_LEAST_GAIN, _GREATEST_GAIN)
    return gains
