"""Settling a task's rules on rows: their readings, cut-offs and weights."""

import copy
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from typing import Literal

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.io.plain_text import has_markup
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.errors import TellwhyError
from tellwhy.explanations.language.degrees import word_of_degree
from tellwhy.explanations.neural import NeuralReader
from tellwhy.explanations.readings import Reader, Reading, read_explanations
from tellwhy.explanations.rulebook import Rulebook, pulls
from tellwhy.explanations.rules import weighing
from tellwhy.explanations.rules.conditions import (
    IN_PROSE,
    Compare,
    CompareTerms,
    Condition,
    HasText,
    Leaf,
    columns_of,
    is_exact,
    leaves,
    with_leaves,
)
from tellwhy.explanations.rules.listed_cells import misplaced_word, with_items
from tellwhy.explanations.rules.printing import in_words
from tellwhy.explanations.rules.statistics import Statistician, TooFewRows
from tellwhy.explanations.rules.terms import Statistic, Today, within
from tellwhy.explanations.table.profile import TableProfile, profile_table
from tellwhy.explanations.table.sampling import Batches, spaced
from tellwhy.explanations.table.view import unreadable_cells
from tellwhy.explanations.when import statistic_in

logger = logging.getLogger(__name__)

# What the NLI model is given: clauses about prose, or any clause that is not read exactly.
NliScope = Literal["prose", "any"]

WEIGHING_ROWS = 5000  # a sample of this many is enough for `weigh`
TOO_FEW_ROWS = "too few rows"  # stands in `Reading.unread` in place of words
_ROWS_TO_SHOW_VALUES = 20
_ABOUT_CHARACTERS = re.compile(r"\bthe (letters?|characters?|substring) [\"'\u2018\u201c]")


@contextmanager
def reading_quietly() -> Iterator[None]:
    """For a trial reading, whose warnings would repeat or mislead."""
    reader = logging.getLogger("tellwhy.explanations")
    level = reader.level
    reader.setLevel(logging.ERROR)
    try:
        yield
    finally:
        reader.setLevel(level)


def fit_rulebook(
    task: Task, batches: Batches, *, exact: bool = True, nli: NliScope = "prose"
) -> Rulebook:
    """The task as read and weighed on these rows, whose labels it never sees. It keeps no row."""
    profile = profile_table(batches, task)
    rulebook = read_rulebook(task, profile, exact=exact, nli=nli)
    if exact and (sample := profile.sample) is not None:
        rulebook = weigh(rulebook, sample.take(spaced(len(sample), WEIGHING_ROWS)), None)
    rulebook.profile = replace(profile, sample=None)
    return rulebook


def read_rulebook(
    task: Task, profile: TableProfile, *, exact: bool = True, nli: NliScope = "prose"
) -> Rulebook:
    statistician = Statistician(profile, task.today or date.today())
    prose = _prose_columns(task, profile)
    readings = []
    reader = (
        Reader(task, profile, only_prose=nli == "prose") if exact else NeuralReader(task, profile)
    )
    for reading in read_explanations(reader):
        rules = [_settled(rule, statistician) for rule in reading.rules]
        if exact and task.explanations[reading.index].when is None:
            rules = [_against_the_cells(rule, profile) for rule in rules]
        if nli == "prose" and task.explanations[reading.index].when is None:
            rules = [_with_keywords(rule, prose) for rule in rules]
        readings.append(replace(rules[0], further=tuple(rules[1:])))
    rulebook = Rulebook(task, profile, readings, task.today)
    for name in _read_exactly(rulebook):
        if doubt := profile.columns[name].doubt:
            raise TellwhyError(
                f"In '{name}', the mark in {doubt} could be for decimals or for thousands. "
                "Give the decimal mark, as --decimal ',' or --decimal '.'."
            )
        for caveat in profile.columns[name].warnings:
            logger.warning("%s", caveat)
    return rulebook


def _prose_columns(task: Task, profile: TableProfile) -> set[str]:
    """A few short texts look like categories, so the task's own text columns always count."""
    texts = {find_column(list(profile.columns), name) for name in task.text_columns}
    return {
        name
        for name, column in profile.columns.items()
        if column.kind == "text" or (name in texts and column.kind in ("category", "empty"))
    }


def _with_keywords(rule: Reading, prose: set[str]) -> Reading:
    """In an English sentence about prose, quoted text means words rather than characters."""
    if _ABOUT_CHARACTERS.search(rule.text):
        return rule

    def as_keyword(leaf: Leaf) -> Leaf:
        if not isinstance(leaf, HasText) or leaf.column not in prose or has_markup(leaf.text):
            return leaf
        return replace(leaf, place=IN_PROSE.get(leaf.place, leaf.place))

    return replace(
        rule,
        condition=rule.condition and with_leaves(rule.condition, as_keyword),
        partial=rule.partial and with_leaves(rule.partial, as_keyword),
    )


def _against_the_cells(rule: Reading, profile: TableProfile) -> Reading:
    if rule.condition is None or rule.remainder:
        return rule
    if word := misplaced_word(rule.condition, profile):
        logger.warning(
            "%s is unread. Name the column in which to look for '%s'.", named(rule), word
        )
        return replace(rule, condition=None, unread=(word,))
    return replace(rule, condition=with_items(rule.condition, profile))


def _settled(rule: Reading, statistician: Statistician) -> Reading:
    if rule.condition is None or rule.remainder:
        return rule
    try:
        return replace(rule, condition=statistician.settled(rule.condition))
    except TooFewRows:
        logger.warning(
            "%s is unread, as there are too few rows for its average or cut-off. "
            "Fit it on more rows with `tellwhy fit`, or give a number.",
            named(rule),
        )
        return replace(rule, condition=None, unread=(TOO_FEW_ROWS,), partial=rule.condition)


def _read_exactly(rulebook: Rulebook) -> list[str]:
    tests = (leaf for c in rulebook.conditions for leaf in leaves(c) if is_exact(leaf))
    return list(dict.fromkeys(name for test in tests for name in columns_of(test)))


def named(rule: Reading) -> str:
    text = rule.text if len(rule.text) <= 100 else f"{rule.text[:97]}..."
    return f'Explanation {rule.index + 1} ("{text}")'


def require_read(rulebook: Rulebook) -> None:
    if unread := rulebook.unread:
        others = len({rule.index for rule in unread}) - 1
        is_few = rulebook.profile.rows < _ROWS_TO_SHOW_VALUES
        few = "So few rows may not show a column's values: `tellwhy fit` it on more. " * is_few
        raise TellwhyError(
            f"{named(unread[0])} is unread{f', and so are {others} more' * bool(others)}. {few}"
            "`tellwhy check` shows what stopped it, and how to settle it. To go on without it, "
            "give --no-strict, or strict=False in Python."
        )


def warn_of_unreadable_cells(rulebook: Rulebook) -> None:
    """In the rows that it was settled on. Labelling counts those in the rows that it labels."""
    for name in _read_exactly(rulebook):
        if (column := rulebook.profile.columns[name]).unreadable:
            warning = unreadable_cells(column, column.values[0])
            logger.warning("%s", warning.replace("{}", f"{column.unreadable:,}", 1))


def needs_rows(task: Task) -> str | None:
    """Why the task cannot be read without other rows, as far as its words alone tell."""
    if task.weighing == "agreement":
        return "'weighing: agreement' weighs the explanations on rows."
    for number, told in enumerate(task.explanations, 1):
        sentence = _without_outcomes(told.text, task)
        if word := statistic_in(told.when) if told.when else word_of_degree(sentence):
            return f"Explanation {number} says '{word}', which may need a cut-off from other rows."
    return None


def _without_outcomes(sentence: str, task: Task) -> str:
    """Without the last label of each clause, as `high` is no cut-off in `it is high`."""
    names = "|".join(re.escape(str(label).replace("_", " ")) for label in task.classes)
    clauses = re.split(r"(?i);|\b(?:otherwise|else)\b|, and\b", sentence)
    return ";".join(re.sub(rf"(?is)^(.*)\b(?:{names})\b", r"\1", clause) for clause in clauses)


def taken_from_rows(rulebook: Rulebook) -> Iterator[str]:
    """A sentence for each thing that other rows would have settled otherwise."""
    for rule, condition in zip(rulebook.active, rulebook.conditions, strict=True):
        if cuts := [leaf for leaf in leaves(condition) if _is_from_rows(leaf)]:
            shown = "; ".join(in_words(cut, rulebook.profile) for cut in cuts)
            yield f"{named(rule)} takes its cut-off from these rows ({shown})."
    if rulebook.task.weighing == "agreement" and len(rulebook.active) > 1:
        yield "The explanations are weighed by how far they agree on these rows."


def _is_from_rows(leaf: Leaf) -> bool:
    return (isinstance(leaf, Compare) and leaf.from_rows) or _has_term(leaf, Statistic)


def counts_from_today(rulebook: Rulebook) -> bool:
    return any(_has_term(condition, Today) for condition in rulebook.conditions)


def _has_term(condition: Condition, kind: type) -> bool:
    tests = (leaf for leaf in leaves(condition) if isinstance(leaf, CompareTerms))
    sides = (side for test in tests for side in (test.left, test.right))
    return any(isinstance(term, kind) for side in sides for term in within(side))


def weigh(rulebook: Rulebook, table: pa.Table, labels: Choices | None) -> Rulebook:
    """The rulebook with its weights fitted to a sample of rows, of which some may have labels.

    Explanations that select the same rows always share one vote. Clauses left to the NLI model
    count as unknown here, so that weighing never loads it.
    """
    if not rulebook.active or not len(table):
        return rulebook
    space = label_space(rulebook.task)
    truth = rulebook.tested(table, None, None)
    book = copy.copy(rulebook)
    book.share_votes(truth)
    if labels is not None and (known := space.answered(labels)).any():
        moved = pulls(book.standing(truth[known]), *book.gains(book.strengths, book.weights))
        gains = weighing.gains_by_accuracy(moved, book.directions, space, labels[known])
    elif book.task.weighing == "agreement":
        moved = pulls(book.standing(truth), *book.gains(book.strengths, book.weights))
        kin = np.eye(len(book.active), dtype=np.float32)
        for members, block in weighing.restatements(book.conditions, book.sides, truth):
            kin[np.ix_(members, members)] = block
        gains = weighing.gains_by_agreement(moved, book.directions, space, kin)
    else:
        return book
    book.weights, book.is_weighed = (book.shares * gains).astype(np.float32), True
    return book
