"""A permutation test of whether the labels have anything to do with the rows.

Cross-validation cannot tell: on shuffled labels, always giving the commonest one is a real gain.
"""

import numpy as np

from tellwhy.apps.improve.features import Features
from tellwhy.apps.improve.policy import Policy
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.data.task.splits import spread

_LEVEL = 0.05
_SHUFFLES = 999
_MOST_ROWS = 1000
_CUTS = np.linspace(0.05, 0.95, 10)


def is_beyond_chance(policy: Policy, features: Features) -> bool:
    """The statistic is the mean chi-squared between the labels and each of many tests.

    The columns, the keywords, the task's rules and their predictions have equal shares in it.
    """
    rows = policy.rows
    some = spread(len(rows), _MOST_ROWS)
    by_column = [
        _standardised(
            np.array([column[some] > cut for cut in _cuts(column)]).reshape(-1, len(some))
        )
        for column in features.matrix.T
    ]
    others = (
        features.has_keyword,
        np.array([rows.holds(each) for each in policy.book.conditions]).reshape(-1, len(rows)),
        rows.space.members(policy.choices).T,
    )
    tests = np.concatenate(
        [
            *(group / np.sqrt(len(by_column)) for group in by_column),
            *(_standardised(group[:, some]) for group in others),
        ]
    )
    likeness = tests.T @ tests  # [rows, rows]
    labels = rows.members[some][:, rows.members[some].any(axis=0)].astype(np.float32)
    labels = (labels - labels.mean(axis=0)) / np.sqrt(labels.mean(axis=0))

    def statistic(labels: Floats) -> float:
        return float((labels * (likeness @ labels)).sum())

    random, seen = np.random.default_rng(0), statistic(labels)
    as_large = sum(statistic(random.permutation(labels)) >= seen * 0.9999 for _ in range(_SHUFFLES))
    return seen > 0 and (as_large + 1) / (_SHUFFLES + 1) <= _LEVEL


def _cuts(column: Floats) -> Floats:
    known = column[~np.isnan(column)]
    return np.unique(np.quantile(known, _CUTS, method="lower")) if len(known) else known


def _standardised(tests: Floats | Mask) -> Floats:
    """[tests, rows], scaled so that the group counts as much as one test."""
    varied = tests[tests.std(axis=1) > 0].astype(np.float32)
    centred = varied - varied.mean(axis=1, keepdims=True)
    return centred / centred.std(axis=1, keepdims=True) / np.float32(np.sqrt(len(varied)))
