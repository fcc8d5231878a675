"""The one inference path: a function from Arrow to Arrow, in this process or on Ray Data actors."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Protocol

import pyarrow as pa

from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.engine import actors
from tellwhy.engine.actors import ROWS_PER_PART, BatchFunction, read_part, write_part
from tellwhy.engine.autoscaling import grow_to
from tellwhy.engine.cluster import connect, is_given, logs_to
from tellwhy.engine.nodes import gpu_count, require_shared
from tellwhy.engine.planning import Layout
from tellwhy.progress import bars

logger = logging.getLogger(__name__)

_ROWS_PER_LIGHT_BATCH = 65536
# Below this many encoder passes, starting Ray would take longer than it saves.
_PASSES_WORTH_A_CLUSTER = 200_000


class CostedFunction(BatchFunction, Protocol):
    @property
    def passes_per_row(self) -> int: ...

    @property
    def can_use_gpu(self) -> bool: ...

    @property
    def models(self) -> list[str]:
        """The folders or names that it will load."""


def map_source(
    function: CostedFunction, source: Source, workers: int | None = None, work: Place | None = None
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each batch and `function` of it, in order.

    `work` is a folder for this very job. With it the rows stream through parts, and a job that was
    killed goes on from those that it had finished.
    """
    passes = source.num_rows * function.passes_per_row
    size = ROWS_PER_PART if passes else _ROWS_PER_LIGHT_BATCH
    wants_actors = workers is not None or passes >= _PASSES_WORTH_A_CLUSTER
    results: Iterator[pa.Table] | None = None
    if wants_actors or (function.can_use_gpu and is_given()):
        with connect(workers) as cluster:
            if wants_actors or _gpus_are_elsewhere():
                layout = cluster.for_labelling(workers, function.can_use_gpu)
                if source.num_rows < size:
                    size = -(-source.num_rows // layout.workers)
                results = _map_on_actors(function, source, size, layout, work)
    if results is None:
        yield from _map_here(function, source, size, work if source.num_rows > size else None)
    else:
        yield from zip(source.batches(size), results, strict=True)


def _gpus_are_elsewhere() -> bool:
    """A head without a GPU leaves even a small job to the nodes that have one."""
    import torch

    if torch.cuda.is_available():
        return False
    grow_to(1)
    return bool(gpu_count())


def _results_in(work: Place, size: int) -> tuple[Place, set[Place]]:
    folder = work / f"results-{size}"
    if finished := {part for part in folder.children() if not part.name.startswith(".")}:
        logger.info("Resuming: %d parts of %d rows are labelled already.", len(finished), size)
    return folder, finished


def _map_on_actors(
    function: CostedFunction, source: Source, size: int, layout: Layout, work: Place | None
) -> Iterator[pa.Table]:
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="tellwhy-"))
        stack.enter_context(logs_to(Place.at(Path(scratch, "ray.log"))))
        require_shared(work, function.models)
        logger.info("Labelling on %s.", layout)
        if work is None:
            tables = list(source.batches(size))
            return iter(actors.map_tables(function, tables, layout, "labelling"))
        folder, _ = _results_in(work, size)
        parts = actors.write_parts(source.batches(size), work / f"rows-{size}")
        return map(read_part, actors.map_parts(function, parts, folder, layout, "labelling"))


def _map_here(
    function: CostedFunction, source: Source, size: int, work: Place | None
) -> Iterator[tuple[pa.Table, pa.Table]]:
    folder, finished = _results_in(work, size) if work else (None, set())
    with bars() as shown:
        shown.update("labelling", 0, source.num_rows)
        for number, batch in enumerate(source.batches(size)):

            def report(
                done: int, total: int, start: int = number * size, rows: int = len(batch)
            ) -> None:
                shown.update("labelling", start + rows * done // total, source.num_rows)

            part = folder and folder / actors.part_name(number)
            if part and part in finished:
                results = read_part(part)
            else:
                results = function(batch, report)
                if part:
                    write_part(results, part)
            yield batch, results
            report(1, 1)
