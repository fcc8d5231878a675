"""The change in score between two sets of answers to the same rows, with a bootstrap interval."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tellwhy.data.task.label_space import Choices, Floats, LabelSpace

METRICS = {"accuracy": "accuracy", "macro_f1": "macro-f1", "micro_f1": "micro-f1"}
_RESAMPLES = 2000
_WEIGHTS_AT_ONCE = 2**22


def paired_scores(space: LabelSpace, truth: Choices, old: Choices, new: Choices) -> dict[str, Any]:
    """Each metric before and after, and the middle 95% of its change over resampled rows."""
    known = space.answered(truth)
    truth, old, new = truth[known], old[known], new[known]
    was_right, is_right = space.same(truth, old), space.same(truth, new)
    scores: dict[str, Any] = {
        "rows": len(truth),
        "fixed": int((is_right & ~was_right).sum()),
        "broken": int((was_right & ~is_right).sum()),
    }
    changes = _resampled_changes(space, truth, old, new)
    for (key, metric), resampled in zip(METRICS.items(), changes, strict=True):
        before, after = (space.score(metric, truth, each) for each in (old, new))
        interval = np.quantile(resampled, [0.025, 0.975]).tolist()
        scores[key] = {"old": before, "new": after, "change": after - before, "interval": interval}
    return scores


def _resampled_changes(space: LabelSpace, truth: Choices, old: Choices, new: Choices) -> Floats:
    """[metrics, resamples]. Like rows are drawn as one count, so many rows cost no more."""
    kinds, counts = np.unique(np.stack([truth, old, new], 1), axis=0, return_counts=True)
    random, step = np.random.default_rng(0), max(1, _WEIGHTS_AT_ONCE // len(kinds))
    changes = []
    for done in range(0, _RESAMPLES, step):
        weights = random.multinomial(len(truth), counts / len(truth), min(step, _RESAMPLES - done))
        before, after = (
            weighted_scores(space, kinds[:, 0], kinds[:, at], weights) for at in (1, 2)
        )
        changes.append(after - before)
    return np.concatenate(changes, axis=1)


def weighted_scores(
    space: LabelSpace, truth: Choices, choices: Choices, weights: NDArray[np.integer]
) -> Floats:
    """`Answers.score` of each metric, where `weights[n]` says how often each row counts."""
    true, given = (sparse.csr_array(space.members(each), dtype=float) for each in (truth, choices))
    found, sought = 2 * (weights @ (true * given)), weights @ (true + given)
    accuracy = weights @ space.same(truth, choices) / weights.sum(-1)

    def ratio(above: Floats, below: NDArray[Any]) -> Floats:
        return np.where(below > 0, above / np.maximum(below, 1), accuracy)

    macro = ratio((found / np.maximum(sought, 1)).sum(-1), (sought > 0).sum(-1))
    if (other := space.task.index_of(space.task.fallback)) is not None:
        found[:, other] = sought[:, other] = 0
    return np.stack([accuracy, macro, ratio(found.sum(-1), sought.sum(-1))])
