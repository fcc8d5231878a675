"""Cutting a `when:` condition into the tokens that its grammar can take next."""

import re
from collections.abc import Collection, Mapping
from typing import NoReturn

from lark import Token

from tellwhy.explanations.rules.terms import (
    Arithmetic,
    Cell,
    Term,
    columns_in,
    varies,
)
from tellwhy.explanations.stating.formulas import FormulaReader, NoFormula
from tellwhy.explanations.stating.names import QUOTED, Names, WhenError
from tellwhy.explanations.table.columns import ColumnProfile

MAX_DEPTH = 30
OPERATORS = {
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
        r"(does not |not )?"
        r"(contains?|mentions?|(starts?|ends?) ?with|(opens?|closes?) with|match(es)?)\b"
        r"(( the)?( word| item)?( exactly)?(?= *[\"']))?|is (not )?exactly(?= *[\"'])"
    ),
    "COUNT": r"(at least|at most|exactly) \w+ of(?= *[\[({])",
    "OPERATOR": "|".join(OPERATORS.values()),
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
END_OF_VALUE = r"\s*(?:$|[)\]}]|,(?!\d{3}\b)|&|\||(?<=\s)(?:and|or)\b)"
_BARE_VALUE = rf"[^<>=\"'`,()\[\]&|][^<>=]*?(?={END_OF_VALUE})"
EXAMPLE = 'Write it like: income > 50000 and region in ["north", "east"]'


class Scanner:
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
        return "".join(f"{re.escape(value)}(?={END_OF_VALUE})|" for value in reversed(awkward))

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
        if found is None or not varies(found[0]):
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
        if self._match(rf"[\d./-]+(?={END_OF_VALUE})"):  # a date, or a band such as 10-19
            return None
        found = self._formula()
        if found and (self._match(END_OF_VALUE, found[1]) or self._match("`")):
            return found if varies(found[0]) or isinstance(found[0], Arithmetic) else None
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
        raise WhenError(self._at, f"expected {expected}, but found {found}. {EXAMPLE}")
