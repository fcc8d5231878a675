"""Pair scores kept on disk, so that runs on the same rows pay for a frozen NLI model once."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Pair = tuple[str, str]
Scores = NDArray[np.float32]


def cached_scores(
    folder: Path, fingerprint: str, pairs: Sequence[Pair], score: Callable[[list[Pair]], Scores]
) -> Scores:
    keys = [hashlib.sha256(repr((fingerprint, pair)).encode()).digest() for pair in pairs]
    folder.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(folder / "pair-scores.sqlite", timeout=60)) as database:
        database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, value BLOB)")
        query = "SELECT key, value FROM scores WHERE key = ?"
        known = dict(row for key in set(keys) for row in database.execute(query, (key,)))
        missing = {key: pair for key, pair in zip(keys, pairs, strict=True) if key not in known}
        fresh = dict(zip(missing, map(bytes, score(list(missing.values()))), strict=True))
        with database:
            database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", fresh.items())
    known |= fresh
    return np.stack([np.frombuffer(known[key], np.float32) for key in keys])
