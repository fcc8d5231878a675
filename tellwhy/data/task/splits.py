"""Repeatable parts of a table."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray

from tellwhy.data.io.reading import Source

VALIDATION_SHARE = 0.2


def validation_mask(labels: ArrayLike, seed: int) -> NDArray[np.bool_]:
    """Which rows to hold out: a fifth, leaving each label at least one row to train on."""
    random, labels = np.random.default_rng(seed), np.asarray(labels)
    held = np.zeros(len(labels), dtype=bool)
    if labels.ndim > 1:  # a row counts for several labels, so no label's share can be exact
        left, wanted = labels.sum(0), max(1, round(VALIDATION_SHARE * len(labels)))
        for row in random.permutation(len(labels)):
            if wanted and (left > labels[row])[labels[row] > 0].all():
                held[row], left, wanted = True, left - labels[row], wanted - 1
        return held
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        count = min(len(rows) - 1, max(1, round(VALIDATION_SHARE * len(rows))))
        held[random.choice(rows, count, replace=False)] = True
    return held


def sample(table: pa.Table, rows: int | None, seed: int) -> pa.Table:
    """At most `rows` rows, in their order."""
    if rows is None or rows >= table.num_rows:
        return table
    return table.take(np.sort(np.random.default_rng(seed).permutation(table.num_rows)[:rows]))


def spread(rows: int, most: int) -> NDArray[np.integer]:
    """At most `most` positions among `rows` rows, evenly spaced."""
    return np.arange(count := min(rows, most)) * rows // count


def rows_at(source: Source, positions: NDArray[np.integer]) -> pa.Table:
    """The rows at ascending positions, without holding the others."""
    first, kept = 0, []
    for batch in source.batches():
        start, end = np.searchsorted(positions, [first, first + len(batch)])
        kept.append(batch.take(positions[start:end] - first))
        first += len(batch)
    return pa.concat_tables(kept).combine_chunks()


def digest(batches: Iterable[pa.Table]) -> str:
    """A hash of the rows' contents, which does not depend on where their file is."""
    state = hashlib.sha256()
    for batch in batches:
        for piece in batch.to_batches(4096):
            state.update("".join(map(repr, piece.to_pylist())).encode())
    return state.hexdigest()
