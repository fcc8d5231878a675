"""Choosing the rows whose pseudo-labels can be trusted, each label's among its own."""

import numpy as np

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.models.arrays import Integers
from tellwhy.models.text.evidence.method import METHOD

_LEAST_RULED_ROWS = 3


def margins(logits: Floats) -> Floats:
    """[rows]: how far the best label is ahead of the next."""
    second, first = np.partition(logits, -2, axis=-1)[:, -2:].T
    return first - second


def ranks_by_label(labels: Integers, certainty: Floats) -> Integers:
    """[rows]: each row's place among the rows of its label, from 0 for the surest."""
    order = np.lexsort((-certainty, labels))
    places = np.empty(len(labels), int)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def surest(
    labels: Integers, certainty: Floats, is_ruled: Mask, share: float, firm: Floats | None = None
) -> Mask:
    """That share of each label's `firm` part of its rows, and those that a rule gives to it.

    In the first round, a label with ruled rows takes just those. Its share of the pool is not known
    yet, and a rare label would be taught by texts that only resemble it.
    """
    sizes = np.bincount(labels)
    quotas, ruled = share * sizes, np.bincount(labels, is_ruled, len(sizes))
    if share <= METHOD.first_share:
        quotas = np.where(ruled >= _LEAST_RULED_ROWS, ruled, quotas)
    elif firm is not None:
        quotas = np.maximum(quotas * firm[: len(sizes)], METHOD.first_share * sizes).clip(ruled)
    return ranks_by_label(labels, certainty + is_ruled * (np.ptp(certainty) + 1)) < quotas[labels]
