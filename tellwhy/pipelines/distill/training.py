"""`tellwhy distill`: a one-pass student, trained on a teacher's soft labels over a pool."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellwhy.config.distill import DistillRun
from tellwhy.config.loading import load_settings
from tellwhy.data.storage.places import Place
from tellwhy.engine.run_folder import stored_identity
from tellwhy.machine import without_gpu
from tellwhy.pipelines.distill import release01
from tellwhy.pipelines.distill.job import DistillJob
from tellwhy.pipelines.labelling.containers import as_source
from tellwhy.pipelines.labelling.opening import TaskLike, open_model
from tellwhy.pipelines.model import Model
from tellwhy.pipelines.training import check_start, run_job


def distill(
    model: str | Path,
    pool: Any,
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    task: TaskLike | None = None,
) -> Model:
    """Train a fast student of `model` on the rows of `pool`, into the folder `output`.

    `overrides` takes dotted keys, as in {"training.epochs": 2}. Calling it again resumes.
    """
    started = stored_identity(Place.at(output))
    settings, kind = release01.classes_for(started) or (DistillRun, DistillJob)
    run = load_settings(settings, overrides or {}, "distill")
    check_start(run, output)
    teacher = open_model(model, task, None)
    rows = as_source(pool, teacher.task.text_column)
    with without_gpu():  # the GPUs are the workers'
        job = kind(run, teacher, rows, started)
    return run_job(job, job.run, output)
