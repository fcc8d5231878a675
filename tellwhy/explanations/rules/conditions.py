"""A condition as a tree over a table's columns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace

from tellwhy.explanations.rules.terms import Term, columns_in

OPPOSITE = {"<": ">=", "<=": ">", ">": "<=", ">=": "<", "=": "!=", "!=": "="}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}
# Each place that looks for the very characters, and its twin that looks for a keyword in prose.
IN_PROSE = {"contains": "mentions", "starts with": "opens with", "ends with": "closes with"}
PLACES = (*IN_PROSE, *IN_PROSE.values(), "is", "contains word", "contains item", "matches")


@dataclass(frozen=True, slots=True)
class Compare:
    """A cell, or a `part` of it (see `terms.Cell`), beside a number. A date is days since 1970."""

    column: str
    operator: str
    value: float  # an int keeps all its digits
    part: str | None = None
    from_rows: bool = field(default=False, compare=False)  # the value is the table's, as of `high`


@dataclass(frozen=True, slots=True)
class CompareTerms:
    left: Term
    operator: str
    right: Term


@dataclass(frozen=True, slots=True)
class CompareColumns:
    column: str
    operator: str
    other: str
    factor: float = 1.0  # the other column is multiplied by it


@dataclass(frozen=True, slots=True)
class OneOf:
    """The cell is one of the values. In a column of lists, one of its items is."""

    column: str
    values: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class IsYes:
    column: str


@dataclass(frozen=True, slots=True)
class HasText:
    """`place` is one of `PLACES`. In a column of lists, `contains` asks for a whole item."""

    column: str
    place: str
    text: str
    cased: bool = False  # whether capitals matter

    @property
    def is_keyword(self) -> bool:
        """Whether it looks for words in the cell's plain text, as `keywords.py` describes."""
        return self.place in IN_PROSE.values()


@dataclass(frozen=True, slots=True)
class IsMissing:
    column: str


@dataclass(frozen=True, slots=True)
class Vague:
    """Words that are left to the NLI model."""

    text: str
    columns: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Absent:
    """Words about a column that the table lacks."""

    text: str


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Condition", ...]


@dataclass(frozen=True, slots=True)
class AtLeast:
    count: int
    parts: tuple["Condition", ...]


Test = Compare | CompareColumns | CompareTerms | OneOf | IsYes | HasText | IsMissing
Leaf = Test | Vague | Absent
Condition = Leaf | Not | AllOf | AnyOf | AtLeast


def all_of(parts: Iterable[Condition]) -> Condition:
    flat = dict.fromkeys(
        p for part in parts for p in (part.parts if isinstance(part, AllOf) else [part])
    )
    return next(iter(flat)) if len(flat) == 1 else AllOf(tuple(flat))


def any_of(parts: Iterable[Condition]) -> Condition:
    merged: dict[Condition | str, Condition] = {}
    for part in (p for one in parts for p in (one.parts if isinstance(one, AnyOf) else [one])):
        if not isinstance(part, OneOf):
            merged[part] = part
        elif isinstance(earlier := merged.setdefault(part.column, part), OneOf):
            merged[part.column] = OneOf(
                part.column, tuple(dict.fromkeys(earlier.values + part.values))
            )
    return next(iter(merged.values())) if len(merged) == 1 else AnyOf(tuple(merged.values()))


def negation(condition: Condition) -> Condition:
    if isinstance(condition, Compare | CompareTerms):
        return replace(condition, operator=OPPOSITE[condition.operator])
    return condition.part if isinstance(condition, Not) else Not(condition)


def exclusive(one: Condition, other: Condition) -> bool:
    """Whether it is plain that no row can pass both."""
    if isinstance(one, OneOf) and isinstance(other, OneOf):
        return one.column == other.column and not set(one.values) & set(other.values)
    if isinstance(one, Compare) and isinstance(other, Compare) and one.value != other.value:
        low, high = sorted((one, other), key=lambda compare: compare.value)
        apart = low.operator in ("<", "<=", "=") and high.operator in (">", ">=", "=")
        return apart and (one.column, one.part) == (other.column, other.part)
    return one == negation(other)


def leaves(condition: Condition) -> Iterator[Leaf]:
    if isinstance(condition, Not):
        yield from leaves(condition.part)
    elif isinstance(condition, AllOf | AnyOf | AtLeast):
        for part in condition.parts:
            yield from leaves(part)
    else:
        yield condition


def with_leaves(condition: Condition, change: Callable[[Leaf], Condition]) -> Condition:
    """The same tree, with `change` of each leaf in that leaf's place."""
    if isinstance(condition, Not):
        return negation(with_leaves(condition.part, change))
    if isinstance(condition, AllOf | AnyOf | AtLeast):
        return replace(condition, parts=tuple(with_leaves(p, change) for p in condition.parts))
    return change(condition)


def is_exact(condition: Condition) -> bool:
    return not any(isinstance(leaf, Vague | Absent) for leaf in leaves(condition))


def columns_of(condition: Condition) -> tuple[str, ...]:
    names: list[str] = []
    for leaf in leaves(condition):
        if isinstance(leaf, Vague):
            names += leaf.columns
        elif isinstance(leaf, CompareTerms):
            names += (*columns_in(leaf.left), *columns_in(leaf.right))
        elif not isinstance(leaf, Absent):
            names += (
                [leaf.column, leaf.other] if isinstance(leaf, CompareColumns) else [leaf.column]
            )
    return tuple(dict.fromkeys(names))
