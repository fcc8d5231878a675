"""`tellwhy distill`: a one-pass student, trained on a teacher's soft labels over a pool."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellwhy.config.distill import DistillRun
from tellwhy.config.loading import load_settings
from tellwhy.data.io.containers import as_source
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import stored_identity
from tellwhy.loader.opening import TaskLike, open_model
from tellwhy.machine import without_gpu
from tellwhy.pipelines.distill import release01
from tellwhy.pipelines.distill.job import DistillJob
from tellwhy.pipelines.running import check_start, run_job


def distill(
    model: str | Path,
    pool: Any,
    output: str | Path,
    overrides: Mapping[str, Any],
    task: TaskLike | None,
) -> None:
    started = stored_identity(Place.at(output))
    settings, kind = release01.classes_for(started) or (DistillRun, DistillJob)
    run = load_settings(settings, overrides, "distill")
    check_start(run, output)
    teacher = open_model(model, task, None)
    rows = as_source(pool, teacher.task.text_column)
    with without_gpu():  # the GPUs are the workers'
        job = kind(run, teacher, rows, started)
    run_job(job, job.run, output)
