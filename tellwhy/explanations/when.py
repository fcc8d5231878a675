"""The `when:` language: a condition stated exactly, with errors that give their position."""

import json
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, NoReturn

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
    Today,
    columns_in,
    is_date,
    within,
)
from tellwhy.explanations.stating.formulas import FormulaReader, NoFormula
from tellwhy.explanations.stating.names import QUOTED, Names, WhenError
from tellwhy.explanations.stating.values import ValueReader
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import TableProfile

__all__ = ["WhenError", "parse_when", "statistic_in"]

MAX_LENGTH = 20_000
MAX_DEPTH = 30
_OPERATORS = {
    ">=": r">=|=>|≥|(is )?(at least|not below|(greater|more) than or equal to)\b",
    "<=": r"<=|=<|≤|(is )?(at most|not above|less than or equal to)\b",
    "!=": r"!=|<>|≠|(is )?not equal to\b|does not equal\b|is not\b",
    ">": r">|(is )?(above|over|after|(greater|more|higher) than)\b|exceeds\b",
    "<": r"<|(is )?(below|under|before|(less|fewer|lower) than)\b",
    "=": r"==?|(is )?equal to\b|equals\b|is\b",
}
# In the order in which they are tried.
_TERMINALS = {
    "MISSING": r"is (not )?(missing|empty|blank|null)\b(?= *($|[),]|and\b|or\b))",
    "BETWEEN": r"(is )?(not )?between\b",
    "IN": r"(is )?(not )?(in|one of)(?= *[\[({])",
    "TEXT": (
        r"(does not |not )?(contains?|starts? ?with|ends? ?with|match(es)?)\b"
        r"(( the)?( word| item)?( exactly)?(?= *[\"']))?|is (not )?exactly(?= *[\"'])"
    ),
    "COUNT": r"(at least|at most|exactly) \w+ of(?= *[\[({])",
    "OPERATOR": "|".join(_OPERATORS.values()),
    "_MODEL": r"model(?=\()",
    "_ALWAYS": r"always\b",
    "_AND": r"and\b|&&?",
    "_OR": r"or\b|\|\|?",
    "_NOT": r"not\b|!(?!=)",
    "_OPEN": r"[(\[{]",
    "_CLOSE": r"[)\]}]",
    "_COMMA": r",",
}
_KEYWORDS = "|".join(_TERMINALS.values())
_PLACES = {
    "word": "contains word", "item": "contains item", "contain": "contains", "start": "starts with",
    "end": "ends with", "match": "matches", "is": "is",
}  # fmt: skip
_END_OF_VALUE = r"\s*(?:$|[)\]}]|,(?!\d{3}\b)|&|\||(?<=\s)(?:and|or)\b)"
_BARE_VALUE = rf"[^<>=\"'`,()\[\]&|][^<>=]*?(?={_END_OF_VALUE})"
_STATISTIC = (
    r"\b(mean|average|median|percentile|top|bottom)\("
    rf"|(?:{_OPERATORS['>']}|{_OPERATORS['<']}|[<>]=) *(average|mean|median)(?={_END_OF_VALUE})"
)
_EXAMPLE = 'Write it like: income > 50000 and region in ["north", "east"]'


def parse_when(
    text: str,
    profile: TableProfile,
    vague: Callable[[str], Vague] = Vague,
    notes: list[str] | None = None,
) -> Condition:
    """`vague` makes the clause for `model("...")`. `notes` gains what was taken for granted."""
    if len(text) > MAX_LENGTH:
        raise WhenError(MAX_LENGTH, "the condition is too long. Split it between explanations.")
    scanner = _Scanner(text, profile.columns)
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


def statistic_in(text: str) -> str | None:
    """The word that asks for a figure of all rows, if any does. It needs no table."""
    bare = re.sub(f"`[^`]*`|{QUOTED}", "", plain(text))
    found = re.search(_STATISTIC, bare, re.IGNORECASE)
    return found and found[found.lastindex or 0]


class _Scanner:
    def __init__(self, text: str, columns: Mapping[str, ColumnProfile]) -> None:
        self._names = Names(text, columns)
        self._text = self._names.text
        self._columns = columns
        self._at = 0
        self._depth = 0
        self._kinds: list[str] = []
        self._subject: ColumnProfile | None = None  # None if it is a formula
        self._subject_text = ""
        self._in_formula: WhenError | None = None  # what stopped the last try at one
        self.terms: dict[int, Term] = {}  # by position

    def skip_spaces(self) -> bool:
        while self._text[self._at : self._at + 1] == " ":
            self._at += 1
        return self._at < len(self._text)

    def next_token(self, accepted: Collection[str]) -> Token:
        start, self._in_formula = self._at, None
        kind, self._at = self._scan(accepted)
        self._kinds.append(kind)
        self._depth += (kind == "_OPEN") - (kind == "_CLOSE")
        if self._depth > MAX_DEPTH or self._kinds[-MAX_DEPTH:] == ["_NOT"] * MAX_DEPTH:
            raise WhenError(start, "the condition is nested too deeply. Simplify it.")
        text = self._text[start : self._at]
        if kind == "VALUE" and text[0] in "\"'":
            text = self._names.written[start : self._at]
        return Token(kind, text if kind in ("VALUE", "TERM") else text.lower(), start_pos=start)

    def _match(self, pattern: str, at: int | None = None) -> re.Match[str] | None:
        return re.compile(pattern, re.IGNORECASE).match(self._text, self._at if at is None else at)

    def _scan(self, accepted: Collection[str]) -> tuple[str, int]:
        compares = "VALUE" in accepted
        if "TERM" in accepted and (found := self._operand() if compares else self._subject_term()):
            self.terms[self._at] = found[0]
            return "TERM", found[1]
        for kind, pattern in _TERMINALS.items():
            if kind in accepted and (match := self._match(pattern)):
                return kind, match.end()
        if compares and (match := self._match(QUOTED)):
            return "VALUE", match.end()
        match = self._match(self._known_values() + _BARE_VALUE) if compares else None
        if match and (len(match[0]) < 4 or not re.match(r"(?i)(and|or)\b", match[0])):
            return "VALUE", match.end()
        self.fail(accepted)

    def _known_values(self) -> str:
        """Values that hold `and`, a comma or a symbol can still be written bare."""
        values = self._subject.values if self._subject else ()
        awkward = sorted((v for v in values[:200] if re.search(r"[^\w ]| and | or ", v)), key=len)
        return "".join(f"{re.escape(value)}(?={_END_OF_VALUE})|" for value in reversed(awkward))

    def _formula(self) -> tuple[Term, int] | None:
        reader = FormulaReader(self._names, self._columns, self._at)
        try:
            return reader.formula(), reader.at
        except NoFormula as failure:
            self._in_formula = failure.error
            return None

    def _subject_term(self) -> tuple[Term, int] | None:
        if self._match(f"{_TERMINALS['_MODEL']}|{_TERMINALS['COUNT']}"):
            return None
        quoted = self._names.quoted(self._at, any_quotes=True) if self._match(QUOTED) else None
        found = (Cell(quoted[0]), quoted[1]) if quoted else self._formula()
        if found is None or not _varies(found[0]):
            return None
        # In `income tax > 5` the name goes on, so it is not the column `income`.
        term, end = found
        rest = self._text[end:].lstrip()
        goes_on = rest[:1].isalpha() and not re.match(f"(?i){_KEYWORDS}", rest)
        if (
            goes_on
            and self._text[end - 1] not in "`\"')"
            and not re.match(r"\w+ +[\d\"']|\w+ *$", rest)
        ):
            return None
        is_column = isinstance(term, Cell) and not term.part
        self._subject = self._columns[next(columns_in(term))] if is_column else None
        self._subject_text = self._subject.name if self._subject else self._text[self._at : end]
        return found

    def _operand(self) -> tuple[Term, int] | None:
        """Beside words a bare name is a value. Beside numbers and dates it is a column."""
        if self._subject and not self._subject.is_ordered and self._subject.kind != "empty":
            quoted = self._names.quoted(self._at, any_quotes=False)
            return quoted and (Cell(quoted[0]), quoted[1])
        if self._match(rf"[\d./-]+(?={_END_OF_VALUE})"):  # a date, or a band such as 10-19
            return None
        found = self._formula()
        if found and (self._match(_END_OF_VALUE, found[1]) or self._match("`")):
            return found if _varies(found[0]) or isinstance(found[0], Arithmetic) else None
        is_calculation = self._match(r"[^,&|]*?( [-+*/] |\w\()")
        value = self._match(_BARE_VALUE)
        if self._in_formula and value and is_calculation and is_calculation.end() <= value.end():
            raise self._in_formula
        return None

    def fail(self, accepted: Collection[str]) -> NoReturn:
        rest = self._text[self._at :]
        found = f"'{rest[:20]}'" if rest else "the end"
        if "TERM" in accepted and "VALUE" not in accepted:
            if self._in_formula and self._in_formula.position > self._at:
                raise self._in_formula
            if name := re.split(rf"(?i)(?<!\w)(?:{_KEYWORDS})|[<>=!]| [-+*/] ", rest)[0].strip():
                raise self._names.unknown(self._at, name)
            expected = "a column's name"
        elif "VALUE" in accepted:
            expected = (
                f"a value for '{self._subject_text}'" if self._subject_text else "quoted text"
            )
        elif "OPERATOR" in accepted and (rest or "_CLOSE" not in accepted):
            expected = f"a comparison such as >, =, in or contains after '{self._subject_text}'"
        else:
            expected = (
                "a closing bracket" if "_CLOSE" in accepted and self._depth else "'and' or 'or'"
            )
        raise WhenError(self._at, f"expected {expected}, but found {found}. {_EXAMPLE}")


def _varies(term: Term) -> bool:
    return any(isinstance(part, Cell | Today) for part in within(term))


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
            raise _error(parts[0], f"{problem} {_EXAMPLE}")
        return IsYes(column.name)

    def compare(self, parts: list[Token]) -> Condition:
        subject, written, operand = parts
        operator = next(name for name, form in _OPERATORS.items() if re.fullmatch(form, written))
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
        if not _varies(term) or "empty" in (self._columns[name].kind for name in columns_in(term)):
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
