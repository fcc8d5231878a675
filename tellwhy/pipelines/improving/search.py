"""A greedy search for better rules, which cross-validation cuts short."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.model_selection import KFold

from tellwhy.data.task.answers import Mask
from tellwhy.pipelines.improving.changes import pruned, sentences_of
from tellwhy.pipelines.improving.edits import Editor
from tellwhy.pipelines.improving.features import Features
from tellwhy.pipelines.improving.policy import LabelledRows, Policy, Rules

FOLDS = 5
_MOST_STEPS = 30
_LEAST_STEP = 0.5  # in rows
_PRICES = (1, 2, 4, 8, 16)  # what the cost of every change is multiplied by


@dataclass(frozen=True)
class Found:
    rules: Rules
    right_when_held_out: Mask  # for each row, by the rules that the other folds led to


def search(rows: LabelledRows, features: Features, given: Rules) -> Found:
    """The best rules at the price that does best on held-out rows, as a tree is pruned in CART."""
    right = np.zeros((len(_PRICES), len(rows)), bool)
    score = np.zeros(len(_PRICES))
    for _, held in KFold(FOLDS, shuffle=True, random_state=0).split(rows.members):
        seen = ~np.isin(np.arange(len(rows)), held)
        for at, policy in enumerate(_by_price(rows, features, given, seen)):
            right[at, held] = policy.right[held]
            score[at] += policy.score[held].sum()
    best = int(right.sum(axis=1).argmax())
    if right[best].sum() <= rows.policy(given).right.sum():
        return Found(given, rows.policy(given).right)
    return Found(
        _by_price(rows, features, given, np.ones(len(rows), bool))[best].rules, right[best]
    )


def _by_price(rows: LabelledRows, features: Features, given: Rules, seen: Mask) -> list[Policy]:
    """For each price, the policy that the `seen` rows lead to."""

    def worth(rules: Rules, price: float = 1) -> float:
        cost = sum(sentence.cost for sentence in sentences_of(given, rules))
        return float(rows.policy(rules).score[seen].sum()) - price * cost

    path = [given]
    while len(path) <= _MOST_STEPS:
        editor, now = Editor(rows.policy(path[-1]), features, seen), worth(path[-1])
        repaired, extended = (
            max(edits, key=worth, default=path[-1])
            for edits in (editor.repairs(), editor.extensions())
        )
        # A new rule can cover up a faulty one, and do more at once than mending it would.
        is_repair = worth(repaired) - now > max(_LEAST_STEP, (worth(extended) - now) / 2)
        if not is_repair and worth(extended) - now <= _LEAST_STEP:
            break
        path.append(repaired if is_repair else extended)
    ends = (max(path, key=partial(worth, price=price)) for price in _PRICES)
    return [
        pruned(rows, sentences_of(given, end), seen, price)
        for end, price in zip(ends, _PRICES, strict=True)
    ]
