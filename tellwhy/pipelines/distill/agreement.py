"""How well a student copies its teacher, in all and for each label."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tellwhy.data.task.label_space import Choices, Floats, LabelSpace, Mask

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000
_FEWEST_TO_LOSE = 3  # rows of a label. Fewer may be the teacher's own slips


def held_out(members: Mask, seed: int) -> Mask:
    """[rows]: a tenth of each label's rows, and at least one of any label that has several."""
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(members))
    # A row with several labels counts for its rarest, and one with none for a group of its own.
    rarity = np.where(members, members.sum(0), np.inf)
    groups = np.where(members.any(-1), rarity.argmin(-1), -1)
    held, chance = np.zeros(len(members), bool), np.random.default_rng(seed)
    for group in np.unique(groups):
        rows = chance.permutation(np.flatnonzero(groups == group))
        held[rows[: max(round(share * len(rows)), len(rows) >= _FEWEST_TO_LOSE)]] = True
    held[0] |= not held.any()
    return held


def accuracy_lost(space: LabelSpace, targets: Floats, logits: Floats) -> float:
    """What a student's labels cost, by the teacher's probabilities. A toss-up costs nothing."""
    taught = space.members(space.decide(targets))
    own = space.members(space.decide(space.probabilities(logits)))
    return float(((targets - 0.5) * (1.0 * taught - own)).sum() / max(1, taught.sum()))


def agreement(space: LabelSpace, taught: Choices, own: Choices, held: Mask) -> dict[str, Any]:
    """The figures are of the `held` rows. A label is lost if no row at all keeps it."""
    metric = "micro-f1" if space.task.multi_label else "accuracy"
    same, _, rows = space.counts(taught[held], own[held])
    kept, _, taught_rows = space.counts(taught, own)
    names = list(map(str, space.task.classes))
    return {
        "score": space.score(metric, taught[held], own[held]),
        "metric": metric,
        "held_out_rows": int(held.sum()),
        "labels": [
            {"label": name, "rows": int(count), "agreement": float(hits / count) if count else None}
            for name, hits, count in zip(names, same, rows, strict=True)
        ],
        "lost": [
            names[at] for at in np.flatnonzero((taught_rows >= _FEWEST_TO_LOSE) & (kept == 0))
        ],
    }


def describe(metrics: Mapping[str, Any]) -> list[str]:
    """Lines for the terminal."""
    whole = f"It agrees with its teacher on {metrics['score']:.1%} of"
    if metrics.get("metric") == "micro-f1":
        whole = f"Its micro-F1 against its teacher is {metrics['score']:.1%}, on"
    lines = [f"{whole} {metrics['held_out_rows']:,} rows that it was not trained on."]
    for each in metrics.get("labels", ()):
        found = "the teacher gives it to none of them"
        if each["rows"]:
            found = f"{each['agreement']:.0%} of the teacher's {each['rows']:,}"
        lines.append(f"  {each['label']}: {found}")
    return lines
