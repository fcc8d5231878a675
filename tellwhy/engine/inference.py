"""The one inference path: a function from Arrow to Arrow, in this process or on Ray Data actors."""

import os
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.data.reading import Source
from tellwhy.data.writing import append_columns
from tellwhy.engine.cluster import Layout, connect, logs_to
from tellwhy.errors import TellwhyError, WorkerError, last_line
from tellwhy.models.labeller import Report
from tellwhy.progress import bars

ROWS_PER_PART = 2048
_ROWS_PER_LIGHT_BATCH = 65536
# Below this many encoder passes, starting Ray would take longer than it saves.
_PASSES_WORTH_A_CLUSTER = 200_000
_ATTEMPTS = 2


class BatchFunction(Protocol):
    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table: ...


class CostedFunction(BatchFunction, Protocol):
    @property
    def passes_per_row(self) -> int: ...


@dataclass(frozen=True)
class InPrecision:
    """A batch function for actors, which runs in a training run's precision."""

    function: BatchFunction
    bf16: bool | None

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        from tellwhy.models.precision import choose_bf16
        from tellwhy.models.pretrained import default_device

        choose_bf16(self.bf16, default_device())
        return self.function(table, report)


def joined(rows: pa.Table, results: pa.Table) -> pa.Table:
    return append_columns(rows, dict(zip(results.column_names, results.columns, strict=True)))


def map_source(
    function: CostedFunction, source: Source, workers: int | None = None, near: Path | None = None
) -> Iterator[tuple[pa.Table, pa.Table]]:
    """Each batch and `function` of it, in order. Actors get rows through a folder in `near`."""
    passes_per_row = function.passes_per_row
    size = ROWS_PER_PART if passes_per_row else _ROWS_PER_LIGHT_BATCH
    if workers is None and source.num_rows * passes_per_row < _PASSES_WORTH_A_CLUSTER:
        yield from _map_here(function, source, size)
        return
    size = min(size, -(-source.num_rows // (workers or 1)))
    with tempfile.TemporaryDirectory(prefix=".tellwhy-", dir=near) as scratch:
        folder = Path(scratch).resolve()
        parts = write_parts(source.batches(size), folder / "rows")
        with connect(workers) as layout, logs_to(folder / "ray.log"):
            results = map_parts(function, parts, folder / "results", layout, "labelling")
        yield from zip(map(read_part, parts), map(read_part, results), strict=True)


def _map_here(
    function: BatchFunction, source: Source, size: int
) -> Iterator[tuple[pa.Table, pa.Table]]:
    with bars() as shown:
        finished = 0
        shown.update("labelling", 0, source.num_rows)
        for batch in source.batches(size):

            def report(
                done: int, total: int, start: int = finished, rows: int = len(batch)
            ) -> None:
                shown.update("labelling", start + rows * done // total, source.num_rows)

            yield batch, function(batch, report)
            finished += batch.num_rows
            shown.update("labelling", finished, source.num_rows)


def read_part(path: Path) -> pa.Table:
    with pa.OSFile(str(path)) as file:
        return pa.ipc.open_stream(file).read_all()


def write_part(table: pa.Table, path: Path) -> None:
    """A part that exists is whole."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    with pa.ipc.new_stream(str(partial), table.schema) as writer:
        writer.write_table(table)
    partial.replace(path)


def write_parts(batches: Iterable[pa.Table], folder: Path) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    parts = []
    for number, batch in enumerate(batches):
        parts.append(folder / f"{number:08d}.arrow")
        write_part(batch, parts[-1])
    return parts


def map_parts(
    function: BatchFunction, parts: Sequence[Path], folder: Path, layout: Layout, name: str
) -> list[Path]:
    """Write `function` of each part to `folder`, skipping the parts that are there already.

    Only paths pass through the driver, so the rows may be far larger than its memory.
    """
    import ray.data

    folder.mkdir(parents=True, exist_ok=True)
    results = [folder / part.name for part in parts]
    for attempts_left in reversed(range(_ATTEMPTS)):
        pending = [{"part": str(part)} for part in parts if not (folder / part.name).exists()]
        if not pending:
            break
        finished = ray.data.from_items(pending, override_num_blocks=len(pending)).map_batches(
            _PartActor,
            fn_constructor_args=(pickle.dumps(function), folder, layout),
            compute=ray.data.ActorPoolStrategy(size=min(layout.workers, len(pending))),
            batch_size=1,
            num_gpus=int(layout.use_gpu),
            max_restarts=0,  # Ray would retry a part that exhausts the memory for ever
        )
        try:
            with bars() as shown:
                done = len(parts) - len(pending)
                shown.update(name, done, len(parts))
                for _ in finished.iter_batches(batch_size=1, prefetch_batches=0):
                    done += 1
                    shown.update(name, done, len(parts))
        except ray.exceptions.RayError as error:
            if isinstance(cause := getattr(error, "cause", None), TellwhyError):
                raise cause from None
            if not attempts_left:
                raise WorkerError(f"A worker failed while {name}: {last_line(error)}") from None
    return results


class _PartActor:
    def __init__(self, function: bytes, folder: Path, layout: Layout) -> None:
        if not layout.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        self._function: BatchFunction = pickle.loads(function)
        self._folder, self._threads = folder, layout.threads

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        import torch

        torch.set_num_threads(self._threads)  # here, as the count is kept for each calling thread
        for part in map(Path, batch["part"]):
            write_part(self._function(read_part(part)), self._folder / part.name)
        return batch


def map_dataset(function: BatchFunction, dataset: Any) -> Any:
    """A user's Ray dataset with the columns of `function` added, lazily."""
    import ray.data

    gpus = int(ray.cluster_resources().get("GPU", 0))
    return dataset.map_batches(
        _BatchActor,
        fn_constructor_args=(pickle.dumps(function),),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=gpus or None),
        batch_size=ROWS_PER_PART,
        batch_format="pyarrow",
        num_gpus=min(gpus, 1),
    )


class _BatchActor:
    def __init__(self, function: bytes) -> None:
        self._function: BatchFunction = pickle.loads(function)

    def __call__(self, table: pa.Table) -> pa.Table:
        return joined(table, self._function(table))
