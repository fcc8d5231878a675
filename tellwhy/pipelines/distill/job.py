"""Distilling: the teacher labels the pool and variants of it, and the student learns from that."""

import json
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tellwhy.config.distill import DistillRun
from tellwhy.config.recipes import with_defaults
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.data.task.splits import digest, rows_at, spread
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import has_mentions, input_columns, select_columns
from tellwhy.drift.baseline import Baseline
from tellwhy.engine.inference import results_of
from tellwhy.engine.mapping import ROWS_PER_PIECE, InPrecision, map_pieces, score_on_worker
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Model
from tellwhy.models.pretrained import load_tokenizer
from tellwhy.models.results import choices_in, probabilities_in
from tellwhy.models.saved import write_manifest
from tellwhy.models.student.inputs import StudentInput
from tellwhy.models.text.model import TextModel
from tellwhy.models.text.passages import TextReader
from tellwhy.pipelines.distill.agreement import agreement, held_out
from tellwhy.pipelines.distill.any_rows import AnyRows
from tellwhy.pipelines.distill.lessons import Course, Lessons
from tellwhy.pipelines.distill.plain_text import PlainText, starts_for
from tellwhy.pipelines.predict.predicting import LabelBatch

if TYPE_CHECKING:
    from tellwhy.engine.events import ShouldContinue

_FEWEST_ROWS = 20
_VARIANTS_OF_A_ROW = 2
_MOST_CHECKED = 4000
# One epoch with the variants shows each text three times. A teacher reads a long text whole.
_OF_PLAIN_TEXT = {"max_length": 256, "training": {"epochs": 1, "learning_rate": 5e-5}}


class DistillJob:
    def __init__(
        self, run: DistillRun, stored: dict[str, Any], teacher: OpenModel, pool: Source
    ) -> None:
        """`stored` is what was chosen for the run's open settings, if it has begun before."""
        if pool.num_rows < _FEWEST_ROWS:
            raise TellwhyError(f"{pool.name} has {pool.num_rows} rows. Give hundreds or more.")
        self.teacher, self.space, task = teacher, label_space(teacher.task), teacher.task
        self.model = teacher.model_for(pool.batches)
        self.rows = without_target(rows_at(pool, spread(pool.num_rows, run.rows)), task)
        self.run = with_defaults(run, stored)
        self.course: Course
        columns, is_text = self._columns(pool.schema)
        if reader := self._plain_reader(columns, is_text):
            starts, is_told = starts_for(self.model, run), "training" in run.model_fields_set
            self.course = PlainText(reader, reader.columns_in(pool.schema), starts, is_told)
            # A repeat of a row that is held out would be trained on.
            self.rows = self.rows.take(np.sort(np.unique(reader.hashes(self.rows), True)[1]))
            load_tokenizer(starts[0].encoder)  # a wrong name must not wait for the teacher
            self.run = with_defaults(self.run, _OF_PLAIN_TEXT)
        else:
            self.course = AnyRows(run.model, StudentInput(task, columns, is_text, run.max_length))

    def _columns(self, schema: pa.Schema) -> tuple[list[str], bool]:
        """The columns that the student is given, and whether they are a text and its anchors."""
        task, everything = self.teacher.task, self.rows.column_names
        of_text = input_columns(task, schema) if find_column(schema, task.text_column) else []
        read = self.model.columns
        if of_text and all(find_column(of_text, name) for name in read):
            return of_text, True
        return [name for name in read if find_column(schema, name)] or everything, False

    def _plain_reader(self, columns: list[str], is_text: bool) -> TextReader | None:
        """If the teacher reads plain text and nothing else: how that is joined and cleaned."""
        model, task = self.model, self.teacher.task
        if isinstance(model, TextModel) and model.evidence and model.evidence.reader.cleans:
            reader = replace(model.evidence.reader, task=task)
            own = reader.columns_in(self.rows.schema)
            return reader if all(find_column(own, name) for name in model.columns) else None
        is_plain = is_text and len(columns) == 1 and not has_mentions(self.rows, task)
        return TextReader(task, columns, []) if is_plain else None

    @property
    def models(self) -> list[str]:
        return [*self.course.encoders, self.teacher.location]

    def identity(self) -> dict[str, Any]:
        return {
            **self.run.model_dump(),
            "columns": self.course.columns,
            "teacher": json.dumps(self.teacher.fingerprint()),
            "pool": digest([_as_text(select_columns(self.rows, self.course.columns))]),
        }

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: "ShouldContinue | None" = None
    ) -> None:
        rows, targets = self._labelled(self.rows, "the pool", layout, folder.work)
        order = np.random.default_rng(self.run.seed).permutation(len(rows))
        rows, targets = rows.take(order), targets[order]
        taught = self.space.decide(targets)
        if (count := self.space.members(taught).any(-1).sum()) < _FEWEST_ROWS:
            raise TellwhyError(
                f"The teacher labels only {count} rows of the pool, counting a text once. "
                "Give hundreds or more, and check that `tellwhy predict` labels them."
            )
        held = held_out(self.space.members(taught), self.run.seed)
        inputs = select_columns(rows, self.course.columns)
        lessons = self._with_variants(Lessons(inputs, targets, held), layout, folder.work)
        student, manifest = self.course.teach(lessons, self.run, layout, folder)

        checked = held | (np.arange(len(rows)) < _MOST_CHECKED)
        own = score_on_worker(
            partial(_examined, student, rows.filter(checked), folder.model), layout
        )
        metrics = agreement(self.space, taught[checked], own, held[checked])
        write_manifest(folder.model, "student", manifest | {"lost": metrics["lost"]}, metrics)

    def _with_variants(self, lessons: Lessons, layout: Layout, work: Place) -> Lessons:
        """They make up for a small pool. A teacher of several passes labels fewer."""
        trained, most = lessons.rows.filter(~lessons.held), self.run.variants
        if isinstance(self.course, PlainText) and "variants" not in self.run.model_fields_set:
            most //= max(1, self.model.passes_per_row)
        count = min(most, _VARIANTS_OF_A_ROW * len(trained))
        if not (count and (made := self.course.variants(trained, count, self.run.seed))):
            return lessons
        rows, targets = self._labelled(made, "variants", layout, work / "variants")
        return Lessons(
            pa.concat_tables([_as_text(lessons.rows), _as_text(rows)], promote_options="default"),
            np.concatenate([lessons.targets, targets]),
            np.append(lessons.held, np.zeros(len(rows), bool)),
        )

    def _labelled(
        self, rows: pa.Table, name: str, layout: Layout, work: Place
    ) -> tuple[pa.Table, Floats]:
        """The rows that the teacher gives an answer, and its probabilities for them."""
        task = self.teacher.task
        teacher = partial(results_of, LabelBatch(self.model, self.models))
        pieces = Source.from_table(rows).pieces(ROWS_PER_PIECE)
        function = InPrecision(teacher, self.run.deepspeed.bf16)
        parts = map_pieces(function, pieces, work / "taught", layout, f"labelling {name}")
        labelled = pa.concat_tables(part.read() for part in parts)
        choices = choices_in(task, labelled)
        targets = self.space.soft_targets(probabilities_in(task, labelled), choices)
        answered = self.space.answered(choices)
        return rows.filter(answered), targets[answered]


def _examined(student: Model, rows: pa.Table, folder: Place) -> Choices:
    """Its labels for these rows, which also give its baseline for drift."""
    Baseline.of(student, lambda: [rows]).save(folder)
    return student.label(rows, explain=False).choices


def _as_text(rows: pa.Table) -> pa.Table:
    return pa.table(list(map(as_text, rows.columns)), rows.column_names)
