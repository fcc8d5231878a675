"""What this machine offers, and how much of it this process may use."""

import ipaddress
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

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
    """Ray's word counts too, so that work which it gave a card goes on to find out the truth."""
    return has_reserved_gpu() or Path("/dev/nvidiactl").exists() or bool(shutil.which("nvidia-smi"))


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
