"""The one inference path: a function from Arrow to Arrow, in this process or on Ray Data actors."""

import json
import logging
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.data.io.pieces import Piece
from tellwhy.data.io.reading import LARGE_BYTES, Source
from tellwhy.data.io.writing import append_columns
from tellwhy.data.storage.places import Place
from tellwhy.engine import mapping
from tellwhy.engine.autoscaling import grow_to
from tellwhy.engine.cluster import connect, is_given, logs_to
from tellwhy.engine.mapping import MOST_ROWS_PER_PIECE, ROWS_PER_PIECE, Rows
from tellwhy.engine.nodes import gpu_count, require_shared, worker_nodes
from tellwhy.engine.planning import Cluster, Layout
from tellwhy.machine import cores, may_use_gpu, without_gpu
from tellwhy.models.model import OnProgress

logger = logging.getLogger(__name__)

# Below this many encoder passes, starting Ray would take longer than it saves.
_PASSES_WORTH_A_CLUSTER = 200_000
_VALUES_PER_PIECE = 4_000_000
_ROW_WARNINGS = b"tellwhy.doubts"  # as unfinished jobs have it stored


class BatchFunction(Protocol):
    def __call__(self, table: pa.Table, report: OnProgress | None = None) -> pa.Table: ...


class CostedFunction(BatchFunction, Protocol):
    @property
    def passes_per_row(self) -> int: ...

    @property
    def can_use_gpu(self) -> bool: ...

    @property
    def values_per_row(self) -> int:
        """About how many results a row gets."""

    @property
    def models(self) -> list[str]:
        """The folders or names that it will load."""


def joined(rows: pa.Table, results: pa.Table) -> pa.Table:
    return append_columns(rows, dict(zip(results.column_names, results.columns, strict=True)))


def with_row_warnings(results: pa.Table, row_warnings: Mapping[str, int]) -> pa.Table:
    """Warnings, each with {} for its count of rows, which a job adds up and logs once."""
    return (
        results.replace_schema_metadata({_ROW_WARNINGS: json.dumps(row_warnings)})
        if row_warnings
        else results
    )


def row_warnings_in(results: pa.Table) -> dict[str, int]:
    return json.loads((results.schema.metadata or {}).get(_ROW_WARNINGS, "{}"))


def log_row_warnings(row_warnings: Mapping[str, int]) -> None:
    for warning, rows in row_warnings.items():
        if rows:  # not `format`, as a warning may quote the user's text
            logger.warning("%s", warning.replace("{}", f"{rows:,}", 1))


@dataclass
class Planner:
    """Decides where a source is labelled, and keeps Ray running for as long as that needs it."""

    source: Source
    workers: int | None
    gpus: int | None
    stack: ExitStack
    cluster: Cluster | None = None

    @property
    def wants_workers(self) -> bool:
        """Whether workers were asked for, or a cluster can keep a large input off the driver."""
        return bool(self.workers or self.gpus) or self._is_for_the_cluster

    @property
    def _is_for_the_cluster(self) -> bool:
        return self.source.size > LARGE_BYTES and is_given()

    def connect(self) -> Cluster:
        if self.cluster is None:
            self.cluster = self.stack.enter_context(connect(self.workers))
            scratch = self.stack.enter_context(tempfile.TemporaryDirectory(prefix="tellwhy-"))
            self.stack.enter_context(logs_to(Place.at(Path(scratch, "ray.log"))))
        return self.cluster

    def layout_for(self, function: CostedFunction, work: Place | None = None) -> Layout:
        """`work` is a folder that the workers will write to."""
        if self.gpus and not function.can_use_gpu:
            logger.warning("This model has no use for a GPU, so it labels on CPUs.")
        if not self.needs_actors(function):
            return Layout(1, cores(), use_gpu=False, in_process=True)
        gpus = self.gpus if function.can_use_gpu else 0
        layout = self.connect().for_labelling(self.workers, gpus)
        require_shared(work, function.models)
        logger.info("Labelling on %s.", layout)
        return layout

    def pieces_for(self, function: CostedFunction, layout: Layout) -> list[Piece]:
        rows = self.source.num_rows
        size = mapping.rows_per_piece(rows) if function.passes_per_row else MOST_ROWS_PER_PIECE
        size = min(size, max(ROWS_PER_PIECE, _VALUES_PER_PIECE // function.values_per_row))
        return self.source.pieces(size if rows > size else max(1, -(-rows // layout.workers)))

    def needs_actors(self, function: CostedFunction) -> bool:
        passes = self.source.num_rows * function.passes_per_row
        if self.workers or passes >= _PASSES_WORTH_A_CLUSTER:
            return True
        if function.can_use_gpu and (self.gpus or self._gpus_need_reserving):
            return True
        return self._is_for_the_cluster and bool(self.connect() and worker_nodes())

    @cached_property
    def _gpus_need_reserving(self) -> bool:
        """Whether there is a cluster with GPUs, of which this process has reserved none."""
        if self.gpus == 0 or not is_given() or may_use_gpu():
            return False
        self.connect()
        grow_to(1)
        return bool(gpu_count())


@contextmanager
def planning(
    source: Source, workers: int | None = None, gpus: int | None = None
) -> Iterator[Planner]:
    """Checks a large source on workers, if they will label it."""
    with ExitStack() as stack:
        if workers or gpus is not None:  # any GPUs are then the actors'
            stack.enter_context(without_gpu())
        planner = Planner(source, workers, gpus, stack)
        if planner.wants_workers and source.size > LARGE_BYTES:
            planner.connect()
            mapping.check_on_workers(source)
        yield planner


def map_source(
    function: CostedFunction, source: Source, workers: int | None = None
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each batch and `function` of it, in order, in this process's memory."""
    with planning(source, workers) as planner:
        layout = planner.layout_for(function)
        pieces = planner.pieces_for(function, layout)
        if layout.in_process:
            pairs = mapping.stream_results(partial(_pair, function), pieces, layout, "labelling")
        else:
            call = partial(results_of, function)
            results = list(mapping.stream_results(call, pieces, layout, "labelling"))
            pairs = zip(map(Piece.read, pieces), results, strict=True)
    row_warnings: Counter[str] = Counter()
    for rows, table in pairs:
        row_warnings.update(row_warnings_in(table))
        yield rows, table.replace_schema_metadata()
    log_row_warnings(row_warnings)


def results_of(function: BatchFunction, rows: Rows) -> pa.Table:
    return function(rows.table, rows.report)


def _pair(function: BatchFunction, rows: Rows) -> tuple[pa.Table, pa.Table]:
    return rows.table, results_of(function, rows)


def map_dataset(function: BatchFunction, dataset: Any) -> Any:
    """A user's Ray dataset with the columns of `function` added, lazily."""
    from tellwhy.engine.ray_data import map_batches

    return map_batches(partial(_with_results, function), dataset, ROWS_PER_PIECE)


def _with_results(function: BatchFunction, table: pa.Table) -> pa.Table:
    return joined(table, function(table))
