"""What Ray and DeepSpeed cost once they have started."""

import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import torch

from benchmarks.speed.neural import bare_loop
from benchmarks.speed.student import distilled
from benchmarks.speed.timing import Line, line
from tellwhy.config.common import SENTENCE_BERT, Run, Training
from tellwhy.data.io.reading import open_source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.engine.cluster import connect, logs_to
from tellwhy.engine.inference import BatchFunction, results_of
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.mapping import ROWS_PER_PIECE, map_pieces
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.sharding import Shards
from tellwhy.engine.worker import Worker
from tellwhy.loader.opening import open_model
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.pipelines.predict.predicting import LabelBatch

TRAINING = Training(batch_size=32, steps=22, frozen_layers=0)
PARTS = 6
ANSWERS = label_space(load_task({"labels": ["good", "bad"]}))


class Clocked(EncoderLearner):
    starts: list[float] = []  # noqa: RUF012  (of the class, as the engine trains a copy)

    def collate(self, rows: Any) -> Any:
        self.starts.append(time.perf_counter())
        return super().collate(rows)


def both_loops(model: str, result: Place, worker: Worker) -> None:
    """Each twice, in turn, on the same batches."""
    rows, rates = worker.rows("train"), []
    for name in ("first", "second"):
        shards = Shards(rows, worker.seed_for(name))
        bare = EncoderLearner(model, ANSWERS, paper=False).to(worker.device)
        bare.freeze(TRAINING.frozen_layers)
        theirs, _ = bare_loop(bare, [shards.batch(0, step) for step in range(21)], 1)
        Clocked.starts.clear()
        fit(
            worker,
            name,
            Clocked(model, ANSWERS, False).to(worker.device),
            lambda: rows,
            TRAINING,
        )
        rates.append([20 * TRAINING.batch_size / (Clocked.starts[21] - Clocked.starts[1]), theirs])
    result.write_json(torch.tensor(rates).mean(0).tolist())


@dataclass
class Stamped:
    function: BatchFunction

    def __call__(self, table: pa.Table, report: Any = None) -> pa.Table:
        return self.function(table).append_column("done", pa.array([time.time()] * len(table)))


def rate_after_the_first(results: list[pa.Table]) -> float:
    times = sorted(result["done"][0].as_py() for result in results)
    return ROWS_PER_PIECE * (len(times) - 1) / (times[-1] - times[0])


def of_ray_data(data: Path, work: Path) -> list[Line]:
    """In process before Ray starts and again after it ends, as a shared machine's speed drifts."""
    folder = distilled(data, work)
    pool = open_source(folder / "data/pool.jsonl")
    part = pool.table().slice(0, ROWS_PER_PIECE)
    function = Stamped(
        LabelBatch(open_model(folder / "student", None, None).model_for(pool.batches), [])
    )
    before = [function(part) for _ in range(PARTS // 2 + 1)]
    with tempfile.TemporaryDirectory() as scratch, connect() as cluster:
        place, layout = Place.at(scratch), cluster.for_labelling(1, False)
        with logs_to(place / "ray.log"):
            pieces, call = [pool.piece(0, len(part))] * (PARTS + 1), partial(results_of, function)
            results = map_pieces(call, pieces, place / "out", layout, "labelling")
        there = [result.read() for result in results]
    after = [function(part) for _ in range(PARTS // 2 + 1)]
    here = (rate_after_the_first(before) + rate_after_the_first(after)) / 2
    same = "The same labels" if after[0]["prediction"] == there[0]["prediction"] else "They differ"
    name = "Ray Data labelling, the student"
    return [line(name, rate_after_the_first(there), "In process", here, same)]


def of_ray_train(data: Path, work: Path) -> list[Line]:
    pool = open_source(distilled(data, work) / "data/pool.jsonl").table().slice(0, ROWS_PER_PIECE)
    return [training_beside_bare_loop(SENTENCE_BERT, pool)]


def training_beside_bare_loop(model: str, pool: pa.Table) -> Line:
    examples = [
        {
            "text": row["text"],
            "segments": [row["aspect"]],
            "target": [1.0, 0.0],
            "weight": 1.0,
            "offset": [0, 0],
        }
        for row in pool.slice(0, ROWS_PER_PIECE).to_pylist()
    ]
    tables = {"train": (pa.Table.from_pylist(examples), TRAINING.batch_size)}
    with tempfile.TemporaryDirectory() as scratch, connect() as cluster:
        place, layout = Place.at(scratch), cluster.for_training(1, None)
        with logs_to(place / "ray.log"):
            job = partial(both_loops, model, place / "rates")
            launch(job, tables, Run(), layout, RunFolder(place, {}))
        ours, bare = (place / "rates").read_json()
    name = "One worker, Ray Train and DeepSpeed"
    return line(name, ours, "A bare torch loop", bare, "The same batches")
