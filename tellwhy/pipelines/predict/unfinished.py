"""The hidden folder beside an output, in which a labelling job keeps its finished parts."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.splits import digest
from tellwhy.engine.locks import Held, hold
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.predict import release01
from tellwhy.pipelines.predict.work_folder import WorkFolder, job_name


@contextmanager
def kept_until_done(
    destination: Destination, source: Source, settings: list[Any]
) -> Iterator[WorkFolder]:
    """Gives this job's folder, and removes that of any other job for the same output."""
    output = destination.place
    # A folder that exists may be a mount or a bucket, beside which nothing can be written.
    home = output if output.exists() and not output.is_file() else output.parent
    folder = home / f".{output.name}.unfinished"
    rows = source.fingerprint() or digest(source.batches())
    own = WorkFolder(folder / job_name([*settings, rows, destination.escape_formulas]))
    try:
        with writing_to(folder), hold(folder):
            jobs = [job for job in folder.children() if not job.name.startswith(".")]
            own = release01.unfinished_job(jobs, source, settings) or own
            for other in jobs:
                if other != own.folder:
                    other.remove()
            yield own
    except Held:
        raise TellwhyError(f"Another job is writing {output} now. Wait for it.") from None
    except TellwhyError:
        if not any(name.count("/") > 1 for name in folder.sizes()):  # no job has a finished part
            folder.remove()
        raise
    folder.remove()
