"""A student of plain text: a head on one of its teacher's encoders, fine-tuned only if need be."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import torch
from sklearn.linear_model import RidgeCV

from tellwhy.config.distill import DistillRun
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.hub import is_hub_name, split_revision
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.variants import variants
from tellwhy.engine.launch import launch
from tellwhy.engine.loop import fit
from tellwhy.engine.mapping import ROWS_PER_PIECE, InPrecision, Rows, map_pieces
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.worker import Worker
from tellwhy.models.arrays import as_lists, as_matrix
from tellwhy.models.elv.trained import TrainedElv
from tellwhy.models.model import Model
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.pretrained import default_device, is_transformer
from tellwhy.models.runtime.exported import CHECKED_ROWS
from tellwhy.models.student.classifier import TextClassifier
from tellwhy.models.student.export import write_fastest
from tellwhy.models.student.model import read_tokenizer
from tellwhy.models.student.text import GRAPH_FILE, TextStudent
from tellwhy.models.text.model import TextModel
from tellwhy.models.text.passages import TextReader
from tellwhy.pipelines.distill.agreement import accuracy_lost
from tellwhy.pipelines.distill.lessons import Lessons

logger = logging.getLogger(__name__)

_WILL_DO = 0.04  # of accuracy lost
_MOST_ROWS_FOR_A_HEAD = 20_000
_READERS_DEPTH = 0.5  # its later layers know less of the text, and more of entailment
_PENALTIES = np.logspace(-3, 2, 11)
_LEAST_PROBABILITY = 1e-6


class Start(NamedTuple):
    encoder: str
    depth: float = 1


def starts_for(teacher: Model, run: DistillRun) -> list[Start]:
    """The fastest first: the teacher's embeddings, and then any larger encoder that it has."""
    if "model" in run.model_fields_set or not isinstance(teacher, TextModel):
        return [Start(run.model)]
    evidence, trained = teacher.evidence, teacher.trained
    own = evidence.embedder.name if evidence and evidence.embedder else None
    starts = [Start(own if own and is_transformer(own) else run.model)]
    if isinstance(trained, TrainedElv) and not trained.form.linear:
        return [*starts, Start(str(trained.folder / "predictor"))]
    if evidence and evidence.nli and evidence.nli_passes:
        return [*starts, Start(evidence.nli.name, _READERS_DEPTH)]
    return starts


@dataclass(frozen=True)
class Frozen(FieldsOnly):
    """An encoder as a classifier. As a function, it gives what the head would see of each row."""

    start: Start
    task: Task
    max_length: int

    def classifier(self, head: RidgeCV | None = None) -> TextClassifier:
        made = TextClassifier.from_encoder(*self.start, self.task, self.max_length)
        if head:
            made.set_head(head.coef_, head.intercept_)
        return made

    @cached_property
    def _on_device(self) -> TextClassifier:
        return self.classifier().to(default_device())

    def __call__(self, rows: Rows) -> pa.Table:
        vectors = self._on_device.vectors(rows.table["text"].to_pylist(), rows.report)
        return pa.table({"vector": as_lists(vectors)})


class Head(NamedTuple):
    lost: float  # accuracy, on the held-out rows
    frozen: Frozen
    fitted: RidgeCV


@dataclass(frozen=True)
class PlainText:
    reader: TextReader
    columns: list[str]
    starts: list[Start]
    must_fine_tune: bool  # as the user has said how

    @property
    def encoders(self) -> list[str]:
        return [start.encoder for start in self.starts]

    def variants(self, rows: pa.Table, count: int, seed: int) -> pa.Table | None:
        """They come from the cleaned texts, and go in the first of the text's columns."""
        task, (first, *others) = self.reader.task, self.reader.text_columns
        if self.columns != self.reader.text_columns:  # the text is nested in a cell
            return None
        texts = pa.table({task.text_column: self.reader.joined(rows)})
        made = variants(texts, task, count, seed).column(0).to_pylist()
        # The task's own words show the student even a label that the pool lacks.
        made += [text or str(label) for label, text in task.labels.items()]
        made += [text for at in range(len(task.classes)) for text in task.examples_of(at)]
        return pa.table({first: made} | {name: [""] * len(made) for name in others})

    def teach(
        self, lessons: Lessons, run: DistillRun, layout: Layout, folder: RunFolder
    ) -> tuple[Model, dict[str, Any]]:
        student = TextStudent(folder.model, self.reader, self.columns, run.max_length, True)
        texts = pa.array(student.texts(lessons.rows), pa.string())
        examples = pa.table({"text": texts, "target": lessons.targets.tolist()})
        heads: list[Head] = []
        for start in self.starts:
            frozen = Frozen(start, student.task, run.max_length)
            work = folder.work / f"vectors-{len(heads)}"
            heads.append(_head(frozen, examples, lessons, run, layout, work))
            if heads[-1].lost <= _WILL_DO:
                break
        head = min(heads, key=lambda each: each.lost)
        network = head.frozen.classifier(head.fitted)
        if self.must_fine_tune or head.lost > _WILL_DO:
            network = self._fine_tuned(network, head, examples, lessons, run, layout, folder)
        else:
            logger.info("The student is a head on %s.", head.frozen.start.encoder)
        with folder.model.writing() as path:
            network.save(path)
        tokenizer = read_tokenizer(folder.model)
        ids = [each.ids for each in tokenizer.encode_batch(texts[:CHECKED_ROWS].to_pylist())]
        precision = write_fastest(
            network.export, lambda graph: graph.run({"input_ids": ids}), folder.model / GRAPH_FILE
        )
        student = replace(student, max_length=network.tokenizer.model_max_length)
        if student.max_length < run.max_length:
            logger.warning("Its encoder takes only %d tokens of a text.", student.max_length)
        name = head.frozen.start.encoder
        base = split_revision(name)[0] if is_hub_name(name) else None
        return student, student.to_manifest() | {"precision": precision, "base_model": base}

    def _fine_tuned(
        self,
        network: TextClassifier,
        head: Head,
        examples: pa.Table,
        lessons: Lessons,
        run: DistillRun,
        layout: Layout,
        folder: RunFolder,
    ) -> TextClassifier:
        """It starts from the head, which stays if it was the better."""
        tables = {"train": (examples.filter(~lessons.held), run.training.batch_size)}
        held, to = examples.filter(lessons.held), folder.work / "fine-tuned"
        launch(partial(_fine_tune, run, head, held, to), tables, run, layout, folder)
        if (to / "lost.json").read_json() > head.lost and not self.must_fine_tune:
            logger.info("Fine-tuning did not help, so the student is a head on its encoder.")
            return network
        with to.reading() as path:
            return TextClassifier(path, self.reader.task, run.max_length)


def _head(
    frozen: Frozen,
    examples: pa.Table,
    lessons: Lessons,
    run: DistillRun,
    layout: Layout,
    work: Place,
) -> Head:
    """A ridge regression on the teacher's logits, in which every row tells of every label.

    So it keeps the rare labels that a fit to the probabilities neglects.
    """
    examples, space = examples.slice(0, _MOST_ROWS_FOR_A_HEAD), label_space(frozen.task)
    targets, held = lessons.targets[: len(examples)], lessons.held[: len(examples)]
    pieces = Source.from_table(examples.select(["text"])).pieces(ROWS_PER_PIECE)
    function = InPrecision(frozen, run.deepspeed.bf16)
    parts = map_pieces(function, pieces, work, layout, "reading the texts")
    vectors = np.concatenate([as_matrix(part.read()["vector"]) for part in parts]).astype(float)
    logits = space.logits(targets.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
    if not frozen.task.multi_label:
        logits -= logits.mean(-1, keepdims=True)
    spread = max(vectors.var(0).sum(), 1e-12)
    fitted = RidgeCV(_PENALTIES * spread).fit(vectors[~held], logits[~held])
    fitted.coef_ = fitted.coef_.reshape(logits.shape[1], -1)  # one label's would be flat
    lost = accuracy_lost(space, targets[held], fitted.predict(vectors[held]))
    return Head(lost, frozen, fitted)


def _fine_tune(run: DistillRun, head: Head, held: pa.Table, to: Place, worker: Worker) -> None:
    torch.manual_seed(run.seed)
    student = head.frozen.classifier(head.fitted).to(worker.device)
    fit(worker, "the student", student, partial(worker.rows, "train"), run.training)

    def save() -> None:
        targets, texts = np.array(held["target"].to_pylist()), held["text"].to_pylist()
        with to.writing() as path:
            student.save(path)
        (to / "lost.json").write_json(accuracy_lost(student.space, targets, student.score(texts)))

    worker.on_first(save)
