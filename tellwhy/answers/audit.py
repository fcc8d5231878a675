"""Which answers are a fair test of a model on today's pool, with today's labels."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from tellwhy.answers.store import AnswerStore
from tellwhy.data.task.answer_log import Answer

# The share of the pool that a sample must have been drawn from, in order to speak for all of it.
_LEAST_COVERED = 0.95
_ANSWER_MORE = "Answer about 100 more in `tellwhy review`, or in a sheet from `tellwhy suggest`."


@dataclass(frozen=True)
class Audit:
    pool: str
    blind: dict[str, Answer]  # by key, what was answered before any guess was seen
    why_none: str | None = None  # if there were such answers, and they no longer count

    def to_json(self) -> dict[str, Any]:
        return {"pool": self.pool, "why_none": self.why_none}


def audit_of(store: AnswerStore) -> Audit:
    name, labels = store.pool.name, store.labels
    drawn = {
        key: blind
        for key in list(store.persons)
        if (blind := store.verdicts[key].blind) and labels.today(blind) is not None
    }
    if not drawn:
        return Audit(name, {})
    if not (sample := _sample_of_the_pool(drawn, store)):
        return Audit(name, {}, f"{name} has changed since its answers were drawn. {_ANSWER_MORE}")
    if store.spent_until:
        sample = {key: each for key, each in sample.items() if each.time > store.spent_until}
        if not sample:
            return Audit(name, {}, f"a rule was proposed from the answers so far. {_ANSWER_MORE}")
    # The likeliest get their second look first, so a part of them would be no random sample.
    if waiting := [key for key in sample if key in store.outdated]:
        added = " or ".join(f"'{each}'" for each in labels.added_since(store.outdated[waiting[0]]))
        sample = {key: each for key, each in sample.items() if not labels.added_since(each)}
        if not sample:
            why = (
                f"{len(waiting):,} of its answers were given before {added} was a label. Give them "
                "a second look in `tellwhy review`, or answer about 100 more."
            )
            return Audit(name, {}, why)
    return Audit(name, {key: labels.respelt(each) for key, each in sample.items()})


def _sample_of_the_pool(drawn: dict[str, Answer], store: AnswerStore) -> dict[str, Answer]:
    """The answers that are a random sample of the pool as it is now.

    Of those from an earlier pool, the share that is still there shows how much of it is left.
    """
    present = {key: each for key, each in drawn.items() if key in store.pool.positions}
    given, kept = (Counter((a.pool, a.pool_rows) for a in own.values()) for own in (drawn, present))
    rows = len(store.pool)
    covering = {
        pool
        for (pool, size), count in kept.items()
        if count / given[pool, size] * (size or rows) >= _LEAST_COVERED * rows
    }
    # Rows are drawn in the order of their keys, so up to the last one every row has had its turn.
    last = max((key for key, each in present.items() if each.pool in covering), default="")
    return {key: each for key, each in present.items() if key <= last}
