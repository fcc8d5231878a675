"""A greedy search for better rules, which cross-validation cuts short."""

from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from sklearn.model_selection import KFold

from tellwhy.apps.improve.changes import pruned, sentences_of
from tellwhy.apps.improve.edits import Editor
from tellwhy.apps.improve.features import Features
from tellwhy.apps.improve.policy import LabelledRows, Policy, Rules
from tellwhy.data.task.label_space import Choices, Mask

FOLDS = 5
_MOST_STEPS = 30
# As shares of the rows that are wrong: what one step must gain, and all of them when held out.
_LEAST_STEP, _LEAST_GAIN = 0.01, 0.02
_PRICES = (1, 2, 4, 8, 16)  # what the cost of every change is multiplied by


@dataclass(frozen=True)
class SearchResult:
    rules: Rules
    held_out: Choices  # for each row, by the rules that the other folds led to


def search(rows: LabelledRows, features: Features, given: Rules) -> SearchResult:
    """The best rules at the price that does best on held-out rows, as a tree is pruned in CART."""
    before, everything = rows.policy(given), np.ones(len(rows), bool)
    choices = np.array([before.choices] * len(_PRICES))
    closeness = np.zeros((len(_PRICES), len(rows)))
    for _, held in KFold(FOLDS, shuffle=True, random_state=0).split(rows.members):
        seen = ~np.isin(np.arange(len(rows)), held)
        for at, policy in enumerate(_by_price(rows, features, given, seen)):
            choices[at, held], closeness[at, held] = policy.choices[held], policy.closeness[held]
    worths = [before.worth_of(*pair, everything) for pair in zip(choices, closeness, strict=True)]
    best = int(np.argmax(worths))
    wrong = (~rows.space.same(choices[best], rows.truth)).sum()
    if worths[best] - before.worth(everything) <= _LEAST_GAIN * wrong:
        return SearchResult(given, before.choices)
    found = _by_price(rows, features, given, everything)[best]
    if rows.metric(found.choices, everything) < rows.metric(before.choices, everything):
        return SearchResult(given, before.choices)
    return SearchResult(found.rules, choices[best])


def _by_price(rows: LabelledRows, features: Features, given: Rules, seen: Mask) -> list[Policy]:
    """For each price, the policy that the `seen` rows lead to."""

    @cache
    def worth(rules: Rules, price: float = 1) -> float:
        cost = sum(sentence.cost for sentence in sentences_of(given, rules))
        return rows.policy(rules).worth(seen) - price * cost

    def step(rules: Rules) -> Rules | None:
        policy, now = rows.policy(rules), worth(rules)
        editor = Editor(policy, features, seen)
        enough = now + max(_LEAST_STEP * (seen & ~policy.right).sum(), 0.5)
        repairs = [each for each in editor.repairs() if each not in path]
        # Repairs come first, as a new rule can cover up a faulty one and seem to do more.
        for edits in (repairs, editor.extensions()):
            if worth(best := max(edits, key=worth, default=rules)) > enough:
                return best
        # A cut-off or quantifier that was fitted before the later changes is fitted again.
        return next((each for each in repairs if worth(each) >= now), None)

    path = [given]
    while len(path) <= _MOST_STEPS and (better := step(path[-1])) is not None:
        path.append(better)
    ends = (max(path[::-1], key=partial(worth, price=price)) for price in _PRICES)
    return [
        pruned(rows, sentences_of(given, end), seen, price)
        for end, price in zip(ends, _PRICES, strict=True)
    ]
