"""The hidden folder beside an output, in which a labelling job keeps its finished parts."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.splits import digest
from tellwhy.engine.locks import Held, hold
from tellwhy.engine.run_folder import RUN_FORMAT
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)


@contextmanager
def kept_until_done(
    destination: Destination, source: Source, settings: list[Any]
) -> Iterator[Place]:
    """Gives this job's folder, and removes that of any other job for the same output."""
    output = destination.place
    # A folder that exists may be a mount or a bucket, beside which nothing can be written.
    home = output if output.exists() and not output.is_file() else output.parent
    folder = home / f".{output.name}.unfinished"
    rows = source.fingerprint() or digest(source.batches())
    job = [RUN_FORMAT, *settings, rows, destination.escape_formulas]
    own = folder / hashlib.sha256(repr(job).encode()).hexdigest()[:16]
    try:
        with writing_to(folder), hold(folder):
            for other in folder.children():
                if other != own and not other.name.startswith("."):
                    logger.info(
                        "An unfinished job for %s had other rows or settings, or an earlier "
                        "release. This one starts afresh.",
                        output,
                    )
                    other.remove()
            yield own
    except Held:
        raise TellwhyError(f"Another job is writing {output} now. Wait for it.") from None
    except TellwhyError:
        if not any(name.count("/") > 1 for name in folder.sizes()):  # no job has a finished part
            folder.remove()
        raise
    folder.remove()
