"""Retraining for the page, which runs in a child process.

Both kinds of run leave a model's folder with the same `run/metrics.json` and
`run/pool-predictions.parquet`.
"""

import logging
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.apps.review.answering import usable, with_unanswered
from tellwhy.apps.review.pool import MAX_ROWS, SAMPLE_ROWS, open_pool
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog
from tellwhy.data.task.estimate import estimate
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import log_row_warnings
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.models.labeller import result_columns
from tellwhy.pipelines.running import train

METRICS, PREDICTIONS, EVENTS = (
    "run/metrics.json",
    "run/pool-predictions.parquet",
    "run/events.jsonl",
)

_FOLDS = 10
_NEURAL_ROWS = 500  # the most that are labelled, if a rule needs the NLI model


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
        if isinstance(run := load_run(run_file), QuexentRun):
            _weigh_rules(run, folder)
        else:
            # Someone is waiting for it, and fine-tuning takes minutes even on a GPU.
            recipe = "quick" if run.recipe == "thorough" else run.recipe
            train(load_run(run_file, {"recipe": recipe}), folder)
    finally:
        logging.getLogger("tellwhy").removeHandler(warnings)
    return list(dict.fromkeys(record.getMessage() for record in warnings.buffer))


def _weigh_rules(run: QuexentRun, folder: Path) -> None:
    source = open_pool(run)
    fitted = open_model(None, run.task, None).fitted(source.batches)
    task, kind = fitted.task, label_space(fitted.task)
    answers = list(usable(AnswerLog(Path(str(run.answers))).current(), task).values())
    sample = rows_at(source, spread(source.num_rows, SAMPLE_ROWS))
    rows, truth = with_unanswered(answers, sample, task)
    weighed = fitted.weighed(rows, truth) if answers else fitted
    weighed.save(folder)

    labeller = weighed.labeller(source.batches)
    positions = spread(source.num_rows, _NEURAL_ROWS if labeller.passes_per_row else MAX_ROWS)
    labelled = labeller.label(without_target(rows_at(source, positions), task), False)
    log_row_warnings(labelled.row_warnings)
    results = pa.table(result_columns(task, labelled)).select(["prediction", "confidence"])
    shares = kind.totals(labelled.choices) / len(positions)
    metrics = {
        "shares": dict(zip(map(str, task.classes), shares.tolist(), strict=True)),
        "rule_columns": labeller.columns,
    }
    Place.at(folder / METRICS).write_json(metrics | _cross_validated(fitted, answers, rows, truth))
    pq.write_table(results.append_column("_row", pa.array(positions)), folder / PREDICTIONS)


def _cross_validated(
    fitted: OpenModel, answers: list[Answer], rows: pa.Table, truth: Choices
) -> dict[str, Any]:
    """Each answered row is predicted by rules that were weighed without it. They lead `rows`."""
    task, kind, count = fitted.task, label_space(fitted.task), len(answers)
    probabilities, choices = np.zeros((count, len(task.classes))), truth[:count].copy()
    for fold in range(min(_FOLDS, count)):
        held = np.arange(fold, count, _FOLDS)
        others = kind.only(truth, ~np.isin(np.arange(len(truth)), held))
        labeller = fitted.weighed(rows, others).labeller(lambda: [rows])
        labelled = labeller.label(rows.take(held), False)
        probabilities[held], choices[held] = labelled.probabilities, labelled.choices
    is_audit = np.array([each.random and each.by == PERSON for each in answers], bool)
    return {
        "estimate": estimate(task, kind.only(truth[:count], is_audit), probabilities, choices),
        "held_out": dict(zip((each.key for each in answers), kind.decode(choices), strict=True)),
    }
