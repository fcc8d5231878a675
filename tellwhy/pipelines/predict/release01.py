"""Going on with a labelling job that release 0.1 left unfinished.

It named a job by a digest of its rows, and kept only the result columns, in numbered files.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import pyarrow as pa

from tellwhy.data.io.formats.hints import STATED
from tellwhy.data.io.pieces import Piece
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.splits import digest
from tellwhy.engine.mapping import Rows
from tellwhy.engine.parts import from_bytes
from tellwhy.pipelines.predict.work_folder import WorkFolder, job_name

logger = logging.getLogger(__name__)

_RESULTS = "results-"


@dataclass(frozen=True)
class _OldWorkFolder(WorkFolder):
    rows_per_file: int

    def pieces(self, source: Source) -> list[Piece]:
        size = self.rows_per_file
        return [source.piece(first, first + size) for first in range(0, source.num_rows, size)]

    def results(self, rows: Rows) -> pa.Table | None:
        size = self.rows_per_file
        file = self.folder / f"{_RESULTS}{size}/{rows.first_row // size:08d}.arrow"
        with suppress(OSError, pa.ArrowInvalid):  # it is missing, or cut short
            if len(results := from_bytes(file.read(final=True))) == len(rows.table):
                return results
        return None


def unfinished_job(jobs: list[Place], source: Source, settings: list[Any]) -> WorkFolder | None:
    """The one of these folders that holds this job. To tell, the driver reads the rows once."""
    found = [item for job in jobs for item in job.children() if item.name.startswith(_RESULTS)]
    if not found:
        return None
    rows, hints = digest(source.batches()), source.schema.metadata or {}
    names = {job_name([*settings, (rows, then)]) for then in possible_hints(hints)}
    counts = {item: len(item.children()) for item in found if item.parent.name in names}
    if not counts:
        return None
    fullest = max(counts, key=counts.__getitem__)
    size = int(fullest.name.removeprefix(_RESULTS))
    logger.info("Resuming: %d parts of %d rows are labelled already.", counts[fullest], size)
    return _OldWorkFolder(fullest.parent, size)


def possible_hints(hints: Mapping[bytes, bytes]) -> Iterator[dict[bytes, bytes] | None]:
    """The name also held the file's hints, and that release may have found any subset of these."""
    found = [key for key in STATED if key in hints]
    stated = {key for key in found if STATED[key] in hints}
    for count in range(len(found) + 1):
        for keys in filter(stated.issubset, permutations(found, count)):
            yield {key: hints[key] for key in keys} or None
