"""An ELV run's rows, checked before any worker starts."""

import logging
import random
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.config.elv import ElvRun
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.splits import validation_mask
from tellwhy.data.task.targets import true_labels
from tellwhy.data.task.texts import input_columns, require_columns, select_columns
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    """Tables hold the input columns as text, then `_id`, `_label` and `_explanation`."""

    task: Task
    columns: list[str]
    labelled: pa.Table
    validation: pa.Table
    pool: Source | None

    def pool_batches(self, rows: int) -> Iterator[pa.Table]:
        """Nothing but the inputs and `_id`: labels left in the pool are never read."""
        done = 0
        for batch in self.pool.batches(rows) if self.pool else ():
            table = _inputs(batch, self.columns).append_column("_id", _ids(batch, done))
            done += batch.num_rows
            yield table.filter(_has_text(table, self.task))


def read_inputs(run: ElvRun) -> Inputs:
    task = load_task(run.task)
    pool_path = run.pool if run.method == "elv-est" else None
    opened = open_sources([run.explained, run.train, run.validation, pool_path], run.read)
    sources = [opened[path] for path in (run.explained, run.train) if path]
    columns = input_columns(task, sources[0].schema)
    labelled = pa.concat_tables(_labelled(source, task, columns) for source in sources)
    names = " and ".join(source.name for source in sources)
    if len(present := pc.unique(labelled["_label"]).to_pylist()) < 2:
        found = f"only rows of '{task.classes[present[0]]}'" if present else "no usable rows"
        raise TellwhyError(f"There are {found} in {names}. Add rows of at least two labels.")
    if run.explanations.use and labelled["_explanation"].null_count == labelled.num_rows:
        raise TellwhyError(
            f"No row of {names} is explained. Add a column 'explanation' and fill it in for some "
            "rows, or set explanations.use=false."
        )

    if run.validation:
        validation = _labelled(opened[run.validation], task, columns)
    else:
        labelled, validation = _split_off(labelled, run.seed)
    if not validation.num_rows:
        raise TellwhyError("There are too few rows to validate on. Add rows, or a 'validation'.")
    _report_overlap(labelled, validation, task, columns)
    known = {*labelled["_label"].to_pylist(), *validation["_label"].to_pylist()}
    if absent := [str(label) for index, label in enumerate(task.classes) if index not in known]:
        logger.warning("No row has the label %s, so it will hardly be chosen.", ", ".join(absent))

    pool = opened[pool_path] if pool_path else None
    inputs = Inputs(task, columns, _ablate(labelled, run), validation, pool)
    if pool:
        require_columns(pool.schema, columns, pool.name)
        _check_ids(pool)
        if not any(batch.num_rows for batch in inputs.pool_batches(4096)):
            raise TellwhyError(f"The pool {pool.name} has no text in its column '{task.text}'.")
    return inputs


def _inputs(table: pa.Table, columns: list[str]) -> pa.Table:
    return pa.table([as_text(column) for column in select_columns(table, columns).columns], columns)


def _has_text(table: pa.Table, task: Task) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(table[task.text]), "").fill_null(False)


def _ids(table: pa.Table, first: int) -> pa.Array:
    if column := find_column(table.schema, "id"):
        return table[column]
    return pa.array(np.arange(first, first + table.num_rows))


def _check_ids(source: Source) -> None:
    """Holds eight bytes a row, not the rows."""
    column = find_column(source.schema, "id")
    if column is None:
        return

    def ids() -> Iterator[str]:
        return (str(cell) for batch in source.batches() for cell in batch[column].to_pylist())

    hashes = np.sort(np.fromiter(map(hash, ids()), np.int64, source.num_rows))
    suspects = set(hashes[1:][hashes[1:] == hashes[:-1]].tolist())
    first_rows: dict[str, int] = {}
    for row, value in enumerate(ids() if suspects else (), 1):
        if hash(value) in suspects and first_rows.setdefault(value, row) != row:
            raise TellwhyError(
                f"{source.name}: rows {first_rows[value]} and {row} have the same id '{value}'. "
                "Make the ids unique, or remove the column."
            )


def _labelled(source: Source, task: Task, columns: list[str]) -> pa.Table:
    require_columns(source.schema, columns, source.name)
    _check_ids(source)
    labels, table = true_labels(source, task), source.table()
    column = find_column(table.schema, "explanation")
    cells = as_text(table[column]).to_pylist() if column else [None] * table.num_rows
    explanations = [(cell or "").strip() or None for cell in cells]
    rows = (
        _inputs(table, columns)
        .append_column("_id", as_text(_ids(table, 0)))
        .append_column("_label", pa.array(labels))
        .append_column("_explanation", pa.array(explanations, pa.string()))
    )
    usable = rows.filter(pc.and_(_has_text(rows, task), pa.array(labels >= 0)))
    if skipped := rows.num_rows - usable.num_rows:
        logger.warning(
            "%d rows of %s lack a text or a label, and are left out.", skipped, source.name
        )
    return usable


def _split_off(labelled: pa.Table, seed: int) -> tuple[pa.Table, pa.Table]:
    """From the rows without an explanation if there are enough, as explained rows are scarce."""
    labels = labelled["_label"].to_numpy()
    plain = labelled["_explanation"].is_null().to_numpy()
    candidates = plain if plain.mean() >= 0.5 else np.ones_like(plain)
    held = np.zeros_like(plain)
    held[candidates] = validation_mask(labels[candidates].tolist(), seed)
    logger.info("There is no validation file: holding out %d of the labelled rows.", held.sum())
    return labelled.filter(~held), labelled.filter(held)


def _report_overlap(
    labelled: pa.Table, validation: pa.Table, task: Task, columns: list[str]
) -> None:
    def shared(names: list[str]) -> int:
        trained = set(map(repr, labelled.select(names).to_pylist()))
        return sum(repr(row) in trained for row in validation.select(names).to_pylist())

    if texts := shared([task.text]):
        logger.warning(
            "%d of %d validation rows have a text that also occurs in training (%d are the same "
            "row), so validation scores may flatter.",
            texts,
            validation.num_rows,
            shared(columns),
        )


def _ablate(labelled: pa.Table, run: ElvRun) -> pa.Table:
    """Drop or corrupt explanations as the run asks. Their rows keep their labels."""
    settings, chance = run.explanations, random.Random(run.seed)
    explanations: list[str | None] = labelled["_explanation"].to_pylist()
    explained = [index for index, text in enumerate(explanations) if text]
    chance.shuffle(explained)
    kept = (settings.limit or len(explained)) if settings.use else 0
    for index in explained[kept:]:
        explanations[index] = None
    if settings.corrupt:
        vocabulary = [word for text in labelled.column(0).to_pylist() for word in text.split()]

        def corrupt(word: str) -> str:
            return chance.choice(vocabulary) if chance.random() < settings.corrupt else word

        explanations = [text and " ".join(map(corrupt, text.split())) for text in explanations]
    changed = pa.array(explanations, pa.string())
    return labelled.drop_columns("_explanation").append_column("_explanation", changed)
