"""Batch functions on Ray Data actors, over parts: small Arrow files, each whole if it exists."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.data.io.writing import append_columns
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import environment
from tellwhy.engine.nodes import gpu_count
from tellwhy.engine.planning import Layout
from tellwhy.errors import TellwhyError, WorkerError, last_line
from tellwhy.models.labeller import Report
from tellwhy.progress import bars

ROWS_PER_PART = 2048
_FRUITLESS_ATTEMPTS = 2


class BatchFunction(Protocol):
    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table: ...


Job = Callable[[BatchFunction], Any]


@dataclass(frozen=True)
class InPrecision:
    """A batch function for actors, which runs in a training run's precision."""

    function: BatchFunction
    bf16: bool | None

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        from tellwhy.models.precision import VARIABLE, has_bf16
        from tellwhy.models.pretrained import default_device

        bf16 = has_bf16(default_device()) if self.bf16 is None else self.bf16
        with environment({VARIABLE: str(int(bf16))}):
            return self.function(table, report)


def joined(rows: pa.Table, results: pa.Table) -> pa.Table:
    return append_columns(rows, dict(zip(results.column_names, results.columns, strict=True)))


def part_name(number: int) -> str:
    return f"{number:08d}.arrow"


def read_part(part: Place) -> pa.Table:
    return pa.ipc.open_stream(part.read()).read_all()


def write_part(table: pa.Table, part: Place) -> None:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    part.write(sink.getvalue().to_pybytes())


def write_parts(batches: Iterable[pa.Table], folder: Place) -> list[Place]:
    """Those that an interrupted job wrote are left as they are."""
    present, parts = set(folder.children()), []
    for number, batch in enumerate(batches):
        parts.append(folder / part_name(number))
        if parts[-1] not in present:
            write_part(batch, parts[-1])
    return parts


def map_parts(
    function: BatchFunction, parts: Sequence[Place], folder: Place, layout: Layout, name: str
) -> list[Place]:
    """Write `function` of each part to `folder`, skipping the parts that are there already.

    Only paths pass through the driver, so the rows may be far larger than its memory.
    """
    results, present = [folder / part.name for part in parts], set(folder.children())
    jobs = [
        None if result in present else partial(_map_part, part, result)
        for part, result in zip(parts, results, strict=True)
    ]
    if layout.in_process:
        with bars() as shown:
            for number, job in enumerate(jobs):
                shown.update(name, number, len(jobs))
                if job:
                    job(function)
    else:
        _run(function, jobs, layout, name)
    return results


def map_tables(
    function: BatchFunction, tables: Sequence[pa.Table], layout: Layout, name: str
) -> list[pa.Table]:
    """Through Ray's memory, for a caller that has no folder which all nodes see."""
    return _run(function, [partial(_map_table, table) for table in tables], layout, name)


def _map_part(part: Place, result: Place, function: BatchFunction) -> None:
    if not result.exists():  # an actor may have died between writing it and saying so
        write_part(function(read_part(part)), result)


def _map_table(table: pa.Table, function: BatchFunction) -> pa.Table:
    return function(table)


def _run(
    function: BatchFunction, jobs: Sequence[Job | None], layout: Layout, name: str
) -> list[Any]:
    """Each job's result. After a failure it goes on, for as long as attempts get somewhere."""
    import ray

    results: list[Any] = [None] * len(jobs)
    pending = {number: job for number, job in enumerate(jobs) if job}
    fruitless = 0
    with bars() as shown:
        while before := len(pending):
            shown.update(name, len(jobs) - len(pending), len(jobs))
            try:
                for number, result in _attempt(function, dict(pending), layout):
                    results[number] = result
                    pending.pop(number, None)
                    shown.update(name, len(jobs) - len(pending), len(jobs))
            except ray.exceptions.RayError as error:
                if isinstance(cause := getattr(error, "cause", None), TellwhyError):
                    raise cause from None
                fruitless = fruitless + 1 if len(pending) == before else 0
                if fruitless == _FRUITLESS_ATTEMPTS:
                    raise WorkerError(f"A worker failed while {name}: {last_line(error)}") from None
    return results


def _attempt(
    function: BatchFunction, jobs: dict[int, Job], layout: Layout
) -> Iterator[tuple[int, Any]]:
    import ray.data

    items = [{"number": number, "job": pickle.dumps(job)} for number, job in jobs.items()]
    finished = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
        _JobActor,
        fn_constructor_args=(pickle.dumps(function), layout),
        compute=ray.data.ActorPoolStrategy(size=min(layout.workers, len(items))),
        batch_size=1,
        batch_format="pyarrow",
        num_cpus=layout.cpus,
        num_gpus=layout.gpu_share * layout.use_gpu,
        max_restarts=0,  # Ray would retry a part that exhausts the memory for ever
    )
    for batch in finished.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        for row in batch.to_pylist():
            yield row["number"], pickle.loads(row["result"])


class _JobActor:
    def __init__(self, function: bytes, layout: Layout) -> None:
        if not layout.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        os.environ["OMP_NUM_THREADS"] = str(layout.threads)
        self._function: BatchFunction = pickle.loads(function)
        self._threads = layout.threads

    def __call__(self, batch: pa.Table) -> pa.Table:
        if torch := sys.modules.get("torch"):  # here, as it keeps a count for each calling thread
            torch.set_num_threads(self._threads)
        results = [pickle.loads(job)(self._function) for job in batch["job"].to_pylist()]
        return pa.table({"number": batch["number"], "result": list(map(pickle.dumps, results))})


def map_dataset(function: BatchFunction, dataset: Any) -> Any:
    """A user's Ray dataset with the columns of `function` added, lazily."""
    import ray.data

    gpus = gpu_count()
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
