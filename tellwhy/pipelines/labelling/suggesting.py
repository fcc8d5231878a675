"""The rows most worth explaining next: unsure, and unlike those that are covered or chosen."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from tellwhy.data.io.columns import as_text
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import append_columns
from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import joined, map_source
from tellwhy.models.elv.quotes import words
from tellwhy.models.labeller import probabilities_in
from tellwhy.pipelines.labelling.opening import Opened
from tellwhy.pipelines.labelling.predicting import LabelBatch

_CANDIDATES = 2000
_NUMBER_BINS = (2, 4, 8)  # so that near numbers share more than far ones


def worth_explaining(opened: Opened, source: Source, count: int) -> pa.Table:
    """The rows, best first, with their `row` number and results."""
    positions = spread(source.num_rows, max(_CANDIDATES, count))
    rows = rows_at(source, positions)
    function = LabelBatch(opened.labeller(source.batches), [opened.location])
    results = pa.concat_tables(part for _, part in map_source(function, Source.from_table(rows)))
    doubt = 1 - answers_of(opened.task).margin(probabilities_in(opened.task, results))
    likeness = _likeness(without_target(rows, opened.task))
    covered = doubt < np.median(doubt)
    nearest = likeness[:, covered].max(axis=1, initial=0)
    chosen: list[int] = []
    for _ in range(min(count, len(rows))):
        worth = doubt**2 * (1.01 - nearest)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        nearest = np.maximum(nearest, likeness[chosen[-1]])
    shown = joined(rows, results.select(["prediction", "confidence"]))
    return append_columns(shown, {"row": pa.array(positions + 1)}).take(chosen)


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
        return [words(cell or "") for cell in cells]
    ranks = np.searchsorted(np.sort(numbers), numbers) / len(numbers)
    return [[f"{int(rank * bins)}/{bins}" for bins in _NUMBER_BINS] for rank in ranks]
