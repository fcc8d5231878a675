"""Conditions written out: in the `when:` language, and in plain words."""

import json
import re

from tellwhy.explanations.language.dates import DAY_NAMES, MONTH_NAMES, iso_date
from tellwhy.explanations.rules.conditions import (
    Absent,
    AllOf,
    AnyOf,
    AtLeast,
    Compare,
    CompareColumns,
    CompareTerms,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    Not,
    OneOf,
    Vague,
)
from tellwhy.explanations.rules.terms import (
    Absolute,
    Arithmetic,
    Cell,
    Gap,
    Statistic,
    Term,
    Today,
    is_date,
)
from tellwhy.explanations.table.days import FIRST_DAY, LAST_DAY
from tellwhy.explanations.table.profile import TableProfile

_IN_WORDS = {
    ">": "is above", ">=": "is at least", "<": "is below", "<=": "is at most", "=": "is",
    "!=": "is not",
}  # fmt: skip
_OF_DATES = {">": "is after", ">=": "is on or after", "<": "is before", "<=": "is on or before"}
_NAMES = {"month": MONTH_NAMES, "weekday": DAY_NAMES}
_PARTS_IN_WORDS = {"words": "number of words", "items": "number of items", "half": "half-year"}
_NOT_TEXT = {
    "contains": "does not contain", "starts with": "does not start with",
    "ends with": "does not end with", "is": "is not", "matches": "does not match",
    "contains word": "does not contain word", "contains item": "does not contain item",
    "mentions": "does not mention", "opens with": "does not open with",
    "closes with": "does not close with",
}  # fmt: skip
_KEYWORDS = re.compile(
    r"(?i)\b(and|or|not|is|in|by|between|model|always|contains|matches|starts|ends|missing"
    r"|mentions|opens|closes)\b"
)
_STEPS: dict[float, str] = {-1: "last", 0: "this", 1: "next"}
_MOST_LISTED = 5  # more numbers than this are written as a list


def as_when(condition: Condition, profile: TableProfile) -> str:
    """Text that `parse_when` reads back as a condition with the same meaning."""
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
            case AnyOf(parts) if not self._plain and (listed := self._listed_numbers(parts)):
                return listed
            case AllOf(parts) | AnyOf(parts):
                link = " and " if isinstance(condition, AllOf) else " or "
                return link.join(self._bracketed(part) for part in parts)
            case AtLeast(count, parts):
                link = "; " if self._plain else ", "
                return f"at least {count} of ({link.join(map(self.write, parts))})"
            case Not(OneOf() | IsYes() | HasText() | IsMissing() as test):
                return self._worded(test, negated=True)
            case Not(AtLeast(count, parts)) if count:
                return self.write(AtLeast(count - 1, parts)).replace("least", "most", 1)
            case Not(part):
                return f"not ({self.write(part)})"
            case Compare():
                return self._compared(condition)
            case CompareTerms(left, operator, right):
                dated = is_date(left, self._columns) or is_date(right, self._columns)
                first, second = (self._term(side, as_date=dated) for side in (left, right))
                return f"{first} {self._operator(operator, dated)} {second}"
            case CompareColumns(column, operator, other, factor):
                sign = "times" if self._plain else "*"
                times = "" if factor == 1 else f"{self._number(factor)} {sign} "
                other = other if self._plain else _backticked(other)
                verb = self._operator(operator, self._columns[column].kind == "date")
                return f"{self._name(column)} {verb} {times}{other}"
            case Vague(text) | Absent(text):
                return f'"{text}"' if self._plain else f"model({_quoted(text)})"
        return self._worded(condition, negated=False)

    def _listed_numbers(self, parts: tuple[Condition, ...]) -> str | None:
        tests = [part for part in parts if isinstance(part, Compare) and part.operator == "="]
        subjects = {Cell(test.column, test.part) for test in tests}
        if len(parts) <= _MOST_LISTED or len(tests) < len(parts) or len(subjects) > 1:
            return None
        return f"{self._term(subjects.pop())} in [{', '.join(map(self._value, tests))}]"

    def _compared(self, test: Compare) -> str:
        cell = Cell(test.column, test.part)
        dated = is_date(cell, self._columns) or test.part in _NAMES
        return f"{self._term(cell)} {self._operator(test.operator, dated)} {self._value(test)}"

    def _value(self, test: Compare) -> str:
        column, value = self._columns[test.column], self._number(test.value)
        if test.part:
            names = _NAMES.get(test.part, []) if self._plain else []
            return next((n.title() for at, n in enumerate(names, 1) if at == test.value), value)
        if column.kind == "date":
            return self._term(test.value, as_date=True)
        return value + "%" * (self._plain and column.unit == "%" and not column.in_fractions)

    def _term(self, term: Term, *, as_date: bool = False) -> str:
        match term:
            case Cell(column, None):
                return self._name(column)
            case Cell(column, str(part)) if self._plain:
                return f"the {_PARTS_IN_WORDS.get(part, part)} of {column}"
            case Cell(column, part):
                return f"{part}({self._name(column)})"
            case Today(period, steps) if term != Today():
                which = _STEPS.get(steps) if self._plain else None
                return f"the start of {which} {period}" if which else f"start({period}, {steps!r})"
            case Today():
                return "today()" if "today" in map(str.lower, self._columns) else "today"
            case Arithmetic():
                return self._arithmetic(term)
            case Absolute(inner):
                return f"{'the size of ' if self._plain else 'abs'}({self._term(inner)})"
            case Gap(unit, start, end):
                first, last = (self._term(side, as_date=True) for side in (start, end))
                if self._plain:
                    return f"the number of {unit} from {first} to {last}"
                return f"{unit}({first}, {last})"
            case Statistic():
                return self._statistic(term)
        return iso_date(term) if as_date and FIRST_DAY <= term <= LAST_DAY else self._number(term)

    def _arithmetic(self, term: Arithmetic) -> str:
        left, right = self._term(term.left), self._term(term.right)
        is_sum = term.operator in "+-"
        if isinstance(term.left, Arithmetic) and term.left.operator in "+-" and not is_sum:
            left = f"({left})"
        if isinstance(term.right, Arithmetic) and (term.right.operator in "+-" or not is_sum):
            right = f"({right})"
        days = " days" * (is_date(term, self._columns) and isinstance(term.right, int | float))
        return f"{left} {term.operator} {right}{days}"

    def _statistic(self, term: Statistic) -> str:
        inner, share = self._term(term.term), f"{term.share * 100:.10g}%"
        has_share = term.function not in ("mean", "median")
        if not self._plain:
            group = f" by {self._name(term.by)}" if term.by else ""
            return f"{term.function}({inner}{f', {share}' * has_share}{group})"
        figure = f"{share} percentile" if term.function == "percentile" else term.function
        if term.function in ("top", "bottom"):
            figure = f"edge of the {term.function} {share}"
        return f"the {figure} of {inner}" + (f" for the same {term.by}" if term.by else "")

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
            verb = _NOT_TEXT[test.place] if negated else test.place
            text = _as_pattern(test.text) if test.place == "matches" else _quoted(test.text)
            return f"{name} {verb}{' exactly' * test.cased} {text}"
        values = [value if self._plain else _quoted(value) for value in test.values]
        if len(values) == 1:
            return f"{name} {verb} {values[0]}"
        if self._plain:
            return f"{name} {verb} {', '.join(values[:-1])} or {values[-1]}"
        return f"{name} {'not in' if negated else 'in'} [{', '.join(values)}]"

    def _name(self, column: str) -> str:
        simple = re.fullmatch(r"[^\W\d]\w*([ .]\w+)*", column) and not _KEYWORDS.search(column)
        return column if self._plain or simple else _backticked(column)

    def _operator(self, operator: str, dated: bool) -> str:
        return (
            (_IN_WORDS | _OF_DATES if dated else _IN_WORDS)[operator] if self._plain else operator
        )

    def _number(self, value: float) -> str:
        if isinstance(value, int) and abs(value) >= 2**53:
            return str(value)
        if self._plain:
            return f"{value:,.12g}" if abs(value) >= 10_000 else f"{value:.12g}"
        return repr(float(value)).removesuffix(".0")


def _backticked(column: str) -> str:
    return "`" + column.replace("`", "``") + "`"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _as_pattern(text: str) -> str:
    """Backslashes stay as they are, and RE2 takes an escaped quote for a quote."""
    return '"' + re.sub(r'(\\.)|"', lambda match: match[1] or '\\"', text) + '"'
