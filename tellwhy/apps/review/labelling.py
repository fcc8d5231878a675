"""Labelling with the page's latest model, which runs in a child process."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.answers.runs import open_store
from tellwhy.answers.tables import truth_of
from tellwhy.apps.review.pool import Places, open_pool
from tellwhy.apps.review.retraining import reporting
from tellwhy.config.loading import load_run
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.writing import append_columns, open_output
from tellwhy.data.task.answer_log import PERSON, Answer
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import spread
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import open_model
from tellwhy.models.model import Model
from tellwhy.models.results import result_columns, result_names
from tellwhy.progress import bars

_ROWS_AT_ONCE = 1024
_MOST_NEURAL_ROWS = 10_000  # that the page waits for a network to label, besides the answered


@lru_cache(maxsize=1)
def _model_in(folder: Path, columns: pa.Schema) -> Model:
    return open_model(folder, None, None).model_for(lambda: [columns.empty_table()])


def _results(model: Model, rows: pa.Table, explain: bool = False) -> pa.Table:
    return pa.table(result_columns(model.task, model.label(rows, explain)))


def guess(folder: Path, row: pa.Table) -> dict[str, Any]:
    """The prediction, confidence and explanation for one row."""
    return _results(_model_in(folder, row.schema.remove_metadata()), row, True).to_pylist()[0]


def predict(
    folder: Path, rows: pa.Table, positions: Places, answered: Places, output: Path, job: Path
) -> list[str]:
    """Writes the predictions for the rows that the page holds. Returns the columns that it read."""
    model, parts = _model_in(folder, rows.schema.remove_metadata()), []
    places = spread(len(rows), _MOST_NEURAL_ROWS if model.passes_per_row else len(rows))
    places, step = np.union1d(places, answered), _ROWS_AT_ONCE * (1 if model.passes_per_row else 64)
    with reporting(job), bars() as progress:
        for start in range(0, len(places), step):
            progress.update("labelling", start, len(places))
            own = _results(model, rows.take(places[start : start + step]))
            parts.append(own.select(["prediction", "confidence"]))
    table = pa.concat_tables(parts).append_column("_row", pa.array(positions[places]))
    pq.write_table(table, draft := output.with_suffix(".draft"))
    draft.replace(output)
    return model.columns


def export(
    run_file: Path, task: Task, folder: Path | None, shown: Path | None, output: Path
) -> None:
    """Writes each row of the pool with its label, and says where that came from.

    `shown` has the predictions that the page shows. The model gives those that it lacks.
    """
    run = load_run(run_file)
    store = open_store(run, task, source := open_pool(run))
    answers, keys = store.for_training(), store.pool.rows.keys
    columns = without_target(source.schema.empty_table(), task).schema.remove_metadata()
    model = _model_in(folder, columns) if folder else None
    if model and model.task.classes != task.classes:
        raise TellwhyError("The task's labels have changed since the last training. Retrain first.")
    known = pq.read_table(shown) if shown and shown.exists() else None
    with (
        open_output(output, inputs=source) as written,
        reporting(output.parent),
        bars() as progress,
    ):
        for batch in source.batches(_ROWS_AT_ONCE):
            progress.update("labelling", first := written.num_rows, source.num_rows)
            results = _predicted(model, without_target(batch, task), first, known) if model else {}
            own = keys[first : first + len(batch)]
            given = {at: answers[key] for at, key in enumerate(own) if key in answers}
            own_rows = _without_earlier_results(batch, task, store.pool.text_columns)
            written.write(append_columns(_labelled(own_rows, task, given, results), results))


def _without_earlier_results(rows: pa.Table, task: Task, texts: list[str]) -> pa.Table:
    """A pool may be an earlier download, whose guesses must not pass for the file's own labels."""
    target = find_column(rows.schema, task.target)
    if not (target and "labelled_by" in rows.column_names):
        return rows
    is_own = pc.is_in(as_text(rows["labelled_by"]), pa.array([PERSON, "file"]))
    if not (earlier := [name for name in result_names(rows.column_names) if name not in texts]):
        return rows
    own = pc.if_else(is_own, rows[target], None)
    return rows.set_column(rows.column_names.index(target), target, own).drop_columns(earlier)


def _predicted(model: Model, rows: pa.Table, first: int, known: pa.Table | None) -> dict[str, Any]:
    numbers, parts = np.arange(first, first + len(rows)), []
    if known:
        parts.append(known.filter(np.isin(known["_row"].to_numpy(), numbers)))
        numbers = np.setdiff1d(numbers, parts[0]["_row"].to_numpy())
    if len(numbers):
        fresh = _results(model, rows.take(numbers - first)).select(["prediction", "confidence"])
        parts.append(fresh.append_column("_row", pa.array(numbers)))
    table = pa.concat_tables(parts, promote_options="permissive").sort_by("_row")
    return {name: table[name] for name in ("prediction", "confidence")}


def _as_named_today(labels: pa.Array, task: Task) -> pa.Array:
    if not (task.renamed and pa.types.is_string(labels.type)):
        return labels
    places = ((cell, task.index_of(cell)) for cell in labels.to_pylist())
    return pa.array(
        [cell if at is None else str(task.classes[at]) for cell, at in places], "string"
    )


def _labelled(
    rows: pa.Table, task: Task, given: dict[int, Answer], results: dict[str, Any]
) -> pa.Table:
    """A person's answer comes first, then the file's own label, a teacher's and the prediction."""
    space = label_space(task)
    choices = space.encode([None] * len(rows), "the pool")
    if results:
        choices = space.from_arrow(results["prediction"]).copy()
    by = np.where(space.answered(choices), "prediction", np.array(None))
    choices[list(given)] = truth_of(list(given.values()), task)
    by[list(given)] = [answer.by for answer in given.values()]
    labels = space.to_arrow(choices)
    if (target := find_column(rows.schema, task.target)) is None:
        rows = rows.append_column(task.target, labels)
    else:
        own = _as_named_today(rows[target].combine_chunks(), task)
        is_kept = ~np.array(list(map(space.is_empty, own.to_pylist()))) & (by != PERSON)
        own, labels = (own, labels) if own.type == labels.type else map(as_text, (own, labels))
        by[is_kept] = "file"
        rows = rows.set_column(
            rows.column_names.index(target), target, pc.if_else(is_kept, own, labels)
        )
    return append_columns(rows, {"labelled_by": pa.array(by, pa.string())})
