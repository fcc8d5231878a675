"""What training any method involves: check everything, claim the folder, start Ray, train."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Protocol

from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.engine.cluster import Layout, check_gpus, connect, logs_to
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.model import Model, load

logger = logging.getLogger(__name__)

# A run may be resumed with other values of these.
_HARDWARE = ("workers", "gpus", "deepspeed")


class _Job(Protocol):
    def identity(self) -> dict[str, Any]: ...

    def train(self, layout: Layout, folder: RunFolder) -> None: ...


def train(
    run: str | Path | Mapping[str, Any],
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Model:
    """Train the run in a run file, or a dict of its keys, into the folder `output`.

    `overrides` takes dotted keys, and keyword arguments set top-level ones: `workers=2`.
    Calling it again resumes an unfinished run, and only loads a finished one.
    """
    checked = load_run(run, {**(overrides or {}), **settings})
    if "://" in str(output):
        raise TellwhyError(f"Cannot train into {output}. Give a folder that every node can see.")
    check_gpus(checked.gpus)
    job = _job_for(checked)
    identity = {key: value for key, value in job.identity().items() if key not in _HARDWARE}
    folder = RunFolder(Path(output).expanduser().resolve(), identity)
    folder.check()
    if folder.is_finished:
        logger.info("%s already holds this run, finished.", output)
    else:
        logger.info("Starting Ray.")
        with (
            connect(checked.workers, checked.gpus) as layout,
            folder.claim(),
            logs_to(folder.path / "ray.log"),
        ):
            logger.info("Training on %s.", layout)
            job.train(layout, folder)
    return load(folder.model)


def _job_for(run: QuexentRun | ElvRun) -> _Job:
    """Imported late, so that a mistake in the run file is told before transformers has loaded."""
    if isinstance(run, QuexentRun):
        from tellwhy.pipelines.quexent.training import QuexentJob

        return QuexentJob(run)
    from tellwhy.pipelines.elv.training import ElvJob

    return ElvJob(run)
