"""QuExEnt's eq. 1-2. Operators only, so that numpy arrays and torch tensors both pass through.

With quantifier value p, the named label scores p*entail + (1-p)*contradict and every other label
p*contradict + (1-p)*entail. Softmax sees only the gap between the two, (2p-1)*(entail-contradict),
so each label is moved by half of it, up or down. The paper's neutral term cancels likewise.
"""

from typing import Any

import numpy as np

Array = Any  # a numpy array or a torch tensor


def softmax(scores: Array, xp: Any = np) -> Array:
    raised = xp.exp(scores - xp.amax(scores, -1)[..., None])
    return raised / raised.sum(-1)[..., None]


def pull(entail: Array, contradict: Array, strengths: Array, weights: Array) -> Array:
    """How far each explanation moves the labels that it speaks for: [rows, explanations].

    `entail` and `contradict` are [rows, explanations], `strengths` is [explanations], and
    `weights` is either.
    """
    return weights * (strengths - 0.5) * (entail - contradict)


def label_scores(
    entail: Array, contradict: Array, strengths: Array, directions: Array, weights: Array
) -> Array:
    """Logits: [rows, labels].

    `directions` is [explanations, labels]: +1 for the labels spoken for and -1 for the rest.
    Negating a label flips its signs, which swaps entailment and contradiction.
    """
    return pull(entail, contradict, strengths, weights) @ directions
