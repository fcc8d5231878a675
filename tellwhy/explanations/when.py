"""The `when:` language: a condition stated exactly, with errors that give their position."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from lark import Token, Transformer
from lark.exceptions import VisitError

from tellwhy.explanations.grammar import accepted_by, parser
from tellwhy.explanations.language.amounts import NUMBER_WORDS
from tellwhy.explanations.language.words import plain
from tellwhy.explanations.rules.conditions import (
    AllOf,
    AtLeast,
    CompareColumns,
    CompareTerms,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    Vague,
    all_of,
    any_of,
    negation,
)
from tellwhy.explanations.rules.terms import (
    Arithmetic,
    Cell,
    Term,
    columns_in,
    is_date,
    varies,
)
from tellwhy.explanations.stating.formulas import FormulaReader, NoFormula
from tellwhy.explanations.stating.names import QUOTED, Names, WhenError
from tellwhy.explanations.stating.scanner import END_OF_VALUE, EXAMPLE, OPERATORS, Scanner
from tellwhy.explanations.stating.values import ValueReader
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile

__all__ = ["WhenError", "parse_term", "parse_when", "statistic_in"]

MAX_LENGTH = 20_000
_PLACES = {
    "word": "contains word", "item": "contains item", "contain": "contains", "start": "starts with",
    "end": "ends with", "match": "matches", "is": "is",
    "mention": "mentions", "open": "opens with", "close": "closes with",
}  # fmt: skip
_STATISTIC = (
    r"\b(mean|average|median|percentile|top|bottom)\("
    rf"|(?:{OPERATORS['>']}|{OPERATORS['<']}|[<>]=) *(average|mean|median)(?={END_OF_VALUE})"
)


def parse_when(
    text: str,
    profile: TableProfile,
    vague: Callable[[str], Vague] = Vague,
    notes: list[str] | None = None,
) -> Condition:
    """`vague` makes the clause for `model("...")`. `notes` gains what was taken for granted."""
    if len(text) > MAX_LENGTH:
        raise WhenError(MAX_LENGTH, "the condition is too long. Split it between explanations.")
    scanner = Scanner(text, profile.columns)
    state = parser("when").parse_interactive("", start="condition")
    while scanner.skip_spaces():
        state.feed_token(scanner.next_token(accepted_by(state)))
    if "$END" not in (accepted := accepted_by(state)):
        scanner.fail(accepted)
    builder = _Builder(profile.columns, scanner.terms, vague, [] if notes is None else notes)
    try:
        return builder.transform(state.feed_eof())
    except VisitError as error:
        raise error.orig_exc from None
    except RecursionError:
        raise WhenError(0, "the condition has too many parts. Use a list, as in [1, 2].") from None


def parse_term(text: str, profile: TableProfile) -> Term | None:
    """The column or calculation that the whole text is. None if it is anything else."""
    names = Names(text, profile.columns)
    if re.fullmatch(QUOTED, text) and (quoted := names.quoted(0, any_quotes=True)):
        return Cell(quoted[0])
    reader = FormulaReader(names, profile.columns, 0)
    try:
        term = reader.formula()
    except NoFormula:
        return None
    return term if reader.at == len(text) and varies(term) else None


def statistic_in(text: str) -> str | None:
    """The word that asks for a figure of all rows, if any does. It needs no table."""
    bare = re.sub(f"`[^`]*`|{QUOTED}", "", plain(text))
    found = re.search(_STATISTIC, bare, re.IGNORECASE)
    return found and found[found.lastindex or 0]


def _unquoted(token: Token) -> str:
    if not re.fullmatch(QUOTED, plain(token), re.DOTALL):
        return str(token)
    try:
        text: str = json.loads(token)
        text.encode()  # JSON can escape half of a character
    except ValueError:
        return token[1:-1]
    return text


def _error(token: Token, problem: str) -> WhenError:
    return WhenError(token.start_pos or 0, problem)


class _Builder(Transformer[Token, Any]):
    """One method for each rule of when.lark."""

    def __init__(
        self,
        columns: Mapping[str, ColumnProfile],
        terms: Mapping[int, Term],
        vague: Callable[[str], Vague],
        notes: list[str],
    ) -> None:
        super().__init__()
        self._columns = columns
        self._terms = terms
        self._vague = vague
        self._values = ValueReader(columns, notes)

    def either(self, parts: list[Condition]) -> Condition:
        return any_of(parts)

    def both(self, parts: list[Condition]) -> Condition:
        return all_of(parts)

    def negated(self, parts: list[Condition]) -> Condition:
        return negation(parts[0])

    def always(self, _: list[Any]) -> Condition:
        return AllOf(())

    def counted(self, parts: list[Any]) -> Condition:
        words, *listed = parts
        *bound, written, _ = words.split()
        count = int(written) if re.fullmatch("[0-9]{1,4}", written) else NUMBER_WORDS.get(written)
        if count is None or count > len(listed):
            raise _error(words, f"'{written}' is not a number from 0 to {len(listed)}.")
        enough, too_many = (AtLeast(least, tuple(listed)) for least in (count, count + 1))
        if bound[-1] == "exactly":
            return all_of([enough, negation(too_many)])
        return enough if bound[-1] == "least" else negation(too_many)

    def vague(self, parts: list[Token]) -> Condition:
        return self._vague(_unquoted(parts[0]))

    def values(self, parts: list[Token]) -> list[Token]:
        return parts

    def answer(self, parts: list[Token]) -> Condition:
        column = self._column(parts[0], "a yes/no test")
        if not column.is_flag and column.kind != "empty":
            problem = f"'{column.name}' is not a yes/no column, so compare it with something."
            raise _error(parts[0], f"{problem} {EXAMPLE}")
        return IsYes(column.name)

    def compare(self, parts: list[Token]) -> Condition:
        subject, written, operand = parts
        operator = next(name for name, form in OPERATORS.items() if re.fullmatch(form, written))
        return self._compare(subject, operator, operand)

    def between(self, parts: list[Token]) -> Condition:
        subject, word, low, high = parts
        ends = [self._compare(subject, ">=", low), self._compare(subject, "<=", high)]
        return _unless_not(word, all_of(ends))

    def among(self, parts: list[Any]) -> Condition:
        subject, word, values = parts
        return _unless_not(word, any_of(self._compare(subject, "=", value) for value in values))

    def text(self, parts: list[Token]) -> Condition:
        subject, words, value = parts
        place = next(place for word, place in _PLACES.items() if word in words)
        text = _regular_expression(value) if place == "matches" else _unquoted(value)
        cased = "exactly" in words and place != "matches"
        return _unless_not(words, HasText(self._column(subject, words).name, place, text, cased))

    def missing(self, parts: list[Token]) -> Condition:
        return _unless_not(parts[1], IsMissing(self._column(*parts).name))

    def _term(self, token: Token) -> Term:
        return self._terms[token.start_pos or 0]

    def _column(self, token: Token, test: str) -> ColumnProfile:
        if not isinstance(term := self._term(token), Cell) or term.part:
            raise _error(token, f"'{test}' takes a column, and '{token}' is a formula.")
        return self._columns[term.column]

    def _compare(self, subject: Token, operator: str, operand: Token) -> Condition:
        term = self._term(subject)
        if operand.type == "TERM":
            if found := self._between_terms(term, operator, self._term(operand)):
                return found
            raise _error(operand, f"'{subject}' cannot be compared with '{operand}' in this way.")
        if operator == "!=":
            return negation(self._compare(subject, "=", operand))
        text = _unquoted(operand)
        if found := self._values.compared(term, operator, text, text != operand):
            return found
        kind = "date" if is_date(term, self._columns) else "number"
        name = str(subject)
        if isinstance(term, Cell) and not term.part:
            name, kind = term.column, self._columns[term.column].kind
        holds = {"number": "numbers", "date": "dates"}.get(kind, "words that have no known order")
        raise _error(operand, f"'{name}' holds {holds}, and cannot be compared with '{text}'.")

    def _between_terms(self, left: Term, operator: str, right: Term) -> Condition | None:
        kinds = {self._kind(left), self._kind(right)} - {"empty"}
        if len(kinds) > 1 or (kinds - {"number", "date"} and operator not in ("=", "!=")):
            return None
        match left, right:
            case Cell(column, None), Cell(other, None):
                return CompareColumns(column, operator, other)
            case Cell(column, None), Arithmetic(float(factor), "*", Cell(other, None)):
                return CompareColumns(column, operator, other, factor)
        return CompareTerms(left, operator, right)

    def _kind(self, term: Term) -> str:
        if isinstance(term, Cell) and not term.part:
            return self._columns[term.column].kind
        if not varies(term) or "empty" in (self._columns[name].kind for name in columns_in(term)):
            return "empty"  # it could be of either kind
        return "date" if is_date(term, self._columns) else "number"


def _regular_expression(value: Token) -> str:
    """As it is written: a backslash belongs to the pattern."""
    pattern = value[1:-1] if _unquoted(value) != value else str(value)
    try:
        pc.match_substring_regex(pa.array(["a"]), pattern)
    except pa.ArrowInvalid as error:
        raise _error(value, f"{error}. Patterns are RE2, which has no look-around.") from None
    return pattern


def _unless_not(word: str, condition: Condition) -> Condition:
    return negation(condition) if "not " in word else condition
