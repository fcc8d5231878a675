"""The hidden folder beside an output, in which a labelling job keeps its finished parts."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from tellwhy.data.io.formats.hints import as_first_released
from tellwhy.data.io.pieces import Piece
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.splits import digest
from tellwhy.engine.locks import Held, hold
from tellwhy.engine.mapping import Rows
from tellwhy.engine.parts import from_bytes
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

_EARLIER = "results-"


@dataclass(frozen=True)
class WorkFolder:
    folder: Place
    # Release 0.1 kept only the result columns, in files of this many rows each.
    earlier_size: int | None = None

    @property
    def parts(self) -> Place:
        return self.folder / "parts"

    def earlier_pieces(self, source: Source) -> list[Piece] | None:
        """The source as release 0.1 cut it, if that began this job."""
        if not (size := self.earlier_size):
            return None
        return [source.piece(first, first + size) for first in range(0, source.num_rows, size)]

    def earlier_results(self, rows: Rows) -> pa.Table | None:
        if size := self.earlier_size:
            file = self.folder / f"{_EARLIER}{size}/{rows.first_row // size:08d}.arrow"
            with suppress(OSError, pa.ArrowInvalid):  # it is missing, or cut short
                if len(results := from_bytes(file.read(final=True))) == len(rows.table):
                    return results
        return None


@contextmanager
def kept_until_done(
    destination: Destination, source: Source, settings: list[Any]
) -> Iterator[WorkFolder]:
    """The work of this very job. That of any other job for the same output is removed."""
    output = destination.place
    # A folder that exists may be a mount or a bucket, beside which nothing can be written.
    home = output if output.exists() and not output.is_file() else output.parent
    folder = home / f".{output.name}.unfinished"
    rows = source.fingerprint() or digest(source.batches())
    own = WorkFolder(folder / _name([*settings, rows, destination.escape_formulas]))
    try:
        with writing_to(folder), hold(folder):
            jobs = [job for job in folder.children() if not job.name.startswith(".")]
            own = _begun_by_first_release(jobs, source, settings) or own
            for other in jobs:
                if other != own.folder:
                    other.remove()
            yield own
    except Held:
        raise TellwhyError(f"Another job is writing {output} now. Wait for it.") from None
    except TellwhyError:
        if not any("/parts/" in name or f"/{_EARLIER}" in name for name in folder.sizes()):
            folder.remove()
        raise
    folder.remove()


def _begun_by_first_release(
    jobs: list[Place], source: Source, settings: list[Any]
) -> WorkFolder | None:
    """It named a job by a digest of the rows, so here the driver has to read them once."""
    found = [item for job in jobs for item in job.children() if item.name.startswith(_EARLIER)]
    if not found:
        return None
    rows, hints = digest(source.batches()), source.schema.metadata or {}
    names = {_name([*settings, (rows, then)]) for then in as_first_released(hints)}
    counts = {item: len(item.children()) for item in found if item.parent.name in names}
    if not counts:
        return None
    fullest = max(counts, key=counts.__getitem__)
    size = int(fullest.name.removeprefix(_EARLIER))
    logger.info("Resuming: %d parts of %d rows are labelled already.", counts[fullest], size)
    return WorkFolder(fullest.parent, size)


def _name(job: list[Any]) -> str:
    return hashlib.sha256(repr(job).encode()).hexdigest()[:16]
