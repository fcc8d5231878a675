"""Groups of texts that lie away from all known ones, in one direction.

A text's residual is its vector less the nearest known centre. More texts of a known kind leave the
residuals as they were, so a change in the labels' shares makes no topic.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tellwhy.data.task.label_space import Floats, Mask

_LEAST_ROWS = 5
_FAR = 3  # standard deviations
_CUTS = (1, 2, 4, 8, 16, 32)  # of the tree of texts, into the clusters that a search starts from
_STEPS = 3
_LEAST_CHANCE = 0.2  # a few texts show less by chance than a batch of many will


class Group(NamedTuple):
    members: Mask  # [texts]
    strength: float  # for each text of the batch


def groups_in(vectors: Floats, residuals: Floats, within: Floats) -> Iterator[Group]:
    """The strongest first. Each text is in one at most."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(vectors) < _LEAST_ROWS:
        return
    tree, left = linkage(vectors, "ward"), np.ones(len(vectors), bool)
    cuts = (fcluster(tree, count, "maxclust") for count in _CUTS)
    seeds = np.unique([cut == cluster for cut in cuts for cluster in np.unique(cut)], axis=0).T
    own = (residuals**2).sum(1, keepdims=True)

    def distances_from(members: Mask) -> Floats:
        """[texts, seeds]. No text counts towards the direction that it is measured along."""
        directions = residuals.T @ members
        spreads = np.sqrt(((within @ directions) * directions).sum(0).clip(1e-9))
        return (residuals @ directions - own * members) / spreads * left[:, None]

    while True:
        members = seeds & left[:, None]
        for _ in range(_STEPS):
            members = (distances := distances_from(members)) > _FAR
        strengths = ((distances**2 - _FAR**2) * members).sum(0) * (members.sum(0) >= _LEAST_ROWS)
        if not strengths[best := strengths.argmax()]:
            return
        # A text belongs if it is nearer to the group's far texts than to the known ones.
        found = distances[:, best]
        belongs = found > min(_FAR, found[members[:, best]].mean() / 2)
        yield Group(belongs, float(strengths[best]) / len(vectors))
        left &= ~belongs


def chance_strength(vectors: Floats, residuals: Floats, within: Floats) -> float:
    strongest = next(groups_in(vectors, residuals, within), None)
    return max(strongest.strength if strongest else 0, _LEAST_CHANCE)
