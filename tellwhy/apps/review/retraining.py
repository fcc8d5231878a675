"""Retraining for the page, which runs in a child process.

Both kinds of run leave a model's folder with the same `run/metrics.json` and
`run/pool-predictions.parquet`.
"""

import logging
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.pipelines.running import train

METRICS, PREDICTIONS, EVENTS = (
    "run/metrics.json",
    "run/pool-predictions.parquet",
    "run/events.jsonl",
)


def warm_up(is_text: bool) -> None:
    """Does the slow imports before anyone waits for them."""
    if is_text:
        import_module("sentence_transformers")


def retrain(run_file: Path, folder: Path) -> list[str]:
    """Trains into an empty folder, and returns the warnings."""
    warnings = BufferingHandler(capacity=10_000)
    warnings.setLevel(logging.WARNING)
    logging.getLogger("tellwhy").addHandler(warnings)
    try:
        train(load_run(run_file, _for_the_page(load_run(run_file))), folder)
    finally:
        logging.getLogger("tellwhy").removeHandler(warnings)
    return list(dict.fromkeys(record.getMessage() for record in warnings.buffer))


def _for_the_page(run: QuexentRun | ElvRun) -> dict[str, Any]:
    """Someone is waiting for it, and fine-tuning takes minutes even on a GPU."""
    if isinstance(run, QuexentRun):
        return {"recipe": "quick", "stages": [], "teacher": None}
    return {"recipe": "quick" if run.recipe == "thorough" else run.recipe}
