"""The answers that stand, and new ones that never replace an answer that their tab has not seen."""

import hashlib
import threading
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.apps.review.conflicts import Conflict, stamp
from tellwhy.apps.review.pool import table_of
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog, cells_of
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import without_target

Names = tuple[str, ...]  # a row's labels as the page shows them


def names_of(given: object) -> Names:
    """The names in an answer or a prediction. No label and no prediction are both empty."""
    labels = given if isinstance(given, list) else [given]
    return tuple(str(label) for label in labels if label is not None)


def answer_json(answer: Answer) -> dict[str, Any]:
    return {"key": answer.key, "cells": list(answer.row.items()), "labels": names_of(answer.label)}


def version_of(answer: Answer | None) -> str:
    """What a tab sends back to show which answer it saw. It is empty if the person gave none."""
    if answer is None or answer.by != PERSON:
        return ""
    return hashlib.sha256(repr((answer.label, answer.explanation)).encode()).hexdigest()[:12]


def usable(answers: dict[str, Answer], task: Task) -> dict[str, Answer]:
    """The answers that the task allows. Others stay in the file, and their rows are asked again."""
    is_known: dict[str, bool] = {}

    def fits(answer: Answer) -> bool:
        if (name := repr(answer.label)) not in is_known:
            labels = names_of(answer.label)
            are_known = all(task.index_of(label) is not None for label in labels)
            is_known[name] = are_known and (task.multi_label or len(labels) == 1)
        return is_known[name]

    return {key: answer for key, answer in answers.items() if fits(answer)}


def truth_of(answers: list[Answer], task: Task) -> Choices:
    given = [names_of(answer.label) for answer in answers]
    cells = given if task.multi_label else [name for (name,) in given]
    return label_space(task).encode(cells, "the answers")


def with_unanswered(
    answers: list[Answer], sample: pa.Table, task: Task
) -> tuple[pa.Table, Choices]:
    """The answered rows and then a sample of the pool, with their labels or the lack of them.

    The sample shows what a few answers could not, such as which rules restate each other.
    """
    rows = table_of([*(answer.row for answer in answers), *cells_of(sample, task)], sample.schema)
    unanswered = label_space(task).encode([None] * len(sample), "the pool")
    return without_target(rows, task), np.concatenate([truth_of(answers, task), unanswered])


class StandingAnswers:
    """The log's answers, which are read again only if another program has added to it."""

    def __init__(self, log: AnswerLog) -> None:
        self.log = log
        self._lock = threading.RLock()
        self._stamp: object = None
        self._answers: dict[str, Answer] = {}
        self._usable: tuple[Task, dict[str, Answer]] | None = None

    def current(self) -> dict[str, Answer]:
        """The answers by row key. The mapping never changes, so other threads may read it."""
        with self._lock:
            if (now := stamp(self.log.path)) != self._stamp:
                self._answers, self._stamp = self.log.current(), now
                self._usable = None
            return self._answers

    def usable(self, task: Task) -> dict[str, Answer]:
        with self._lock:
            current = self.current()
            if self._usable is None or self._usable[0] is not task:
                self._usable = task, usable(current, task)
            return self._usable[1]

    def add(self, answer: Answer, seen: str) -> None:
        """The answer is on the disk when this returns. A label of None undoes the last one."""
        with self._lock:
            earlier = self.current().get(answer.key)
            if version_of(earlier) != seen:
                raise Conflict("This row's answer was changed in another tab.")
            self.log.add([answer])
            if answer.label is not None:
                was_random = bool(seen and earlier and earlier.random)
                standing = replace(answer, random=answer.random or was_random)
                self._answers = self._answers | {answer.key: standing}
                self._stamp, self._usable = stamp(self.log.path), None
