"""The checkpoints of one fit. Each ends with a record of its files, which tells a whole one."""

import errno
import logging
import os
import shutil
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


@dataclass
class State:
    step: int = 0
    finished: bool = False
    best_score: float | None = None
    best_step: int = 0
    checks_since_best: int = 0
    layout: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    folder: Place
    state: State
    weights: dict[str, Tensor]
    best: dict[str, Tensor]


def latest(worker: Worker, place: Place) -> Checkpoint | None:
    for folder in reversed(place.children()):
        if state := _state_if_whole(folder):
            weights, best = (
                load((folder / f"{name}.safetensors").read()) for name in ("weights", "best")
            )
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

    worker.on_first(folder.remove)
    with folder.writing() as path:
        try:
            if engine is not None:
                engine.save(path)
            if worker.is_first:
                save_file(weights, path / "weights.safetensors")
                save_file(best, path / "best.safetensors")
        except Exception as error:
            if shutil.disk_usage(path).free > _NO_ROOM:
                raise
            # Torch reports a full disk as an "unexpected pos".
            shutil.rmtree(path, ignore_errors=True)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path)) from error
    worker.on_first(commit)
