"""What this machine offers, and how much of it this process may use."""

import ipaddress
import logging
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tellwhy.errors import last_line

logger = logging.getLogger(__name__)

_blocks_without_gpu: list[None] = []  # not a variable of the environment, which Ray would inherit


def cores() -> int:
    """The number of threads to compute on: OMP_NUM_THREADS, or else one for each usable core."""
    stated = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if stated.isdecimal() and int(stated):
        return int(stated)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def has_nvidia_driver() -> bool:
    return Path("/dev/nvidiactl").exists() or shutil.which("nvidia-smi") is not None


def usable_gpus() -> int:
    """The cards that torch can compute on. Any other counts as none, and a warning says why."""
    import torch

    if not torch.cuda.device_count():
        return 0
    if problem := gpu_problem():
        _warn_once(f"This machine's GPU is left unused, as torch cannot use it: {problem}")
        return 0
    return torch.cuda.device_count()


def gpu_problem() -> str | None:
    """Why torch cannot use a card here. It counts cards by NVML, which answers with any driver."""
    import torch

    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        return last_line(error)
    built_for = re.findall(r"sm_(\d+)", " ".join(torch.cuda.get_arch_list()))
    least = min(map(int, built_for), default=0)
    for card in map(torch.cuda.get_device_properties, range(torch.cuda.device_count())):
        if 10 * card.major + card.minor < least:
            return (
                f"The {card.name} has compute capability {card.major}.{card.minor}, and this "
                f"torch needs {least / 10}."
            )
    return None


@cache
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def has_ray_address() -> bool:
    """Whether the environment names a Ray cluster, as it does inside a job."""
    return os.environ.get("RAY_ADDRESS", "") not in ("", "local")


def may_use_gpu() -> bool:
    """Under Ray, only work that reserved a GPU may use one. Any other process may.

    Ray itself leaves a node's GPUs visible to drivers, tasks and actors that reserved none.
    """
    if _blocks_without_gpu:
        return False
    if (ray := sys.modules.get("ray")) and ray.is_initialized():
        return has_reserved_gpu()
    return not has_ray_address()


def has_reserved_gpu() -> bool:
    ray = sys.modules.get("ray")
    return bool(ray and ray.is_initialized() and ray.get_gpu_ids())


@contextmanager
def without_gpu() -> Iterator[None]:
    """Keeps the models that are loaded in the block on the CPU. Ray's workers are not affected."""
    _blocks_without_gpu.append(None)
    try:
        yield
    finally:
        _blocks_without_gpu.pop()


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
