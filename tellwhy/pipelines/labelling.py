"""Labelling and scoring a source's rows with any model."""

import logging
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.reading import Source
from tellwhy.data.targets import true_labels, without_target
from tellwhy.data.writing import open_output
from tellwhy.engine.inference import joined, map_source
from tellwhy.errors import TellwhyError
from tellwhy.models.labeller import Labeller, Report, result_columns
from tellwhy.models.table_labeller import neural_truth
from tellwhy.models.table_model import TableModel
from tellwhy.pipelines import checking
from tellwhy.pipelines.opening import Opened

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelBatch:
    """Rows to their result columns."""

    labeller: Labeller
    explain: bool = False

    @property
    def passes_per_row(self) -> int:
        return self.labeller.passes_per_row

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        task = self.labeller.task
        labelled = self.labeller.label(without_target(table, task), self.explain, report)
        return pa.table(result_columns(task, labelled))


def predict_to(
    opened: Opened,
    source: Source,
    output: str,
    explain: bool,
    workers: int | None,
    escape_formulas: bool,
) -> int:
    """Write every row with its results, and return how many there were."""
    unlabelled = 0
    near = None if "://" in output else Path(output).absolute().parent  # all nodes must see it
    with open_output(output, inputs=source, escape_formulas=escape_formulas) as written:
        function = LabelBatch(opened.labeller(source.batches), explain)
        for rows, results in map_source(function, source, workers, near):
            unlabelled += results["prediction"].null_count
            written.write(joined(rows, results))
    if unlabelled:
        logger.warning(
            "No explanation covers %d of the rows, so their prediction is empty. "
            "Add explanations, or a 'default:' to the task.",
            unlabelled,
        )
    return written.num_rows


def evaluate(opened: Opened, source: Source, workers: int | None = None) -> dict[str, Any]:
    from tellwhy.pipelines.scores import summary

    task = opened.task
    truth = true_labels(source, task)
    labeller = opened.labeller(source.batches)
    choices = np.array(
        [
            choice
            for _, result in map_source(LabelBatch(labeller), source, workers)
            for choice in task.encode(result["prediction"].to_pylist(), "the predictions")
        ]
    )
    if unlabelled := int((truth < 0).sum()):
        logger.warning("%d rows of %s have no label, and are not scored.", unlabelled, source.name)
    return summary(task, truth[truth >= 0], choices[truth >= 0])


def check(opened: Opened, source: Source) -> checking.CheckResult:
    """Of the model, only its NLI encoder is used: readings and strengths are the task's own."""
    if not (isinstance(opened.core, TableModel) and opened.core.form.entails):
        raise TellwhyError("This model does not read a task's explanations. Leave out --model.")
    return checking.check(source, opened.task, partial(neural_truth, opened.core.encoder))
