"""The `when:` language: a condition stated exactly, with errors that give their position."""

import json
import re
from collections.abc import Collection
from typing import Any, NoReturn

from lark import Token as LarkToken
from lark import Transformer
from lark.exceptions import VisitError

from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.english.condition.meanings import compared
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.phrasing import join_phrases
from tellwhy.explanations.grammar import parser
from tellwhy.explanations.language.amounts import numeral
from tellwhy.explanations.language.dates import MONTHS, WEEKDAYS
from tellwhy.explanations.language.words import plain, split_words
from tellwhy.explanations.rules.conditions import (
    AllOf,
    Compare,
    CompareColumns,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    OneOf,
    all_of,
    any_of,
    negation,
)
from tellwhy.explanations.table.cells import NO, YES, cell_key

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
    "MISSING": r"is (not )?(missing|empty|blank|null)\b(?= *($|\)|and\b|or\b))",
    "BETWEEN": r"(is )?(not )?between\b",
    "IN": r"(is )?(not )?(in|one of)(?= *[\[({])",
    "TEXT": r"(does not |not )?(contains?|starts? ?with|ends? ?with)\b",
    "OPERATOR": "|".join(_OPERATORS.values()),
    "FACTOR": r"-?[\d.]+(e[-+]?\d+)? *\*",
    "PART": r"(month|weekday|hour)(?=\()",
    "_MODEL": r"model(?=\()",
    "_ALWAYS": r"always\b",
    "_AND": r"and\b|&&?",
    "_OR": r"or\b|\|\|?",
    "_NOT": r"not\b|!(?!=)",
    "_OPEN": r"[(\[{]",
    "_CLOSE": r"[)\]}]",
    "_COMMA": r",",
}
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_END_OF_VALUE = r"\s*(?:$|[)\]}]|,(?!\d{3}\b)|&|\||(?<=\s)(?:and|or)\b)"
_EXAMPLE = 'Write it like: income > 50000 and region in ["north", "east"]'


class WhenError(TellwhyError):
    def __init__(self, position: int, problem: str) -> None:
        super().__init__(f"position {position + 1}: {problem}")
        self.position = position


def parse_when(text: str, lexicon: Lexicon) -> Condition:
    if len(text) > MAX_LENGTH:
        raise WhenError(MAX_LENGTH, "the condition is too long. Split it between explanations.")
    scanner = _Scanner(text, lexicon)
    state = parser("when").parse_interactive("", start="condition")
    while scanner.skip_spaces():
        state.feed_token(scanner.next_token(state.accepts()))
    if "$END" not in (accepted := state.accepts()):
        scanner.fail(accepted)
    try:
        return _Builder(lexicon).transform(state.feed_eof())
    except VisitError as error:
        raise error.orig_exc from None


class _Scanner:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        self._written = text
        self._text = re.sub(r"\s", " ", plain(text))
        self._columns = lexicon.columns
        self._at = 0
        self._depth = 0
        self._kinds: list[str] = []
        self._subject: str | None = None

    def skip_spaces(self) -> bool:
        self._at += len(self._text[self._at :]) - len(self._text[self._at :].lstrip())
        return self._at < len(self._text)

    def next_token(self, accepted: Collection[str]) -> LarkToken:
        start = self._at
        kind, value, self._at = self._scan(accepted)
        self._kinds.append(kind)
        self._depth += (kind == "_OPEN") - (kind == "_CLOSE")
        if (
            self._depth > MAX_DEPTH
            or self._kinds[-MAX_DEPTH:] == ["_NOT"] * MAX_DEPTH
            or len(self._kinds) > 2000
        ):
            raise WhenError(start, "the condition is nested too deeply, or too long. Simplify it.")
        return LarkToken(kind, value, start_pos=start)

    def _match(self, pattern: str) -> re.Match[str] | None:
        return re.compile(pattern, re.IGNORECASE).match(self._text, self._at)

    def _scan(self, accepted: Collection[str]) -> tuple[str, str, int]:
        compares = "VALUE" in accepted  # then a name is a column only between two numbers or dates
        if "COLUMN" in accepted and (found := self._column(as_operand=compares)):
            self._subject = found[0]
            if compares or not self._match(_TERMINALS["PART"] + "|" + _TERMINALS["_MODEL"]):
                return "COLUMN", *found
        for kind, pattern in _TERMINALS.items():
            if kind in accepted and (match := self._match(pattern)):
                return kind, match[0].lower(), match.end()
        if compares and (match := self._match(_QUOTED)):
            return "VALUE", self._written[match.start() : match.end()], match.end()
        bare = rf"[^<>=\"'`,()\[\]&|][^<>=]*?(?={_END_OF_VALUE})"
        match = self._match(self._known_values() + bare) if compares else None
        if match and (len(match[0]) < 4 or not re.match(r"(?i)(and|or)\b", match[0])):
            return "VALUE", match[0], match.end()
        self.fail(accepted)

    def _known_values(self) -> str:
        """Values that hold `and`, a comma or a symbol can still be written bare."""
        values = self._columns[self._subject].values if self._subject else ()
        awkward = sorted((v for v in values[:200] if re.search(r"[^\w ]| and | or ", v)), key=len)
        return "".join(f"{re.escape(value)}(?={_END_OF_VALUE})|" for value in reversed(awkward))

    def _column(self, *, as_operand: bool) -> tuple[str, int] | None:
        if match := self._match(r"`((?:[^`]|``)*)`" + ("" if as_operand else f"|{_QUOTED}")):
            written = self._written[match.start() + 1 : match.end() - 1].replace("``", "`")
            names = [written] if written in self._columns else []
            names += [name for name in self._columns if re.fullmatch(_name_pattern(name), written)]
            if not names:
                raise WhenError(self._at, self._unknown(written))
            return names[0], match.end()
        if as_operand and not (self._subject and self._columns[self._subject].is_ordered):
            return None
        ends = rf"(?={_END_OF_VALUE})" if as_operand else r"(?!\w)"
        found = [
            (m.end(), m[0] == name, name)
            for name in self._columns
            if (m := self._match(_name_pattern(name) + ends))
        ]
        if not found:
            return None
        end, _, name = max(found)
        # In `income tax > 5` the name goes on, so it is not the column `income`.
        rest = self._text[end:].lstrip()
        goes_on = rest[:1].isalpha() and not re.match("(?i)" + "|".join(_TERMINALS.values()), rest)
        return None if goes_on and not re.match(r"(?i)\w+ +[\d\"']|\w+ *$", rest) else (name, end)

    def _unknown(self, name: str) -> str:
        return f"the table has no column '{name}'. {suggest(name, self._columns)}"

    def fail(self, accepted: Collection[str]) -> NoReturn:
        rest = self._text[self._at :]
        found = f"'{rest[:20]}'" if rest else "the end"
        if "COLUMN" in accepted and "VALUE" not in accepted:
            keywords = "|".join(_TERMINALS.values())
            if name := re.split(rf"(?i)(?<!\w)(?:{keywords})|[<>=!]", rest)[0].strip():
                raise WhenError(self._at, self._unknown(name))
            expected = "a column's name"
        elif "VALUE" in accepted:
            expected = f"a value for '{self._subject}'" if self._subject else "quoted text"
        elif "OPERATOR" in accepted and (rest or "_CLOSE" not in accepted):
            expected = f"a comparison such as >, =, in or contains after '{self._subject}'"
        else:
            expected = (
                "a closing bracket" if "_CLOSE" in accepted and self._depth else "'and' or 'or'"
            )
        raise WhenError(self._at, f"expected {expected}, but found {found}. {_EXAMPLE}")


def _name_pattern(name: str) -> str:
    return "(?i:" + "[ _-]*".join(map(re.escape, re.split(r"[\s_-]+", plain(name).strip()))) + ")"


def _unquoted(token: LarkToken) -> str:
    if not re.fullmatch(_QUOTED, plain(token), re.DOTALL):
        return str(token)
    try:
        return json.loads(token)
    except ValueError:
        return token[1:-1]


class _Builder(Transformer[LarkToken, Any]):
    """One method for each rule of when.lark."""

    def __init__(self, lexicon: Lexicon) -> None:
        super().__init__()
        self._lexicon = lexicon

    def either(self, parts: list[Condition]) -> Condition:
        return any_of(parts)

    def both(self, parts: list[Condition]) -> Condition:
        return all_of(parts)

    def negated(self, parts: list[Condition]) -> Condition:
        return negation(parts[0])

    def always(self, _: list[Any]) -> Condition:
        return AllOf(())

    def vague(self, parts: list[LarkToken]) -> Condition:
        return self._lexicon.vague(_unquoted(parts[0]))

    def values(self, parts: list[LarkToken]) -> list[LarkToken]:
        return parts

    def subject(self, parts: list[LarkToken]) -> tuple[LarkToken, str | None]:
        if len(parts) == 2 and self._lexicon.columns[parts[1]].kind != "date":
            raise WhenError(parts[1].start_pos or 0, f"'{parts[1]}' does not hold dates.")
        return parts[-1], str(parts[0]) if len(parts) == 2 else None

    def answer(self, parts: list[Any]) -> Condition:
        column = parts[0][0]
        if not self._lexicon.columns[column].is_flag:
            raise WhenError(
                column.start_pos,
                f"'{column}' is not a yes/no column, so compare it with something. {_EXAMPLE}",
            )
        return IsYes(str(column))

    def compare(self, parts: list[Any]) -> Condition:
        return self._compare(parts[0], _operator(parts[1]), parts[2])

    def columns(self, parts: list[Any]) -> Condition:
        (column, _), operator, *factor, other = parts
        one, two = self._lexicon.columns[column], self._lexicon.columns[other]
        times = numeral(factor[0].rstrip("* ")) if factor else 1.0
        unordered = not one.is_ordered and (factor or _operator(operator) not in ("=", "!="))
        if (
            times is None
            or unordered
            or (one.kind != two.kind and "empty" not in (one.kind, two.kind))
        ):
            raise WhenError(
                other.start_pos, f"'{column}' cannot be compared with '{other}' in this way."
            )
        return CompareColumns(str(column), _operator(operator), str(other), times)

    def between(self, parts: list[Any]) -> Condition:
        subject, word, low, high = parts
        return _unless_not(
            word, all_of([self._compare(subject, ">=", low), self._compare(subject, "<=", high)])
        )

    def among(self, parts: list[Any]) -> Condition:
        return _unless_not(
            parts[1], any_of(self._compare(parts[0], "=", value) for value in parts[2])
        )

    def text(self, parts: list[Any]) -> Condition:
        place = (
            "contains"
            if "contain" in parts[1]
            else "starts with"
            if "start" in parts[1]
            else "ends with"
        )
        return _unless_not(parts[1], HasText(str(parts[0][0]), place, _unquoted(parts[2])))

    def missing(self, parts: list[Any]) -> Condition:
        return _unless_not(parts[1], IsMissing(str(parts[0][0])))

    def _compare(
        self, subject: tuple[LarkToken, str | None], operator: str, value: LarkToken
    ) -> Condition:
        if operator == "!=":
            return negation(self._compare(subject, "=", value))
        column, part, text = self._lexicon.columns[subject[0]], subject[1], _unquoted(value)
        key, is_quoted = cell_key(text), text != value
        number = numeral(text.replace("e+", "e"))
        if part and (number is not None or key in MONTHS or len(WEEKDAYS.get(key, ())) == 1):
            place = number if number is not None else MONTHS.get(key) or WEEKDAYS[key][0]
            return Compare(column.name, operator, float(place), part)
        if number is not None and column.kind in ("number", "empty"):
            return Compare(column.name, operator, number)
        if operator == "=" and (column.is_flag or column.kind == "empty") and key in YES | NO:
            return IsYes(column.name) if key in YES else negation(IsYes(column.name))
        spelt = [known for known in column.values if cell_key(known) == key]
        if operator == "=" and not part and (spelt or not column.is_ordered):
            return OneOf(column.name, (text if is_quoted or not spelt else spelt[0],))
        tokens = join_phrases(self._lexicon.tokens(split_words(text)))
        found = (
            compared(operator, None, tokens[0], column) if len(tokens) == 1 and not part else None
        )
        if found is None:
            holds = {"number": "numbers", "date": "dates"}.get(
                column.kind, "words that have no known order"
            )
            raise WhenError(
                value.start_pos or 0,
                f"'{column.name}' holds {holds}, and cannot be compared with '{text}'.",
            )
        return found


def _operator(written: str) -> str:
    return next(name for name, pattern in _OPERATORS.items() if re.fullmatch(pattern, written))


def _unless_not(word: str, condition: Condition) -> Condition:
    return negation(condition) if "not " in word else condition
