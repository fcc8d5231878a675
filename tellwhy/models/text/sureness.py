"""Choosing the rows whose labels can be trusted, each label's among its own."""

import numpy as np

from tellwhy.data.task.answers import Floats, Mask
from tellwhy.models.text.embedder import Integers

SEED_SHARE = 0.3

_ENOUGH_RULED = 0.09  # of a label's rows, for its rules to seed it alone


def margins(logits: Floats) -> Floats:
    """[rows]: how far the best label is ahead of the next."""
    second, first = np.partition(logits, -2, axis=-1)[:, -2:].T
    return first - second


def turns(labels: Integers, sureness: Floats) -> Integers:
    """[rows]: each row's place among the rows of its label, from 0 for the surest."""
    order = np.lexsort((-sureness, labels))
    places = np.empty(len(labels), int)
    places[order] = np.arange(len(labels)) - np.searchsorted(labels[order], labels[order])
    return places


def surest(labels: Integers, sureness: Floats, share: float) -> Mask:
    return turns(labels, sureness) < share * np.bincount(labels)[labels]


def seeds(labels: Integers, sureness: Floats, is_ruled: Mask, share: float = SEED_SHARE) -> Mask:
    """The rows that a rule gave their label, and the surest of any label that has few of those.

    Where rules are enough they are used alone: descriptions would teach a wrong share of labels.
    """
    has_enough = np.bincount(labels, is_ruled) >= _ENOUGH_RULED * np.bincount(labels)
    return is_ruled | (surest(labels, sureness, share) & ~has_enough[labels])
