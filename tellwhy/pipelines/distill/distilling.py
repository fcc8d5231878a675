"""`tellwhy distill`: a one-pass student, trained on a teacher's soft labels over a pool."""

import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellwhy.config.distill import DistillRun
from tellwhy.config.loading import load_settings
from tellwhy.data.io.containers import as_source
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import stored_defaults
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import TaskLike, open_model
from tellwhy.machine import without_gpu
from tellwhy.pipelines.distill.job import DistillJob
from tellwhy.pipelines.running import check_start, run_job

logger = logging.getLogger(__name__)


def distill(
    model: str | Path,
    pool: Any,
    output: str | Path,
    overrides: Mapping[str, Any],
    task: TaskLike | None,
) -> None:
    run = load_settings(DistillRun, overrides, "distill")
    check_start(run, output)
    teacher = open_model(model, task, None)
    rows = as_source(pool, teacher.task.text_column)
    with without_gpu():  # the GPUs are the workers'
        job = DistillJob(run, stored_defaults(Place.at(output)), teacher, rows)
    run_job(job, run, output)
    if lost := (Place.at(output) / "run/metrics.json").read_json().get("lost"):
        problem = (
            f"The student in {output} has lost {', '.join(map(repr, lost))}, and gives the "
            "teacher's rows for that another label, so do not use it. Distil into a new folder, "
            "with more such rows, more 'training.epochs', or a larger 'max_length' or 'model'."
        )
        if not (run.training.steps or run.training.max_steps):
            raise TellwhyError(problem)
        logger.warning("%s", problem)  # whoever counts the steps may only be trying it out
