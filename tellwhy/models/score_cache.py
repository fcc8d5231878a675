"""A frozen model's outputs kept on disk, so that runs on the same rows compute them once.

diskcache takes three times as long to fill, and unpickles what it finds in its folder.
"""

import hashlib
import os
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

VARIABLE = "TELLWHY_CACHE"

Item = TypeVar("Item")
Outputs = NDArray[np.float32]


def cached_scores(
    fingerprint: Callable[[], str], items: Sequence[Item], score: Callable[[list[Item]], Outputs]
) -> Outputs:
    """`score` of the items. Where the environment names a cache, only new ones are computed."""
    if not (folder := os.environ.get(VARIABLE)):
        return score(list(items))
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
