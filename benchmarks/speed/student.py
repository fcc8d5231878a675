"""A distilled student on Restaurant, beside its teacher, the paper's predictor and SetFit."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import tellwhy
from benchmarks.common import minutes_to_train
from benchmarks.speed.setfit import train_setfit
from benchmarks.speed.timing import Line, line, timed
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.engine.cluster import environment
from tellwhy.pipelines.predict.scores import score

# One short round, with a threshold high enough for a screen to matter.
TEACHER: dict[str, Any] = {"self_training": {"threshold": 0.9, "rounds": 1, "cap": 300}}
PAPER_FORM = {"method": "elv", "predictor.form": "paper", "em": {"iterations": 1, "e_step": False}}


def distilled(data: Path, work: Path) -> Path:
    """The folder of the data, the teacher and the student. benchmarks.elv shares its cache."""
    folder = work / "restaurants"
    import_elv(data / "elv/restaurants", folder / "data")
    with environment({"TELLWHY_CACHE": str(folder / "cache")}):
        minutes_to_train(folder / "data/elv-est.yaml", folder / "teacher", TEACHER)
        tellwhy.distill(folder / "teacher", folder / "data/pool.jsonl", folder / "student")
    return folder


def beside_others(data: Path, work: Path) -> list[Line]:
    folder = distilled(data, work)
    paper = PAPER_FORM | {"generator.initial_steps": 1}  # labelling never calls the generator
    minutes_to_train(folder / "data/elv-est.yaml", folder / "paper-form", paper)
    task = load_task(folder / "data/task.yaml")
    explained, seeds, validation, test = (
        open_source(folder / f"data/{name}.jsonl").table().to_pylist()
        for name in ("explained", "seeds", "validation", "test")
    )
    truth = label_space(task).encode([row["label"] for row in test], "the test rows")

    def measure(label: Callable[[Any], Any], repeats: int = 1) -> tuple[float, float]:
        label(test[:8])  # loads the weights
        seconds, choices = timed(lambda: label(test), repeats)
        return len(test) / seconds, 100 * score(task, task.metric, truth, choices)

    def ours(name: str) -> Callable[[Any], np.ndarray]:
        model = tellwhy.load(folder / name)
        return lambda rows: model.predict_proba(rows).argmax(-1)

    rate, own = measure(ours("student"), 3)
    others = {
        "SetFit, same seeds and encoder": measure(
            train_setfit(task, explained + seeds, validation), 3
        ),
        "ELV in the paper's form": measure(ours("paper-form")),
        "Its teacher": measure(ours("teacher")),
    }
    return [
        line(
            "Restaurant, distilled student", rate, name, theirs, f"Macro-F1 {own:.1f} and {f1:.1f}"
        )
        for name, (theirs, f1) in others.items()
    ]
