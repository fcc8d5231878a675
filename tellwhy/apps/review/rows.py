"""Rows as the page shows them, each with its answer and the model's guess, and lists of them."""

import hashlib
from collections import Counter
from itertools import chain
from typing import Any, Literal

import numpy as np

from tellwhy.answers.store import AnswerStore
from tellwhy.answers.tables import Names, names_of
from tellwhy.apps.review.models import Models
from tellwhy.apps.review.pool import Places
from tellwhy.apps.review.project import Snapshot
from tellwhy.apps.review.results import TrainingResults
from tellwhy.apps.review.shown import ShownGuesses
from tellwhy.data.task.answer_log import PERSON, Answer, Cells
from tellwhy.errors import TellwhyError
from tellwhy.models.results import result_names

Json = dict[str, Any]
Listing = Literal["all", "answered", "teacher", "mistakes", "moved", "disputed", "second"]
Located = tuple[str, int | None]  # a row's key, and its place if the page holds it

PAGE_ROWS = 50
_MOVES_SHOWN = 6


def version_of(store: AnswerStore, key: str) -> str:
    """What a tab sends back to show which answers it saw. It is empty if nobody gave one."""
    voices = store.verdicts[key].voices if key in store.verdicts else ()
    said = [(each.name, each.label, each.explanation) for each in voices]
    return hashlib.sha256(repr(said).encode()).hexdigest()[:12] if said else ""


class Rows:
    def __init__(self, models: Models, shown: ShownGuesses, name: str) -> None:
        self._models, self.shown, self._name = models, shown, name

    def cells(self, now: Snapshot, key: str, place: int | None = None) -> Cells:
        """An answered row stays at hand after it has left the pool."""
        if (place := now.rows.places.get(key) if place is None else place) is not None:
            return now.rows.cells([place])[0]
        if records := now.store.records.get(key):
            return records[-1].row
        raise TellwhyError("The pool has no such row. Reload the page.")

    def predicted(self, now: Snapshot, key: str) -> Names | None:
        latest = self._models.latest(now)
        return _today(now, latest.labels_at(now.rows.places.get(key))) if latest else None

    def without_guess(self, now: Snapshot, key: str, place: int | None = None) -> Json:
        store = now.store
        answer, voices = store.persons.get(key), store.disputed.get(key, ())
        cells = self.cells(now, key, place)
        guesses = set(result_names(list(cells))).difference(store.pool.text_columns)
        return {
            "key": key,
            "cells": [(name, cell) for name, cell in cells.items() if name not in guesses],
            "version": version_of(store, key),
            "answer": answer and self._answer(now, key, answer),
            "disputed": [self._answer(now, key, each) for each in voices],
            "added": store.labels.added_since(answer) if answer else (),
            "can_undo": store.own_answer(key, self._name) is not None,
        }

    def with_guesses(self, now: Snapshot, located: list[Located]) -> list[Json]:
        latest, rows = self._models.latest(now), list[Json]()
        for key, place in located:
            row = self.without_guess(now, key, place) | {"guess": None}
            if teachers := now.store.teachers.get(key):
                row["answer"] = self._answer(now, key, teachers)
            if latest and (labels := _today(now, latest.labels_at(place))) is not None:
                row["guess"] = {"labels": labels, "confidence": float(latest.confidence[place])}
            rows.append(row)
        hinted = (row["key"] for row in rows if row["guess"] or row["key"] in now.store.teachers)
        self.shown.add(hinted, latest.record["labels"] if latest else ())
        return rows

    def by_keys(self, now: Snapshot, keys: list[str]) -> list[Json]:
        return self.with_guesses(now, [(key, now.rows.places.get(key)) for key in keys])

    def guess(self, now: Snapshot, key: str) -> Json | None:
        """The model's guess with its reason, which may take a moment."""
        [row], latest = self.by_keys(now, [key]), self._models.latest(now)
        if latest is None or (place := now.rows.places.get(key)) is None:
            return None
        found = self._models.guess(latest, place)
        self.shown.add([key], latest.record["labels"])
        fresh = {
            "labels": _today(now, names_of(found["prediction"])),
            "confidence": found["confidence"],
        }
        return (row["guess"] or fresh) | {"explanation": found.get("explanation")}

    def listing(
        self,
        now: Snapshot,
        which: Listing,
        query: str,
        label: str | None,
        start: int,
        count: int = PAGE_ROWS,
    ) -> Json:
        """One page of rows. `label` is the guess in lists of the pool, and else the answer."""
        if which in ("all", "moved"):
            places = self._of_the_pool(now, which, query, label)
            total, page = len(places), places[start : start + count].tolist()
            located: list[Located] = [(now.rows.keys[place], place) for place in page]
        else:
            located = self._of_the_answers(now, which, query, label)
            total, located = len(located), located[start : start + count]
        rows = self.with_guesses(now, located)
        if which == "moved" and rows:
            for row, (_, place) in zip(rows, located, strict=True):
                row["before"] = _today(now, self._models.trained(now)[1].labels_at(place))
        return {"total": total, "rows": rows}

    def moves(self, now: Snapshot) -> Json | None:
        if len(trained := self._models.trained(now)) < 2:
            return None
        (new, old), moved = trained, self._moved(now)
        moves = Counter(zip(*(_all_today(now, each)[moved] for each in (old, new)), strict=True))
        return {
            "total": len(moved),
            "compared": int((new.is_known & old.is_known).sum()),
            "moves": [[*move, count] for move, count in moves.most_common(_MOVES_SHOWN)],
        }

    def shares(self, now: Snapshot) -> dict[str, float | None]:
        """Of the rows that have a prediction, as the filter by label counts them."""
        latest = self._models.latest(now)
        predicted = _all_today(now, latest)[latest.is_known] if latest else []
        counts, names = Counter(chain.from_iterable(predicted)), map(str, now.task.classes)
        return {name: counts[name] / len(predicted) if len(predicted) else None for name in names}

    def _of_the_pool(self, now: Snapshot, which: Listing, query: str, label: str | None) -> Places:
        places = np.flatnonzero(now.rows.search(query))
        if which == "moved":
            places = np.intersect1d(places, self._moved(now))
        if label is not None and (latest := self._models.latest(now)):
            places = places[
                np.array([label in own for own in _all_today(now, latest)[places]], bool)
            ]
        return places

    def _of_the_answers(
        self, now: Snapshot, which: Listing, query: str, label: str | None
    ) -> list[Located]:
        store, found, words = now.store, now.rows.search(query), query.casefold().split()
        kinds = {"teacher": store.teachers, "second": store.outdated}
        listed = {key: (answer,) for key, answer in list(kinds.get(which, store.persons).items())}
        located = []
        for key, answers in (dict(store.disputed) if which == "disputed" else listed).items():
            place, said = (
                now.rows.places.get(key),
                [store.labels.today(each) or () for each in answers],
            )
            if place is None:
                is_found = all(
                    word in "\n".join(answers[0].row.values()).casefold() for word in words
                )
            else:
                is_found = found[place]
            if which == "mistakes" and self.predicted(now, key) in (None, said[0]):
                continue
            if is_found and (label is None or any(label in each for each in said)):
                located.append((key, place))
        return located

    def _moved(self, now: Snapshot) -> Places:
        if len(trained := self._models.trained(now)) < 2:
            return np.zeros(0, int)
        new, old = trained
        differs = _all_today(now, new) != _all_today(now, old)
        return np.flatnonzero(new.is_known & old.is_known & differs)

    def _answer(self, now: Snapshot, key: str, answer: Answer) -> Json:
        return {
            "labels": now.store.labels.today(answer),
            "explanation": answer.explanation,
            "teacher": None if answer.by == PERSON else answer.by,
            "name": None if answer.name in (self._name, "") else answer.name,
            "random": now.store.verdicts[key].blind is not None,
        }


def _today(now: Snapshot, names: Names | None) -> Names | None:
    """A model's labels under the names that they have now, if the task still has them."""
    return None if names is None else now.store.labels.named(names) or names


def _all_today(now: Snapshot, results: TrainingResults) -> Any:
    today = {names: _today(now, names) for names in set(results.labels)}
    return np.fromiter(map(today.__getitem__, results.labels), object)
