"""How much each explanation counts. Arrays are over R rows, E explanations and L labels."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz, process

from tellwhy.explanations.rules.conditions import Condition, Vague, columns_of
from tellwhy.explanations.rules.votes import softmax

Floats = NDArray[np.floating]

_ALIKE_WORDING = 85  # out of 100
_PRIOR_ROWS = 10  # how many rows' worth of trust an explanation starts with
_LEAST_GAIN, _GREATEST_GAIN = 0.02, 4.0
_AGREEMENT_ROUNDS = 5
_FITTING_STEPS = 200


def kinship(conditions: Sequence[Condition], sides: Floats, truth: Floats | None) -> Floats:
    """[E, E]: how far each explanation only restates another, from 0 to 1.

    Restatements speak for the same labels and are about the same columns. With rows at hand they
    are known by selecting the same ones; without, by having the same condition.
    """
    kin = np.eye(len(conditions), dtype=np.float32)
    groups = defaultdict(list)
    for at, condition in enumerate(conditions):
        side = sides[at] * (sides[at][0] if len(sides[at]) == 2 else 1)  # `A if X` is `B if not X`
        groups[side.tobytes(), frozenset(columns_of(condition))].append(at)
    for members in (members for members in groups.values() if len(members) > 1):
        block = _same_wording([conditions[at] for at in members])
        block *= sides[members] @ sides[members].T > 0
        if truth is not None and len(truth):
            block = np.maximum(block, _same_rows(truth[:, members] * sides[members, 0]))
        kin[np.ix_(members, members)] = np.maximum(block, np.eye(len(members)))
    return kin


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
    centred = votes - votes.mean(axis=0)
    centred /= np.maximum(np.linalg.norm(centred, axis=0), 1e-6)
    return np.clip(centred.T @ centred, 0, 1) ** 2


def gains_by_agreement(pulls: Floats, directions: Floats, kin: Floats) -> Floats:
    """[E]: more for an explanation that the others bear out, as in Snorkel's label model.

    Each is judged by the labels that the rest give, leaving out its own restatements.
    """
    gains = np.ones(len(directions), np.float32)
    for _ in range(_AGREEMENT_ROUNDS):
        updated = gains.copy()
        for at, own in enumerate(pulls.T):
            others = softmax((pulls * gains * (1 - kin[at])) @ directions) @ directions[at]
            lift = own @ (others - directions[at].mean())
            updated[at] = 1 + lift / (np.abs(own).sum() + _PRIOR_ROWS * np.abs(own).max() + 1e-6)
        gains = updated.clip(_LEAST_GAIN, _GREATEST_GAIN)
    return gains


def gains_by_accuracy(pulls: Floats, directions: Floats, labels: NDArray[np.integer]) -> Floats:
    """[E]: the gains under which the labels are likeliest, held near 1 while rows are few."""
    wanted = np.eye(directions.shape[1], dtype=np.float32)[labels]
    gains = np.ones(len(directions), np.float32)
    # A bound on the curvature along each gain, so that no step overshoots.
    size = np.abs(pulls)
    curvature = size.T @ size.sum(axis=1) + 1.0
    for _ in range(_FITTING_STEPS):
        errors = wanted - softmax((pulls * gains) @ directions)
        slope = (pulls * (errors @ directions.T)).sum(axis=0) - (gains - 1)
        gains = (gains + slope / curvature).clip(_LEAST_GAIN, _GREATEST_GAIN)
    return gains
