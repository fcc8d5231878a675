"""Training, searching and distilling from Python."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tellwhy.api.model import Model, load
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.loader.opening import TaskLike
from tellwhy.pipelines import running
from tellwhy.pipelines.tune import searching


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
    running.train(load_run(run, {**(overrides or {}), **settings}), output)
    return load(output)


def tune(
    run: str | Path | Mapping[str, Any],
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Model:
    """Search the run's settings on its validation rows, and return the best model.

    With a teacher and no other labels, trials are scored by their agreement with the teacher.
    The arguments are those of `train`. Calling it again resumes the search.
    """
    searching.tune(load_run(run, {**(overrides or {}), **settings}), output)
    return load(str(Place.at(output) / "best"))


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
    from tellwhy.pipelines.distill import distilling  # it imports torch

    distilling.distill(model, pool, output, overrides or {}, task)
    return load(output)
