"""What training any method involves: check everything, claim the folder, start Ray, train."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from safetensors import SafetensorError

from tellwhy.config.common import Answered, Run
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.config.recipes import left_open, with_defaults
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import check_gpus
from tellwhy.engine.launch import workers_for
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder, stored_defaults, stored_identity
from tellwhy.errors import WorkerError
from tellwhy.machine import without_gpu
from tellwhy.models.saved import promote
from tellwhy.models.succession import current, successor_of
from tellwhy.pipelines.learnt_from import remember_answers, require_answers
from tellwhy.pipelines.quexent.weighing import WeighingJob
from tellwhy.pipelines.teach import teach

if TYPE_CHECKING:
    from tellwhy.engine.events import ShouldContinue
    from tellwhy.pipelines.elv.job import ElvJob
    from tellwhy.pipelines.quexent.job import QuexentJob

logger = logging.getLogger(__name__)

# A run may be resumed with other values of these.
NO_PART_OF_IDENTITY = (
    *("workers", "gpus", "actors_per_gpu", "restarts", "deepspeed"),
    *("tune", "read", "answers"),
)


class Job(Protocol):
    @property
    def run(self) -> Run:
        """Its settings, with those that the user left open filled in."""

    @property
    def models(self) -> list[str]:
        """The folders or names that its workers will load. With none, it needs no workers."""

    def identity(self) -> dict[str, Any]: ...

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: "ShouldContinue | None" = None
    ) -> None: ...


def train(run: QuexentRun | ElvRun, output: str | Path) -> None:
    """The one way to train, for the command, the page and the Python interface."""
    check_start(run, output)
    require_answers(run.answers, current(Place.at(output)))
    teach(run)
    run_job(job_for(run, Place.at(output)), run, output)


def check_start(run: Run, output: str | Path) -> None:
    refuse_if_it_would_vanish(output)
    check_gpus(run.gpus)


def run_job(job: Job, given: Run, output: str | Path) -> None:
    folder = folder_for(job, given, Place.at(output))
    if current(folder.model) != folder.model:  # the last retraining was killed as it ended
        with failing_clearly(), folder.holding():
            promote(folder.model)
    if folder.is_outdated:
        logger.info(
            "The answers, the task or the pool have changed, so %s is trained again.", output
        )
        _retrain(job, folder)
        return
    folder.check()
    if not folder.is_finished:
        _train(job, folder)
    elif folder.is_of_earlier_release:
        logger.info(
            "%s already holds this run, which an earlier release finished. "
            "To train it with this one, choose another folder.",
            output,
        )
    else:
        logger.info("%s already holds this run, finished.", output)


def folder_for(job: Job, given: Run, place: Place) -> RunFolder:
    """`given` is the run as the user stated it."""
    stated = given.model_dump(mode="json", exclude_unset=True)
    chosen = left_open(job.run.model_dump(mode="json", exclude_unset=True), stated)
    return RunFolder(place, identity_of(job), defaults=chosen)


def _train(job: Job, folder: RunFolder) -> None:
    here = nullcontext(Layout(1, 1, use_gpu=False, in_process=True))
    workers = workers_for(job.run, folder, job.models) if job.models else here
    with failing_clearly(), folder.claim(), workers as layout:
        if isinstance(job.run, Answered):
            remember_answers(job.run.answers, folder.model)
        job.train(layout, folder)


def _retrain(job: Job, folder: RunFolder) -> None:
    """The old model stays whole until the new one has been trained, in a folder inside it."""
    new = replace(folder, model=successor_of(folder.model))
    with failing_clearly(), folder.holding():
        if stored_identity(new.model) != json.loads(json.dumps(new.identity)):
            new.model.remove()  # it is unfinished work for something else
        _train(job, new)
        promote(folder.model)


def identity_of(job: Job) -> dict[str, Any]:
    own = {key: value for key, value in job.identity().items() if key not in NO_PART_OF_IDENTITY}
    return {"command": "train", **own}


@contextmanager
def failing_clearly() -> Iterator[None]:
    """Turns a full disk, or storage that stops answering, into an error that says to resume."""
    try:
        yield
    except (OSError, SafetensorError) as error:
        raise WorkerError(
            f"{error}\nMend that, and run the same command again to resume."
        ) from None


@without_gpu()  # the driver only checks the models, which its workers will run
def job_for(
    run: QuexentRun | ElvRun, folder: Place, is_search: bool = False
) -> "WeighingJob | QuexentJob | ElvJob":
    """Imported late, so that a mistake in the run file is told before transformers has loaded."""
    if isinstance(run, ElvRun):
        from tellwhy.pipelines.elv.job import ElvJob

        return ElvJob(with_defaults(run, stored_defaults(folder)), is_search)
    if run.recipe == "quick":
        return WeighingJob(run)
    from tellwhy.pipelines.quexent.job import QuexentJob

    return QuexentJob(run)
