"""Drawing rows at random, in an order that depends on their content alone."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from tellwhy.data.io.reading import Source
from tellwhy.data.task.answer_log import Cells, cells_of, row_key
from tellwhy.data.task.definition import Task

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, order=True)
class KeyedRow:
    key: str
    position: int  # in its source, from 0
    cells: Cells = field(compare=False)


def keyed_rows(source: Source, task: Task) -> Iterator[KeyedRow]:
    rows = (row for batch in source.batches(_ROWS_AT_ONCE) for row in cells_of(batch, task))
    return (KeyedRow(row_key(cells), position, cells) for position, cells in enumerate(rows))


def draw(
    source: Source, task: Task, count: int, is_wanted: Callable[[KeyedRow], bool]
) -> list[KeyedRow]:
    """The first `count` distinct, wanted rows in the order of their keys.

    It holds twice that many rows at most, however large the source is.
    """
    best: dict[str, KeyedRow] = {}
    cutoff = None
    for row in keyed_rows(source, task):
        if (cutoff is None or row < cutoff) and row.key not in best and is_wanted(row):
            best[row.key] = row
            if len(best) == 2 * count:
                kept = heapq.nsmallest(count, best.values())
                best, cutoff = {each.key: each for each in kept}, kept[-1]
    return heapq.nsmallest(count, best.values())
