"""Whether labelled rows justify new weights for rules.

Rules that disagree are often near a tie, so the noise in a few rows can turn all such cases round.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.explanations.deciding import Decider
from tellwhy.explanations.rulebook import Rulebook

Votes = tuple[Floats, Floats]  # each rule's strength, and its weight


def is_borne_out(
    book: Rulebook, truth: NDArray[Any], labels: Choices, before: Votes, after: Votes
) -> bool:
    """Whether `after` changes no row's label, or mends more than it spoils by a fair margin.

    `truth` is the rulebook's for some rows, of which those without `labels` show what else moves.
    """
    space = label_space(book.task)
    old, new = (Decider(book, *votes).decide(truth).choices for votes in (before, after))
    moved, known = ~space.same(old, new), space.answered(labels)
    if not moved.any():
        return True
    outcomes = (space.same(new, labels).astype(int) - space.same(old, labels))[moved] * known[moved]
    # Each kind of move needs its own witnesses. One that has none counts as spoiling its rows.
    moves = np.unique(np.column_stack([old, new])[moved], axis=0, return_inverse=True)[1].ravel()
    witnesses = np.bincount(moves, known[moved]) + 1
    least_gains = (np.bincount(moves, outcomes) - np.sqrt(witnesses)) / witnesses
    return bool(np.bincount(moves) @ least_gains > 0)
