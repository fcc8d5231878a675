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
    """Trains a model. Calling it again resumes an unfinished run, and only loads a finished one.

    Args:
        run: A run file, or a dict of its keys.
        output: The folder to write to, on a disk or in object storage.
        overrides: Settings by their dotted keys, as in {"training.epochs": 3}.
        **settings: Top-level settings, as in workers=2.

    Returns:
        The trained model.

    Example:
        >>> import tellwhy
        >>> files = {"task": "examples/loans.yaml", "train": "examples/loans.csv"}
        >>> run = {"method": "quexent", **files}
        >>> tellwhy.train(run, "model", recipe="quick").classes_
        ['approve', 'decline']
    """
    running.train(load_run(run, {**(overrides or {}), **settings}), output)
    return load(output)


def tune(
    run: str | Path | Mapping[str, Any],
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
    **settings: Any,
) -> Model:
    """Searches a run's settings on its validation rows. Calling it again resumes the search.

    With a teacher and no other labels, trials are scored by their agreement with the teacher.

    Args:
        run: A run file, or a dict of its keys.
        output: The folder to write to, on a disk or in object storage.
        overrides: Settings by their dotted keys, as in {"training.epochs": 3}.
        **settings: Top-level settings, as in workers=2.

    Returns:
        The best trial's model.

    Example:
        >>> import tellwhy
        >>> files = {"task": "examples/loans.yaml", "train": "examples/loans.csv"}
        >>> run = {"method": "quexent", **files}
        >>> tellwhy.tune(run, "search", {"tune.trials": 1}).classes_
        ['approve', 'decline']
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
    """Trains a fast student on the labels that a model gives. Calling it again resumes.

    Args:
        model: The teacher: a saved model, or an NLI model to use untrained.
        pool: Rows like those to be labelled, in any form that `Model` takes.
        output: The folder to write to, on a disk or in object storage.
        overrides: Settings by their dotted keys, as in {"training.epochs": 2}.
        task: A task file or a dict of its keys, if the teacher has none of its own.

    Returns:
        The student.

    Example:
        >>> import tellwhy
        >>> rows = "examples/loans.csv"
        >>> tellwhy.load(task="examples/loans.yaml").fit(rows).save("fitted")
        >>> tellwhy.distill("fitted", rows, "student", {"training.steps": 2}).classes_
        ['approve', 'decline']
    """
    from tellwhy.pipelines.distill import distilling  # it imports torch

    distilling.distill(model, pool, output, overrides or {}, task)
    return load(output)
