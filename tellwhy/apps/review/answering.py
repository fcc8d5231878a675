"""The answers that stand, and new ones that never replace an answer that their tab has not seen."""

import hashlib
import threading
from dataclasses import replace
from typing import Any

from tellwhy.apps.review.conflicts import Conflict, stamp
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog
from tellwhy.data.task.answered import names_of, usable
from tellwhy.data.task.definition import Task


def answer_json(answer: Answer) -> dict[str, Any]:
    return {"key": answer.key, "cells": list(answer.row.items()), "labels": names_of(answer.label)}


def version_of(answer: Answer | None) -> str:
    """What a tab sends back to show which answer it saw. It is empty if the person gave none."""
    if answer is None or answer.by != PERSON:
        return ""
    return hashlib.sha256(repr((answer.label, answer.explanation)).encode()).hexdigest()[:12]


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
