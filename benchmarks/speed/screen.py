"""What a student saves self-training by screening the pool, and what that costs."""

import json
from pathlib import Path

import pyarrow as pa

import tellwhy
from benchmarks.common import minutes_to_train
from benchmarks.speed.student import TEACHER, distilled
from benchmarks.speed.timing import Line, line, timed
from tellwhy.config.elv import SelfTraining
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.engine.cluster import environment
from tellwhy.pipelines.elv.preparing import screen_for


def beside_none(data: Path, work: Path) -> list[Line]:
    folder = distilled(data, work)
    settings = TEACHER["self_training"] | {"screen": str(folder / "student")}
    with environment({"TELLWHY_CACHE": str(folder / "cache")}):
        minutes_to_train(
            folder / "data/elv-est.yaml", folder / "screened", {"self_training": settings}
        )
    screen = screen_for(SelfTraining.model_validate(settings), load_task(folder / "data/task.yaml"))
    assert screen
    teacher = tellwhy.load(folder / "teacher")

    def passing(rows: pa.Table) -> int:
        return int((teacher.predict_proba(rows).max(-1) > settings["threshold"]).sum())

    # Not the pool, on which the student was trained: a large pool is mostly new to it.
    rows = open_source(folder / "data/validation.jsonl").table()
    passing(rows.slice(0, 8)), screen(rows.slice(0, 8))  # loads the weights
    seconds, everyone = timed(lambda: passing(rows))
    own_seconds, found = timed(lambda: passing(screen(rows)))
    own, plain = (_after_round_one(folder / name) for name in ("screened", "teacher"))
    scores = (
        f"Keeps {len(screen(rows))} of {len(rows)} rows, and {found} of the {everyone} that pass. "
        f"Macro-F1 {own:.1f} and {plain:.1f}"
    )
    name = "Scoring a pool behind the student's screen"
    return [line(name, len(rows) / own_seconds, "No screen", len(rows) / seconds, scores)]


def _after_round_one(model: Path) -> float:
    rounds = json.loads((model / "run/metrics.json").read_text())["rounds"]
    return 100 * max(iteration["score"] for iteration in rounds[1]["iterations"])
