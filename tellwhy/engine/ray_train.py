"""One Ray Train worker group, which is started again from its checkpoints if a worker dies."""

import gc
import os
import pickle
import signal
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray.train
from ray.train.backend import Backend, BackendConfig

from tellwhy.engine import rendezvous
from tellwhy.errors import last_line

if TYPE_CHECKING:  # Ray's controller imports this module, and starts sooner without these
    from tellwhy.config.common import Run
    from tellwhy.engine.events import EventLog
    from tellwhy.engine.planning import Layout
    from tellwhy.engine.run_folder import RunFolder
    from tellwhy.engine.worker import TrainFunction

_MINUTES_TO_PLACE_WORKERS = 10  # Ray gives each attempt one
_SETTINGS = {
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # a process whose warnings we would not use
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",  # also how soon the group's end is noticed
}


class GroupFailed(Exception):
    """Its arguments are the cause in one line, and Ray's whole report."""


def work_on_group(
    work: "TrainFunction",
    held: Mapping[str, list[pa.Table]],
    run: "Run",
    layout: "Layout",
    folder: "RunFolder",
    log: "EventLog",
) -> None:
    from ray.train.torch import TorchTrainer

    from tellwhy.engine.cluster import environment
    from tellwhy.engine.mailbox import forwarding_to
    from tellwhy.engine.nodes import on_this_node

    storage = folder.work / "ray"
    with forwarding_to(log, on_this_node()) as mailbox, _interruptible(), environment(_SETTINGS):
        trainer = TorchTrainer(
            _work_on_this_worker,
            train_loop_config={
                # As bytes, so that the controller need not import transformers to pass it along.
                "job": pickle.dumps((work, run, layout, folder)),
                "tables": {name: list(map(ray.put, tables)) for name, tables in held.items()},
                "mailbox": mailbox,
            },
            scaling_config=ray.train.ScalingConfig(
                num_workers=layout.workers,
                use_gpu=layout.use_gpu,
                resources_per_worker={"CPU": layout.cpus} | ({"GPU": 1} if layout.use_gpu else {}),
                placement_strategy="PACK" if layout.use_gpu else "SPREAD",
            ),
            torch_config=_NodeBoundTorch("nccl" if layout.use_gpu else "gloo"),
            run_config=ray.train.RunConfig(
                # We resume from our own checkpoints: Ray must not take this for an earlier run.
                name=uuid.uuid4().hex,
                storage_path=storage.path,
                storage_filesystem=storage.filesystem,
                failure_config=ray.train.FailureConfig(
                    max_failures=run.restarts, controller_failure_limit=_MINUTES_TO_PLACE_WORKERS
                ),
            ),
        )
        try:
            trainer.fit()
        except ray.train.TrainingFailedError as error:
            cause = last_line(error)
            if "WorkerGroupStartupTimeoutError" in str(error) or "startup timed out" in str(error):
                cause = "the cluster has no room for the workers. A node may have gone, or be busy."
            raise GroupFailed(cause, str(error)) from None


@dataclass
class _NodeBoundTorch(BackendConfig):
    """Replaces Ray's TorchConfig, whose rendezvous listens on every interface."""

    backend: str

    @property
    def backend_cls(self) -> type:
        return _Backend


class _Backend(Backend):
    share_cuda_visible_devices = True  # NCCL needs to see the node's other cards

    def on_start(self, worker_group: Any, config: _NodeBoundTorch) -> None:
        worker_group.execute(_hide_gpus if config.backend == "gloo" else _require_gpu)
        worker_group.execute(_import_the_stack)
        host, port = worker_group.execute_single(0, _serve)
        worker_group.execute(_join, host, port, config.backend)


def _hide_gpus() -> None:
    """DeepSpeed and torch's optimisers look for a GPU even when they train on the CPU."""
    os.environ["CUDA_VISIBLE_DEVICES"] = ""


def _require_gpu() -> None:
    from tellwhy.models.pretrained import default_device

    default_device()


def _import_the_stack() -> None:
    """On all workers at once. Collecting garbage meanwhile would take a quarter of the time."""
    gc.disable()
    try:
        import transformers.modeling_utils  # noqa: F401

        import tellwhy.engine.loop  # noqa: F401
    finally:
        gc.freeze()
        gc.enable()


def _serve() -> tuple[str, int]:
    return rendezvous.serve(ray.util.get_node_ip_address())


def _join(host: str, port: int, backend: str) -> None:
    context = ray.train.get_context()
    ranks = rendezvous.Ranks(
        context.get_world_rank(),
        context.get_world_size(),
        context.get_local_rank(),
        context.get_local_world_size(),
    )
    rendezvous.join(host, port, backend, ranks)


def _work_on_this_worker(config: dict[str, Any]) -> None:
    from ray.train.torch import get_device

    from tellwhy.engine.events import Stopped
    from tellwhy.engine.worker import Worker

    def table(name: str) -> pa.Table:
        return ray.get(config["tables"][name][ray.train.get_context().get_world_rank()])

    work, run, layout, folder = pickle.loads(config["job"])
    worker = Worker.start(run, layout, folder, table, config["mailbox"], get_device())
    # Ending well is what frees the workers of a stopped trial; Ray would retry an error.
    with suppress(Stopped):
        work(worker)
    config["mailbox"].flush()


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
