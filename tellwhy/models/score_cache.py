"""A frozen model's outputs, kept in memory and on disk, so that each is computed once.

diskcache takes three times as long to fill, and unpickles what it finds in its folder.
"""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

VARIABLE = "TELLWHY_CACHE"
_REMEMBERED = 20_000

Item = TypeVar("Item", bound=Hashable)
Outputs = NDArray[np.float32]


@dataclass
class Memory:
    """Holds a model's first outputs, as labelling often meets the rows that were fitted on."""

    room: int = 0
    outputs: dict[Any, Outputs] = field(default_factory=dict, repr=False)

    @classmethod
    def for_fitting(cls) -> "Memory":
        return cls(_REMEMBERED)

    def __getstate__(self) -> dict[str, Any]:
        return {"room": self.room, "outputs": {}}


def cached_scores(
    fingerprint: Callable[[], str],
    items: Sequence[Item],
    score: Callable[[list[Item]], Outputs],
    memory: Memory,
) -> Outputs:
    """`score` of one item or more. It is given only those that are new, and no repeats."""
    known = memory.outputs
    new = [item for item in dict.fromkeys(items) if item not in known]
    fresh = dict(zip(new, _through_disk(fingerprint, new, score), strict=True)) if new else {}
    if len(known) < memory.room:
        known.update(fresh)
    return np.stack([fresh[item] if item in fresh else known[item] for item in items])


def _through_disk(
    fingerprint: Callable[[], str], items: list[Item], score: Callable[[list[Item]], Outputs]
) -> Outputs:
    if not (folder := os.environ.get(VARIABLE)):
        return score(items)
    model = fingerprint()
    keys = [hashlib.sha256(repr((model, item)).encode()).digest() for item in items]
    Path(folder).mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(Path(folder, "pair-scores.sqlite"), timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value BLOB)")
        query = "SELECT key, value FROM scores WHERE key = ?"
        known = dict(row for key in set(keys) for row in database.execute(query, (key,)))
        if missing := {k: item for k, item in zip(keys, items, strict=True) if k not in known}:
            fresh = dict(zip(missing, map(bytes, score(list(missing.values()))), strict=True))
            with database:
                database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", fresh.items())
            known |= fresh
    return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
