"""`predict --teacher`: the model labels the rows that it is sure of, and the teacher the rest."""

import logging
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.answers.runs import task_of
from tellwhy.answers.tables import truth_of
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import check_output
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.answer_log import PERSON, Answer
from tellwhy.data.task.label_space import Choices, Floats, LabelSpace, label_space
from tellwhy.drift.texts import vectors_at
from tellwhy.engine.cluster import check_gpus
from tellwhy.engine.inference import joined, planning
from tellwhy.engine.mapping import PieceResult, Rows, stream_results
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.engine.parts import Part, write_part
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.arrays import Integers
from tellwhy.models.results import choices_in, probabilities_in
from tellwhy.pipelines.predict.predicting import (
    LabelAndSum,
    LabelBatch,
    label_counts,
    model_for,
    report,
    write_tables,
)
from tellwhy.pipelines.teach.asking import Questions, questioning
from tellwhy.pipelines.teach.routing import Ask, Router

logger = logging.getLogger(__name__)

MODEL, TEACHER = "model", "teacher"  # in `labelled_by`, beside PERSON


def predict_with_teacher(
    opened: OpenModel,
    source: Source,
    output: str,
    run: ElvRun | QuexentRun,
    agreement: float,
    *,
    explain: bool = False,
    workers: int | None = None,
    gpus: int | None = None,
    escape_formulas: bool = True,
) -> int:
    """Write every row with its results and `labelled_by`, and return how many there were."""
    if not 0 <= agreement <= 1:
        raise TellwhyError(
            f"--agreement is a share from 0 to 1, such as 0.95, and not {agreement}."
        )
    if (teacher := run.teacher) is None:
        raise TellwhyError("The run has no teacher. Add 'teacher: {model: NAME, url: URL}' to it.")
    own, taught = opened.task, task_of(run)
    if (set(own.classes), own.multi_label) != (set(taught.classes), taught.multi_label):
        raise TellwhyError(
            "The run's task has other labels than the model, so the teacher would give those. "
            "Train again with that run, or name the run that the model came from."
        )
    refuse_if_it_would_vanish(output)
    check_gpus(gpus)
    destination = check_output(output, inputs=source, escape_formulas=escape_formulas)
    with tempfile.TemporaryDirectory(prefix="tellwhy-") as scratch:
        parts, summaries, choices, logits = list[Part](), [], [], []
        with (
            planning(source, workers, gpus) as planner,
            Path(scratch, "vectors").open("wb") as file,
        ):
            model = model_for(opened, source, on_workers=planner.cluster is not None)
            label = LabelBatch(model, [opened.location], explain)
            job = LabelAndSum(label, opened.baseline, source.num_rows)
            pieces = planner.pieces_for(label, layout := planner.layout_for(label))
            coming = stream_results(partial(_with_vectors, job), pieces, layout, "labelling")
            for results, summary, vectors in coming:
                parts.append(write_part(results, Place.at(scratch) / str(len(parts))))
                summaries.append(summary)
                choices.append(choices_in(own, results))
                logits.append(label_space(own).logits(probabilities_in(own, results)))
                file.write(vectors.tobytes())
        with questioning(run, teacher, source) as questions:
            vectors = np.memmap(file.name, np.float32, "r").reshape(source.num_rows, -1)
            cascade = _Cascade(questions, label_space(own))
            answers = cascade.answers(
                np.concatenate(choices), np.concatenate(logits), vectors, agreement
            )

        def pieces_with_answers() -> Iterator[PieceResult]:
            for piece, part, summary in zip(pieces, parts, summaries, strict=True):
                given = answers[piece.first_row : piece.first_row + piece.num_rows]
                results = _with_answers(opened, part.read(), given)
                counts = label_counts(own, choices_in(own, results))
                yield PieceResult(joined(piece.as_written(piece.read()), results), summary | counts)

        with writing_to(output):
            summaries = write_tables(pieces_with_answers(), source, destination)
    report(job, summaries)
    return source.num_rows


def _with_vectors(job: LabelAndSum, rows: Rows) -> tuple[pa.Table, dict[str, Any], Floats]:
    labelled = job.label.labelled(rows.table, rows.report)
    read, every = labelled.read, np.arange(len(rows.table))
    vectors = vectors_at(read, every) if read else np.zeros((len(every), 1), np.float32)
    return *job.summed(rows, labelled), vectors


class _UnaskedError(Exception):
    pass


class _Cascade:
    """It takes the rows in the order of their keys, so that a sorted file costs nothing more."""

    def __init__(self, questions: Questions, space: LabelSpace) -> None:
        self.questions, self.space, keys = questions, space, questions.store.pool.rows.keys
        self._order = np.argsort(keys, kind="stable")
        self.keys = [keys[row] for row in self._order]
        self._sent: set[str] = set()

    def answers(
        self, choices: Choices, logits: Floats, vectors: Floats, agreement: float
    ) -> list[Answer | None]:
        """For each row, any answer that takes the place of the model's label."""
        store, keys, asked = self.questions.store, self.keys, self.questions.asked
        _, repeat_of, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        is_open = np.array([not store.is_answered(key) for key in keys])
        own = choices[self._order], logits[self._order], vectors[self._order]
        router = Router(self.space, *own, 1 / repeats[repeat_of], is_open, agreement)
        try:
            needed = router.route(partial(self._checked, router, self._replies_so_far))
        except _UnaskedError:
            expected = router.expected(np.array([key not in asked for key in keys]))
            self._require(expected, "about ")
            self.questions.announce(
                f"Expecting to send about {expected:,} of the {len(keys):,} rows"
            )
            needed = router.route(partial(self._checked, router, self._ask))
        found = self._standing()
        answers = [found.get(key) for key in store.pool.rows.keys]
        self._tell(answers, sum(keys[row] not in found for row in needed), agreement)
        return answers

    def _checked(self, router: Router, ask: Ask, rows: Integers) -> Choices:
        replies = ask(rows)
        if (label := router.only_label(self._replies(np.arange(len(self.keys))), ask)) is not None:
            raise TellwhyError(
                f"The teacher gives nearly every row the label '{self.space.task.classes[label]}', "
                "even those that the model is surest are not. Nothing is written. Mend the "
                f"teacher, and delete its lines from {self.questions.store.log.path}."
            )
        return replies

    def _standing(self) -> dict[str, Answer]:
        store, replies = self.questions.store, self.questions.asked
        return {
            key: store.labels.respelt(reply)
            for key, reply in replies.items()
            if reply.label is not None and store.labels.today(reply) is not None
        } | store.persons

    def _require(self, count: int, about: str = "") -> None:
        questions, teacher = self.questions, self.questions.teacher
        if count > questions.rows_left:
            raise TellwhyError(
                f"That agreement takes {about}{count:,} more rows from the teacher, and "
                f"teacher.rows leaves {questions.rows_left:,} of {teacher.rows:,}. None of those "
                f"was sent. Raise teacher.rows to {len(questions.asked) + count:,} or more, or "
                "lower --agreement. Replies so far are kept."
            )

    def _fresh(self, rows: Integers) -> dict[str, Any]:
        keys, asked = dict.fromkeys(self.keys[row] for row in rows), self.questions.asked
        return dict(self.questions.rows([k for k in keys if not (k in asked or k in self._sent)]))

    def _ask(self, rows: Integers) -> Choices:
        if cells := self._fresh(rows):
            self._require(len(cells))
            self.questions.ask(cells)
            self._sent.update(cells)
        return self._replies(rows)

    def _replies_so_far(self, rows: Integers) -> Choices:
        if self._fresh(rows):
            raise _UnaskedError
        return self._replies(rows)

    def _replies(self, rows: Integers) -> Choices:
        found, keys = self._standing(), (self.keys[row] for row in rows)
        return self.space.encode([found[k].label if k in found else None for k in keys], "replies")

    def _tell(self, answers: list[Answer | None], unanswered: int, agreement: float) -> None:
        taught = sum(each is not None and each.by != PERSON for each in answers)
        logger.info(
            "The teacher labelled %s of %s rows. With 95%% probability, agreement with the teacher "
            "is at least %s%s.",
            *(f"{taught:,}", f"{len(answers):,}", f"{100 * agreement:g}%"),
            f", but for the {unanswered:,} that it gave no label" * bool(unanswered),
        )


def _with_answers(opened: OpenModel, results: pa.Table, answers: list[Answer | None]) -> pa.Table:
    """The confidence and the probabilities stay the model's."""
    task, given = opened.task, [each for each in answers if each]
    is_given, choices = np.array(list(map(bool, answers))), choices_in(task, results).copy()
    choices[is_given] = truth_of(given, task)
    columns: dict[str, Any] = dict(zip(results.column_names, results.columns, strict=True))
    columns["prediction"] = label_space(task).to_arrow(choices)
    if "explanation" in columns:
        reasons = pa.array([each and (each.explanation or None) for each in answers], pa.string())
        columns["explanation"] = pc.if_else(is_given, reasons, columns["explanation"])
    by = [MODEL if not each else PERSON if each.by == PERSON else TEACHER for each in answers]
    return pa.table(columns | {"labelled_by": pa.array(by, pa.string())})
