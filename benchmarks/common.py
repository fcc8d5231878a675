"""What the benchmarks share: trainings that resume and are timed, and results that are kept."""

import argparse
import json
import logging
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

import tellwhy
from tellwhy.terminal import MessageHandler

Result = TypeVar("Result")


def start(usage: str | None, parts: Collection[str]) -> tuple[Path, Path, list[str]]:
    """Reads `DATA WORK [PART ...]` from the command line, and shows tellwhy's messages."""
    parser = argparse.ArgumentParser(description=usage)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=list(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(parts):
        parser.error(f"no part is called {min(unknown)}. Choose from: {', '.join(parts)}")
    logger = logging.getLogger("tellwhy")
    logger.addHandler(MessageHandler())
    logger.setLevel(logging.INFO)
    return arguments.data, arguments.work.resolve(), arguments.parts


def kept(path: Path, compute: Callable[[], Result]) -> Result:
    """A JSON result, computed once: an interrupted benchmark goes on where it stopped."""
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())


def minutes_to_train(run: Path | dict[str, Any], model: Path, overrides: dict[str, Any]) -> float:
    def train() -> float:
        began = time.monotonic()
        tellwhy.train(run, model, overrides)
        return (time.monotonic() - began) / 60

    return kept(model.with_name(f"{model.name}-minutes.json"), train)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    bins = np.minimum(confidence * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
