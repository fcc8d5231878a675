"""Keeping what an explanation says while its label's name, or its own wording, changes."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tellwhy.data.task import editing
from tellwhy.data.task.definition import Explanation, Label, Task
from tellwhy.data.task.label_editing import rename_label
from tellwhy.errors import TellwhyError
from tellwhy.explanations.readings import Reading, read_one
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.table.profile import TableProfile


def renamed(text: str, old: str, new: str, profile: TableProfile) -> str:
    """A task file's text with a label renamed or merged, also in the sentences that name it."""
    before, text = editing.task_of(text), rename_label(text, old, new)
    after = editing.task_of(text)
    moved = [after.index_of(label) for label in before.classes]
    for at, told in enumerate(before.explanations):
        rules = _rules(before, told, profile)
        if not any(before.index_of(old) in rule.labels for rule in rules):
            continue
        wanted = [_meaning(rule, {moved[label] for label in rule.labels}) for rule in rules]
        labels = list(dict.fromkeys(after.classes[moved[each] or 0] for each in rules[0].labels))
        for wording in _wordings(told, (old, new), rules[0], labels, profile):
            if [
                _meaning(rule, set(rule.labels)) for rule in _rules(after, wording, profile)
            ] == wanted:
                text = text if wording == told else editing.replace_explanation(text, at, wording)
                break
        else:
            raise TellwhyError(
                f"Explanation {at + 1} would lose its meaning. Split it into one sentence for "
                "each label, and try again."
            )
    return text


def reworded(
    task: Task, before: Explanation, after: Explanation, profile: TableProfile
) -> Explanation:
    """A sentence that gets another quantifier loses the one that was stated beside it."""
    if before.quantifier is None or after.quantifier != before.quantifier:
        return after
    old, new = (each.model_copy(update={"quantifier": None}) for each in (before, after))
    said = ([rule.quantifier for rule in _rules(task, each, profile)] for each in (old, new))
    return after if next(said) == next(said) else new


def _wordings(
    told: Explanation,
    names: tuple[str, str],
    rule: Reading,
    labels: list[Label],
    profile: TableProfile,
) -> Iterator[Explanation]:
    """With the name replaced where it may stand for the label, and else with the reading stated."""
    (old, new), label = names, labels if len(labels) != 1 else labels[0]
    if told.label is not None:
        told = told.model_copy(update={"label": label})
    word = re.compile(rf"(?<!\w){re.escape(old)}(?!\w)", re.IGNORECASE)
    for found in reversed(list(word.finditer(told.text))):
        yield told.model_copy(
            update={"text": told.text[: found.start()] + new + told.text[found.end() :]}
        )
    yield told.model_copy(update={"text": word.sub(lambda _: new, told.text)})
    pinned: dict[str, Any] = {"label": label, "negated": rule.negated or None}
    yield told.model_copy(update=pinned)
    if rule.condition:
        yield told.model_copy(update=pinned | {"when": as_when(rule.condition, profile)})


def _rules(task: Task, told: Explanation, profile: TableProfile) -> tuple[Reading, ...]:
    with suppress(TellwhyError):  # its `when` has a mistake
        return read_one(task.model_copy(update={"explanations": [told]}), profile, 0).rules
    return ()


def _meaning(rule: Reading, labels: set[int | None]) -> tuple[Any, ...]:
    return labels, rule.negated, rule.strength, rule.condition, rule.share
