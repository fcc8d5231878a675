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
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import without_target
from tellwhy.drift.baseline import Baseline
from tellwhy.drift.findings import drift_of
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
from tellwhy.models.model import Labelled, Model, OnProgress
from tellwhy.models.results import choices_in, result_columns, sure_enough
from tellwhy.pipelines.predict.unfinished import kept_until_done

logger = logging.getLogger(__name__)

_MOST_LABELS_TOLD = 100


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
        return self.results(self.labelled(table, report))

    def labelled(self, table: pa.Table, report: OnProgress | None = None) -> Labelled:
        return self.model.label(without_target(table, self.model.task), self.explain, report)

    def results(self, labelled: Labelled) -> pa.Table:
        task = self.model.task
        if self.min_confidence:
            labelled = sure_enough(task, labelled, self.min_confidence)
        return with_row_warnings(pa.table(result_columns(task, labelled)), labelled.row_warnings)


@dataclass(frozen=True)
class LabelAndSum:
    """Labels one piece of `total` rows, and returns the result columns with a summary."""

    label: LabelBatch
    baseline: Baseline | None
    total: int

    def __call__(self, rows: Rows) -> tuple[pa.Table, dict[str, Any]]:
        return self.summed(rows, self.label.labelled(rows.table, rows.report))

    def summed(self, rows: Rows, labelled: Labelled) -> tuple[pa.Table, dict[str, Any]]:
        model, results, baseline = self.label.model, self.label.results(labelled), self.baseline
        return results, {
            **label_counts(model.task, choices_in(model.task, results)),
            "doubts": row_warnings_in(results),
            "tally": baseline
            and baseline.tally(model, rows.table, labelled, rows.first_row, self.total),
        }


def label_counts(task: Task, choices: Choices) -> dict[str, Any]:
    space = label_space(task)
    unlabelled = int((~space.answered(choices)).sum())
    none = int((space.answered(choices) & ~space.members(choices).any(-1)).sum())
    return {"labels": space.totals(choices).tolist(), "unlabelled": unlabelled, "none": none}


@dataclass(frozen=True)
class _LabelPiece:
    """Labels one piece, and returns the output's rows with a summary of them."""

    label: LabelAndSum
    is_encoded: bool  # for a part that is kept until the job is done
    destination: Destination

    def __call__(self, rows: Rows) -> PieceResult:
        results, summary = self.label(rows)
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
        model = model_for(opened, source, on_workers=planner.cluster is not None)
        label = LabelBatch(model, [opened.location], explain, min_confidence)
        is_long = label.passes_per_row and source.num_rows > ROWS_PER_PIECE
        work = None
        if is_long or planner.needs_actors(label):
            settings = [opened.fingerprint(), explain, min_confidence, *_day_used_by(model)]
            work = stack.enter_context(kept_until_done(destination, source, settings))
        layout = planner.layout_for(label, work)
        pieces = planner.pieces_for(label, layout)
        summing = LabelAndSum(label, opened.baseline, source.num_rows)
        function = _LabelPiece(summing, work is not None, destination)
        with writing_to(output):
            if work:
                parts = stream_parts(function, pieces, work / "parts", layout, "labelling")
                summaries = _write_parts(parts, source, destination)
            else:
                results = stream_results(function, pieces, layout, "labelling")
                summaries = write_tables(results, source, destination)
    report(summing, summaries)
    return source.num_rows


def model_for(opened: OpenModel, source: Source, on_workers: bool) -> Model:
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


def write_tables(results: Iterable[PieceResult], source: Source, to: Destination) -> list[Any]:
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


def report(job: LabelAndSum, summaries: list[Any]) -> None:
    """Tells the warnings, the count of each label, and any drift."""
    model, min_confidence = job.label.model, job.label.min_confidence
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
    totals = map(sum, zip(*(summary["labels"] for summary in summaries), strict=True))
    counts = sorted(zip(model.task.classes, totals, strict=True), key=lambda pair: -pair[1])
    told = ", ".join(f"{label} {count:,}" for label, count in counts[:_MOST_LABELS_TOLD])
    logger.info("Labels: %s%s.", told, ", and others" * (len(counts) > _MOST_LABELS_TOLD))
    if none := sum(summary["none"] for summary in summaries):
        logger.info("Rows to which no label applies: %s.", f"{none:,}")
    tallies = [summary["tally"] for summary in summaries]
    if job.baseline and (found := drift_of(job.baseline, model, tallies).findings):
        logger.warning(
            "These rows have drifted from the model's: %s. `tellwhy monitor` tells more.",
            found[0].message,
        )
