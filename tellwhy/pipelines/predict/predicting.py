"""Labelling a source's rows with any model."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any

import pyarrow as pa

from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import Destination, Output, check_output, open_output
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.targets import without_target
from tellwhy.engine.cluster import check_gpus
from tellwhy.engine.inference import (
    joined,
    log_row_warnings,
    planning,
    row_warnings_in,
    with_row_warnings,
)
from tellwhy.engine.mapping import (
    ROWS_PER_PIECE,
    Encoded,
    PieceResult,
    Rows,
    read_on_worker,
    stream_parts,
    stream_results,
)
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.engine.parts import Part
from tellwhy.explanations.settling import counts_from_today
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Model, OnProgress
from tellwhy.models.results import result_columns, sure_enough
from tellwhy.pipelines.predict.unfinished import kept_until_done

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelBatch:
    """Labels a batch of rows, and returns the result columns."""

    model: Model
    models: list[str]
    explain: bool = False
    min_confidence: float = 0.0

    @property
    def passes_per_row(self) -> int:
        return self.model.passes_per_row

    @property
    def values_per_row(self) -> int:
        return len(self.model.task.labels)

    @property
    def can_use_gpu(self) -> bool:
        return bool(self.passes_per_row) and not self.model.cpu_only

    def __call__(self, table: pa.Table, report: OnProgress | None = None) -> pa.Table:
        task = self.model.task
        labelled = self.model.label(without_target(table, task), self.explain, report)
        if self.min_confidence:
            labelled = sure_enough(task, labelled, self.min_confidence)
        return with_row_warnings(pa.table(result_columns(task, labelled)), labelled.row_warnings)


@dataclass(frozen=True)
class _LabelPiece:
    """Labels one piece, and returns the output's rows with a summary of them."""

    label: LabelBatch
    is_encoded: bool  # for a part that is kept until the job is done
    destination: Destination

    def __call__(self, rows: Rows) -> PieceResult:
        results = self.label(rows.table, rows.report)
        summary = {
            "unlabelled": results["prediction"].null_count,
            "doubts": row_warnings_in(results),
        }
        table = joined(rows.as_written, results)
        if not self.is_encoded:
            return PieceResult(table, summary)
        return PieceResult(
            Encoded(self.destination.encode(table, rows.first_row), len(table)), summary
        )


def predict_to(
    opened: OpenModel,
    source: Source,
    output: str,
    *,
    explain: bool = False,
    min_confidence: float = 0.0,
    workers: int | None = None,
    gpus: int | None = None,
    escape_formulas: bool = True,
) -> int:
    """Write every row with its results, and return how many there were."""
    refuse_if_it_would_vanish(output)
    check_gpus(gpus)
    destination = check_output(output, inputs=source, escape_formulas=escape_formulas)
    with planning(source, workers, gpus) as planner, ExitStack() as stack:
        model = _model_for(opened, source, on_workers=planner.cluster is not None)
        label = LabelBatch(model, [opened.location], explain, min_confidence)
        is_long = label.passes_per_row and source.num_rows > ROWS_PER_PIECE
        work = None
        if is_long or planner.needs_actors(label):
            settings = [opened.fingerprint(), explain, min_confidence, *_day_used_by(model)]
            work = stack.enter_context(kept_until_done(destination, source, settings))
        layout = planner.layout_for(label, work)
        pieces = planner.pieces_for(label, layout)
        function = _LabelPiece(label, work is not None, destination)
        with writing_to(output):
            if work:
                parts = stream_parts(function, pieces, work / "parts", layout, "labelling")
                summaries = _write_parts(parts, source, destination)
            else:
                results = stream_results(function, pieces, layout, "labelling")
                summaries = _write_tables(results, source, destination)
    _report(summaries, min_confidence)
    return source.num_rows


def _model_for(opened: OpenModel, source: Source, on_workers: bool) -> Model:
    """Fitted once for the job, so that every actor reads the explanations alike."""
    if not on_workers:
        return opened.model_for(source.batches)
    if opened.model:
        return opened.model_for(lambda: [source.schema.empty_table()])
    return read_on_worker(opened.model_for, source)


def _day_used_by(model: Model) -> list[date]:
    """A job that is resumed on another day must not count from two."""
    rulebook = model.rulebook
    return [rulebook.today] if rulebook and counts_from_today(rulebook) else []


@contextmanager
def _opened_output(source: Source, destination: Destination) -> Iterator[Output]:
    name, escapes = destination.name, destination.escape_formulas
    with open_output(name, inputs=source, escape_formulas=escapes, every_row=False) as output:
        yield output
        source.check_unchanged()


def _write_tables(results: Iterable[PieceResult], source: Source, to: Destination) -> list[Any]:
    summaries = []
    with _opened_output(source, to) as output:
        for table, summary in results:
            output.write(table)
            summaries.append(summary)
    return summaries


def _write_parts(parts: Iterable[Part], source: Source, to: Destination) -> list[Any]:
    """A folder is made of the parts as they are. One file is joined while the actors work."""
    if to.ending:
        summaries = []
        with _opened_output(source, to) as output:
            for part in parts:
                output.write_encoded(part.place.read(final=True), part.num_rows)
                summaries.append(part.summary)
        return summaries
    parts = list(parts)
    source.check_unchanged()
    to.publish([part.place for part in parts])
    return [part.summary for part in parts]


def _report(summaries: list[Any], min_confidence: float) -> None:
    log_row_warnings(sum((Counter(summary["doubts"]) for summary in summaries), Counter[str]()))
    unlabelled = sum(summary["unlabelled"] for summary in summaries)
    if unlabelled and min_confidence:
        logger.info("%d rows are below --min-confidence, and have no prediction.", unlabelled)
    elif unlabelled:
        logger.warning(
            "No explanation covers %d of the rows, so their prediction is empty. "
            "Add explanations, or a 'default:' to the task.",
            unlabelled,
        )
