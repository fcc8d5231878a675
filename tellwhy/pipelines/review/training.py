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

import tellwhy
from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.yaml_files import read_mapping
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog, cells_of
from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.estimate import estimate
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import log_doubts
from tellwhy.models.labeller import result_columns
from tellwhy.pipelines.labelling.opening import Opened, open_model
from tellwhy.pipelines.review.answering import truth_of, usable
from tellwhy.pipelines.review.pool import MAX_ROWS, open_pool, table_of

METRICS, PREDICTIONS, EVENTS = (
    "run/metrics.json",
    "run/pool-predictions.parquet",
    "run/events.jsonl",
)

_FOLDS = 10
_SAMPLE_ROWS = 1000  # to weigh rules on, and to label if that takes a neural model


def load_reviewed_run(run_file: Path) -> ElvRun | QuexentRun:
    """A table's run needs no labelled rows here, as the page is there to make them."""
    content = read_mapping(run_file)
    lacks_train = content.get("method") == "quexent" and not content.get("train")
    pool = content.get("pool")
    return load_run(
        run_file, {"train": str(run_file.parent / pool)} if lacks_train and pool else {}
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
        if isinstance(run := load_reviewed_run(run_file), QuexentRun):
            _weigh_rules(run, folder)
        else:
            tellwhy.train(run_file, folder)
    finally:
        logging.getLogger("tellwhy").removeHandler(warnings)
    return list(dict.fromkeys(record.getMessage() for record in warnings.buffer))


def _weigh_rules(run: QuexentRun, folder: Path) -> None:
    source = open_pool(run)
    fitted = open_model(None, run.task, None).fitted(source.batches)
    task, kind = fitted.task, answers_of(fitted.task)
    answers = list(usable(AnswerLog(Path(str(run.answers))).current(), task).values())
    sample = rows_at(source, spread(source.num_rows, _SAMPLE_ROWS))
    # The unlabelled rows show which rules restate each other, as a few answers could not.
    rows = table_of([*(each.row for each in answers), *cells_of(sample, task)], source.schema)
    rows = without_target(rows, task)
    truth = np.concatenate([truth_of(answers, task), kind.encode([None] * len(sample), "")])
    weighed = fitted.weighed(rows, truth) if answers else fitted
    weighed.save(folder)

    labeller = weighed.labeller(source.batches)
    positions = spread(source.num_rows, _SAMPLE_ROWS if labeller.passes_per_row else MAX_ROWS)
    labelled = labeller.label(without_target(rows_at(source, positions), task), False)
    log_doubts(labelled.doubts)
    results = pa.table(result_columns(task, labelled)).select(["prediction", "confidence"])
    shares = kind.totals(labelled.choices) / len(positions)
    metrics = {
        "shares": dict(zip(map(str, task.classes), shares.tolist(), strict=True)),
        "rule_columns": labeller.columns,
    }
    Place.at(folder / METRICS).write_json(metrics | _cross_validated(fitted, answers, rows, truth))
    pq.write_table(results.append_column("_row", pa.array(positions)), folder / PREDICTIONS)


def _cross_validated(
    fitted: Opened, answers: list[Answer], rows: pa.Table, truth: Any
) -> dict[str, Any]:
    """Each answered row is predicted by rules that were weighed without it. They lead `rows`."""
    task, kind, count = fitted.task, answers_of(fitted.task), len(answers)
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
