"""What a task says that each label's texts mean."""

import re
from dataclasses import dataclass

import numpy as np

from tellwhy.data.task.answers import Mask
from tellwhy.data.task.definition import Label, Task
from tellwhy.explanations.rules.conditions import Vague
from tellwhy.explanations.text_rules import TextRules

_LEFTOVER_NAMES = {"other", "others", "none", "unknown", "misc", "miscellaneous", "none of these"}
_EMPTY_NAME = re.compile(r"yes|no|true|false|(?:(?:class|label|group|type|category) )?(?:\w|\d+)")
_JOIN = re.compile(r"[_/-]+|(?<=[a-z])(?=[A-Z])")


@dataclass(frozen=True)
class Statement:
    text: str
    label: int
    weight: float = 1.0  # below 0 if such texts are not of the label
    rule: int | None = None  # of a guideline, its place among the active rules
    is_name: bool = False


def name_of(label: Label) -> str | None:
    """The label in words, if its name says anything of a text."""
    name = " ".join(_JOIN.sub(" ", label).split()).lower() if isinstance(label, str) else ""
    says_nothing = not name or name in _LEFTOVER_NAMES or _EMPTY_NAME.fullmatch(name)
    return None if says_nothing or not re.search(r"[^\W\d]{2}", name) else name


def means_something(task: Task) -> Mask:
    """[labels]: those with a description, or a telling name that is not the fallback's."""
    fallback = task.index_of(task.fallback)
    return np.array(
        [
            bool(description or (name_of(label) and at != fallback))
            for at, (label, description) in enumerate(task.labels.items())
        ]
    )


def statements_of(rules: TextRules) -> list[Statement]:
    statements = []
    for at, (label, description) in enumerate(rules.task.labels.items()):
        statements += [Statement(description, at)] if description else []
        statements += [Statement(name, at, is_name=True)] if (name := name_of(label)) else []
    for at, rule in enumerate(rules.rulebook.active):
        if isinstance(rule.condition, Vague):
            weight = (2 * rule.strength - 1) * (-0.5 if rule.negated else 1)
            statements += [Statement(rule.condition.text, of, weight, at) for of in rule.labels]
    return statements


def leftover_labels(rules: TextRules) -> Mask:
    """[labels]: those that are for texts which fit no other, as nothing says what they mean."""
    task = rules.task
    told, named = np.zeros((2, len(task.classes)), bool)
    for statement in statements_of(rules):
        (named if statement.is_name else told)[statement.label] |= statement.weight > 0
    stated = [task.index_of(task.default), task.index_of(task.fallback)]
    stated += [of for rule in rules.rulebook.active if rule.remainder for of in rule.labels]
    is_alone = (~told).sum() == 1 and not task.multi_label
    return ~told & (~named | [at in stated for at in range(len(told))] | is_alone)


def hypotheses(task: Task) -> dict[int, str]:
    """The statement to entail for each label that has one."""
    described = {index: text for index, text in enumerate(task.labels.values()) if text}
    return described or {
        index: f"This text is about {label}."
        for index, label in enumerate(task.classes)
        if index != task.index_of(task.fallback)
    }
