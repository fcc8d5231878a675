"""Choosing the rows whose pseudo-labels can be trusted, each label's among its own."""

import numpy as np

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.models.arrays import Integers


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


def surest(labels: Integers, certainty: Floats, share: float) -> Mask:
    return ranks_by_label(labels, certainty) < share * np.bincount(labels)[labels]
