"""Each label's share of a batch, corrected by random rows that have true labels.

This is prediction-powered inference with the predicted label as the helper. The labelled rows show
how many of the rows with and without a predicted label truly have it. Only the unlabelled rows are
in doubt, and their count is beta-binomial, which holds up for a rare label where a normal does not.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import as_text
from tellwhy.data.task.label_space import Choices, LabelSpace, Mask
from tellwhy.errors import TellwhyError

Counts = dict[str, Any]  # of one part of a batch, as JSON
Share = dict[str, float | None]

_DRAWS, _JEFFREYS = 20_000, 0.5


def foreign_cells(space: LabelSpace, cells: pa.ChunkedArray) -> Mask:
    """The rows whose label the task lacks, as those of a new topic may."""
    texts = as_text(cells)
    foreign = set(texts.unique().drop_null().to_pylist())
    if space.task.multi_label or pa.types.is_nested(cells.type):
        return np.zeros(len(cells), bool)
    for cell in list(foreign):
        with suppress(TellwhyError):
            space.encode([cell], "")
            foreign.remove(cell)
    return pc.is_in(texts, pa.array(foreign, texts.type)).to_numpy(zero_copy_only=False)


def counts_of(
    space: LabelSpace, choices: Choices, truth: Choices, is_foreign: Mask, foreign: Sequence[str]
) -> Counts:
    known = space.answered(truth) | is_foreign
    right, given, true = space.counts(truth[known], choices[known])
    return {
        "labelled": int(known.sum()),
        "labels": np.stack([space.totals(choices), given, right, true]).tolist(),
        "foreign": Counter(foreign),
    }


def shares_of(space: LabelSpace, rows: int, parts: Sequence[Counts]) -> dict[str, Share]:
    names, labelled = list(map(str, space.task.classes)), sum(part["labelled"] for part in parts)
    counts = np.sum([part["labels"] for part in parts], 0)
    if not labelled:
        values = zip(names, (counts[0] / rows).tolist(), strict=True)
        return {name: {"value": value, "low": None, "high": None} for name, value in values}
    foreign = sum((Counter(part["foreign"]) for part in parts), Counter[str]())
    added = np.outer([0, 0, 0, 1], list(foreign.values())).astype(int)
    predicted, given, right, true = np.hstack([counts, added])
    # [2, labels]: for the rows that were predicted to have the label, and for the others.
    seen, hits = np.stack([given, labelled - given]), np.stack([right, true - right])
    unseen = np.stack([predicted, rows - predicted]) - seen
    trusted = np.array([[1.0], [0.0]])  # where no labelled row says otherwise
    expected = (unseen * np.where(seen > 0, hits / seen.clip(1), trusted)).sum(0)
    if not space.task.multi_label and expected.sum():
        expected *= (rows - labelled) / expected.sum()
    random, shares = np.random.default_rng(0), dict[str, Share]()
    for at, name in enumerate([*names, *foreign]):
        own = hits[:, at] + _JEFFREYS, seen[:, at] - hits[:, at] + _JEFFREYS
        drawn = random.binomial(unseen[:, at], random.beta(*own, (_DRAWS, 2))).sum(1)
        low, high = np.quantile(drawn, [0.025, 0.975])
        found = {
            "value": expected[at],
            "low": min(low, expected[at]),
            "high": max(high, expected[at]),
        }
        shares[name] = {key: float(true[at] + count) / rows for key, count in found.items()}
    return shares
