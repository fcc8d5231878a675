"""What has changed between a model's rows and a batch, by more than chance and a trifle."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tellwhy.drift.baseline import FEWEST_ROWS, Baseline, Tally
from tellwhy.drift.traits import NEW, Trait
from tellwhy.models.model import Model

TEXTS = "texts"

_FALSE_ALARMS = 0.01  # of batches. The texts' test has half of that, and the traits share the rest
_LEAST_CHANGE = 0.1  # Cohen's h: five points of a share near one half, and less near the ends
_LEAST_SHIFT = 0.04  # of the texts' mean, in standard deviations of a text


@dataclass(frozen=True)
class Finding:
    kind: str
    name: str
    message: str
    before: float | None = None  # shares of the rows
    now: float | None = None


@dataclass(frozen=True)
class Drift:
    findings: list[Finding]
    unjudged: str | None = None  # why nothing was compared


def drift_of(baseline: Baseline, model: Model, tallies: Sequence[Tally]) -> Drift:
    rows = sum(tally["rows"] for tally in tallies)
    for whose, count in (("The batch has", rows), ("The model was made from", baseline.rows)):
        if count < FEWEST_ROWS:
            why = f"{whose} {count} different rows, too few to judge drift. It takes {FEWEST_ROWS}."
            return Drift([], why)
    findings, level = [], _FALSE_ALARMS
    if baseline.texts and (texts := sum(tally["texts"] for tally in tallies)) >= FEWEST_ROWS:
        mean = np.sum([tally["sums"] for tally in tallies], 0) / texts
        shift, p_value = baseline.texts.shift(mean, texts)
        if p_value < (level := level / 2) and shift > _LEAST_SHIFT:
            findings.append(
                Finding(TEXTS, "", "the texts are about other things, or worded otherwise")
            )
    counts = np.sum([tally["counts"] for tally in tallies], 0).tolist()
    traits = baseline.traits(model).listed()
    changed = []
    for trait, before, now in zip(traits, baseline.counts, counts, strict=True):
        shares = before / baseline.rows, now / rows
        change = 2 * abs(math.asin(shares[0] ** 0.5) - math.asin(shares[1] ** 0.5))
        if change > _LEAST_CHANGE and _fisher(before, baseline.rows, now, rows) < level / len(
            traits
        ):
            changed.append((change, Finding(*trait[:2], _told(trait, *shares, tallies), *shares)))
    # Causes come before the labels that they move, and each column is told of once.
    changed.sort(key=lambda pair: (_ORDER.index(pair[1].kind), -pair[0]))
    greatest: dict[tuple[str, str], Finding] = {}
    for _, finding in changed:
        greatest.setdefault((finding.kind, finding.name), finding)
    return Drift([*findings, *greatest.values()])


_ORDER = (NEW, "column", "rule", "labels")


def _told(trait: Trait, before: float, now: float, tallies: Sequence[Tally]) -> str:
    if trait.kind == "rule" and not now:
        return f'the rule "{trait.name}" no longer fires, and did for {before:.1%} of rows'
    if trait.kind == NEW:
        values = sum((Counter(tally["new"][trait.name]) for tally in tallies), Counter[str]())
        named = ", ".join(f"'{value}'" for value, _ in values.most_common(3))
        return f"{now:.1%} of rows {trait.phrase}, such as {named}"
    return f"{now:.1%} of rows {trait.phrase}, where {before:.1%} did"


def _fisher(before: int, own_rows: int, now: int, rows: int) -> float:
    """Fisher's exact test, as twice the tail. Importing scipy's would slow every `predict`."""
    both, total = before + now, own_rows + rows

    def ways(n: int, k: int) -> float:
        return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)

    is_more = now * own_rows > before * rows
    tail = (
        range(now, min(both, rows) + 1) if is_more else range(now, max(both - own_rows, 0) - 1, -1)
    )
    p_value = 0.0
    for k in tail:
        term = math.exp(ways(rows, k) + ways(own_rows, both - k) - ways(total, both))
        if term <= p_value * 1e-6:
            break
        p_value += term
    return 2 * p_value
