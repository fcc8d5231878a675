"""Starting one Ray Train worker group, with the rows sharded over it by Ray Data."""

import pickle
import signal
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pyarrow as pa
import ray.data
from ray.train import DataConfig, FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer

from tellwhy.config.common import Run
from tellwhy.engine import events, sharding
from tellwhy.engine.cluster import Layout
from tellwhy.engine.rendezvous import NodeBoundTorch
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import WorkerError, last_line

if TYPE_CHECKING:
    from tellwhy.engine.worker import Worker


def launch(
    work: "Callable[[Worker], None]",
    tables: Mapping[str, tuple[pa.Table, int]],
    run: Run,
    layout: Layout,
    folder: RunFolder,
) -> None:
    """Run `work` on every worker. `tables` holds each set of rows, with its number of lanes."""
    # Split now: once the workers hold the CPUs, Ray Data might get none to do it with.
    shards = {}
    for name, (table, lanes) in tables.items():
        dataset = ray.data.from_arrow(sharding.deal(table, lanes, run.seed))
        cuts = sharding.boundaries(table.num_rows, lanes, layout.workers)
        for rank, shard in enumerate(dataset.split_at_indices(cuts) if cuts else [dataset]):
            shards[sharding.shard_name(name, rank)] = shard
    trainer = TorchTrainer(
        _work_on_this_worker,
        # As bytes, so that Ray's controller need not import transformers to pass it along.
        train_loop_config={"job": pickle.dumps((work, run, layout, folder))},
        datasets=shards,
        dataset_config=DataConfig(datasets_to_split=[]),
        scaling_config=ScalingConfig(num_workers=layout.workers, use_gpu=layout.use_gpu),
        torch_config=NodeBoundTorch(backend="nccl" if layout.use_gpu else "gloo"),
        run_config=RunConfig(
            # We resume from our own checkpoints, so Ray must never take this for an earlier run.
            name=uuid.uuid4().hex,
            storage_path=str(folder.work / "ray"),
            failure_config=FailureConfig(max_failures=1),
        ),
    )
    try:
        with events.follow(folder.events), _interruptible():
            trainer.fit()
    except TrainingFailedError as error:
        report = folder.path / "error.log"
        report.write_text(str(error), encoding="utf-8")
        raise WorkerError(
            f"Training failed: {last_line(error)}\n"
            f"The details are in {report}. Run the same command again to resume."
        ) from None


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train answers Ctrl-C by exiting as if all went well, and leaves that handler in place."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit as stop:
        if stop.code:
            raise
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)


def _work_on_this_worker(config: dict[str, bytes]) -> None:
    from tellwhy.engine.worker import Worker

    work, run, layout, folder = pickle.loads(config["job"])
    work(Worker.of_ray_train(run, layout, folder))
