"""Jobs through Ray Data: from its readers to a pool of actors, which write the results."""

import logging
import os
import pickle
import sys
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import ray.data
from ray.data._internal.execution.execution_callback import ExecutionCallback
from ray.data.block import BlockMetadata

from tellwhy.engine.nodes import gpu_count, on_this_node, on_worker_nodes
from tellwhy.engine.planning import Layout
from tellwhy.engine.tasks import WorkerResult, result_of
from tellwhy.errors import WorkerError, last_line

logger = logging.getLogger(__name__)

_FRUITLESS_ATTEMPTS = 2
_MOST_TASKS_IN_AN_ACTOR = 3  # one waits and one is written while the model works on a third
_ACTORS_PER_READER = 4
_MOST_JOBS_IN_A_TASK = 4
_SECONDS_OF_REST = 2


class PieceJob(NamedTuple):
    """A worker computes `write(function(read()))`, and sends that back."""

    read: Callable[[], Any]
    write: Callable[[Any], Any]


def run_on_actors(
    function: Callable[[Any], Any],
    jobs: Mapping[int, PieceJob],
    layout: Layout,
    name: str,
    read_here: bool,
) -> Iterator[tuple[int, Any]]:
    """Each job's number and result, as they finish. `read_here` is for files of this node alone.

    After a failure it starts new actors, for as long as the attempts get somewhere.
    """
    pending, fruitless, said = dict(jobs), 0, set[tuple[int, str]]()
    while before := len(pending):
        try:
            for number, outcome in _attempt(function, dict(pending), layout, read_here):
                if pending.pop(number, None):
                    yield number, outcome.unwrap(said)
        except ray.exceptions.RayError as error:
            fruitless = fruitless + 1 if len(pending) == before else 0
            if fruitless == _FRUITLESS_ATTEMPTS:
                raise WorkerError(f"A worker failed while {name}: {last_line(error)}") from None
            logger.warning("A worker failed while %s. Its rows are done again.", name)


def _attempt(
    function: Callable[[Any], Any], jobs: dict[int, PieceJob], layout: Layout, read_here: bool
) -> Iterator[tuple[int, WorkerResult]]:
    actors = min(layout.workers, len(jobs))
    in_hand = min(_MOST_TASKS_IN_AN_ACTOR, len(jobs) // actors)
    groups = list(_grouped(jobs, actors * in_hand))
    rows = ray.data.read_datasource(
        _Pieces(groups),
        override_num_blocks=len(groups),
        compute=ray.data.TaskPoolStrategy(size=-(-actors // _ACTORS_PER_READER)),
        num_cpus=0,  # the actors may hold every CPU
        label_selector=on_this_node()["label_selector"] if read_here else on_worker_nodes(),
    )
    with warnings.catch_warnings(action="ignore"):  # that max_restarts will be passed another way
        finished = rows.map_batches(
            _JobActor,
            fn_constructor_args=(pickle.dumps(function), layout),
            compute=ray.data.ActorPoolStrategy(
                size=actors,
                max_concurrent_calls_per_actor=in_hand,
                max_tasks_in_flight_per_actor=in_hand,
                enable_true_multi_threading=True,
            ),
            batch_size=1,  # a row is a whole piece, and Ray wants a size where there are GPUs
            batch_format="pyarrow",
            num_cpus=layout.cpus,
            num_gpus=layout.gpu_share * layout.use_gpu,
            max_restarts=0,  # Ray would retry a piece that exhausts the memory for ever
        )
    finished.context.custom_execution_callback_classes.append(_Resting)
    for batch in finished.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from _unpack(batch)


def _grouped(jobs: dict[int, PieceJob], at_once: int) -> Iterator[dict[int, PieceJob]]:
    """Each task costs the driver time. The last jobs go singly, so that actors end together."""
    left = deque(jobs.items())
    while left:
        count = min(_MOST_JOBS_IN_A_TASK, max(1, len(left) // (2 * at_once)))
        yield dict(left.popleft() for _ in range(count))


class _Resting(ExecutionCallback):
    """Ray Data plans ten times a second. While nothing changes, this waits for a task instead."""

    _before: frozenset[Any] = frozenset()

    def on_execution_step(self, executor: Any) -> None:
        tasks = (task for stage in executor._topology for task in stage.get_active_tasks())
        running = frozenset(task.get_waitable() for task in tasks)
        if running and running == self._before:
            ray.wait(list(running), timeout=_SECONDS_OF_REST, fetch_local=False)
        self._before = running


def _pack(*items: Any) -> pa.Table:
    """A block with a whole piece in each cell, which Ray Data can neither split nor retype."""
    return pa.table({"piece": pa.array(map(pickle.dumps, items), pa.large_binary())})


def _unpack(block: pa.Table) -> list[Any]:
    return [pickle.loads(cell.as_buffer()) for cell in block["piece"]]


class _Pieces(ray.data.Datasource):
    """Our own reader behind Ray Data's, as its CSV and JSON readers would give other rows."""

    def __init__(self, groups: list[dict[int, PieceJob]]) -> None:
        super().__init__()
        self._groups = [(len(jobs), pickle.dumps(jobs)) for jobs in groups]

    def estimate_inmemory_data_size(self) -> None:
        return None

    def get_read_tasks(self, *_: Any, **__: Any) -> list[ray.data.ReadTask]:
        unknown = partial(BlockMetadata, size_bytes=None, exec_stats=None, input_files=None)
        return [ray.data.ReadTask(_reader(jobs), unknown(num_rows=n)) for n, jobs in self._groups]


def _reader(pickled: bytes) -> Callable[[], list[pa.Table]]:
    def read() -> list[pa.Table]:
        jobs = pickle.loads(pickled).items()
        return [_pack(*((number, result_of(job.read), job.write) for number, job in jobs))]

    return read


class _JobActor:
    def __init__(self, function: bytes, layout: Layout) -> None:
        if not layout.use_gpu:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        os.environ["OMP_NUM_THREADS"] = str(layout.threads)
        self._function = pickle.loads(function)
        self._threads = layout.threads
        self._model_thread = ThreadPoolExecutor(1)

    def __call__(self, block: pa.Table) -> pa.Table:
        done = []
        for number, read, write in _unpack(block):
            outcome = read if read.error else result_of(partial(self._do, read.value, write))
            done.append((number, outcome._replace(messages=read.messages + outcome.messages)))
        return _pack(*done)

    def _do(self, rows: Any, write: Callable[[Any], Any]) -> Any:
        return write(self._model_thread.submit(self._compute, rows).result())

    def _compute(self, rows: Any) -> Any:
        if torch := sys.modules.get("torch"):  # here, as it keeps a count for each calling thread
            torch.set_num_threads(self._threads)
        return self._function(rows)


def map_batches(function: Callable[[pa.Table], pa.Table], dataset: Any, rows: int) -> Any:
    """Maps the function over a user's Ray dataset, lazily."""
    gpus = gpu_count()
    return dataset.map_batches(
        _BatchActor,
        fn_constructor_args=(pickle.dumps(function),),
        compute=ray.data.ActorPoolStrategy(min_size=1, max_size=gpus or None),
        batch_size=rows,
        batch_format="pyarrow",
        num_gpus=min(gpus, 1),
    )


class _BatchActor:
    def __init__(self, function: bytes) -> None:
        self._function: Callable[[pa.Table], pa.Table] = pickle.loads(function)

    def __call__(self, table: pa.Table) -> pa.Table:
        return self._function(table)
