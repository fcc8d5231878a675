"""An ELV run's rows. All but a large pool are checked before any worker starts."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.config.elv import ElvRun
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.answers import Choices, answers_of
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.splits import digest, validation_mask
from tellwhy.data.task.targets import true_labels, without_target
from tellwhy.data.task.texts import (
    has_mentions,
    input_columns,
    is_about_mentions,
    require_columns,
    select_columns,
)
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import positions_in

logger = logging.getLogger(__name__)

_OWN = ["_id", "_label", "_explanation"]
_NO_ROWS = pa.table({"_label": pa.array([], pa.int64()), "_explanation": pa.array([], pa.string())})
_DIGESTED_ROWS = 512


@dataclass(frozen=True)
class Inputs:
    """Tables hold the input columns as text, then `_id`, `_label` and `_explanation`."""

    task: Task
    first: Source  # whose columns the others must have
    labelled: pa.Table
    validation: pa.Table
    pool: Source | None
    is_pool_small: bool

    @cached_property
    def columns(self) -> list[str]:
        """Those that hold the text and what goes with it."""
        return input_columns(self.task, self.first.schema)

    @property
    def is_explained(self) -> bool:
        return self.labelled["_explanation"].null_count < len(self.labelled)

    @cached_property
    def is_plain(self) -> bool:
        """Whether rows are whole texts, and not about an aspect or entities."""
        if is_about_mentions(self.task) or positions_in(self.task):
            return False
        if len(self.labelled):
            return not has_mentions(self.labelled, self.task)
        assert self.pool
        return not (self.is_pool_small and has_mentions(next(self.pool.batches(256)), self.task))

    def held_out(self, seed: int) -> Self:
        """With validation rows from those without an explanation, if there are enough of those."""
        labels = choices_of(self.labelled)
        plain = self.labelled["_explanation"].is_null().to_numpy()
        candidates = plain if plain.mean() >= 0.5 else np.ones_like(plain)
        held = np.zeros_like(plain)
        held[candidates] = validation_mask(labels[candidates], seed)
        if not held.any():
            raise TellwhyError("There are too few rows to validate on. Add rows, or 'validation'.")
        logger.info("There is no validation file: holding out %d of the labelled rows.", held.sum())
        return replace(
            self, labelled=self.labelled.filter(~held), validation=self.labelled.filter(held)
        )

    def rows_digest(self) -> str:
        tables = (table for table in (self.labelled, self.validation) if len(table))
        return digest(table.select([*self.columns, *_OWN]) for table in tables)

    def pool_digest(self) -> str:
        """It reads the whole pool."""

        def batches() -> Iterator[pa.Table]:
            done = 0
            for batch in self.pool.batches(_DIGESTED_ROWS) if self.pool else ():
                rows = pool_rows(batch, self.task, self.columns, done)
                yield rows.select([*self.columns, "_id"])
                done += len(batch)

        return digest(batches())


def read_inputs(run: ElvRun) -> Inputs:
    task = load_task(run.task)
    pool_path = run.pool if run.method == "elv-est" else None
    paths = [run.explained, run.train, run.validation, pool_path]
    opened = open_sources(paths, run.read)
    first, pool = opened[next(filter(None, paths))], opened[pool_path] if pool_path else None
    inputs = Inputs(task, first, _NO_ROWS, _NO_ROWS, pool, bool(pool and pool.is_checked))
    if sources := [opened[path] for path in (run.explained, run.train) if path]:
        tables = [_labelled(source, task, inputs.columns) for source in sources]
        inputs = replace(inputs, labelled=pa.concat_tables(tables, promote_options="default"))
        _require_labels(inputs, " and ".join(source.name for source in sources))
        if run.explained and run.explanations.use and not inputs.is_explained:
            raise TellwhyError(
                f"No row of {run.explained} is explained. Add a column 'explanation' and fill it "
                "in for some rows, or give the file as 'train'."
            )
    if run.validation:
        inputs = replace(inputs, validation=_labelled(opened[run.validation], task, inputs.columns))
        if not len(inputs.validation):
            raise TellwhyError(f"{run.validation} has no row with both a text and a label.")
        _report_overlap(inputs)
    if pool and inputs.is_pool_small:
        require_columns(pool.schema, inputs.columns, pool.name)
        _check_ids(pool)
    return inputs


def choices_of(rows: pa.Table) -> Choices:
    """The answers in `_label`."""
    column = rows["_label"].combine_chunks()
    if not pa.types.is_fixed_size_list(column.type):
        return column.to_numpy()
    return column.flatten().to_numpy().reshape(len(rows), column.type.list_size)


def label_column(choices: Choices) -> pa.Array:
    if choices.ndim == 1:
        return pa.array(choices)
    return pa.FixedSizeListArray.from_arrays(choices.ravel(), choices.shape[1])


def pool_rows(table: pa.Table, task: Task, columns: list[str], first_row: int) -> pa.Table:
    """The rows that have a text, with `_id` and `_row`. Labels left in the pool are never read."""
    rows = _inputs(table, task, columns).append_column("_id", _ids(table, first_row))
    rows = rows.append_column("_row", pa.array(first_row + np.arange(len(table))))
    return rows.filter(_has_text(rows, task))


def _inputs(table: pa.Table, task: Task, columns: list[str]) -> pa.Table:
    """The text's columns, and any other that the task's explanations might speak of."""
    chosen = select_columns(table, columns)
    cells = dict(zip(chosen.column_names, chosen.columns, strict=True))
    taken = {find_column(table.schema, name) for name in (*cells, "explanation")}
    for name in without_target(table, task).column_names if task.explanations else ():
        if name not in taken and not name.startswith("_"):
            cells[name] = table[name]
    as_texts = {name: as_text(column) for name, column in cells.items()}
    return pa.table(as_texts, metadata=table.schema.metadata)


def _has_text(table: pa.Table, task: Task) -> pa.ChunkedArray:
    return pc.not_equal(pc.utf8_trim_whitespace(table[task.text_column]), "").fill_null(False)


def _ids(table: pa.Table, first: int) -> pa.Array:
    if column := find_column(table.schema, "id"):
        return table[column]
    return pa.array(np.arange(first, first + table.num_rows))


def _check_ids(source: Source) -> None:
    if (column := find_column(source.schema, "id")) is None:
        return
    first_rows: dict[str, int] = {}
    ids = (str(cell) for batch in source.batches() for cell in batch[column].to_pylist())
    for row, value in enumerate(ids, 1):
        if first_rows.setdefault(value, row) != row:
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
        _inputs(table, task, columns)
        .append_column("_id", as_text(_ids(table, 0)))
        .append_column("_label", label_column(labels))
        .append_column("_explanation", pa.array(explanations, pa.string()))
    )
    usable = rows.filter(pc.and_(_has_text(rows, task), answers_of(task).answered(labels)))
    if skipped := rows.num_rows - usable.num_rows:
        logger.warning(
            "%d rows of %s lack a text or a label, and are left out.", skipped, source.name
        )
    return usable


def _require_labels(inputs: Inputs, names: str) -> None:
    task = inputs.task
    present = np.flatnonzero(answers_of(task).totals(choices_of(inputs.labelled)))
    if len(present) < (1 if task.multi_label else 2):
        found = f"only rows of '{task.classes[present[0]]}'" if len(present) else "no usable rows"
        raise TellwhyError(f"There are {found} in {names}. Add rows of at least two labels.")


def _report_overlap(inputs: Inputs) -> None:
    def shared(names: list[str]) -> int:
        trained = set(map(repr, inputs.labelled.select(names).to_pylist()))
        return sum(repr(row) in trained for row in inputs.validation.select(names).to_pylist())

    if len(inputs.labelled) and (texts := shared([inputs.task.text_column])):
        logger.warning(
            "%d of %d validation rows have a text that also occurs in training (%d are the same "
            "row), so validation scores may flatter.",
            texts,
            len(inputs.validation),
            shared(inputs.columns),
        )
