"""Rows to label or explain next: drawn at random, or those that a model is unsure of."""

import re
from itertools import filterfalse, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from tellwhy.answers.pool import Pool
from tellwhy.answers.store import AnswerStore
from tellwhy.apps.suggest.spreadsheet import reason_column, to_fill_in
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import append_columns
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import joined, map_source
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.results import probabilities_in, result_names
from tellwhy.pipelines.predict.predicting import LabelBatch

_CANDIDATES = 2000
_NUMBER_BINS = (2, 4, 8)  # so that near numbers share more than far ones


def at_random(store: AnswerStore, count: int, opened: OpenModel | None = None) -> pa.Table:
    """The next rows in the order of their keys, with the guesses of a model if one is given.

    People tend to agree with a guess, so the rows count as a random sample only without one.
    """
    pool, task = store.pool, store.task
    keys = list(islice(filterfalse(store.is_answered, pool.positions), count))
    _require_rows(len(keys), pool.source)
    rows, positions = pool.table(keys), [pool.positions[key] for key in keys]
    if opened:
        shown = _with_guesses(rows, _results(opened, pool.source, rows))
    else:
        known = (find_column(rows.schema, name) for name in (task.target, reason_column(task)))
        guesses = set(result_names(rows.column_names)).difference(pool.text_columns)
        shown = rows.drop_columns([*guesses.union(filter(None, known))])
    return to_fill_in(pool, positions, _numbered(shown, positions), random=not opened)


def most_unsure(
    opened: OpenModel, source: Source, count: int, store: AnswerStore | None
) -> pa.Table:
    """Rows that are unsure, and unlike those that are sure or already chosen. The best is first."""
    positions = spread(source.num_rows, max(_CANDIDATES, count))
    if store:
        positions = positions[[not store.is_answered(store.pool.rows.keys[at]) for at in positions]]
    _require_rows(len(positions), source)
    rows = rows_at(source, positions)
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
    shown = _numbered(_with_guesses(rows, results).take(chosen), positions[chosen].tolist())
    if store:
        return to_fill_in(store.pool, positions[chosen].tolist(), shown, random=False)
    is_text = find_column(rows.schema, opened.task.text_column) is not None
    return to_fill_in(
        Pool(Source.from_table(rows), opened.task, is_text), chosen, shown, random=False
    )


def _require_rows(count: int, source: Source) -> None:
    if not count:
        raise TellwhyError(f"You have answered every row of {source.name}. Add rows to it.")


def _results(opened: OpenModel, source: Source, rows: pa.Table) -> pa.Table:
    function = LabelBatch(opened.model_for(source.batches), [opened.location])
    return pa.concat_tables(part for _, part in map_source(function, Source.from_table(rows)))


def _with_guesses(rows: pa.Table, results: pa.Table) -> pa.Table:
    return joined(rows, results.select(["prediction", "confidence"]))


def _numbered(rows: pa.Table, positions: list[int]) -> pa.Table:
    return append_columns(rows, {"row": pa.array([at + 1 for at in positions])})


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
