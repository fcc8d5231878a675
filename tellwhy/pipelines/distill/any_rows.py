"""Fine-tuning a student of a table's rows, or of texts with aspects or entities."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch

from tellwhy.config.distill import DistillRun
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.data.task.texts import select_columns
from tellwhy.data.task.variants import variants
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.models.model import Model
from tellwhy.models.runtime.exported import CHECKED_ROWS
from tellwhy.models.student.export import export, write_fastest
from tellwhy.models.student.inputs import StudentInput
from tellwhy.models.student.model import ONNX_FILE, TORCH_FOLDER, Student, one_by_one
from tellwhy.models.student.network import StudentEncoder
from tellwhy.pipelines.distill.lessons import Lessons

_PASSAGE = pa.schema({"text": pa.string(), "subject": pa.string(), "span": pa.list_(pa.int64())})


class AnyRows:
    def __init__(self, encoder: str, given: StudentInput) -> None:
        self.input, self.columns, self.encoders = given, given.columns, [encoder]
        self._tokenizer = StudentEncoder(encoder, given).words

    def variants(self, rows: pa.Table, count: int, seed: int) -> pa.Table | None:
        if not self.input.is_text:
            return None
        texts = select_columns(rows, self.columns).select(self.columns)  # offsets would not hold
        return variants(texts, self.input.task, count, seed)

    def teach(
        self, lessons: Lessons, run: DistillRun, layout: Layout, folder: RunFolder
    ) -> tuple[Model, dict[str, Any]]:
        given, task = self.input, self.input.task
        passages, _ = given.passages(lessons.rows, self._tokenizer)
        examples = pa.Table.from_pylist(passages, _PASSAGE)
        examples = examples.append_column("target", pa.array(lessons.targets.tolist()))
        tables = {"train": (examples.filter(~lessons.held), run.training.batch_size)}
        # Among many labels nearly every one is absent from a row: the student need not learn that.
        usual = (
            np.median(label_space(task).logits(lessons.targets), 0) if task.multi_label else None
        )
        launch(partial(_fine_tune, run, given, usual), tables, run, layout, folder)
        with (folder.model / TORCH_FOLDER).reading() as path:
            write = partial(export, StudentEncoder(path, given))
        checked = partial(
            one_by_one, given=given, tokenizer=self._tokenizer, passages=passages[:CHECKED_ROWS]
        )
        precision = write_fastest(write, checked, folder.model / ONNX_FILE)
        manifest = Student(folder.model, given).to_manifest() | {"precision": precision}
        return Student(folder.model, given, cpu_only=True), manifest


def _fine_tune(run: DistillRun, given: StudentInput, usual: Floats | None, worker: Worker) -> None:
    torch.manual_seed(run.seed)
    student = StudentEncoder(run.model, given).to(worker.device)
    if usual is not None:
        student.start_at(usual)
    fit(worker, "the student", student, partial(worker.rows, "train"), run.training)

    def save() -> None:
        with worker.folder.model.writing() as path:
            student.save(path / TORCH_FOLDER)

    worker.on_first(save)
