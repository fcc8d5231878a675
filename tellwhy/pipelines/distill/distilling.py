"""`tellwhy distill`: a one-pass student, trained on a teacher's soft labels over a pool."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellwhy.config.distill import DistillRun
from tellwhy.config.loading import load_settings
from tellwhy.config.recipes import with_defaults
from tellwhy.data.io.containers import as_source
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import stored_defaults
from tellwhy.loader.opening import TaskLike, open_model
from tellwhy.machine import without_gpu
from tellwhy.pipelines.distill.job import DistillJob
from tellwhy.pipelines.running import check_start, run_job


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
        job = DistillJob(with_defaults(run, stored_defaults(Place.at(output))), teacher, rows)
    run_job(job, run, output)
