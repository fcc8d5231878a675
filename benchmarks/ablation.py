"""What each number of the text method is worth, on the pools' own labels. No test row is read.

python -m benchmarks.ablation TEXT_FOLDER WORK_FOLDER [SET ...]

Each set is fitted as `tellwhy fit` does. The last line chooses a setting with each set left out.
"""

import logging
import os
from dataclasses import asdict
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa

from benchmarks.common import kept, print_table, start
from benchmarks.text import TextSet
from tellwhy.models.text.evidence.method import METHOD
from tellwhy.models.text.evidence.source import READER
from tellwhy.models.text.fitter import TextFitter

# A set, and any label that is made to have a share of its pool.
SETS = {
    **{name: (name,) for name in ("emotion", "offensive", "yelp", "complaints", "clinc-work")},
    **{name: (name,) for name in ("sms", "trec")},
    "sms, 1% spam": ("sms", "spam", 0.01),
    "trec, 70% person": ("trec", "person", 0.7),
}
OTHER_VALUES = {
    "centring": (0, 1),
    "similarity_beside_others": (0.1, 1),
    "reader": (0.1, 1),
    "prior_power": (0, 1),
    "unevenness": (0.01, 1),
    "balance": (0, 1),
    "smoothing": (0.01,),
    "first_share": (0.6,),
}
ROWS, ROWS_FOR_THE_READER = 1000, 200


def pool_of(text_set: TextSet, label: str | None = None, share: float = 0) -> pa.Table:
    rows, count = text_set.labelled, round(share * ROWS)
    own = [row for row in rows if row["label"] == label][:count]
    rows = own + [row for row in rows if row["label"] != label][: ROWS - count]
    return pa.Table.from_pylist(rows).select(["text", "label"])


def macro_f1(text_set: TextSet, pool: pa.Table, changes: dict[str, Any]) -> float:
    with patch.multiple(METHOD, **asdict(METHOD) | changes):
        model = TextFitter(None).fit(text_set.task, lambda: [pool.select(["text"])])
        if READER in model.evidence.names:
            pool = model.evidence.reader.distinct_sample([pool], ROWS_FOR_THE_READER)
        given = model.label(pool.select(["text"]), explain=False).choices
    truth = text_set.space.encode(pool["label"].to_pylist(), "")
    return 100 * text_set.space.score("macro-f1", truth, given)


def main() -> None:
    data, work, names = start(__doc__, SETS)
    logging.getLogger("tellwhy").setLevel(logging.WARNING)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    settings = [{}, *({key: value} for key, own in OTHER_VALUES.items() for value in own)]
    scores = np.zeros((len(settings), len(names)))
    for column, name in enumerate(names):
        folder, *skew = SETS[name]
        pool = pool_of(text_set := TextSet(data / folder, work / folder), *skew)
        for row, changes in enumerate(settings):
            record = work / "ablation" / f"{name} {[*changes.items()]}.json"
            scores[row, column] = kept(record, partial(macro_f1, text_set, pool, changes))
    chosen = [np.delete(scores, at, 1).mean(1).argmax() for at in range(len(names))]
    lines = [*zip(settings, scores, strict=True), ("Left out", scores[chosen, range(len(names))])]
    rows = ([what or "The defaults", *own.round(1), own.mean().round(1)] for what, own in lines)
    print_table(["", *names, "Mean"], rows)


if __name__ == "__main__":
    main()
