"""Sharding that gives the same batches however many workers there are.

Shuffled rows are cut into as many lanes as a batch has rows. A step takes one row from each lane,
and each worker holds a run of whole lanes, so no worker needs another's rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

Row = dict[str, Any]
LANE = "lane"


def deal(table: pa.Table, lanes: int, seed: int) -> pa.Table:
    """The rows shuffled, with their lane in a new column, in ascending order."""
    rows = table.num_rows
    shuffled = table.take(np.random.default_rng(seed).permutation(rows))
    return shuffled.append_column(LANE, pa.array(np.arange(rows) * lanes // max(rows, 1)))


def boundaries(rows: int, lanes: int, workers: int) -> list[int]:
    """Where each worker's rows begin in a dealt table, from the second worker on."""
    first_lanes = (rank * lanes // workers for rank in range(1, workers))
    return [-(-lane * rows // lanes) for lane in first_lanes]


def shard_name(table: str, rank: int) -> str:
    return f"{table}-{rank}"


class Lanes:
    """One worker's lanes, each reshuffled every epoch."""

    def __init__(self, rows: Sequence[Row], seed: int) -> None:
        self._seed = seed
        self._lanes: dict[int, list[Row]] = defaultdict(list)
        for row in rows:
            self._lanes[row[LANE]].append(row)
        self._epoch = 0
        self._shuffled: list[list[Row]] | None = None

    @property
    def longest(self) -> int:
        return max(map(len, self._lanes.values()), default=0)

    def batch(self, epoch: int, position: int) -> list[Row]:
        if self._shuffled is None or epoch != self._epoch:
            self._epoch, self._shuffled = epoch, []
            for lane, rows in self._lanes.items():
                order = np.random.default_rng([self._seed, epoch, lane]).permutation(len(rows))
                self._shuffled.append([rows[index] for index in order])
        return [rows[position] for rows in self._shuffled if position < len(rows)]
