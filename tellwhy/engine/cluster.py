"""Joining a Ray cluster, or starting a private one that talks to nothing but this machine."""

import logging
import os
import secrets
import signal
import site
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tellwhy.data.storage.places import Place
from tellwhy.engine.planning import Cluster, require_gpus
from tellwhy.engine.rendezvous import LOOPBACK_INTERFACE
from tellwhy.errors import TellwhyError
from tellwhy.machine import cores, has_ray_address
from tellwhy.models.gpus import usable_gpus

# Ray reads its token once per process, so every private cluster of this process shares one.
_TOKEN = secrets.token_hex(32)

_PRIVATE_MARK = "started-by-tellwhy"
_PRIVATE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "GLOO_SOCKET_IFNAME": LOOPBACK_INTERFACE,
    "NCCL_SOCKET_IFNAME": "lo",
}


@contextmanager
def connect(workers: int | None = None) -> Iterator[Cluster]:
    """Use the Ray that is running or named by RAY_ADDRESS; else start one, and end it after."""
    import ray

    on_kill = signal.getsignal(signal.SIGTERM)
    with ExitStack() as stack:
        if not is_given():
            stack.enter_context(_private_cluster(workers))
        elif not ray.is_initialized():
            _join(os.environ["RAY_ADDRESS"])
            stack.callback(ray.shutdown)
        if callable(on_kill) and threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_kill)  # Ray's own would print a stack dump
        stack.enter_context(_quiet_datasets())
        yield Cluster(private=is_private())


def is_given() -> bool:
    """Whether there is a cluster to use, so that we start none."""
    return has_ray_address() or is_running()


def is_running() -> bool:
    ray = sys.modules.get("ray")
    return bool(ray and ray.is_initialized())


def is_private() -> bool:
    """Whether this process is in a Ray that tellwhy started on this machine."""
    return is_running() and _PRIVATE_MARK in sys.modules["ray"].cluster_resources()


@contextmanager
def logs_to(log: Place) -> Iterator[None]:
    """Send what Ray would print in this process to a file."""
    import ray.data  # each sets its logger's handlers as it is imported
    import ray.train

    names = ("ray", "ray.data", "ray.train", "ray.tune", "py.warnings")
    loggers = [logging.getLogger(name) for name in names]
    before = [(logger.handlers, logger.propagate) for logger in loggers]
    with log.appending() as path:
        handler = _QuietFileHandler(path, encoding="utf-8")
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
            with suppress(OSError):
                handler.close()


class _QuietFileHandler(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported once, by whatever needed it more than a log does."""


def check_gpus(gpus: int | None) -> None:
    """Refuse at once what would be refused after starting Ray on this machine."""
    if gpus and not is_given():
        require_gpus(gpus, usable_gpus(), "this machine")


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
def quiet_ray() -> Iterator[Path]:
    """Keeps a Ray that is started in the block on loopback. Gives the home to start it with.

    A head asks the cloud metadata addresses who it is unless its home folder has a certain file.
    The user's own home is left alone.
    """
    from ray._private import ray_constants

    has_token = "RAY_AUTH_TOKEN" in os.environ or "RAY_AUTH_TOKEN_PATH" in os.environ
    token = {} if has_token else {"RAY_AUTH_TOKEN": _TOKEN}
    was_open = ray_constants.ENABLE_RAY_CLUSTER
    with tempfile.TemporaryDirectory() as home, environment(_PRIVATE | token):
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        ray_constants.ENABLE_RAY_CLUSTER = False  # read from the environment at import only
        try:
            yield Path(home)
        finally:
            ray_constants.ENABLE_RAY_CLUSTER = was_open


@contextmanager
def _private_cluster(workers: int | None) -> Iterator[None]:
    import ray

    real_home = str(Path.home())
    with quiet_ray() as home:
        try:
            with environment({"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()}):
                ray.init(
                    address="local",
                    # CPUs are slots to Ray; two spare ones keep Ray Data's tasks from stalling.
                    num_cpus=max(cores(), workers or 1) + 2,
                    num_gpus=usable_gpus(),
                    resources={_PRIVATE_MARK: 1},
                    include_dashboard=False,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                    runtime_env={"env_vars": {"HOME": real_home}},
                    # Prestarted workers lack our runtime environment and would never be used.
                    _system_config={"prestart_worker_first_driver": False},
                )
            with _agents_ending_with_this_process():
                yield
        finally:
            ray.shutdown()


@contextmanager
def _agents_ending_with_this_process() -> Iterator[None]:
    """Were it killed, Ray's two agents would stay, trying to tell a head that is gone."""
    import psutil
    import ray

    [raylet] = ray._private.worker._global_node.all_processes["raylet"]
    agents = [str(child.pid) for child in psutil.Process(raylet.process.pid).children()]
    if os.name != "posix" or not agents:
        yield
        return
    # `read` returns when the pipe closes, which it does however this process ends.
    command = ["/bin/sh", "-c", 'read -r _; kill -KILL "$@" 2>/dev/null', "sh", *agents]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watcher:
        try:
            yield
        finally:
            watcher.kill()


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
def environment(values: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        _set_variables(before)


@contextmanager
def restoring_environment() -> Iterator[None]:
    before = dict(os.environ)
    try:
        yield
    finally:
        _set_variables({name: before.get(name) for name in {*before, *os.environ}})


def _set_variables(values: Mapping[str, str | None]) -> None:
    for name, value in values.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
