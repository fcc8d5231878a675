"""Batch functions over parts that the driver wrote. New callers use `mapping`."""

from collections.abc import Iterable, Sequence
from functools import partial

import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.engine import mapping, parts
from tellwhy.engine.inference import BatchFunction, joined, map_dataset, results_of
from tellwhy.engine.mapping import InPrecision
from tellwhy.engine.planning import Layout

__all__ = ["BatchFunction", "InPrecision", "joined", "map_dataset"]

ROWS_PER_PART = mapping.ROWS_PER_PIECE


def read_part(part: Place) -> pa.Table:
    return parts.from_bytes(part.read())


def write_parts(batches: Iterable[pa.Table], folder: Place) -> list[Place]:
    return [parts.write_part(t, folder / f"{n:08d}.arrow").place for n, t in enumerate(batches)]


def map_parts(
    function: BatchFunction, given: Sequence[Place], folder: Place, layout: Layout, name: str
) -> list[Place]:
    pieces = [parts.Part(place, len(read_part(place))) for place in given]
    done = mapping.map_pieces(partial(results_of, function), pieces, folder, layout, name)
    return [part.place for part in done]
