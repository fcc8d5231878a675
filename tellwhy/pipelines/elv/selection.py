"""Which rows of the pool a round learns from.

Candidates have `_number`, `_group` (their likeliest label), `_certainty`, `_is_ruled` and `_hash`.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tellwhy.config.elv import SelfTraining
from tellwhy.data.task.label_space import Floats
from tellwhy.models.text.evidence.margins import ranks_by_label, surest
from tellwhy.models.text.evidence.method import METHOD
from tellwhy.pipelines.elv.training_rows import distinct

CANDIDATE = ["_number", "_group", "_certainty", "_is_ruled", "_hash"]


def share_to_read(settings: SelfTraining, rows: int) -> float:
    """Returns the share of the pool that is enough to select `cap` rows from."""
    if settings.share is None or settings.cap is None or not settings.relabel:
        return 1.0
    return min(1.0, settings.cap / settings.share / rows)


def within_cap(passed: Iterable[pa.Table], settings: SelfTraining) -> pa.Table | None:
    """The `cap` surest rows, holding no more than that between one part and the next.

    To balance, labels take turns: each label's best row, then each one's second best, and so on.
    """
    chosen: pa.Table | None = None
    for part in passed:
        chosen = part if chosen is None else pa.concat_tables([chosen, part])
        if settings.cap is not None and len(chosen) > settings.cap:
            chosen = chosen.sort_by([("_certainty", "descending"), ("_number", "ascending")])
            groups = chosen["_group"].to_numpy() * settings.balance
            order = np.argsort(
                ranks_by_label(groups, chosen["_certainty"].to_numpy()), kind="stable"
            )
            chosen = chosen.take(order[: settings.cap])
    return chosen if chosen is None else chosen.sort_by("_number")


def share_in(number: int, settings: SelfTraining) -> float:
    """Returns the share of rows that a round takes. It grows to `share` in the last round."""
    assert settings.share
    first = min(METHOD.first_share, settings.share)
    if number == 1 or number >= settings.rounds:
        return first if number == 1 else settings.share
    grown = (1 - 0.5 ** (number - 1)) / (1 - 0.5 ** (settings.rounds - 1))
    return first + (settings.share - first) * grown


def select(
    candidates: pa.Table, settings: SelfTraining, number: int, firm: Floats | None = None
) -> pa.Table:
    candidates = candidates.sort_by("_number")  # ties must not turn on which worker had a row
    candidates = distinct(candidates)
    if settings.share not in (None, 1) and len(candidates):
        groups, certainty, is_ruled = (candidates[name].to_numpy() for name in CANDIDATE[1:4])
        candidates = candidates.filter(
            surest(groups, certainty, is_ruled, share_in(number, settings), firm)
        )
    return within_cap([candidates], settings) or candidates
