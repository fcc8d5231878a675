"""How a description or an explanation was read, which rows it meets, and how it fares.

This runs as the user types, so it works on a sample and runs no neural model. A sentence that goes
by meaning is shown with the rows that share its words instead.
"""

import re
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from math import log
from typing import Any

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tellwhy.answers.tables import names_of, table_of, truth_of
from tellwhy.apps.review.pool import HeldRows
from tellwhy.data.task.answer_log import Answer, Cells
from tellwhy.data.task.definition import Explanation, Task
from tellwhy.data.task.label_space import Mask, label_space
from tellwhy.errors import TellwhyError
from tellwhy.explanations.choices import choices_for
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.readings import Reading, problems, read_one
from tellwhy.explanations.rulebook import Rulebook, holding
from tellwhy.explanations.rules.conditions import Vague, columns_of, leaves
from tellwhy.explanations.rules.printing import as_when, in_words
from tellwhy.explanations.settling import read_rulebook, reading_quietly
from tellwhy.explanations.table.profile import TableProfile, profile_table
from tellwhy.explanations.text_rules import (
    positions_in,
    with_position_columns,
    with_positions_stated,
)
from tellwhy.models.text.plan import plan_for_labelling

_EXAMPLES = 4
_WORDS_SHOWN = 12
_WORD = re.compile(r"[^\W\d_]{3,}")

_VALUES_SHOWN = 8

Json = dict[str, Any]
Answered = tuple[str, Answer]  # with its row's key


def answer_json(answered: Answered) -> Json:
    key, answer = answered
    return {"key": key, "cells": list(answer.row.items()), "labels": names_of(answer.label)}


class Previews:
    def __init__(self, pool: HeldRows) -> None:
        self._pool = pool
        self._profiles: dict[str, TableProfile] = {}

    def of_explanations(
        self, task: Task, answers: list[Answered], only: int | None = None
    ) -> list[list[Json]]:
        """For each explanation, or the one at `only`, a preview of each of its rules."""
        mistakes = self._mistakes(task)
        if only in mistakes:
            raise TellwhyError(mistakes[only])
        book, sample, answered = self._read(task, answers)
        in_sample, in_answers = _holding(book, sample), _holding(book, answered)
        positions = {id(rule): at for at, rule in enumerate(book.active)}

        unruled = _holding(book, sample, overruling=False)

        def preview(number: int, rule: Reading) -> Json:
            shown, at = _reading(rule, book), positions.get(id(rule))
            if rule.index in mistakes:
                return shown | {"problems": [mistakes[rule.index]]}
            if at is None or rule.condition is None:
                found = choices_for(rule, number, task, self.profile(task)) if rule.entries else []
                return shown | {"choices": list(map(vars, found))}
            if shown["method"] == "meaning":
                clauses = " ".join(x.text for x in leaves(rule.condition) if isinstance(x, Vague))
                return shown | self._sharing_words(clauses, task, answers, rule)
            met = np.flatnonzero(in_sample[:, at])
            words = book.matched_words(sample.take(met), at)
            return shown | {
                "meets": len(met),
                "overruled": _overruled(book, in_sample, unruled[:, at] & ~in_sample[:, at]),
                "sample": len(sample),
                "columns": columns_of(rule.condition),
                "words": _commonest(words),
                "examples": list(map(self._example, met[:_EXAMPLES], words)),
                "answers": _faring(task, answers, in_answers[:, at], rule),
            }

        chosen = book.readings if only is None else [book.readings[only]]
        return [[preview(*each) for each in enumerate(reading.rules)] for reading in chosen]

    def of_description(self, task: Task, answers: list[Answered], label: int, text: str) -> Json:
        """A label without a description goes by its name."""
        text = text.strip() or str(task.classes[label]).replace("_", " ")
        rule = Reading(0, text, (label,), False, None, 1.0, None)
        shown = {"method": "meaning", "condition": text, "outcome": str(task.classes[label])}
        return shown | {"problems": []} | self._sharing_words(text, task, answers, rule)

    def place_for_new(self, task: Task) -> int:
        """A new explanation goes last, but before one about "everything else"."""
        readings = self._read(task, [])[0].readings
        return len(readings) - bool(readings and readings[-1].remainder)

    def require_readable(self, task: Task) -> None:
        """Refuses a glossary that does not fit the pool."""
        self._read(task, [])

    def reads_descriptions(self, task: Task) -> bool:
        """Whether descriptions would have any effect on a table's labels."""
        described = task.model_copy(update={"labels": dict.fromkeys(task.labels, "Described.")})
        with suppress(TellwhyError), reading_quietly():
            return not task.explanations or bool(
                plan_for_labelling(described, lambda: [self._pool.sample])
            )
        return False

    def columns(self, task: Task) -> list[Json]:
        """What a `when` may speak of."""
        return [
            {
                "name": name,
                "kind": own.kind,
                "values": list(own.values[:_VALUES_SHOWN]) * (own.kind == "category"),
            }
            for name, own in self.profile(task).columns.items()
        ]

    def _mistakes(self, task: Task) -> dict[int, str]:
        """By position, what is wrong with each `when`. One must not hide the other sentences."""
        mistakes = {}
        for at in (at for at, told in enumerate(task.explanations) if told.when):
            try:
                read_one(task, self.profile(task), at)
            except TellwhyError as error:
                mistakes[at] = str(error)
        return mistakes

    def _read(self, task: Task, answers: list[Answered]) -> tuple[Rulebook, pa.Table, pa.Table]:
        """The task's rules, then the sample and the answered rows with the columns they read."""
        mistakes, blank = self._mistakes(task), Explanation(text="?")
        told = [blank if at in mistakes else each for at, each in enumerate(task.explanations)]
        task = task.model_copy(update={"explanations": told})
        positions, profile = positions_in(task), self.profile(task)
        answered = table_of((answer.row for _, answer in answers), self._pool.table.schema)
        sample, answered = (
            with_position_columns(rows, task, positions) for rows in (self._pool.sample, answered)
        )
        if positions:
            added = profile_table([sample.select(list(positions))], task).columns
            profile = replace(profile, columns=profile.columns | added)
        return read_rulebook(with_positions_stated(task), profile), sample, answered

    def profile(self, task: Task) -> TableProfile:
        """The whole pool is profiled, as a sample would lack a column's rare values."""
        key = task.model_dump_json(exclude={"labels", "explanations"})
        if key not in self._profiles:
            self._profiles = {key: profile_table([self._pool.table], task)}
        return self._profiles[key]

    def _sharing_words(self, text: str, task: Task, answers: list[Answered], rule: Reading) -> Json:
        """The rows that have any of the text's words. Those with the rarest words come first."""
        sought = _stems(text)
        scores: dict[int, float] = defaultdict(float)
        words: dict[int, list[str]] = defaultdict(list)
        for rows in (self._index.get(each, {}) for each in sought):
            for place, word in rows.items():
                scores[place] += log(len(self._pool.sample) / len(rows))
                words[place].append(word)
        best = sorted(scores, key=lambda place: -scores[place])[:_EXAMPLES]
        met = [not sought.keys().isdisjoint(_stems(_text(each.row))) for _, each in answers]
        return {
            "meets": len(scores),
            "sample": len(self._pool.sample),
            "words": _commonest(list(words.values())),
            "examples": [self._example(place, words[place]) for place in best],
            "answers": _faring(task, answers, np.array(met, bool), rule),
        }

    @cached_property
    def _index(self) -> dict[str, dict[int, str]]:
        """For each stem, the sample's rows that have it, and the word as it stands there."""
        index: dict[str, dict[int, str]] = defaultdict(dict)
        for place, cells in enumerate(self._pool.cells(self._pool.sampled)):
            for each, word in _stems(_text(cells)).items():
                index[each][place] = word
        return index

    def _example(self, place: int, words: list[str]) -> Json:
        [cells] = self._pool.cells([held := self._pool.sampled[place]])
        return {"key": self._pool.keys[held], "cells": list(cells.items()), "marks": words}


def _reading(rule: Reading, book: Rulebook) -> Json:
    condition = rule.condition
    words = condition and in_words(condition, book.profile)
    if rule.share is not None:
        words = f"about {100 * rule.share:.3g}% of the rows"
    return {
        "method": _method(rule),
        "condition": "no other explanation holds" if rule.remainder else words,
        "outcome": _outcome(rule, book.task),
        "strength": f"{rule.quantifier}, {rule.strength:.0%}"
        if rule.quantifier and condition
        else None,
        "problems": [
            f"It {problem}".partition(" `tellwhy check`")[0] for problem in problems(rule)
        ],
        "partial": rule.partial and as_when(rule.partial, book.profile),
    }


def _method(rule: Reading) -> str:
    if rule.share is not None:
        return "share"
    if not (rule.condition and rule.labels):
        return "unread"
    return "meaning" if any(isinstance(x, Vague) for x in leaves(rule.condition)) else "exact"


def _outcome(rule: Reading, task: Task) -> str:
    if rule.negated and len(task.classes) == len(rule.labels) + 1 and not task.multi_label:
        return next(str(label) for at, label in enumerate(task.classes) if at not in rule.labels)
    link = " and " if task.multi_label and not rule.negated else " or "
    return "not " * rule.negated + link.join(str(task.classes[at]) for at in rule.labels)


def _holding(book: Rulebook, rows: pa.Table, overruling: bool = True) -> Mask:
    """[rows, active rules]: where each rule holds and no other overrules it."""
    if not (book.active and len(rows)):
        return np.zeros((len(rows), len(book.active)), bool)
    if overruling:
        return holding(book.truth_of(rows))
    unknown = np.zeros((len(rows), len(book.clauses)), np.int8)
    return holding(book.truth(book.exact_truth(rows), unknown))


def _overruled(book: Rulebook, standing: Mask, lost: Mask) -> Json | None:
    """On how many rows a rule holds but gives way, and to which explanation most often."""
    if not lost.any():
        return None
    winner = book.active[int(standing[lost].sum(axis=0).argmax())]
    return {"rows": int(lost.sum()), "by": winner.index + 1}


def _faring(task: Task, answers: list[Answered], met: Mask, rule: Reading) -> Json:
    """How many answered rows the rule meets, how many bear it out, and some that do not."""
    tested = [answers[at] for at in np.flatnonzero(met)]
    members = label_space(task).members(truth_of([each for _, each in tested], task))
    is_for = rule.negated == (rule.strength < 0.5)  # "rarely" speaks against its label
    is_right = members[:, list(rule.labels)].any(axis=1) == is_for
    against = [tested[at] for at in np.flatnonzero(~is_right)[:_EXAMPLES]]
    return {
        "met": len(tested),
        "right": int(is_right.sum()),
        "against": list(map(answer_json, against)),
    }


def _commonest(words: list[list[str]]) -> list[tuple[str, int]]:
    return Counter(word.lower() for own in words for word in own).most_common(_WORDS_SHOWN)


def _text(cells: Cells) -> str:
    return " ".join(cells.values())


def _stems(text: str) -> dict[str, str]:
    """The stems of the text's content words, each with one word that has it."""
    words = _WORD.findall(text.lower())
    return {stem(word): word for word in words if word not in ENGLISH_STOP_WORDS}
