"""How far down its confidence a model may label, so that enough rows get the teacher's label.

As in BARGAIN, the teacher checks a random sample from the surest row downwards. Each row is checked
with the same chance, and the model's part ends at a set number of disagreements. More than the
allowed number pass unchecked before then only if a binomial falls into its lower tail. That holds
for any order of the rows, so a poorly calibrated model costs rows and not the guarantee.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.stats import beta, gamma

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.models.arrays import Integers

# Half of the 5% that is promised, so that a user's hundred runs seldom hold more than five misses.
_RISK = 0.025
_UNFORESEEN = 0.25  # of the allowed disagreements, are planned for among rows that seem sure

_MOST_DISAGREEMENTS, _PLANS, _OUTCOMES, _CHECKED_AT_ONCE = 5000, 100, 20, 256


@dataclass(frozen=True)
class Plan:
    rate: float  # each row's chance of being checked
    disagreements: int  # among those, at the last of which the model's part ends
    expected_end: int  # of the model's part, if confidence is the chance of agreeing


def plan_for(confidence: Floats, costs: Floats, allowed: int) -> Plan:
    """The plan that sends the fewest rows. They come surest first, with what each costs to send."""
    rows = len(confidence)
    if allowed >= rows:
        return Plan(0.0, 1, rows)
    stops = np.unique(np.geomspace(1, _MOST_DISAGREEMENTS, _PLANS).astype(int))
    # The least rate at which `stop` disagreements are seen before `allowed + 1` go unseen.
    rates = beta.ppf(1 - _RISK, stops, allowed + 1)
    doubts = np.maximum(1 - confidence, _UNFORESEEN * allowed / rows)
    # Where the model's part ends is itself a matter of chance, the more so for few disagreements.
    passed = gamma.ppf((np.arange(_OUTCOMES)[:, None] + 0.5) / _OUTCOMES, stops) / rates
    ends = np.searchsorted(np.cumsum(doubts), passed)
    before = np.append(0, np.cumsum(costs))
    best = (rates * before[ends] + before[-1] - before[ends]).mean(0).argmin()
    return Plan(float(rates[best]), int(stops[best]), int(ends[:, best].mean()))


def rows_kept(plan: Plan, rows: int, seed: int, disagree: Callable[[Integers], Mask]) -> int:
    """How many of the surest rows keep the model's label. `disagree` asks about some places."""
    checked = np.flatnonzero(np.random.default_rng(seed).random(rows) < plan.rate)
    left = plan.disagreements
    # A row that is checked past the end would be sent anyway, so none is wasted.
    for start in range(0, len(checked), _CHECKED_AT_ONCE):
        places = checked[start : start + _CHECKED_AT_ONCE]
        if len(found := places[disagree(places)]) >= left:
            return int(found[left - 1])
        left -= len(found)
    return rows
