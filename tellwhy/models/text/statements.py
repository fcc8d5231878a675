"""What a task says that each label's texts mean."""

import re
from dataclasses import dataclass

import numpy as np

from tellwhy.data.task.definition import Label, Task
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.explanations.rules.conditions import Vague
from tellwhy.explanations.text_rules import TextRules

_LEFTOVER_NAMES = {"other", "others", "none", "unknown", "misc", "miscellaneous", "none of these"}
_EMPTY_NAME = re.compile(r"yes|no|true|false|(?:(?:class|label|group|type|category) )?(?:\w|\d+)")
_JOIN = re.compile(r"[_/-]+|(?<=[a-z])(?=[A-Z])")
# An embedding ignores "not", so such a statement would draw the very texts that it excludes.
_EXCLUDES = re.compile(
    r"(?:\bnot|n't|\bnothing|\bnone|\bneither|\bno)(?: \w+){0,2}? "
    r"(?:about|related|relate|relevant|concern|concerning|to do with|of the above|of these"
    r"|other (?:label|categor|topic))"
    r"|\b(?:any|every|some)thing (?:else|other)|\b(?:unrelated|off.topic|out.of.scope)\b",
    re.IGNORECASE,
)
# What follows these only narrows a statement: "It is about billing, and not about refunds."
_NARROWS = re.compile(r"[,;.]|\b(?:but|and|rather)\b")
_LACKS = re.compile(r"(?:,? but\b[^.;,]*?\b(?:no|not|never)|,? with no|,? without|, not) [^.;]*")


@dataclass(frozen=True)
class LabelStatement:
    text: str
    label: int
    weight: float = 1.0  # below 0 if such texts are not of the label
    rule: int | None = None  # of a guideline, its place among the active rules
    is_name: bool = False
    is_example: bool = False

    @property
    def affirmed(self) -> str:
        """The text to embed, which leaves out the clauses that say what such texts lack."""
        return self.text if self.is_example else _LACKS.sub("", self.text) or self.text

    @property
    def only_excludes(self) -> bool:
        """Whether it says only what such texts are not about."""
        return not self.is_example and bool(_EXCLUDES.search(_NARROWS.split(self.text)[0]))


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
            bool(description or task.examples_of(at) or (name_of(label) and at != fallback))
            for at, (label, description) in enumerate(task.labels.items())
        ]
    )


def statements_of(rules: TextRules) -> list[LabelStatement]:
    statements = []
    for at, (label, description) in enumerate(rules.task.labels.items()):
        statements += [LabelStatement(description, at)] if description else []
        statements += [LabelStatement(name, at, is_name=True)] if (name := name_of(label)) else []
    for at, rule in enumerate(rules.rulebook.active):
        if isinstance(rule.condition, Vague):
            weight = (2 * rule.strength - 1) * (-0.5 if rule.negated else 1)
            statements += [
                LabelStatement(rule.condition.text, of, weight, at) for of in rule.labels
            ]
    for at in range(len(rules.task.classes)):
        examples = rules.task.examples_of(at)
        weight = 1 / np.sqrt(len(examples) or 1)
        statements += [LabelStatement(text, at, weight, is_example=True) for text in examples]
    return statements


def reader_hypotheses(rules: TextRules) -> dict[int, str]:
    """For each label but a leftover one: its description, or else its name, or else a guideline."""
    found: dict[int, str] = {}
    is_leftover = leftover_labels(rules)
    for each in statements_of(rules):
        if each.weight > 0 and not (each.is_example or each.only_excludes):
            found.setdefault(
                each.label, f"This text is about {each.text}." if each.is_name else each.text
            )
    if len(found.keys() | set(np.flatnonzero(is_leftover))) < len(is_leftover):
        return {}  # it compares labels, so it must be able to read every one
    return {at: found[at] for at in sorted(found) if not is_leftover[at]}


def leftover_labels(rules: TextRules) -> Mask:
    """[labels]: those that are for texts which fit no other, as nothing says what they mean."""
    task = rules.task
    told, named = np.zeros((2, len(task.classes)), bool)
    for statement in statements_of(rules):
        if statement.weight > 0 and not statement.only_excludes:
            (named if statement.is_name else told)[statement.label] = True
    is_alone = (~told).sum() == 1 and not task.multi_label
    return ~told & (~named | _kept_for_the_rest(rules) | is_alone)


def _kept_for_the_rest(rules: TextRules) -> Mask:
    """[labels]: those that the task gives to what fits no other."""
    task = rules.task
    kept = [task.index_of(task.default), task.index_of(task.fallback)]
    kept += [of for rule in rules.rulebook.active if rule.remainder for of in rule.labels]
    kept += [each.label for each in statements_of(rules) if each.only_excludes]
    return np.array([at in kept for at in range(len(task.classes))])


def unspoken_labels(rules: TextRules, with_rows: Mask | None = None) -> list[str]:
    """The labels that no evidence can give, other than a default or a fallback."""
    is_spoken = ~leftover_labels(rules) | rules.ruled_labels | _kept_for_the_rest(rules)
    if with_rows is not None:
        is_spoken |= with_rows
    return [str(rules.task.classes[at]) for at in np.flatnonzero(~is_spoken)]


def name_unspoken(labels: list[str]) -> str:
    if len(labels) == 1:
        return (
            f"Nothing speaks for the label '{labels[0]}', so it only gets texts that fit no other. "
            "Describe it, or make it the task's 'fallback' if that is what it is for."
        )
    return (
        f"Nothing speaks for the labels {', '.join(map(repr, labels))}. Give each a description, "
        "an explanation, or a name that says what it means."
    )


def statement_weights(statements: list[LabelStatement], labels: int) -> Floats:
    """[labels, statements]: how far each speaks for its label."""
    weights = np.zeros((labels, len(statements)))
    for at, statement in enumerate(statements):
        weights[statement.label, at] = statement.weight * (not statement.only_excludes)
    return weights


def described_labels(task: Task) -> Mask:
    """[labels]: those that have a hypothesis."""
    return np.isin(np.arange(len(task.classes)), list(hypotheses(task)))


def hypotheses(task: Task) -> dict[int, str]:
    """The statement to entail for each label that has one."""
    described = {index: text for index, text in enumerate(task.labels.values()) if text}
    return described or {
        index: f"This text is about {label}."
        for index, label in enumerate(task.classes)
        if index != task.index_of(task.fallback)
    }
