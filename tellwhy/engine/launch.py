"""Starting one Ray Train worker group, with the rows sharded over it by Ray Data."""

import pickle
import signal
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray.data
from ray.train import DataConfig, FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer

from tellwhy.config.common import Run
from tellwhy.engine import events, sharding
from tellwhy.engine.planning import Layout
from tellwhy.engine.rendezvous import NodeBoundTorch
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import WorkerError, last_line

if TYPE_CHECKING:
    from tellwhy.engine.worker import Worker

_MINUTES_TO_PLACE_WORKERS = 10  # Ray gives each attempt one


def launch(
    work: "Callable[[Worker], None]",
    tables: Mapping[str, tuple[pa.Table, int]],
    run: Run,
    layout: Layout,
    folder: RunFolder,
    judge: events.Judge | None = None,
) -> None:
    """Run `work` on every worker. `tables` holds each set of rows, with its number of lanes."""
    # Split now: once the workers hold the CPUs, Ray Data might get none to do it with.
    shards = {}
    for name, (table, lanes) in tables.items():
        dataset = ray.data.from_arrow(sharding.deal(table, lanes, run.seed))
        cuts = sharding.boundaries(table.num_rows, lanes, layout.workers)
        for rank, shard in enumerate(dataset.split_at_indices(cuts) if cuts else [dataset]):
            shards[sharding.shard_name(name, rank)] = shard
    storage = folder.work / "ray"
    with events.follow(folder.path / "events.jsonl", judge) as mailbox, _interruptible():
        trainer = TorchTrainer(
            _work_on_this_worker,
            # As bytes, so that Ray's controller need not import transformers to pass it along.
            train_loop_config={"job": pickle.dumps((work, run, layout, folder)), "box": mailbox},
            datasets=shards,
            dataset_config=DataConfig(datasets_to_split=[]),
            scaling_config=ScalingConfig(
                num_workers=layout.workers,
                use_gpu=layout.use_gpu,
                resources_per_worker={"CPU": layout.cpus} | ({"GPU": 1} if layout.use_gpu else {}),
                placement_strategy="PACK" if layout.use_gpu else "SPREAD",
            ),
            torch_config=NodeBoundTorch(backend="nccl" if layout.use_gpu else "gloo"),
            run_config=RunConfig(
                # We resume from our own checkpoints: Ray must not take this for an earlier run.
                name=uuid.uuid4().hex,
                storage_path=storage.path,
                storage_filesystem=storage.filesystem,
                failure_config=FailureConfig(
                    max_failures=run.restarts, controller_failure_limit=_MINUTES_TO_PLACE_WORKERS
                ),
            ),
        )
        try:
            trainer.fit()
        except TrainingFailedError as error:
            raise _explained(error, folder) from None


def _explained(error: Exception, folder: RunFolder) -> WorkerError:
    cause, report = last_line(error), folder.path / "error.log"
    if "WorkerGroupStartupTimeoutError" in str(error) or "startup timed out" in str(error):
        cause = "the cluster has no room for the workers. A node may have gone, or be busy."
    details = ""
    with suppress(OSError):
        report.write(str(error).encode())
        details = f"The details are in {report}. "
    return WorkerError(f"Training failed: {cause}\n{details}Run the same command again to resume.")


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


def _work_on_this_worker(config: dict[str, Any]) -> None:
    from tellwhy.engine.worker import Worker

    work, run, layout, folder = pickle.loads(config["job"])
    worker = Worker.of_ray_train(run, layout, folder, config["box"])
    # Ending well is what frees the workers of a stopped trial; Ray would retry an error.
    with suppress(events.Stopped):
        work(worker)
    worker.mailbox.flush()
