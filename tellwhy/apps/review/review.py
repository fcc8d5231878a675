"""One run under review: what the page shows of it, as JSON, and the answers that it takes."""

import hashlib
import os
import shlex
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import numpy as np

from tellwhy.apps.review.answering import StandingAnswers, version_of
from tellwhy.apps.review.models import Models
from tellwhy.apps.review.pool import Places, ReviewPool, open_pool
from tellwhy.apps.review.previews import Previews
from tellwhy.apps.review.proposals import Proposals
from tellwhy.apps.review.task_file import TaskFile
from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import is_uri
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog, Cells
from tellwhy.data.task.answered import Names, names_of
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError

Json = dict[str, Any]
Listing = Literal["all", "answered", "teacher", "mistakes", "moved"]

PAGE_ROWS = 50
_MOVES_SHOWN = 6


class Review:
    def __init__(self, run_file: Path) -> None:
        self.run_file = run_file
        self.run = run = load_run(run_file)
        if run.task is None:
            raise TellwhyError(f"{run_file} has no task to review. Add 'task' and 'pool' to it.")
        if run.answers is None or is_uri(run.answers):
            raise TellwhyError(f"{run_file}, key 'answers': the page needs a file on this machine.")
        self.task_file = TaskFile(Path(run.task))
        self.pool = ReviewPool(open_pool(run), self.task_file.task)
        self.answers = StandingAnswers(AnswerLog(Path(run.answers)))
        self.previews = Previews(self.pool)
        self.home = run_file.absolute().parent / ".tellwhy-cache" / "review" / run_file.stem
        self.models = Models(run_file.absolute(), self.home, self.pool)
        self.proposals = Proposals(self.task_file, self.pool, self.models)

    @property
    def is_text(self) -> bool:
        return isinstance(self.run, ElvRun)

    def warm_up(self) -> None:
        """Does the slow first steps while the user reads the first row."""
        with suppress(TellwhyError):  # the page tells of it when it is asked
            self.previews.of_explanations(self.task_file.task, [])
        self.models.warm_up(self.is_text)

    def standing(self) -> dict[str, Answer]:
        return self.answers.usable(self.task_file.task)

    def persons(self) -> dict[str, Answer]:
        return {key: answer for key, answer in self.standing().items() if answer.by == PERSON}

    def state(self) -> Json:
        """What every view needs. Tabs ask for it often, and so learn of each other's work."""
        task, standing, persons = self.task_file.task, self.standing(), self.persons()
        latest, job, teacher = self.models.latest, self.models.job, self.run.teacher
        now = self.trained_on()
        return {
            "run": self.run_file.name,
            "task_file": self.task_file.path.name,
            "task_problem": self.task_file.problem,
            "task_version": now["task"],
            "labels": [
                {"name": str(label), "description": text or ""}
                for label, text in task.labels.items()
            ],
            "multi_label": task.multi_label,
            "is_text": self.is_text,
            "text_columns": task.text_columns,
            "columns": self.pool.table.column_names,
            "rows": self.pool.source.num_rows,
            "rows_held": len(self.pool.table),
            "answers_file": self.answers.log.path.name,
            "answers_version": now["answers"],
            "answered": len(persons),
            "random": sum(answer.random for answer in persons.values()),
            "model_labelled": len(standing) - len(persons),
            "teacher": self.is_text and teacher and _described(teacher),
            "job": job and job.to_json(),
            "model": latest
            and {
                "id": latest.folder.name,
                "accuracy": (latest.metrics.get("estimate") or {}).get("accuracy"),
                "columns": latest.metrics.get("rule_columns"),
                "new_answers": len(persons) - latest.record["answered"],
                "is_stale": any(latest.record[key] != now[key] for key in ("task", "answers")),
            },
        }

    def trained_on(self) -> Json:
        """What a training that started now would learn from."""
        persons, task = self.persons(), self.task_file.task.to_json()
        answers = [(key, persons[key].label, persons[key].explanation) for key in sorted(persons)]
        return {"task": _digest(task), "answers": _digest(answers), "answered": len(answers)}

    def next_row(self, after: str) -> Json | None:
        """The next row drawn at random. Nothing in it hints at a label."""
        key = self.pool.next_key(after, self.persons())
        if key is None:
            return None
        version = version_of(self.answers.current().get(key))
        return {"key": key, "cells": list(self._cells(key).items()), "version": version}

    def rows(self, keys: list[str]) -> list[Json]:
        """Each row with its answer and the model's guess, where it has them."""
        standing, latest = self.standing(), self.models.latest
        return [
            {
                "key": key,
                "cells": list(self._cells(key).items()),
                "version": version_of(self.answers.current().get(key)),
                "answer": (answer := standing.get(key))
                and {
                    "labels": self._names(answer),
                    "explanation": answer.explanation,
                    "teacher": None if answer.by == PERSON else answer.by,
                    "random": answer.random,
                },
                "guess": latest and latest.guess(key, self.pool.place_of(key)),
            }
            for key in keys
        ]

    def guess(self, key: str) -> Json | None:
        """The model's guess with its reason, which may take a moment."""
        latest, place = self.models.latest, self.pool.place_of(key)
        stored = latest.guess(key, place) if latest else None
        if place is None or (found := self.models.guess(place)) is None:
            return stored
        fresh = {
            "labels": names_of(found["prediction"]),
            "confidence": found["confidence"],
            "explanation": found.get("explanation"),
        }
        # If the row's own answer has turned the model round, the guess without it is shown.
        return stored if stored and stored["labels"] != fresh["labels"] else fresh

    def answer(self, key: str, labels: list[str], why: str, random: bool, seen: str) -> None:
        task = self.task_file.task
        if not task.multi_label and len(labels) != 1:
            raise TellwhyError("This task takes one label a row.")
        space = label_space(task)
        [label] = space.decode(
            space.encode([labels if task.multi_label else labels[0]], "The answer")
        )
        if label is None:
            raise TellwhyError("The answer has no label.")
        self.answers.add(Answer(self._cells(key), label, why.strip(), random=random), seen)

    def undo(self, key: str, seen: str) -> None:
        self.answers.add(Answer(self._cells(key), None), seen)

    def listing(self, which: Listing, query: str, label: str | None, start: int) -> Json:
        """One page of rows. `label` is the answer in lists of answers, and else the guess."""
        if which in ("all", "moved"):
            places = self.pool.search(query)
            if which == "moved":
                places = places[np.isin(places, self._moved())]
            if label is not None and (latest := self.models.latest):
                places = places[np.array([label in own for own in latest.labels[places]], bool)]
            total, keys = len(places), self.pool.keys[places[start : start + PAGE_ROWS]].tolist()
        else:
            words = query.casefold().split()
            keys = [
                key
                for key, answer in self._listed_answers(which).items()
                if label is None or label in self._names(answer)
                if all(word in "\n".join(answer.row.values()).casefold() for word in words)
            ]
            total, keys = len(keys), keys[start : start + PAGE_ROWS]
        rows = self.rows(keys)
        if which == "moved":
            for row in rows:
                row["before"] = self.models.trained[1].labels[self.pool.place_of(row["key"])]
        return {"total": total, "rows": rows}

    def results(self) -> Json | None:
        if (latest := self.models.latest) is None:
            return None
        return {
            "estimate": _with_label_names(latest.metrics.get("estimate")),
            "shares": self._shares(latest.metrics.get("shares") or {}),
            "warnings": latest.record["warnings"],
            "mistakes": self.listing("mistakes", "", None, 0),
            "moved": self._moves(),
            "command": self._shipping_command(),
        }

    def _cells(self, key: str) -> Cells:
        """An answered row stays at hand after it has left the pool."""
        if (place := self.pool.place_of(key)) is not None:
            return self.pool.cells([place])[0]
        if answer := self.answers.current().get(key):
            return answer.row
        raise TellwhyError("The pool has no such row. Reload the page.")

    def _names(self, answer: Answer) -> Names:
        """The answer's labels in the task's spelling and order."""
        task = self.task_file.task
        given = {task.index_of(label) for label in names_of(answer.label)}
        return tuple(str(label) for at, label in enumerate(task.classes) if at in given)

    def _shares(self, shares: Json) -> Json:
        """The shares by label name, as JSON would respell `True` as a key."""
        task = self.task_file.task
        positions = {task.index_of(label): share for label, share in shares.items()}
        return {str(label): positions.get(at) for at, label in enumerate(task.classes)}

    def _listed_answers(self, which: Listing) -> dict[str, Answer]:
        if which == "teacher":
            return {key: each for key, each in self.standing().items() if each.by != PERSON}
        persons, latest = self.persons(), self.models.latest
        if which == "answered":
            return persons
        return {
            key: answer
            for key, answer in persons.items()
            if latest and (guess := latest.guess(key, self.pool.place_of(key)))
            if set(guess["labels"]) != set(self._names(answer))
        }

    def _moved(self) -> Places:
        if len(trained := self.models.trained) < 2:
            return np.zeros(0, int)
        new, old = trained
        return np.flatnonzero(new.is_known & old.is_known & (new.labels != old.labels))

    def _moves(self) -> Json | None:
        if len(trained := self.models.trained) < 2:
            return None
        (new, old), moved = trained, self._moved()
        moves = Counter(zip(old.labels[moved], new.labels[moved], strict=True))
        return {
            "total": len(moved),
            "compared": int((new.is_known & old.is_known).sum()),
            "moves": [[*move, count] for move, count in moves.most_common(_MOVES_SHOWN)],
        }

    def _shipping_command(self) -> str:
        """Rules alone have nothing to train on, and are only fitted."""
        if self.is_text or self.run.train or self.standing():
            return shlex.join(["tellwhy", "train", str(self.run_file), "-o", "model"])
        pool, task = (
            path if is_uri(path) else os.path.relpath(path)
            for path in map(str, (self.run.pool, self.run.task))
        )
        return shlex.join(["tellwhy", "fit", pool, "--task", task, "-o", "model"])


def _digest(content: object) -> str:
    return hashlib.sha256(repr(content).encode()).hexdigest()[:12]


def _described(teacher: Any) -> str:
    host = urlsplit(teacher.url).hostname
    return f"Training sends up to {teacher.rows:,} rows to {teacher.model} at {host}."


def _with_label_names(estimate: Json | None) -> Json | None:
    if estimate is None:
        return None
    return estimate | {
        "labels": [each | {"label": str(each["label"])} for each in estimate["labels"]]
    }
