"""Conditions written out: in the `when:` language, and in plain words."""

import json
import re

from tellwhy.explanations.language.dates import DAY_NAMES, MONTH_NAMES, iso_date
from tellwhy.explanations.rules.conditions import (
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
from tellwhy.explanations.table.profile import TableProfile

_IN_WORDS = {
    ">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most", "=": "is",
    "!=": "is not",
}  # fmt: skip
_OF_DATES = {">": "is after", ">=": "is on or after", "<": "is before", "<=": "is on or before"}
_NAMES = {"month": MONTH_NAMES, "weekday": DAY_NAMES}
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
            case Compare():
                return self._compared(condition)
            case CompareColumns(column, operator, other, factor):
                times = (
                    ""
                    if factor == 1
                    else f"{self._number(factor)} {'times' if self._plain else '*'} "
                )
                other = other if self._plain else _backticked(other)
                return f"{self._name(column)} {self._operator(operator, column)} {times}{other}"
            case Vague(text) | Absent(text):
                return f'"{text}"' if self._plain else f"model({_quoted(text)})"
        return self._worded(condition, negated=False)

    def _compared(self, test: Compare) -> str:
        subject, value = self._name(test.column), self._number(test.value)
        if test.part:
            subject = f"the {test.part} of {subject}" if self._plain else f"{test.part}({subject})"
            names = _NAMES.get(test.part, []) if self._plain else []
            value = next((n.title() for at, n in enumerate(names, 1) if at == test.value), value)
        elif (column := self._columns[test.column]).kind == "date":
            value = iso_date(test.value)
        elif self._plain and column.unit == "%" and max(column.quantiles, default=0) > 1:
            value += "%"
        return f"{subject} {self._operator(test.operator, test.column, test.part)} {value}"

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

    def _operator(self, operator: str, column: str, part: str | None = None) -> str:
        if not self._plain:
            return operator
        dated = self._columns[column].kind == "date" and part != "hour"
        return (_IN_WORDS | _OF_DATES if dated else _IN_WORDS)[operator]

    def _number(self, value: float) -> str:
        if self._plain:
            return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"
        return repr(float(value)).removesuffix(".0")


def _backticked(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
