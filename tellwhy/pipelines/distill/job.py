"""Distilling: the teacher labels the pool and variants of it, and the student learns from that."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import torch

from tellwhy.config.distill import DistillRun
from tellwhy.config.recipes import with_defaults
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.data.task.splits import digest, rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import has_mentions, input_columns, select_columns
from tellwhy.data.task.variants import variants
from tellwhy.drift.baseline import Baseline
from tellwhy.engine.inference import results_of
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.mapping import ROWS_PER_PIECE, InPrecision, map_pieces
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.results import choices_in, probabilities_in
from tellwhy.models.saved import write_manifest
from tellwhy.models.student.export import export_int8
from tellwhy.models.student.inputs import StudentInput
from tellwhy.models.student.model import ONNX_FILE, TORCH_FOLDER, Student
from tellwhy.models.student.network import StudentEncoder
from tellwhy.pipelines.predict.predicting import LabelBatch

if TYPE_CHECKING:
    from tellwhy.engine.events import ShouldContinue

_FEWEST_ROWS = 20
_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 2000
_VARIANTS_OF_A_ROW = 2
# With its variants, that shows each text three times. An aspect takes longer to learn to find.
_EPOCHS_OF_PLAIN_TEXT = 1
_PASSAGE = pa.schema({"text": pa.string(), "subject": pa.string(), "span": pa.list_(pa.int64())})


class DistillJob:
    def __init__(self, run: DistillRun, teacher: OpenModel, pool: Source) -> None:
        if pool.num_rows < _FEWEST_ROWS:
            raise TellwhyError(f"{pool.name} has {pool.num_rows} rows. Give hundreds or more.")
        self.teacher, self.space, task = teacher, label_space(teacher.task), teacher.task
        self.model = teacher.model_for(pool.batches)
        self.rows = without_target(rows_at(pool, spread(pool.num_rows, run.rows)), task)
        columns, is_text = self._columns(pool.schema)
        self.input = StudentInput(task, columns, is_text, run.max_length)
        self.tokenizer = StudentEncoder(run.model, self.input).words
        is_plain = is_text and len(columns) == 1 and not has_mentions(self.rows, task)
        epochs = _EPOCHS_OF_PLAIN_TEXT if is_plain else run.training.epochs
        self.run = with_defaults(run, {"training": {"epochs": epochs}})

    def _columns(self, schema: pa.Schema) -> tuple[list[str], bool]:
        """The columns that the student is given, and whether they are a text and its anchors."""
        task, everything = self.teacher.task, self.rows.column_names
        of_text = input_columns(task, schema) if find_column(schema, task.text_column) else []
        read = self.model.columns
        if of_text and all(find_column(of_text, name) for name in read):
            return of_text, True
        return [name for name in read if find_column(schema, name)] or everything, False

    @property
    def models(self) -> list[str]:
        return [self.run.model, self.teacher.location]

    def identity(self) -> dict[str, Any]:
        inputs = select_columns(self.rows, self.input.columns)
        return {
            **self.run.model_dump(),
            "columns": self.input.columns,
            "teacher": json.dumps(self.teacher.fingerprint()),
            "pool": digest([pa.table(list(map(as_text, inputs.columns)), inputs.column_names)]),
        }

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: "ShouldContinue | None" = None
    ) -> None:
        labelled, examples = self._labelled(self.rows, "the pool", layout, folder.work)
        targets = np.array(examples["target"].to_pylist()).reshape(-1, len(self.input.task.classes))
        choices = self.space.decide(targets)
        if (count := self.space.members(choices).any(-1).sum()) < _FEWEST_ROWS:
            raise TellwhyError(
                f"The teacher labels only {count} rows of the pool. Check that "
                "`tellwhy predict` labels them."
            )
        order = np.random.default_rng(self.run.seed).permutation(len(examples))
        held, trained = np.split(order, [min(_MOST_HELD_OUT, int(_HELD_OUT_SHARE * len(order)))])
        training_rows = [examples.take(trained)]
        if count := min(self.run.variants, _VARIANTS_OF_A_ROW * len(trained)) * self.input.is_text:
            texts = select_columns(labelled.take(trained), self.input.columns)
            texts = texts.select(self.input.columns)  # offsets would not hold in a new text
            more = variants(texts, self.input.task, count, self.run.seed)
            _, varied = self._labelled(more, "variants", layout, folder.work / "variants")
            training_rows.append(varied)
        tables = {"train": (pa.concat_tables(training_rows), self.run.training.batch_size)}
        # Among many labels nearly every one is absent from a row: the student need not learn that.
        usual = np.median(self.space.logits(targets), 0) if self.input.task.multi_label else None
        train = partial(_train_student, self.run, self.input, usual)
        launch(train, tables, self.run, layout, folder)

        student = Student(folder.model, self.input)
        logits = replace(student, cpu_only=True).logits(examples.take(held).to_pylist())
        own = self.space.decide(self.space.probabilities(logits))
        metric = "micro-f1" if self.input.task.multi_label else "accuracy"
        metrics = {
            "score": self.space.score(metric, choices[held], own),
            "metric": metric,
            "held_out_rows": len(held),
        }
        Baseline.of(replace(student, cpu_only=True), lambda: [self.rows]).save(folder.model)
        write_manifest(folder.model, "student", student.to_manifest(), metrics)

    def _labelled(
        self, rows: pa.Table, name: str, layout: Layout, work: Place
    ) -> tuple[pa.Table, pa.Table]:
        """The rows that the teacher gives an answer, and the student's example for each."""
        task = self.input.task
        teacher = partial(results_of, LabelBatch(self.model, self.models))
        pieces = Source.from_table(rows).pieces(ROWS_PER_PIECE)
        function = InPrecision(teacher, self.run.deepspeed.bf16)
        parts = map_pieces(function, pieces, work / "taught", layout, f"labelling {name}")
        labelled = pa.concat_tables(part.read() for part in parts)
        choices = choices_in(task, labelled)
        targets = self.space.soft_targets(probabilities_in(task, labelled), choices)
        passages, _ = self.input.passages(rows, self.tokenizer)
        examples = pa.Table.from_pylist(passages, _PASSAGE)
        examples = examples.append_column("target", pa.array(targets.tolist()))
        answered = self.space.answered(choices)
        return rows.filter(answered), examples.filter(answered)


def _train_student(
    run: DistillRun, given: StudentInput, usual: Floats | None, worker: Worker
) -> None:
    torch.manual_seed(run.seed)
    student = StudentEncoder(run.model, given).to(worker.device)
    if usual is not None:
        student.start_at(usual)
    fit(worker, "the student", student, partial(worker.rows, "train"), run.training)

    def save() -> None:
        with worker.folder.model.writing() as path:
            student.save(path / TORCH_FOLDER)
            export_int8(student, path / ONNX_FILE)

    worker.on_first(save)
