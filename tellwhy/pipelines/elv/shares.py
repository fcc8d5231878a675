"""Each label's share of the whole pool, in which a text counts as often as it occurs."""

from collections import Counter
from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from tellwhy.answers.pool import Pool
from tellwhy.answers.tables import truth_of
from tellwhy.data.task.answer_log import Answer
from tellwhy.data.task.label_space import label_space


def shares_of(pool: Pool, predictions: pa.Table, answers: Mapping[str, Answer]) -> dict[str, float]:
    """`predictions` are for a sample of the distinct rows that training had no label for."""
    space, keys, repeats = label_space(pool.task), pool.rows.keys, Counter(pool.rows.keys)
    sampled = [keys[row] for row in predictions["_row"].to_pylist()]
    answered = sorted((answers.keys() & repeats.keys()).difference(sampled))
    predicted, given = (np.array([repeats[key] for key in own]) for own in (sampled, answered))
    rest = (len(keys) - given.sum()) * predicted / predicted.sum()
    totals = rest @ space.members(space.from_arrow(predictions["prediction"]))
    totals += given @ space.members(truth_of([answers[key] for key in answered], pool.task))
    return dict(zip(map(str, pool.task.classes), (totals / len(keys)).tolist(), strict=True))
