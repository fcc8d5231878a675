"""`predict` on 2 and on 16 actors, with a model that sleeps and storage that is slow to answer.

On a cluster each actor starts on its own node, but here they all share a few cores. So the model
waits until all are up, and the time from then to the end of the job is given as well as the whole.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.scale import pools
from tellwhy.data.io.reading import open_source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.engine.cluster import connect, environment
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Labelled
from tellwhy.pipelines.predict.predicting import predict_to
from tests.cluster.harness import ROOT, s3_server, wait_for

ROWS, ROWS_A_SECOND, LATENCY = 1_000_000, 2700, 0.025


@dataclass
class Sleeper:
    task: Task
    arrivals: Path
    actors: int
    passes_per_row, cpu_only, columns, rulebook = 1, True, ("note",), None

    def label(self, table: pa.Table, explain: bool, report: Any = None) -> Labelled:
        if not (own := self.arrivals / str(os.getpid())).exists():
            own.touch()
            wait_for(lambda: len(list(self.arrivals.iterdir())) >= self.actors)
        time.sleep(len(table) / ROWS_A_SECOND)
        return Labelled(np.full((len(table), 2), 0.5), np.zeros(len(table), int))


def sixteen_beside_two(folder: Path, source: Path) -> list[list[str]]:
    pools.write_folder(pools.loans(ROWS), folder / "pool")
    with (
        s3_server("bucket", LATENCY) as (_, variables),
        environment(variables | {"PYTHONPATH": str(ROOT)}),
        connect(workers=16),
    ):
        Place.at(folder / "pool").copy_to(Place.at("s3://bucket/pool"))
        few, many = (np.array(_seconds(folder, actors)) for actors in (2, 16))
    return [
        ["Actors", "Seconds once all are up", "Seconds in all"],
        ["2", *(f"{value:.1f}" for value in few)],
        ["16", *(f"{value:.1f}" for value in many)],
        ["Times as fast", *(f"{value:.1f}" for value in few / many)],
    ]


def _seconds(folder: Path, actors: int) -> tuple[float, float]:
    (arrivals := folder / f"arrivals-{actors}").mkdir()
    task = load_task({"labels": ["dax", "wug"]})
    opened = OpenModel(None, task, Sleeper(task, arrivals, actors))
    start = time.time()
    rows = predict_to(
        opened, open_source("s3://bucket/pool"), f"s3://bucket/{actors}", workers=actors
    )
    end = time.time()
    assert rows == ROWS and Place.at(f"s3://bucket/{actors}/_SUCCESS").exists()
    return end - max(file.stat().st_mtime for file in arrivals.iterdir()), end - start
