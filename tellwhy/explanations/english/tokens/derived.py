"""Columns that a sentence makes from others: `profit / sales`, the days between two dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from tellwhy.explanations.english.tokens.token import Token, words_of
from tellwhy.explanations.rules.terms import Cell, Term, Today, columns_in
from tellwhy.explanations.table.columns import ColumnProfile, Kind

RATIO = "ratio"  # the unit of a quotient of like things, which 40% meets as 0.4


@dataclass(frozen=True)
class Derived(ColumnProfile):
    term: Term = 0

    @property
    def is_flag(self) -> bool:
        return False


def term_of(column: ColumnProfile) -> Term:
    return column.term if isinstance(column, Derived) else Cell(column.name)


class Columns(dict[str, ColumnProfile]):
    """The table's columns. A derived one can be looked up too, but is not listed."""

    def __init__(self, columns: Mapping[str, ColumnProfile]) -> None:
        super().__init__(columns)
        self._derived: dict[str, Derived] = {}

    def __missing__(self, name: str) -> Derived:
        return self._derived[name]

    def derive(self, term: Term, unit: str | None, tokens: Sequence[Token]) -> Token:
        """A token that stands for the term wherever a column's could."""
        name = f"{term} in {unit}"
        kind: Kind = "date" if isinstance(term, Today) else "number"
        self._derived[name] = Derived(name, kind, unit=unit, term=term)
        return Token("COLUMN", words_of(tokens), columns=(name,))

    def term(self, name: str) -> Term:
        return term_of(self[name])

    def sources(self, name: str) -> list[str]:
        return list(columns_in(self.term(name)))

    def named_by(self, token: Token, *kinds: str) -> ColumnProfile | None:
        """The one column of these kinds that a token names, if there is no doubt which."""
        fitting = [self[name] for name in token.columns if self[name].kind in kinds]
        is_clear = len(fitting) == 1 or (
            fitting and not token.tied and fitting[0].name == token.columns[0]
        )
        return fitting[0] if is_clear else None
