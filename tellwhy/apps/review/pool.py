"""The rows that the page offers, each once, in the random order of their keys."""

from collections.abc import Container
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.columns import as_text
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.task.answer_log import Cells, cells_of, row_key
from tellwhy.data.task.definition import Task
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.quexent.weighing import MAX_ROWS, SAMPLE_ROWS

_ROWS_AT_ONCE = 8192

Places = NDArray[np.integer]


def open_pool(run: ElvRun | QuexentRun) -> Source:
    if not (location := run.pool or run.train):
        raise TellwhyError("There are no rows to review. Add 'pool: FILE' to the run file.")
    return open_source(location, run.read)


def keys_of(table: pa.Table, task: Task) -> list[str]:
    parts = (table.slice(start, _ROWS_AT_ONCE) for start in range(0, len(table), _ROWS_AT_ONCE))
    return [row_key(cells) for part in parts for cells in cells_of(part, task)]


class ReviewPool:
    """A row's *place* is its rank among the distinct keys."""

    def __init__(self, source: Source, task: Task) -> None:
        self.source = source
        self._task = task
        self._positions = spread(source.num_rows, MAX_ROWS)
        self.table = without_target(rows_at(source, self._positions), task)
        keys = np.array(keys_of(self.table, task))
        self.keys, self._first, self._places = np.unique(
            keys, return_index=True, return_inverse=True
        )

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def sample(self) -> pa.Table:
        """The rows at the first places, which are a random sample."""
        return self.rows(np.arange(min(len(self), SAMPLE_ROWS)))

    def place_of(self, key: str) -> int | None:
        place = int(np.searchsorted(self.keys, key))
        return place if place < len(self) and self.keys[place] == key else None

    def places_at(self, positions: Places) -> Places:
        """The places of the source's rows at these positions, or -1 for one that is not held."""
        held = np.searchsorted(self._positions, positions).clip(max=len(self._positions) - 1)
        return np.where(self._positions[held] == positions, self._places[held], -1)

    def rows(self, places: Places | list[int]) -> pa.Table:
        return self.table.take(self._first[places])

    def cells(self, places: Places | list[int]) -> list[Cells]:
        return cells_of(self.rows(places), self._task)

    def next_key(self, after: str, answered: Container[str]) -> str | None:
        later = self.keys[np.searchsorted(self.keys, after, side="right") :]
        return next((str(key) for key in later if key not in answered), None)

    def search(self, query: str) -> Places:
        """The rows that hold every word of the query.

        They are in the file's order, as the keys' order would show which rows are drawn next.
        """
        found = np.ones(len(self.table), bool)
        for word in query.split():
            found &= pc.match_substring(self._texts, word, ignore_case=True).to_numpy()
        return self._places[np.sort(self._first[found[self._first]])]

    @cached_property
    def _texts(self) -> pa.ChunkedArray:
        columns = (as_text(column).fill_null("") for column in self.table.columns)
        return pc.binary_join_element_wise(*columns, "\n")
