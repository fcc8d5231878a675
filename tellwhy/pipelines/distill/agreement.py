"""How well a student copies its teacher, in all and for each label."""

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
            {
                "label": name,
                "in_pool": int(taught_rows[at]),
                "rows": int(rows[at]),
                "agreement": float(same[at] / rows[at]) if rows[at] else None,
            }
            for at, name in enumerate(names)
        ],
        "lost": [
            names[at] for at in np.flatnonzero((taught_rows >= _FEWEST_TO_LOSE) & (kept == 0))
        ],
    }
