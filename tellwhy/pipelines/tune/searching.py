"""`tellwhy tune`: check everything, run the trials, and leave the best model and run file."""

import logging
from dataclasses import replace
from pathlib import Path

from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.yaml_files import write_mapping
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import connect, logs_to
from tellwhy.engine.nodes import as_submitted, require_shared
from tellwhy.errors import TellwhyError, WorkerError
from tellwhy.pipelines.running import check_start, failing_clearly, folder_for, job_for
from tellwhy.pipelines.teach import teach
from tellwhy.pipelines.tune.space import as_written, own_settings, space_of

logger = logging.getLogger(__name__)


def tune(given: QuexentRun | ElvRun, output: str | Path) -> None:
    if isinstance(given, QuexentRun) and given.recipe == "quick":
        raise TellwhyError("QuExEnt's 'quick' recipe has no settings to search. Leave it out.")
    space_of(given)  # a mistake in it is told before any model loads
    check_start(given, output)
    teach(given)  # once, so that every trial learns from the same answers
    job = job_for(given, Place.at(output), is_search=True)
    checked, space = job.run, space_of(job.run, job)
    from tellwhy.engine.search import search
    from tellwhy.pipelines.tune.trials import TrialRecords

    folder = folder_for(job, given, Place.at(output))
    own_keys = {"command": "tune", "tune.space": repr(sorted(space.items()))}
    folder = replace(folder, identity=folder.identity | own_keys)
    folder.check()
    records = TrialRecords(folder, as_written(checked))
    with failing_clearly(), folder.claim():
        earlier = records.trials()
        if len(earlier) < checked.tune.trials or not all(trial.is_settled for trial in earlier):
            own = own_settings(checked, space)
            first = [trial.settings for trial in earlier] or ([own] if own else [])
            most = checked.tune.trials
            slots = (checked.workers or 1) * (checked.tune.concurrent or 1)
            with connect(slots) as cluster, logs_to(folder.path / "ray.log"):
                layout, together = cluster.for_trials(
                    checked.workers, checked.gpus, most, checked.tune.concurrent
                )
                require_shared(folder.path, job.models)
                logger.info("Trials: %d, %d at a time, each on %s.", most, together, layout)
                (logs := folder.model / "tensorboard").remove()  # the records are told again
                search(replace(records, layout=layout), space, first, checked, together, logs)
        records.settle()
        best = records.ranked()[0]
        if best.status != "finished":
            cause = next((trial.error for trial in records.trials() if trial.error), "unknown")
            raise WorkerError(f"No trial finished. The first failure: {cause}")
        best_run = as_written(load_run(records.base, best.settings))
        with folder.model.writing() as path:
            write_mapping(as_submitted(best_run), path / "best.yaml")
        folder.work.remove()
