"""Joining a Ray cluster, or starting a private one that talks to nothing but this machine."""

import logging
import os
import secrets
import site
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from tellwhy.errors import TellwhyError

# Ray reads its token once per process, so every private cluster of this process shares one.
_TOKEN = secrets.token_hex(32)

_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "GLOO_SOCKET_IFNAME": "lo" if os.uname().sysname == "Linux" else "lo0",
    "NCCL_SOCKET_IFNAME": "lo",
}


@dataclass(frozen=True)
class Layout:
    """How many workers there are, and what each one gets."""

    workers: int
    threads: int
    use_gpu: bool

    def __str__(self) -> str:
        each = "a GPU" if self.use_gpu else f"{self.threads} CPU thread{'s' * (self.threads > 1)}"
        return f"{self.workers} workers, each with {each}" if self.workers > 1 else each


def cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@contextmanager
def connect(workers: int | None = None, gpus: int | None = None) -> Iterator[Layout]:
    """Use the Ray that is running or named by RAY_ADDRESS; else start one, and end it after."""
    import ray

    with ExitStack() as stack:
        if ray.is_initialized():
            private = False
        elif private := not _has_address():
            stack.enter_context(_private_cluster(workers))
        else:
            _join(os.environ["RAY_ADDRESS"])
            stack.callback(ray.shutdown)
        stack.enter_context(_quiet_datasets())
        yield _plan(workers, gpus, private)


@contextmanager
def logs_to(path: Path) -> Iterator[None]:
    """Send what Ray would print in this process to a file."""
    import ray.data
    import ray.train

    loggers = [logging.getLogger(name) for name in ("ray", "ray.data", "ray.train", "py.warnings")]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    handler = logging.FileHandler(path, encoding="utf-8")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(name)s: %(message)s"))
    for logger in loggers:
        logger.handlers, logger.propagate = [handler], False
    if node := ray._private.worker._global_node:
        loggers[0].warning("Workers log to %s", node.get_logs_dir_path())
    logging.captureWarnings(True)
    try:
        yield
    finally:
        logging.captureWarnings(False)
        for logger, (handlers, propagate) in zip(loggers, before, strict=True):
            logger.handlers, logger.propagate = handlers, propagate
        handler.close()


def check_gpus(gpus: int | None) -> None:
    """Refuse at once what `connect` would refuse after starting Ray on this machine."""
    import ray
    import torch

    if not ray.is_initialized() and not _has_address():
        _require_gpus(gpus, torch.cuda.device_count(), "this machine")


def _has_address() -> bool:
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


def _join(address: str) -> None:
    import ray

    try:
        ray.init(logging_level=logging.ERROR, log_to_driver=False)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise TellwhyError(
            f"Cannot join the Ray cluster at RAY_ADDRESS={address}: {error} "
            "Unset RAY_ADDRESS to run on this machine."
        ) from None


@contextmanager
def _private_cluster(workers: int | None) -> Iterator[None]:
    import ray
    import torch
    from ray._private import ray_constants

    has_token = "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ
    token = {} if has_token else {"RAY_AUTH_TOKEN": _TOKEN}
    was_open = ray_constants.ENABLE_RAY_CLUSTER
    with tempfile.TemporaryDirectory() as home, _environment(_PRIVATE | token):
        # A head asks the cloud metadata addresses who it is unless this file is in its home
        # folder. So Ray's own processes get a stand-in home, and our workers get the real one.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        real_home = str(Path.home())
        ray_constants.ENABLE_RAY_CLUSTER = False  # read from the environment at import only
        try:
            with _environment({"HOME": home, "PYTHONUSERBASE": site.getuserbase()}):
                ray.init(
                    address="local",
                    # CPUs are slots to Ray; two spare ones keep Ray Data's tasks from stalling.
                    num_cpus=max(cores(), workers or 1) + 2,
                    num_gpus=torch.cuda.device_count(),
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    runtime_env={"env_vars": {"HOME": real_home}},
                    # Prestarted workers lack our runtime environment and would never be used.
                    _system_config={"prestart_worker_first_driver": False},
                )
            yield
        finally:
            ray.shutdown()
            ray_constants.ENABLE_RAY_CLUSTER = was_open


def _plan(workers: int | None, gpus: int | None, private: bool) -> Layout:
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    present = int(sum(node.get("GPU", 0) for node in nodes))
    _require_gpus(gpus, present, "the cluster")
    if gpus and workers and gpus != workers:
        raise TellwhyError(
            f"workers={workers} and gpus={gpus} differ, but each worker takes one GPU. "
            "Set only one of them."
        )
    if use_gpu := bool(present if gpus is None else gpus):
        workers = workers or gpus or present
        if workers > present:
            raise TellwhyError(
                f"workers={workers} needs as many GPUs, and there are {present}. "
                "Lower it, or set gpus=0 to train on CPUs."
            )
        nodes = [node for node in nodes if node.get("GPU")]
    slots = [int(node["CPU"]) for node in nodes if node.get("CPU")]
    workers = workers or len(slots) or 1
    if workers > sum(slots):
        raise TellwhyError(
            f"workers={workers} needs as many CPUs, and the cluster has {sum(slots)}. Lower it."
        )
    per_node = -(-workers // len(slots))
    threads = cores() if private else min(slots)
    return Layout(workers, max(1, threads // per_node), use_gpu)


def _require_gpus(wanted: int | None, present: int, place: str) -> None:
    if wanted and wanted > present:
        raise TellwhyError(
            f"gpus={wanted}, but {place} has {present} GPUs. Lower it, or leave it out."
        )


@contextmanager
def _quiet_datasets() -> Iterator[None]:
    from ray.data import DataContext

    context = DataContext.get_current()
    before = context.enable_progress_bars, context.print_on_execution_start
    context.enable_progress_bars = context.print_on_execution_start = False
    try:
        yield
    finally:
        context.enable_progress_bars, context.print_on_execution_start = before


@contextmanager
def _environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value
