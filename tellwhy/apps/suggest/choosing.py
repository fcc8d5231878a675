"""Rows to label or explain next: drawn at random, or those that a model is unsure of."""

import re
from collections.abc import Container
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from tellwhy.apps.suggest.spreadsheet import EXPLANATION, to_fill_in
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import append_columns
from tellwhy.data.task.answer_log import cells_of, row_key
from tellwhy.data.task.definition import Task
from tellwhy.data.task.drawing import draw
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import joined, map_source
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.results import probabilities_in
from tellwhy.pipelines.predict.predicting import LabelBatch

_CANDIDATES = 2000
_NUMBER_BINS = (2, 4, 8)  # so that near numbers share more than far ones


def at_random(
    task: Task,
    source: Source,
    count: int,
    answered: Container[str],
    opened: OpenModel | None = None,
) -> pa.Table:
    """The next rows in the order of their keys, with the guesses of a model if one is given.

    People tend to agree with a guess, so the rows count as a random sample only without one.
    """
    drawn = draw(source, task, count, lambda row: row.key not in answered)
    positions = np.array([row.position for row in drawn], np.int64)
    _require_rows(len(positions), source)
    rows = rows_at(source, np.sort(positions)).take(positions.argsort().argsort())
    if opened:
        return _with_guesses(rows, _results(opened, source, rows), positions, task)
    known = (find_column(rows.schema, name) for name in (task.target, EXPLANATION))
    shown = append_columns(
        rows.drop_columns(list(filter(None, known))), {"row": pa.array(positions + 1)}
    )
    return to_fill_in(rows, shown, task, random=True)


def most_unsure(
    opened: OpenModel, source: Source, count: int, answered: Container[str]
) -> pa.Table:
    """Rows that are unsure, and unlike those that are sure or already chosen. The best is first."""
    positions = spread(source.num_rows, max(_CANDIDATES, count))
    rows = rows_at(source, positions)
    is_open = np.array([row_key(row) not in answered for row in cells_of(rows, opened.task)])
    rows, positions = rows.filter(is_open), positions[is_open]
    _require_rows(len(rows), source)
    results = _results(opened, source, rows)
    doubt = 1 - label_space(opened.task).margin(probabilities_in(opened.task, results))
    likeness = _likeness(without_target(rows, opened.task))
    covered = doubt < np.median(doubt)
    nearest = likeness[:, covered].max(axis=1, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        worth = doubt**2 * (1.01 - nearest)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        nearest = np.maximum(nearest, likeness[chosen[-1]])
    return _with_guesses(rows, results, positions, opened.task).take(chosen)


def _require_rows(count: int, source: Source) -> None:
    if not count:
        raise TellwhyError(f"You have answered every row of {source.name}. Add rows to it.")


def _results(opened: OpenModel, source: Source, rows: pa.Table) -> pa.Table:
    function = LabelBatch(opened.model_for(source.batches), [opened.location])
    return pa.concat_tables(part for _, part in map_source(function, Source.from_table(rows)))


def _with_guesses(
    rows: pa.Table, results: pa.Table, positions: NDArray[np.integer], task: Task
) -> pa.Table:
    shown = joined(rows, results.select(["prediction", "confidence"]))
    return to_fill_in(
        rows, append_columns(shown, {"row": pa.array(positions + 1)}), task, random=False
    )


def _likeness(table: pa.Table) -> NDArray[np.floating]:
    """[rows, rows]: the cosine over each row's words, and the bins that its numbers fall in."""
    terms: list[list[str]] = [[""] for _ in range(len(table))]
    for name, column in zip(table.column_names, table.columns, strict=True):
        for own, found in zip(terms, _terms(as_text(column).to_pylist()), strict=True):
            own += (f"{name} {term}" for term in found)
    # A word that only one row has, such as its id, makes that row like no other.
    vectors = TfidfVectorizer(analyzer=list, min_df=min(2, len(table))).fit_transform(terms)
    return (vectors @ vectors.T).toarray()


def _terms(cells: list[Any]) -> list[list[str]]:
    try:
        numbers = np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return [re.findall(r"\w+", (cell or "").casefold()) for cell in cells]
    ranks = np.searchsorted(np.sort(numbers), numbers) / len(numbers)
    return [[f"{int(rank * bins)}/{bins}" for bins in _NUMBER_BINS] for rank in ranks]
