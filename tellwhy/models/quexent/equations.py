"""QuExEnt as its paper states it: equations 1 to 4, and attention over the explanations.

An NLI model reads a row beside each explanation, and gives scores for entailment and
contradiction. Each function takes numpy arrays to label, or torch tensors with `xp=torch` to train.
Shapes are over R rows, E explanations, L labels and Q quantifiers.
"""

from typing import Any

import numpy as np

from tellwhy.data.task.label_space import Array
from tellwhy.models.arrays import softmax


def attention(scores: Array, xp: Any = np) -> Array:
    """[R, E]: each explanation's weight for each row. Equal scores give the mean.

    A score is what a two-layer network makes of the pair's [CLS] vector, in the encoder's own pass.
    """
    return softmax(scores, xp)


def pull(entail: Array, contradict: Array, strengths: Array, weights: Array) -> Array:
    """Eq. 1 and 2, [R, E]: how far each explanation moves the labels that it speaks for.

    With a quantifier of strength p, the named label scores p * entail + (1 - p) * contradict, and
    every other label p * contradict + (1 - p) * entail. Softmax sees only the gap between the two,
    (2p - 1) * (entail - contradict), so each label is moved by half of it, up or down. The paper's
    neutral term cancels likewise.
    """
    return weights * (strengths - 0.5) * (entail - contradict)


def label_scores(pulls: Array, directions: Array) -> Array:
    """The logits, [R, L]: the explanations' weighted sum.

    `directions` is [E, L], with +1 for the labels spoken for and -1 for the rest. Negating a label
    flips its signs, which swaps entailment and contradiction.
    """
    return pulls @ directions


def ranking_loss(strengths: Array, order: Array, xp: Any = np) -> Array:
    """Eq. 3, over each pair of quantifiers once. `order` is [Q]: their stated strengths.

    The paper prints the first case with its sign reversed, which would rank them backwards.
    """
    gaps = strengths[:, None] - strengths[None, :]
    stronger = order[:, None] > order[None, :]
    equal = xp.triu(order[:, None] == order[None, :], 1)
    return (xp.log1p(xp.exp(-gaps)) * stronger).sum() + (gaps**2 * equal).sum()


def total_loss(cross_entropy: Array, ranking: Array, ranking_weight: float) -> Array:
    """Eq. 4."""
    return cross_entropy + ranking_weight * ranking


def exent_scores(
    entail: Array, contradict: Array, weights: Array, directions: Array, named: Array
) -> Array:
    """The logits of ExEnt, the paper's baseline, which knows of no quantifiers: [R, L].

    `named` is [E, L], with 1 for the labels that an explanation names. The others split a score.
    """
    others = 1 - named
    shares = named + others / others.sum(-1)[:, None].clip(min=1)
    for_labels, against_labels = shares * (directions > 0), shares * (directions < 0)
    return (weights * entail) @ for_labels + (weights * contradict) @ against_labels
