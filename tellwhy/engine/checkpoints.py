"""The checkpoints of one fit. Each ends with a record of its files, which tells a whole one."""

import errno
import logging
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any

from safetensors.torch import load, save_file
from torch import Tensor

from tellwhy.data.storage.places import Place
from tellwhy.engine.worker import Worker
from tellwhy.engine.zero import Engine

_RECORD = "state.json"
_KEPT = 2  # so that one that is damaged later has another behind it
_NO_ROOM = 1 << 20  # bytes
_SECONDS_APART = 300
_MOST_SHARE = 0.04  # of the time, which leaves room for the last save within 5%


@dataclass
class State:
    step: int = 0
    finished: bool = False
    best_score: float | None = None
    best_step: int = 0
    checks_since_best: int = 0
    layout: list[Any] = field(default_factory=list)
    batches_per_step: int = 1


class Schedule:
    """Every five minutes, or less often if saving is slow. Or else every so many `steps`."""

    def __init__(self, steps: int | None) -> None:
        self._steps, self._due = steps, time.monotonic() + _SECONDS_APART

    def is_due(self, worker: Worker, step: int) -> bool:
        """All workers must call this together. They go by the first one's clock."""
        if self._steps:
            return step % self._steps == 0
        return bool(worker.total(worker.is_first and time.monotonic() >= self._due, in_step=True))

    @contextmanager
    def saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        ended = time.monotonic()
        self._due = ended + max(_SECONDS_APART, (ended - began) / _MOST_SHARE)


@dataclass(frozen=True)
class Checkpoint:
    folder: Place
    state: State
    weights: dict[str, Tensor]
    best: dict[str, Tensor]

    def moments(self, worker: Worker, engine: Engine) -> dict[str, Tensor]:
        return _read(self.folder, f"moments-{worker.rank * engine.is_partitioned}")


def _read(folder: Place, name: str) -> dict[str, Tensor]:
    return load((folder / f"{name}.safetensors").read(final=True))


def latest(worker: Worker, place: Place) -> Checkpoint | None:
    for folder in reversed(place.children()):
        if state := _state_if_whole(folder):
            weights = _read(folder, "weights")
            best = weights if state.best_step == state.step else _read(folder, "best")
            return Checkpoint(folder, state, weights, best)
        worker.say(f"The checkpoint {folder} is incomplete, and is passed over.", logging.WARNING)
    return None


def _state_if_whole(folder: Place) -> State | None:
    try:
        record = (folder / _RECORD).read_json()
    except (FileNotFoundError, ValueError):
        return None
    return State(**record["state"]) if record["sizes"].items() <= folder.sizes().items() else None


def save(
    worker: Worker,
    place: Place,
    state: State,
    weights: dict[str, Tensor],
    best: dict[str, Tensor],
    engine: Engine | None,
) -> None:
    """Write a checkpoint, then prune the earlier ones. All workers must call this together."""
    folder = place / f"step-{state.step:012d}"

    def commit() -> None:
        (folder / _RECORD).write_json({"state": asdict(state), "sizes": folder.sizes()})
        others = [other for other in place.children() if other != folder]
        earlier = [o for o in others if o.name < folder.name and _state_if_whole(o)]
        kept = [] if state.finished else earlier[1 - _KEPT :]
        for other in others:
            if other not in kept:
                other.remove()

    files = {"weights": weights} if worker.is_first else {}
    if worker.is_first and state.best_step != state.step:
        files["best"] = best
    if engine and (worker.is_first or engine.is_partitioned):
        files[f"moments-{worker.rank}"] = engine.moments()
    worker.on_first(folder.remove)
    with folder.writing() as path:
        try:
            for name, tensors in files.items():
                save_file(tensors, path / f"{name}.safetensors")
        except Exception as error:
            if shutil.disk_usage(path).free > _NO_ROOM:
                raise
            # Safetensors has an error of its own for a full disk.
            shutil.rmtree(path, ignore_errors=True)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
    worker.on_first(commit)
