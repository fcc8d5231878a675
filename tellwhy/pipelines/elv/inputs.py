"""An ELV run's rows. All but a large pool are checked before any worker starts."""

import logging
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.answers.runs import pool_of, store_if_any
from tellwhy.answers.store import AnswerStore
from tellwhy.config.elv import ElvRun
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source, open_sources
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.splits import digest, validation_mask
from tellwhy.data.task.targets import true_labels, with_target, without_target
from tellwhy.data.task.texts import select_columns
from tellwhy.engine.cluster import connect, is_given
from tellwhy.engine.mapping import check_on_workers, read_on_worker
from tellwhy.errors import TellwhyError
from tellwhy.explanations.table.sampling import Batches
from tellwhy.models.arrays import as_matrix
from tellwhy.models.text.passages import TextReader
from tellwhy.models.text.plan import Plan, plan_for_training
from tellwhy.pipelines.elv.answered import AnsweredRows, answered_rows, label_column

logger = logging.getLogger(__name__)

OWN_COLUMNS = ["_id", "_label", "_explanation", "_by_teacher"]

_NO_ROWS = pa.schema(
    {"_label": pa.int64(), "_explanation": pa.string(), "_by_teacher": pa.bool_()}
).empty_table()
_DIGESTED_ROWS = 512
_PLANNED_ROWS = 2000


@dataclass(frozen=True)
class Inputs:
    """Tables hold the input columns as text, and then `OWN_COLUMNS`."""

    task: Task
    plan: Plan
    columns: list[str]  # those that hold the text and what goes with it
    pool: Source | None
    is_pool_small: bool
    labelled: pa.Table  # the files' rows, then the answers that are not the audit's
    validation: pa.Table
    audit: pa.Table  # a person's answers for rows that were drawn at random
    rows_from_files: int = 0
    is_explained: bool = False  # whether one of those has an explanation
    answered: str | None = None  # a digest of all answers
    answers: AnsweredRows | None = None

    def held_out(self, seed: int) -> Self:
        """Holds out validation rows, from those without an explanation if there are enough."""
        labels = choices_of(self.labelled)
        plain = self.labelled["_explanation"].is_null().to_numpy()
        candidates = plain if plain.mean() >= 0.5 else np.ones_like(plain)
        # Copies of a text go together, or validation would reward learning it by heart.
        hashes = self.plan.reader.hashes(self.labelled)
        firsts = np.unique(hashes[candidates], return_index=True)[1]
        firsts = np.flatnonzero(candidates)[np.sort(firsts)]
        held = np.isin(hashes, hashes[firsts[validation_mask(labels[firsts], seed)]])
        if not held.any():
            raise TellwhyError("There are too few rows to validate on. Add rows, or 'validation'.")
        logger.info("There is no validation file: holding out %d of the labelled rows.", held.sum())
        return replace(
            self, labelled=self.labelled.filter(~held), validation=self.labelled.filter(held)
        )

    def rows_digest(self) -> str:
        """Returns a digest of the rows from files, whose `_by_teacher` is null."""
        tables = (t.filter(t["_by_teacher"].is_null()) for t in (self.labelled, self.validation))
        return digest(t.select([*self.columns, *OWN_COLUMNS[:3]]) for t in tables if len(t))

    def pool_digest(self) -> str:
        """Returns a digest of the pool's rows, for which it reads them all."""

        def batches() -> Iterator[pa.Table]:
            done = 0
            for batch in self.pool.batches(_DIGESTED_ROWS) if self.pool else ():
                rows = pool_rows(batch, self.plan.reader, done)
                yield rows.select([*self.columns, "_id"])
                done += len(batch)

        return digest(batches())


def read_inputs(run: ElvRun) -> Inputs:
    task = load_task(run.task)
    pool_path = run.pool if run.method == "elv-est" else None
    paths = [run.explained, run.train, run.validation, pool_path]
    opened = open_sources(paths, run.read)
    first, pool = opened[next(filter(None, paths))], opened[pool_path] if pool_path else None
    is_pool_small = bool(pool and pool.is_checked)
    plan = plan_for_training(task, _first_rows(first), first.name)
    reader = plan.reader
    columns = reader.columns_in(first.schema)
    inputs = Inputs(task, plan, columns, pool, is_pool_small, _NO_ROWS, _NO_ROWS, _NO_ROWS)
    if sources := [opened[path] for path in (run.explained, run.train) if path]:
        rows = pa.concat_tables([_labelled(s, reader) for s in sources], promote_options="default")
        is_explained = rows["_explanation"].null_count < len(rows)
        inputs = replace(
            inputs, labelled=rows, rows_from_files=len(rows), is_explained=is_explained
        )
        _require_labels(inputs, " and ".join(source.name for source in sources))
        if run.explained and run.explanations.use and not is_explained:
            raise TellwhyError(
                f"No row of {run.explained} is explained. Add a column 'explanation' and fill it "
                "in for some rows, or give the file as 'train'."
            )
    answered = pool or (pool_of(run) if run.pool else opened.get(str(run.train), first))
    if store := store_if_any(run, task, answered):
        inputs = _with_answers(inputs, store)
    if run.validation:
        inputs = replace(inputs, validation=_labelled(opened[run.validation], reader))
        if not len(inputs.validation):
            raise TellwhyError(f"{run.validation} has no row with both a text and a label.")
        _report_overlap(inputs)
    if pool and is_pool_small:
        reader.columns_in(pool.schema, pool.name)
        _check_ids(pool)
    return inputs


def _first_rows(source: Source) -> pa.Table:
    """On a cluster, workers read a large source."""
    if source.is_checked:
        return _head(source.batches)
    with connect() if is_given() else nullcontext():
        check_on_workers(source)
        return read_on_worker(_head, source)


def _head(batches: Batches) -> pa.Table:
    first = next(iter(batches()))
    return first.take(np.arange(min(len(first), _PLANNED_ROWS)))


def _with_answers(inputs: Inputs, store: AnswerStore) -> Inputs:
    def as_inputs(table: pa.Table) -> tuple[pa.Table, pa.Array]:
        rows = _inputs(table, inputs.plan.reader)
        return rows, _has_text(rows, inputs.plan.reader)

    if (found := answered_rows(store, as_inputs)) is None:
        return inputs
    tables = [inputs.labelled] * bool(len(inputs.labelled)) + [found.labelled]
    return replace(
        inputs,
        labelled=pa.concat_tables(tables, promote_options="default"),
        audit=found.audited,
        answered=digest([found.labelled, found.audited]),
        answers=found,
    )


def choices_of(rows: pa.Table) -> Choices:
    """The answers in `_label`."""
    column = rows["_label"]
    return as_matrix(column) if pa.types.is_fixed_size_list(column.type) else column.to_numpy()


def pool_rows(table: pa.Table, reader: TextReader, first_row: int) -> pa.Table:
    """The rows that have a text, with `_id` and `_row`. Labels left in the pool are never read."""
    rows = _inputs(table, reader).append_column("_id", _ids(table, first_row))
    rows = rows.append_column("_row", pa.array(first_row + np.arange(len(table))))
    return rows.filter(_has_text(rows, reader))


def _inputs(table: pa.Table, reader: TextReader) -> pa.Table:
    """The text's columns, and any other that the task's explanations might speak of."""
    task, chosen = reader.task, select_columns(table, reader.columns_in(table.schema))
    cells = dict(zip(chosen.column_names, chosen.columns, strict=True))
    taken = {find_column(table.schema, name) for name in (*cells, "explanation")}
    for name in without_target(table, task).column_names if task.explanations else ():
        if name not in taken and not name.startswith("_"):
            cells[name] = table[name]
    as_texts = {name: as_text(column) for name, column in cells.items()}
    return pa.table(as_texts, metadata=table.schema.metadata)


def _has_text(table: pa.Table, reader: TextReader) -> pa.Array:
    return pc.not_equal(pc.utf8_trim_whitespace(reader.joined(table)), "")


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


def _labelled(source: Source, reader: TextReader) -> pa.Table:
    task = reader.task
    source = with_target(source, task)
    reader.columns_in(source.schema, source.name)
    _check_ids(source)
    labels, table = true_labels(source, task), source.table()
    column = find_column(table.schema, "explanation")
    cells = as_text(table[column]).to_pylist() if column else [None] * table.num_rows
    explanations = [(cell or "").strip() or None for cell in cells]
    rows = (
        _inputs(table, reader)
        .append_column("_id", as_text(_ids(table, 0)))
        .append_column("_label", label_column(labels))
        .append_column("_explanation", pa.array(explanations, pa.string()))
        .append_column("_by_teacher", pa.nulls(len(table), pa.bool_()))
    )
    usable = rows.filter(pc.and_(_has_text(rows, reader), label_space(task).answered(labels)))
    if skipped := rows.num_rows - usable.num_rows:
        logger.warning(
            "%d rows of %s lack a text or a label, and are left out.", skipped, source.name
        )
    return usable


def _require_labels(inputs: Inputs, names: str) -> None:
    task = inputs.task
    present = np.flatnonzero(label_space(task).totals(choices_of(inputs.labelled)))
    if len(present) < (1 if task.multi_label else 2):
        found = f"only rows of '{task.classes[present[0]]}'" if len(present) else "no usable rows"
        raise TellwhyError(f"There are {found} in {names}. Add rows of at least two labels.")


def _report_overlap(inputs: Inputs) -> None:
    def shared(names: list[str]) -> int:
        trained = set(map(repr, inputs.labelled.select(names).to_pylist()))
        return sum(repr(row) in trained for row in inputs.validation.select(names).to_pylist())

    if len(inputs.labelled) and (texts := shared(inputs.columns[:1])):
        logger.warning(
            "%d of %d validation rows have a text that also occurs in training (%d are the same "
            "row), so validation scores may flatter.",
            texts,
            len(inputs.validation),
            shared(inputs.columns),
        )
