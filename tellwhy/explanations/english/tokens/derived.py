"""Columns that a sentence makes from others: `profit / sales`, the days between two dates."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from tellwhy.explanations.english.tokens.token import Token, words_of
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.rules.conditions import Condition, IsYes, columns_of, with_leaves
from tellwhy.explanations.rules.terms import (
    Absolute,
    Arithmetic,
    Cell,
    Gap,
    Statistic,
    Term,
    Today,
    columns_in,
    is_date,
    varies,
    within,
)
from tellwhy.explanations.table.columns import ColumnProfile, Kind

RATIO = "ratio"  # the unit of a quotient of like things, which 40% meets as 0.4


@dataclass(frozen=True)
class Derived(ColumnProfile):
    term: Term = 0

    @property
    def is_flag(self) -> bool:
        return False


@dataclass(frozen=True)
class Defined(ColumnProfile):
    """A yes/no column that stands for a condition of the glossary."""

    condition: Condition = field(kw_only=True)


def term_of(column: ColumnProfile) -> Term:
    return column.term if isinstance(column, Derived) else Cell(column.name)


class Columns(dict[str, ColumnProfile]):
    """The table's columns. A derived one can be looked up too, but is not listed."""

    def __init__(self, columns: Mapping[str, ColumnProfile]) -> None:
        super().__init__(columns)
        self._derived: dict[str, ColumnProfile] = {}
        self.calculated: dict[str, Derived] = {}  # those that the glossary has a word for

    def __missing__(self, name: str) -> ColumnProfile:
        return self._derived[name]

    def calculate(self, term: Term, unit: str | None) -> str:
        """Adds a calculation of the glossary, and gives its name. Its words share one column."""
        name = f"{term} in the glossary"
        if unit or name not in self.calculated:
            kind: Kind = "date" if is_date(term, self) else "number"
            column = Derived(name, kind, unit=unit or self._unit_of(term), term=term)
            self._derived[name] = self.calculated[name] = column
        return name

    def _unit_of(self, term: Term) -> str | None:
        match term:
            case Cell(column, None):
                return self[column].unit
            case Gap(unit):
                return UNITS[unit].name
            case Absolute(inner) | Statistic(_, inner):
                return self._unit_of(inner)
            case Arithmetic(left, "-", right) if is_date(left, self) and is_date(right, self):
                return "day"
            case Arithmetic(left, "+" | "-", right):
                return self._unit_of(left) or self._unit_of(right)
        parts = list(within(term))
        if any(isinstance(p, Arithmetic) and p.operator == "/" and varies(p.right) for p in parts):
            return "%" if 100 in parts else RATIO
        return None

    def define(self, word: str, condition: Condition) -> str:
        """Adds a condition of the glossary as a yes/no column, and gives that column's name."""
        name = f"{word} in the glossary"
        self._derived[name] = Defined(name, "flag", condition=condition)
        return name

    def spelt_out(self, condition: Condition) -> Condition:
        """With each of the glossary's conditions in the place of its yes/no column."""

        def meant(leaf: Condition) -> Condition:
            column = self[leaf.column] if isinstance(leaf, IsYes) else None
            return column.condition if isinstance(column, Defined) else leaf

        return with_leaves(condition, meant)

    def derive(self, term: Term, unit: str | None, tokens: Sequence[Token]) -> Token:
        """A token that stands for the term wherever a column's could."""
        name = f"{term} in {unit}"
        kind: Kind = "date" if isinstance(term, Today) else "number"
        self._derived[name] = Derived(name, kind, unit=unit, term=term)
        return Token("COLUMN", words_of(tokens), columns=(name,))

    def term(self, name: str) -> Term:
        return term_of(self[name])

    def sources(self, name: str) -> list[str]:
        """The table's own columns that a column is made from."""
        if isinstance(column := self[name], Defined):
            return list(columns_of(column.condition))
        return list(columns_in(term_of(column)))

    def named_by(self, token: Token, *kinds: str) -> ColumnProfile | None:
        """The one column of these kinds that a token names, if there is no doubt which."""
        fitting = [self[name] for name in token.columns if self[name].kind in kinds]
        is_clear = len(fitting) == 1 or (
            fitting and not token.tied and fitting[0].name == token.columns[0]
        )
        return fitting[0] if is_clear else None
