"""Labelling and scoring a source's rows with any model."""

import logging
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.reading import Source
from tellwhy.data.targets import true_labels, without_target
from tellwhy.data.writing import append_columns, open_output
from tellwhy.engine.inference import map_source
from tellwhy.models.labeller import Labeller, Report, result_columns
from tellwhy.pipelines.opening import Opened

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelBatch:
    """Rows to their result columns; with `keep_input`, to both."""

    labeller: Labeller
    explain: bool = False
    keep_input: bool = False

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        task = self.labeller.task
        labelled = self.labeller.label(without_target(table, task), self.explain, report)
        columns = result_columns(task, labelled)
        return append_columns(table, columns) if self.keep_input else pa.table(columns)


def label_source(
    function: LabelBatch, source: Source, workers: int | None = None, near: Path | None = None
) -> Iterator[pa.Table]:
    passes = function.labeller.passes_per_row
    return map_source(function, source, passes, workers, near or Path(tempfile.gettempdir()))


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
    near = None if "://" in output else Path(output).absolute().parent
    with open_output(output, inputs=source, escape_formulas=escape_formulas) as written:
        function = LabelBatch(opened.labeller(source.batches), explain, keep_input=True)
        for result in label_source(function, source, workers, near):
            unlabelled += result.column(len(source.schema)).null_count
            written.write(result)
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
            for result in label_source(LabelBatch(labeller), source, workers)
            for choice in task.encode(result["prediction"].to_pylist(), "the predictions")
        ]
    )
    if unlabelled := int((truth < 0).sum()):
        logger.warning("%d rows of %s have no label, and are not scored.", unlabelled, source.name)
    return summary(task, truth[truth >= 0], choices[truth >= 0])
