"""`predict --teacher`: the model labels the rows that it is sure of, and the teacher the rest."""

import hashlib
import logging
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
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
from tellwhy.data.task.label_space import Choices, Floats, Mask, label_space
from tellwhy.engine.cluster import check_gpus
from tellwhy.engine.inference import joined, planning
from tellwhy.engine.mapping import PieceResult, stream_results
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.engine.parts import write_part
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel
from tellwhy.models.arrays import Integers
from tellwhy.models.results import choices_in
from tellwhy.pipelines.predict.predicting import (
    LabelAndSum,
    LabelBatch,
    label_counts,
    model_for,
    report,
    write_tables,
)
from tellwhy.pipelines.teach.asking import Questions, questioning
from tellwhy.pipelines.teach.threshold import RISK, allowed_among, plan_for, rows_kept

logger = logging.getLogger(__name__)

MODEL, TEACHER = "model", "teacher"  # in `labelled_by`, beside PERSON

_CHECKED_AT_ONCE = 256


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
        parts, summaries, choices, confidence = [], [], [], []
        with planning(source, workers, gpus) as planner:
            model = model_for(opened, source, on_workers=planner.cluster is not None)
            label = LabelBatch(model, [opened.location], explain)
            job = LabelAndSum(label, opened.baseline, source.num_rows)
            pieces = planner.pieces_for(label, layout := planner.layout_for(label))
            for results, summary in stream_results(job, pieces, layout, "labelling"):
                parts.append(write_part(results, Place.at(scratch) / str(len(parts))))
                summaries.append(summary)
                choices.append(choices_in(own, results))
                confidence.append(results["confidence"].to_numpy())
        with questioning(run, teacher, source) as questions:
            cascade = _Cascade(questions, opened, np.concatenate(choices))
            answers = cascade.answers(np.concatenate(confidence), agreement)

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


@dataclass
class _Cascade:
    questions: Questions
    opened: OpenModel
    choices: Choices  # the model's, for every row

    def __post_init__(self) -> None:
        self.store = self.questions.store
        self.keys = self.store.pool.rows.keys

    def answers(self, confidence: Floats, agreement: float) -> list[Answer | None]:
        """For each row, any answer that takes the place of the model's label."""
        store, keys, rows = self.store, self.keys, len(self.keys)
        confidence = confidence * label_space(self.opened.task).answered(self.choices)
        is_open = np.array([not store.is_answered(key) for key in keys])
        order = np.flatnonzero(is_open)[np.argsort(-confidence[is_open], kind="stable")]
        # Neither the plan nor the sample turns on earlier replies, so a rerun buys nothing. A model
        # that has learnt from those replies gets another sample, since they cannot test it.
        _, repeat_of, repeats = np.unique(keys, return_inverse=True, return_counts=True)
        costs = 1 / repeats[repeat_of][order]
        plan = plan_for(confidence[order], costs, allowed_among(rows, agreement))
        seed = int.from_bytes(hashlib.sha256(confidence.tobytes()).digest()[:8])
        unasked = np.zeros(rows)
        unasked[self._unasked(order)] = 1
        fresh, end = costs * unasked[order], plan.expected_end
        expected = round(plan.rate * fresh[:end].sum() + fresh[end:].sum())
        self._require(expected, "about ")
        self.questions.announce(f"Expecting to send about {expected:,} of the {rows:,} rows")
        kept = rows_kept(
            plan, len(order), seed, lambda at: self._disagree(order[at]), _CHECKED_AT_ONCE
        )
        self._ask(order[kept:])
        found = self._standing()
        answers = [found.get(key) for key in keys]
        self._tell(answers, sum(answers[row] is None for row in order[kept:]), agreement)
        return answers

    def _standing(self) -> dict[str, Answer]:
        replies = self.questions.asked.items()
        labels, persons = self.store.labels, self.store.persons
        usable = (
            pair
            for pair in replies
            if pair[1].label is not None and labels.today(pair[1]) is not None
        )
        return {key: labels.respelt(reply) for key, reply in usable} | persons

    def _unasked(self, rows: Integers) -> Integers:
        asked = self.questions.asked
        return rows[np.array([self.keys[row] not in asked for row in rows], bool)]

    def _require(self, count: int, about: str = "") -> None:
        questions, teacher = self.questions, self.questions.teacher
        if count > questions.rows_left:
            raise TellwhyError(
                f"That agreement takes {about}{count:,} more rows from the teacher, and "
                f"teacher.rows leaves {questions.rows_left:,} of {teacher.rows:,}. None of those "
                f"was sent. Raise teacher.rows to {len(questions.asked) + count:,} or more, or "
                "lower --agreement. Replies so far are kept."
            )

    def _ask(self, rows: Integers) -> None:
        keys = list(dict.fromkeys(self.keys[row] for row in self._unasked(rows)))
        if cells := dict(self.questions.rows(keys)):
            self._require(len(cells))
            self.questions.ask(cells)

    def _disagree(self, rows: Integers) -> Mask:
        """A row for which the teacher has no label counts as a disagreement."""
        self._ask(rows)
        found, task = self._standing(), self.opened.task
        is_known = np.array([self.keys[row] in found for row in rows], bool)
        truth = truth_of([found[self.keys[row]] for row in rows[is_known]], task)
        disagrees = np.ones(len(rows), bool)
        disagrees[is_known] = ~label_space(task).same(truth, self.choices[rows[is_known]])
        return disagrees

    def _tell(self, answers: list[Answer | None], unanswered: int, agreement: float) -> None:
        taught = sum(each is not None and each.by != PERSON for each in answers)
        logger.info(
            "The teacher labelled %s of %s rows. With %s probability, agreement with the teacher "
            "is at least %s%s.",
            *(f"{taught:,}", f"{len(answers):,}", f"{1 - RISK:.0%}", f"{100 * agreement:g}%"),
            f", but for {unanswered:,} rows that it gave no label" * bool(unanswered),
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
