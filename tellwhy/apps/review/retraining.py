"""Retraining for the page, which runs in a child process."""

import json
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from tellwhy.answers.runs import cache_beside
from tellwhy.apps.review.results import MODEL
from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.storage.places import Place
from tellwhy.models import score_cache
from tellwhy.pipelines.learnt_from import require_answers
from tellwhy.pipelines.running import train
from tellwhy.progress import watched_by

PROGRESS = "progress.jsonl"


def warm_up(is_text: bool) -> None:
    """Does the slow imports before anyone waits for them."""
    if is_text:
        import_module("sentence_transformers")


@contextmanager
def reporting(job: Path) -> Iterator[None]:
    """Writes this process's progress into the job's folder, for the page to show."""
    job.mkdir(parents=True, exist_ok=True)
    with (job / PROGRESS).open("a", buffering=1) as file:

        def report(name: str, done: int, total: int | None) -> None:
            print(json.dumps({"name": name, "done": done, "total": total}), file=file)

        with watched_by(report):
            yield


def retrain(run_file: Path, job: Path, earlier: Path | None = None) -> list[str]:
    """Trains a model that is to follow the `earlier` one, and returns the warnings."""
    run = load_run(run_file, stand_in(load_run(run_file)))
    if earlier:
        require_answers(run.answers, Place.at(earlier / MODEL))
    if isinstance(run, ElvRun):  # labelling the pool afterwards then embeds nothing again
        cache = cache_beside(run.answers) or cache_beside(str(run_file))
        os.environ.setdefault(score_cache.VARIABLE, str(cache))
    warnings = BufferingHandler(capacity=10_000)
    warnings.setLevel(logging.WARNING)
    logging.getLogger("tellwhy").addHandler(warnings)
    try:
        with reporting(job):
            train(run, job / MODEL)
    finally:
        logging.getLogger("tellwhy").removeHandler(warnings)
    return list(dict.fromkeys(record.getMessage() for record in warnings.buffer))


def stand_in(run: QuexentRun | ElvRun) -> dict[str, Any]:
    """The settings that the page changes, as fine-tuning takes minutes even on a GPU."""
    is_slow = run.recipe == "thorough" or "recipe" not in run.model_fields_set
    changed: dict[str, Any] = {"recipe": "quick"} if is_slow else {}
    if isinstance(run, QuexentRun):
        changed |= {"stages": []} if run.stages else {}
        changed |= {"teacher": None} if run.teacher else {}
    return changed
