"""Conditions written out: in the `when:` language, and in plain words."""

import json
import re

from tellwhy.explanations.conditions import (
    Absent,
    AllOf,
    AnyOf,
    Compare,
    CompareColumns,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    Not,
    OneOf,
    Vague,
)
from tellwhy.explanations.dates import iso_date
from tellwhy.explanations.profile import TableProfile

_IN_WORDS = {
    ">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most", "=": "is",
    "!=": "is not",
}  # fmt: skip
_NOT_TEXT = {"contains": "contain", "starts with": "start with", "ends with": "end with"}
_KEYWORDS = re.compile(
    r"(?i)\b(and|or|not|is|in|between|model|always|contains|starts|ends|missing)\b"
)


def as_when(condition: Condition, profile: TableProfile) -> str:
    """Text that `parse_when` reads back as the same condition."""
    return _Writer(profile, plain=False).write(condition)


def in_words(condition: Condition, profile: TableProfile) -> str:
    return _Writer(profile, plain=True).write(condition)


class _Writer:
    def __init__(self, profile: TableProfile, *, plain: bool) -> None:
        self._columns = profile.columns
        self._plain = plain

    def write(self, condition: Condition) -> str:
        match condition:
            case AllOf(()):
                return "always"
            case AllOf(parts) | AnyOf(parts):
                link = " and " if isinstance(condition, AllOf) else " or "
                return link.join(self._bracketed(part) for part in parts)
            case Not(OneOf() | IsYes() | HasText() | IsMissing() as test):
                return self._worded(test, negated=True)
            case Not(part):
                return f"not ({self.write(part)})"
            case Compare(column, operator, value, part):
                name = self._name(column)
                subject = (
                    name
                    if not part
                    else f"the {part} of {name}"
                    if self._plain
                    else f"{part}({name})"
                )
                dated = self._columns[column].kind == "date" and not part
                return f"{subject} {self._operator(operator)} {iso_date(value) if dated else self._number(value)}"
            case CompareColumns(column, operator, other, factor):
                times = (
                    ""
                    if factor == 1
                    else f"{self._number(factor)} {'times' if self._plain else '*'} "
                )
                other = other if self._plain else _backticked(other)
                return f"{self._name(column)} {self._operator(operator)} {times}{other}"
            case Vague(text) | Absent(text):
                return f'"{text}"' if self._plain else f"model({_quoted(text)})"
        return self._worded(condition, negated=False)

    def _bracketed(self, condition: Condition) -> str:
        text = self.write(condition)
        return f"({text})" if isinstance(condition, AllOf | AnyOf) else text

    def _worded(self, test: OneOf | IsYes | HasText | IsMissing, *, negated: bool) -> str:
        name, verb = self._name(test.column), "is not" if negated else "is"
        if isinstance(test, IsYes):
            return f"{name} is {'no' if negated else 'yes'}"
        if isinstance(test, IsMissing):
            return f"{name} {verb} missing"
        if isinstance(test, HasText):
            verb = f"does not {_NOT_TEXT[test.place]}" if negated else test.place
            return f"{name} {verb} {_quoted(test.text)}"
        values = [value if self._plain else _quoted(value) for value in test.values]
        if len(values) == 1:
            return f"{name} {verb} {values[0]}"
        if self._plain:
            return f"{name} {verb} {', '.join(values[:-1])} or {values[-1]}"
        return f"{name} {'not in' if negated else 'in'} [{', '.join(values)}]"

    def _name(self, column: str) -> str:
        simple = re.fullmatch(r"[^\W\d]\w*( \w+)*", column) and not _KEYWORDS.search(column)
        return column if self._plain or simple else _backticked(column)

    def _operator(self, operator: str) -> str:
        return _IN_WORDS[operator] if self._plain else operator

    def _number(self, value: float) -> str:
        if self._plain:
            return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"
        return repr(float(value)).removesuffix(".0")


def _backticked(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
