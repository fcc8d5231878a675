"""The rows that the page holds, to offer and to search."""

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.answers.pool import Pool
from tellwhy.answers.tables import cells_of
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.task.answer_log import Cells
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.quexent.weighing import SAMPLE_ROWS

MAX_ROWS = 250_000  # of a larger pool, this many evenly spaced rows are held

Places = NDArray[np.integer]

_TERM = re.compile(r'("[^"]+"|[^\s:"]+):("[^"]*"|\S+)|\S+')


def open_pool(run: ElvRun | QuexentRun) -> Source:
    if not (location := run.pool or run.train):
        raise TellwhyError("There are no rows to review. Add 'pool: FILE' to the run file.")
    return open_source(location, run.read)


class HeldRows:
    """A row's *place* is its position among them. Repeated rows have one key, and a place each."""

    def __init__(self, pool: Pool) -> None:
        self._task = pool.task
        self.positions = spread(pool.source.num_rows, MAX_ROWS)
        self.table = without_target(rows_at(pool.source, self.positions), pool.task)
        self.keys = [pool.rows.keys[at] for at in self.positions.tolist()]
        self.places = {key: place for place, key in reversed(list(enumerate(self.keys)))}
        self.version = f"{int(pool.rows.whole @ np.arange(1, pool.rows.count + 1, dtype='u8')):x}"
        self._drawn = sorted(self.places)

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def sampled(self) -> Places:
        return spread(len(self), SAMPLE_ROWS)

    @cached_property
    def sample(self) -> pa.Table:
        return self.table.take(self.sampled)

    def cells(self, places: Places | list[int]) -> list[Cells]:
        return cells_of(self.table.take(places), self._task)

    def next_key(self, after: str, is_answered: Callable[[str], bool]) -> str | None:
        later = islice(self._drawn, bisect_right(self._drawn, after), None)
        return next((key for key in later if not is_answered(key)), None)

    def search(self, query: str) -> NDArray[np.bool_]:
        """Which rows hold every word of the query. `column:word` looks in that column alone."""
        found = np.ones(len(self), bool)
        for term in _TERM.finditer(query):
            column = term[1] and find_column(self.table.schema, term[1].strip('"'))
            cells = as_text(self.table[column]).fill_null("") if column else self._texts
            word = term[2].strip('"') if column else term[0]
            found &= pc.match_substring(cells, word, ignore_case=True).to_numpy()
        return found

    @cached_property
    def _texts(self) -> pa.ChunkedArray:
        columns = (as_text(column).fill_null("") for column in self.table.columns)
        return pc.binary_join_element_wise(*columns, "\n")
