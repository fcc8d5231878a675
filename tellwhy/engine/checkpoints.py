"""The checkpoints of one fit. A folder gets its final name only when it is complete."""

import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load_file, save_file
from torch import Tensor

from tellwhy.engine.worker import Worker
from tellwhy.engine.zero import Engine
from tellwhy.models.saved import write_json


@dataclass
class State:
    step: int = 0
    finished: bool = False
    best_score: float | None = None
    best_step: int = 0
    checks_since_best: int = 0
    layout: list[Any] = field(default_factory=list)
    scores: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    folder: Path
    state: State
    weights: dict[str, Tensor]
    best: dict[str, Tensor]


def latest(place: Path) -> Checkpoint | None:
    folder = max(place.glob("step-*"), default=None)
    if folder is None:
        return None
    state = State(**json.loads((folder / "state.json").read_text(encoding="utf-8")))
    weights, best = (load_file(folder / f"{name}.safetensors") for name in ("weights", "best"))
    return Checkpoint(folder, state, weights, best)


def save(
    worker: Worker,
    place: Path,
    state: State,
    weights: dict[str, Tensor],
    best: dict[str, Tensor],
    engine: Engine | None,
) -> None:
    """Write a checkpoint, then remove the earlier ones. All workers must call this together."""
    partial = place / "partial"

    def begin() -> None:
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)

    def commit() -> None:
        save_file(weights, partial / "weights.safetensors")
        save_file(best, partial / "best.safetensors")
        write_json(partial / "state.json", asdict(state))
        earlier = list(place.glob("step-*"))
        partial.rename(place / f"step-{state.step:012d}")
        for folder in earlier:
            shutil.rmtree(folder)

    worker.on_first(begin)
    if engine is not None:
        engine.save(partial)
    worker.on_first(commit)
