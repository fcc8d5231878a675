"""Starting the workers of a training run: a Ray Train group, or a lone one in this process."""

import importlib.util
import logging
import os
import pickle
import traceback
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import pyarrow as pa

from tellwhy.config.common import Run
from tellwhy.engine import sharding
from tellwhy.engine.autoscaling import grow_to
from tellwhy.engine.cluster import (
    connect,
    is_given,
    is_private,
    logs_to,
    restoring_environment,
)
from tellwhy.engine.events import EventLog, ShouldContinue, Stopped, event_log
from tellwhy.engine.nodes import gpu_count, require_shared
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError, WorkerError, last_line
from tellwhy.machine import cores
from tellwhy.models.gpus import usable_gpus

if TYPE_CHECKING:
    from tellwhy.engine.worker import TrainFunction

logger = logging.getLogger(__name__)


@contextmanager
def workers_for(run: Run, folder: RunFolder, models: Iterable[str]) -> Iterator[Layout]:
    """Where a run trains, with Ray running if that needs it. `models` are those that it loads."""
    if importlib.util.find_spec("deepspeed") is None:
        raise TellwhyError(
            "Training needs DeepSpeed, which does not install on Windows. "
            "Train under WSL, and label here."
        )
    if _trains_here(run):
        layout = Layout(1, cores(), use_gpu=False, in_process=True)
        logger.info("Training on %s.", layout)
        yield layout
        return
    if not is_private():
        logger.info("Joining the Ray cluster." if is_given() else "Starting Ray.")
    with connect(run.workers) as cluster, logs_to(folder.path / "ray.log"):
        layout = cluster.for_training(run.workers, run.gpus, run.largest_batch)
        require_shared(folder.path, models)
        logger.info("Training on %s.", layout)
        yield layout


def will_train_on_gpu(run: Run) -> bool:
    """A cluster that can grow is asked for a GPU first, as training itself would ask."""
    if run.gpus is not None:
        return run.gpus > 0
    if not is_given():
        return usable_gpus() > 0
    with connect():
        grow_to(run.workers or 1)
        return gpu_count() > 0


def _trains_here(run: Run) -> bool:
    """With one CPU machine and one worker, Ray would add nothing but its start-up."""
    import torch

    if run.workers or (is_given() and not is_private()):
        return False
    return not usable_gpus() and not torch.distributed.is_initialized()


def launch(
    work: "TrainFunction",
    tables: Mapping[str, tuple[pa.Table, int]],
    run: Run,
    layout: Layout,
    folder: RunFolder,
    should_continue: ShouldContinue | None = None,
) -> None:
    """Run `work` on every worker. `tables` holds each set of rows, with its number of shards."""
    held = {
        name: sharding.split_among(table, shards, layout.workers, run.seed)
        for name, (table, shards) in tables.items()
    }
    with event_log(folder.path / "events.jsonl", should_continue) as log:
        if layout.in_process:
            _work_here(work, held, run, layout, folder, log)
            return
        from tellwhy.engine.ray_train import GroupFailed, work_on_group

        try:
            work_on_group(work, held, run, layout, folder, log)
        except GroupFailed as error:
            cause, details = error.args
            raise _failure(cause, details, folder) from None


def _work_here(
    work: "TrainFunction",
    held: Mapping[str, list[pa.Table]],
    run: Run,
    layout: Layout,
    folder: RunFolder,
    log: EventLog,
) -> None:
    from tellwhy.engine.rendezvous import group_of_one
    from tellwhy.engine.worker import Worker
    from tellwhy.engine.zero import forget_process_group
    from tellwhy.models.pretrained import default_device

    work = pickle.loads(pickle.dumps(work))  # a copy, as any other worker gets
    with _leaving_no_trace(), group_of_one(), suppress(Stopped):
        try:
            if (device := default_device()).type == "cpu":
                # Once DeepSpeed is imported, torch's optimisers would find even an unusable card.
                os.environ["CUDA_VISIBLE_DEVICES"] = ""
            work(Worker.start(run, layout, folder, lambda name: held[name][0], log, device))
        except Stopped:
            raise
        except Exception as error:
            cause = last_line(error)
            raise _failure(cause, traceback.format_exc(), folder) from None
        finally:
            forget_process_group()


@contextmanager
def _leaving_no_trace() -> Iterator[None]:
    """A worker sets variables, seeds and threads, which the calling program must not inherit."""
    import torch

    threads = torch.get_num_threads()
    with restoring_environment(), torch.random.fork_rng([]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the libraries', which a Ray worker would log
        try:
            yield
        finally:
            torch.set_num_threads(threads)


def _failure(cause: str, details: str, folder: RunFolder) -> WorkerError:
    report, where = folder.path / "error.log", ""
    with suppress(OSError):
        report.write(details.encode())
        where = f"The details are in {report}. "
    return WorkerError(f"Training failed: {cause}\n{where}Run the same command again to resume.")
