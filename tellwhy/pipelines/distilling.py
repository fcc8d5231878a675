"""`tellwhy distill`: a one-pass student, trained on a teacher's soft labels over a pool."""

import json
import logging
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import torch

from tellwhy.config.distill import DistillRun
from tellwhy.config.loading import load_settings
from tellwhy.data.columns import as_text, find_column
from tellwhy.data.reading import Source
from tellwhy.data.splits import digest, rows_at, spread
from tellwhy.data.targets import without_target
from tellwhy.data.texts import input_columns, select_columns
from tellwhy.engine.actors import ROWS_PER_PART, InPrecision, map_parts, read_part, write_parts
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.errors import TellwhyError
from tellwhy.models.export import export_int8
from tellwhy.models.labeller import choices_in
from tellwhy.models.predictor import Predictor
from tellwhy.models.saved import write_manifest
from tellwhy.models.student import ONNX_FILE, TORCH_FOLDER, Student, StudentInput, whole_tokenizer
from tellwhy.pipelines.containers import as_source
from tellwhy.pipelines.labelling import LabelBatch
from tellwhy.pipelines.model import Model
from tellwhy.pipelines.opening import Opened, TaskLike, open_model
from tellwhy.pipelines.training import check_start, run_job

if TYPE_CHECKING:
    from tellwhy.engine.events import Judge

logger = logging.getLogger(__name__)

_FEWEST_ROWS = 20
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000


def distill(
    model: str | Path,
    pool: Any,
    output: str | Path,
    overrides: Mapping[str, Any] | None = None,
    *,
    task: TaskLike | None = None,
) -> Model:
    """Train a fast student of `model` on the rows of `pool`, into the folder `output`.

    `overrides` takes dotted keys, as in {"training.epochs": 2}. Calling it again resumes.
    """
    run = load_settings(DistillRun, overrides or {}, "distill")
    check_start(run, output)
    teacher = open_model(model, task, None)
    return run_job(DistillJob(run, teacher, as_source(pool, teacher.task.text)), run, output)


class DistillJob:
    def __init__(self, run: DistillRun, teacher: Opened, pool: Source) -> None:
        if pool.num_rows < _FEWEST_ROWS:
            raise TellwhyError(f"{pool.name} has {pool.num_rows} rows. Give hundreds or more.")
        self.run, self.teacher, task = run, teacher, teacher.task
        self.labeller = teacher.labeller(pool.batches)
        self.rows = without_target(rows_at(pool, spread(pool.num_rows, run.rows)), task)
        is_text = not task.explanations and bool(find_column(pool.schema, task.text))
        columns = input_columns(task, pool.schema) if is_text else self.rows.column_names
        self.input = StudentInput(task, columns, is_text, run.max_length)
        tokenizer = Predictor(run.model, len(task.classes), paper=False).tokenizer
        self.tokenizer = whole_tokenizer(tokenizer.backend_tokenizer.to_str())

    @property
    def models(self) -> list[str]:
        return [self.run.model, self.teacher.location]

    def identity(self) -> dict[str, Any]:
        inputs = select_columns(self.rows, self.input.columns)
        return {
            **self.run.model_dump(),
            "teacher": json.dumps(self.teacher.fingerprint()),
            "pool": digest([pa.table(list(map(as_text, inputs.columns)), inputs.column_names)]),
        }

    def train(self, layout: Layout, folder: RunFolder, judge: "Judge | None" = None) -> None:
        examples = self._taught(layout, folder)
        order = np.random.default_rng(self.run.seed).permutation(len(examples))
        held, taught = np.split(order, [min(_MOST_HELD_OUT, int(_HELD_OUT_SHARE * len(order)))])
        tables = {"train": (examples.take(taught), self.run.training.batch_size)}
        labels = len(self.input.task.classes)
        launch(partial(_train_student, self.run, labels), tables, self.run, layout, folder)

        rows = examples.take(held).to_pylist()
        pairs = [(row["text"], *row["segments"]) for row in rows]
        choices = Student(folder.model, self.input).logits(pairs).argmax(-1)
        agreement = float(np.mean(choices == np.argmax([row["target"] for row in rows], -1)))
        metrics = {"score": agreement, "held_out_rows": len(rows)}
        write_manifest(folder.model, "student", self.input.to_manifest(), metrics)

    def _taught(self, layout: Layout, folder: RunFolder) -> pa.Table:
        """The rows that the teacher labels, as the predictor takes them."""
        task = self.input.task
        batches = (
            self.rows.slice(at, ROWS_PER_PART) for at in range(0, len(self.rows), ROWS_PER_PART)
        )
        teacher = InPrecision(LabelBatch(self.labeller, self.models), self.run.deepspeed.bf16)
        parts = write_parts(batches, folder.work / "rows")
        parts = map_parts(teacher, parts, folder.work / "taught", layout, "asking the teacher")
        results = pa.concat_tables(map(read_part, parts))
        targets = np.stack([results[f"p_{label}"].to_numpy() for label in task.classes], -1)
        choices = choices_in(task, results)
        by_default = (np.ptp(targets, axis=-1) == 0) & (choices >= 0)
        targets[by_default] = np.eye(len(task.classes))[choices[by_default]]
        if (choices >= 0).sum() < _FEWEST_ROWS:
            raise TellwhyError(
                f"The teacher labels only {(choices >= 0).sum()} rows of the pool. Check that "
                "`tellwhy predict` labels them."
            )
        pairs, _ = self.input.pairs(self.rows, self.tokenizer)
        columns = {
            "text": [text for text, _ in pairs],
            "segments": [[subject] for _, subject in pairs],
            "target": targets.tolist(),
            "weight": np.ones(len(pairs)),
        }
        return pa.table(columns).filter(choices >= 0)


def _train_student(run: DistillRun, labels: int, worker: Worker) -> None:
    torch.manual_seed(run.seed)
    student = Predictor(run.model, labels, paper=False).to(worker.device)
    fit(worker, "the student", student, partial(worker.rows, "train"), run.training)

    def save() -> None:
        with worker.folder.model.writing() as path:
            student.save(path / TORCH_FOLDER)
            export_int8(student, path / ONNX_FILE)

    worker.on_first(save)
