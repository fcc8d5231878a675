"""A sample of rows that depends on neither their order nor how they are cut into batches."""

import zlib
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import is_numeric
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.numbers import PLAIN_NUMBER

Batches = Callable[[], Iterable[pa.Table]]
Hashes = NDArray[np.uint64]

_ODD = np.uint64(0x9E3779B97F4A7C15)
_LONGEST_HASHED = 1000
_HASHED_BYTES = 64  # of a text's start; its end and its length count as well
_HELD_BYTES = 64_000_000  # a smaller input is not read a second time
_SAMPLE_BYTES = 32_000_000
_LEAST_ROWS = 400
_BUCKET_BITS = 20


def even_sample(batches: Batches, size: int) -> pa.Table:
    """Up to `size` rows, at even steps through the rows sorted by a hash of their cells.

    So a row that occurs many times has its fair share. It takes 8 bytes for each row of the input.
    Of very long rows it takes fewer.
    """
    hashed: list[Hashes] = []
    held: list[pa.Table] = []
    spent = 0
    for batch in batches():
        hashed.append(row_hashes(batch))
        spent += batch.nbytes
        held.append(batch)
        if spent > _HELD_BYTES:
            held.clear()
    if not hashed:
        return pa.table({})
    hashes = np.concatenate(hashed)
    while size > _LEAST_ROWS and size * spent > _SAMPLE_BYTES * len(hashes):
        size //= 2  # in coarse steps, so that a file's format rarely matters
    chosen = _ranked_at(hashes, spaced(len(hashes), size))
    positions, first, parts = np.sort(chosen), 0, []
    for batch in held or batches():
        own = slice(*np.searchsorted(positions, [first, first + len(batch)]))
        parts.append(batch.take(positions[own] - first))
        first += len(batch)
    return _joined(parts).take(np.searchsorted(positions, chosen))


def _ranked_at(hashes: Hashes, ranks: NDArray[np.integer]) -> NDArray[np.integer]:
    """`np.argsort(hashes)[ranks]`, by ranking only the rows that could be among those."""
    if len(hashes) <= 8 * len(ranks):
        return np.argsort(hashes)[ranks]
    ordered = np.sort(hashes)  # several times as quick as argsort
    wanted = ordered[ranks]
    is_near = np.zeros(1 << _BUCKET_BITS, bool)
    is_near[wanted >> (64 - _BUCKET_BITS)] = True
    near = np.flatnonzero(is_near[hashes >> (64 - _BUCKET_BITS)])
    near = near[np.argsort(hashes[near])]
    among_equals = ranks - np.searchsorted(ordered, wanted)
    return near[np.searchsorted(hashes[near], wanted) + among_equals]


def spaced(rows: int, size: int) -> NDArray[np.integer]:
    """Up to `size` positions among that many rows, at even steps."""
    return np.arange(rows) if rows <= size else (2 * np.arange(size) + 1) * rows // (2 * size)


def row_hashes(table: pa.Table) -> Hashes:
    hashes = np.zeros(len(table), np.uint64)
    for name, column in zip(table.column_names, table.columns, strict=True):
        salt = np.uint64(zlib.crc32(name.encode()) | 1)
        hashes += _mixed(_cell_hashes(cells.flat(column))) * salt
    return _mixed(hashes)


def _mixed(values: Hashes) -> Hashes:
    values = values ^ (values >> np.uint64(32))
    values *= _ODD
    values ^= values >> np.uint64(29)
    return values


def _cell_hashes(column: pa.Array) -> Hashes:
    """The same for a number and for its text, so that CSV and Parquet give one sample.

    An empty cell gets 0, as if its column were not there.
    """
    if is_numeric(column.type):
        return _number_hashes(column.cast(pa.float64(), safe=False))
    text = cells.shortened(cells.as_text(column), _LONGEST_HASHED)
    if (numbers := cells.cast_or_none(text, pa.float64())) is not None:
        return _number_hashes(numbers)
    encoded = text.fill_null("").dictionary_encode()
    distinct = pc.ascii_lower(encoded.dictionary)  # `True`, `TRUE` and `true` are one value
    plain = pc.match_substring_regex(distinct, rf"{PLAIN_NUMBER}|^[-+]?nan$")
    as_numbers = _number_hashes(pc.if_else(plain, distinct, None).cast(pa.float64()))
    hashes = np.where(plain.to_numpy(zero_copy_only=False), as_numbers, _text_hashes(distinct))
    return hashes[encoded.indices.to_numpy()]


def _number_hashes(numbers: pa.Array) -> Hashes:
    values = cells.as_floats(numbers)
    hashes = ~values.view(np.uint64)
    hashes[np.isnan(values)] = 0
    return hashes


def _text_hashes(text: pa.Array) -> Hashes:
    """Arrow has no hash function, so this reads the array's bytes eight at a time."""
    _, offset_bytes, data = text.buffers()
    offsets = np.frombuffer(offset_bytes, np.int32)[text.offset : text.offset + len(text) + 1]
    padded = np.concatenate([np.frombuffer(data or b"", np.uint8), np.zeros(8, np.uint8)])
    words: Hashes = np.ndarray(len(padded) - 7, np.uint64, padded, strides=(1,))
    starts, ends = offsets[:-1].astype(np.int64), offsets[1:]
    hashes = (ends - starts).astype(np.uint64)
    steps = range(0, min(_HASHED_BYTES, int(hashes.max(initial=0))), 8)
    for at in [*(starts + step for step in steps), np.maximum(ends - 8, starts)]:
        rows = np.flatnonzero(at < ends)
        beyond = 8 * (8 - np.minimum(ends[rows] - at[rows], 8)).astype(np.uint64)
        hashes[rows] = _mixed(hashes[rows] * _ODD + (words[at[rows]] << beyond))
    return hashes


def _joined(tables: list[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="permissive")
    except (pa.ArrowInvalid, pa.ArrowTypeError):  # a column changed its type along the way
        as_text = [
            pa.table({name: cells.as_text(cells.flat(table[name])) for name in table.column_names})
            for table in tables
        ]
        return pa.concat_tables(as_text, promote_options="default")
