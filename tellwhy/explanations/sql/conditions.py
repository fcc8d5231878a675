"""Where a condition holds and where it fails, in SQL, as `rules/evaluation.py` finds them.

On an empty cell it does neither, so the two are separate tests.
"""

import re
from datetime import date
from itertools import product

from sqlglot import exp

from tellwhy.explanations.rules.conditions import (
    OPPOSITE,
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
from tellwhy.explanations.rules.keywords import Keyword, keyword_of, whole_word
from tellwhy.explanations.rules.terms import Arithmetic, Cell
from tellwhy.explanations.sql.columns import SqlColumns
from tellwhy.explanations.sql.logic import (
    NotInSql,
    Sql,
    Test,
    among,
    call,
    case,
    every,
    joined,
    literal,
    some,
)
from tellwhy.explanations.sql.terms import Terms
from tellwhy.explanations.table.cells import YES, cell_key

_RE2_DIALECTS = ("duckdb", "bigquery")
_ONLY_IN_RE2 = re.compile(r"\(\?|\[:|[*+?}]\?|\\[^\WdDsSwW]")


class Conditions:
    def __init__(self, columns: SqlColumns, today: date | None) -> None:
        self._columns = columns
        self._profiles = columns.profiles
        self._terms = Terms(columns, today)

    def test(self, condition: Condition, holds: bool) -> Test:
        """True where the condition holds, or else where it fails."""
        match condition:
            case Not(part):
                return self.test(part, not holds)
            case AnyOf(parts) if listed := self._listed_numbers(parts, holds):
                return listed
            case AllOf(parts) | AnyOf(parts):
                join = every if isinstance(condition, AllOf) == holds else some
                return join([self.test(part, holds) for part in parts])
            case AtLeast(count, parts):
                ones = (case([(self.test(p, holds), literal(1))], literal(0)) for p in parts)
                return joined(
                    exp.GTE, joined(exp.Add, *ones), count if holds else len(parts) - count + 1
                )
            case Compare(column, operator, value, part):
                return self.test(CompareTerms(Cell(column, part), operator, value), holds)
            case CompareColumns(column, operator, other) if not self._profiles[column].is_ordered:
                return self._same_words(column, other, holds == (operator == "="))
            case CompareColumns(column, operator, other, factor):
                times = Cell(other) if factor == 1 else Arithmetic(factor, "*", Cell(other))
                return self.test(CompareTerms(Cell(column), operator, times), holds)
            case CompareTerms(left, operator, right):
                return self._terms.compared(left, operator if holds else OPPOSITE[operator], right)
            case IsMissing(column):
                return self._missing(column, holds)
            case IsYes(column):
                answers = YES if holds else self._profiles[column].noes
                return among(self._columns.key(column), sorted(answers))
            case OneOf(column, values):
                if self._profiles[column].is_ordered:
                    raise NotInSql(f"looks for words in '{column}', which holds numbers or dates.")
                keys = [*map(cell_key, values), *([] if holds else self._blanks(column))]
                return among(self._columns.key(column, values), keys, negated=not holds)
            case HasText(column):
                found = self._has_text(condition)
                found = found if holds else exp.Not(this=exp.Paren(this=found))
                sought = cell_key(condition.text)
                could_be_blank = any(sought in blank for blank in self._blanks(column))
                if holds and not could_be_blank and condition.place != "matches":
                    return found
                return every([found, self._filled(column)])
            case Vague(text):
                raise NotInSql(f"leaves '{text}' to a model that reads the text.")
        return False

    def _listed_numbers(self, parts: tuple[Condition, ...], holds: bool) -> Sql | None:
        """A list may have more values than a database lets OR join."""
        tests = [part for part in parts if isinstance(part, Compare) and part.operator == "="]
        if len(tests) < len(parts) or len({(test.column, test.part) for test in tests}) != 1:
            return None
        subject = self._terms.value(Cell(tests[0].column, tests[0].part))
        return among(subject, (test.value for test in tests), negated=not holds)

    def _blanks(self, column: str) -> list[str]:
        return sorted(self._profiles[column].blanks)

    def _filled(self, column: str) -> Sql:
        return among(self._columns.key(column), self._blanks(column), negated=True)

    def _missing(self, column: str, holds: bool) -> Test:
        if not (profile := self._profiles[column]).is_ordered:
            key = call("COALESCE", self._columns.key(column), "")
            return among(key, self._blanks(column), negated=not holds)
        read = self._columns.date if profile.kind == "date" else self._columns.number
        is_null = exp.Is(this=read(column), expression=exp.Null())
        return is_null if holds else exp.Not(this=exp.Paren(this=is_null))

    def _same_words(self, column: str, other: str, are_same: bool) -> Test:
        if self._profiles[column].kind == "flag":
            return some(
                every([self.test(IsYes(column), yes), self.test(IsYes(other), yes == are_same)])
                for yes in (True, False)
            )
        values = self._profiles[column].values + self._profiles[other].values
        keys = (self._columns.key(name, values) for name in (column, other))
        compared = joined(exp.EQ if are_same else exp.NEQ, *keys)
        return every([compared, self._filled(column), self._filled(other)])

    def _has_text(self, test: HasText) -> Sql:
        if test.place == "contains item":
            raise NotInSql(f"looks among the items of '{test.column}'.")
        if test.is_keyword and self._profiles[test.column].hides_text:
            raise NotInSql(f"would find its keyword in the HTML or quoted mail of '{test.column}'.")
        if test.place == "matches":
            return self._matches(test)
        if test.cased:
            subject, text = self._columns.written(test.column), test.text
        else:
            apostrophe = "'" * (test.is_keyword and keyword_of(test).may_be_contracted)
            subject = self._columns.key(
                test.column, [test.text, apostrophe], is_plain=test.is_keyword
            )
            text = cell_key(f"|{test.text}|")[1:-1]  # spaces at its ends are sought too
        if test.is_keyword:
            return self._has_keyword(subject, keyword_of(test))
        if test.place == "contains word":
            return self._has_keyword(subject, whole_word(text))
        if test.place == "contains":
            return joined(exp.GT, exp.StrPosition(this=subject, substr=literal(text)), 0)
        if test.place == "starts with":
            subject = call("SUBSTR", subject, 1, len(text))
        elif test.place == "ends with" and self._columns.dialect == "sqlite":
            subject = call("SUBSTR", subject, -len(text), len(text))
        elif test.place == "ends with":
            subject = call("RIGHT", subject, len(text))
        return joined(exp.EQ, subject, text)

    def _matches(self, test: HasText) -> Sql:
        dialect = self._columns.dialect
        if dialect == "sqlite":
            raise NotInSql("uses a regular expression, and SQLite has none.")
        if dialect not in _RE2_DIALECTS and (found := _ONLY_IN_RE2.search(test.text)):
            raise NotInSql(f"has '{found[0]}' in its pattern, which databases read differently.")
        return self._searched(self._columns.written(test.column), test.text)

    def _searched(self, subject: Sql, pattern: str) -> Sql:
        if self._columns.dialect == "snowflake":  # its REGEXP_LIKE matches whole cells
            return joined(exp.GT, call("REGEXP_INSTR", subject, pattern), 0)
        return exp.RegexpLike(this=subject, expression=literal(pattern))

    def _has_keyword(self, subject: Sql, keyword: Keyword) -> Sql:
        if self._columns.dialect != "sqlite":
            pattern = keyword.pattern(lambda text: re.sub(r"([][\\.^$*+?(){}|])", r"\\\1", text))
            return self._searched(subject, pattern)
        # SQLite has no regular expressions. With a space on each side, GLOB can tell a word's ends.
        if keyword.is_last and keyword.takes_any_ending:
            raise NotInSql("asks how a text's last word starts, which SQLite cannot test.")
        before = " " if keyword.is_first else f"*[^{keyword.not_after}]".replace("[^]", "")
        afters = [" " if keyword.is_last else f"[^{keyword.not_before}]*".replace("[^]", "")]
        if keyword.may_be_contracted and not keyword.is_last:
            afters = [f"[^{keyword.not_before}']*", "'[^t]*"]
        forms = (re.sub(r"([*?[])", r"[\1]", form) for form in keyword.forms)
        padded = joined(exp.DPipe, " ", subject, " ")
        globs = (joined(exp.Glob, padded, before + "".join(end)) for end in product(forms, afters))
        return joined(exp.Or, *globs)
