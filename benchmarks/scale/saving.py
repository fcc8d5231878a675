"""What checkpoints of the thorough recipe cost, on storage that takes 100 MB a second.

The encoder has roberta-base's shape and random weights, so a checkpoint has its real size. Each
step learns from one row and then sleeps, which stands in for the many steps of a card.
"""

import io
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pyarrow as pa
from fsspec.implementations.local import LocalFileSystem
from pyarrow import fs
from transformers import RobertaConfig, RobertaModel

from tellwhy.config import recipes
from tellwhy.config.common import Run
from tellwhy.config.elv import Predictor
from tellwhy.data.storage import places
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.engine import checkpoints
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.sharding import SHARD
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.trainable import Batch
from tests import tiny

BYTES_A_SECOND, STEPS, SECONDS_A_STEP = 100e6, 40, 15

_link = threading.Lock()  # which all uploads share


class SlowFile(io.FileIO):
    def write(self, content: Any) -> int:
        with _link:
            began, written = time.monotonic(), super().write(content)
            time.sleep(max(0, began + written / BYTES_A_SECOND - time.monotonic()))
        return written


class SlowStorage(fs.FSSpecHandler):
    def open_output_stream(self, path: str, metadata: Any) -> pa.PythonFile:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        return pa.PythonFile(SlowFile(path, "w"), "w")


class Paced(EncoderLearner):
    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        time.sleep(SECONDS_A_STEP)
        return super().collate(rows)


def on_slow_storage(folder: Path, source: Path) -> list[list[str]]:
    RobertaModel(RobertaConfig(vocab_size=50_265)).save_pretrained(encoder := folder / "encoder")
    tiny.tokenizer("hello").save_pretrained(encoder)
    storage = fs.SubTreeFileSystem(str(folder), fs.PyFileSystem(SlowStorage(LocalFileSystem())))
    saves: list[tuple[float, float, int]] = []

    def timed(
        worker: Worker, place: places.Place, *rest: Any, save: Any = checkpoints.save
    ) -> None:
        began = time.monotonic()
        save(worker, place, *rest)
        saves.append((began, time.monotonic(), sum(place.children()[-1].sizes().values())))

    run_folder = RunFolder(places.Place.at("slow://bucket/model"), {})
    with (
        patch.object(places, "_store", lambda _: storage),
        patch.object(checkpoints, "save", timed),
    ):
        began = time.monotonic()
        launch(partial(_fit, encoder), {}, Run(), Layout(1, 1, False, in_process=True), run_folder)
    starts, ends, sizes = zip(*saves, strict=True)
    spent = [end - start for start, end in zip(starts, ends, strict=True)]
    # A kill just before a checkpoint is whole loses the work since the last one was begun.
    lost = max(end - start for start, end in zip((began, *starts), ends, strict=False))
    return [
        ["Saving", ""],
        ["Minutes in all", f"{(ends[-1] - began) / 60:.1f}"],
        ["MB of each save", ", ".join(f"{size / 1e6:,.0f}" for size in sizes)],
        ["Seconds of each", ", ".join(f"{seconds:.1f}" for seconds in spent)],
        ["Share of the time", f"{sum(spent) / (ends[-1] - began):.1%}"],
        ["Most minutes that a kill would lose", f"{lost / 60:.1f}"],
    ]


def _fit(encoder: Path, worker: Worker) -> None:
    predictor = recipes.with_defaults(Predictor(), recipes.BASE_ENCODER["predictor"])
    model = Paced(encoder, label_space(load_task({"labels": ["dax", "wug"]})), paper=False)
    row = {"text": "hello", "segments": [""], "target": [1, 0], "weight": 1, "offset": [0, 0]}
    training = predictor.training.model_copy(update={"steps": STEPS})
    fit(worker, "the encoder", model, lambda: [row | {SHARD: 0}], training)
