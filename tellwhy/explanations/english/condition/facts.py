"""A segment's tokens as facts: a column, a test, or both."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from lark import UnexpectedInput

from tellwhy.explanations.english.tokens.token import Token, Varying
from tellwhy.explanations.grammar import parser

MAX_TOKENS = 24  # that carry meaning, in one segment
_LONGEST_FACT = 7
_OWN_TERMINALS = (
    "COLUMN", "VALUE", "GRADE", "STAT", "CMP", "SUFFIX", "BETWEEN", "TO", "THAN", "TEXT", "MISSING",
    "PRESENT", "NOT",
)  # fmt: skip
TERMINALS: dict[str, str] = {
    **dict.fromkeys(["AMOUNT", "DATE", "CALENDAR", "VARYING"], "NUMBER"),
    **dict.fromkeys(["QUOTED", "LIST"], "VALUE"),
    **{kind: kind for kind in _OWN_TERMINALS},
}
_SHAPES = ("columns", "range", "compare", "text", "missing", "present", "equal")


@dataclass(frozen=True)
class Fact:
    shape: str  # one of the grammar's tests, or `bare` for a column alone
    column: Token | None
    test: tuple[Token, ...]
    negated: bool
    tokens: tuple[Token, ...]

    @property
    def points(self) -> list[Token]:
        """What the column is set beside. A threshold that varies shows its first figure."""
        return [
            t.meaning.cases[0].amount if isinstance(t.meaning, Varying) else t
            for t in self.test
            if TERMINALS[t.kind] in ("NUMBER", "VALUE", "GRADE", "STAT")
        ]

    @property
    def column_first(self) -> bool:
        core = [token for token in self.tokens if token.kind != "NOT"]
        return self.column is not None and core[0] is self.column

    def with_test_of(self, other: "Fact") -> "Fact":
        return replace(self, shape=other.shape, test=other.test)


@cache
def _shape(terminals: tuple[str, ...]) -> str | None:
    try:
        tree = parser("english").parse(" ".join(terminals), start="fact")
    except UnexpectedInput:
        return None
    found = {subtree.data for subtree in tree.iter_subtrees()}
    shape = next((shape for shape in _SHAPES if shape in found), "bare")
    return "compare" if shape == "equal" and "SUFFIX" in terminals else shape


def _fact(tokens: Sequence[Token]) -> Fact | None:
    shape = _shape(tuple(TERMINALS[token.kind] for token in tokens))
    if shape is None:
        return None
    column = next((token for token in tokens if token.kind == "COLUMN"), None)
    test = tuple(token for token in tokens if token is not column and token.kind != "NOT")
    negated = sum(token.kind == "NOT" for token in tokens) % 2 == 1
    return Fact(shape, column, test, negated, tuple(tokens))


def find_facts(core: Sequence[Token], fits: Callable[[Fact], bool]) -> list[Fact] | None:
    """The fewest and fullest facts that use every token, where each test fits its column."""
    if len(core) > MAX_TOKENS:
        return None
    best: dict[int, tuple[float, list[Fact]]] = {0: (0.0, [])}
    for last in range(1, len(core) + 1):
        for first in range(max(0, last - _LONGEST_FACT), last):
            fact = _fact(core[first:last]) if first in best else None
            if fact and (fact.column is None or fact.shape == "bare" or fits(fact)):
                cost = best[first][0] + _cost(fact)
                if last not in best or cost < best[last][0]:
                    best[last] = cost, [*best[first][1], fact]
    return best[len(core)][1] if len(core) in best else None


def _cost(fact: Fact) -> float:
    if fact.column is None:
        return 1.2 if fact.test[0].kind in ("VALUE", "LIST") else 1.6
    if fact.shape == "bare":  # a negation belongs to what follows it, if anything does
        return (1.1 if fact.column.partial else 1.4) + 0.3 * (fact.tokens[-1].kind == "NOT")
    # In `orders over 3 items` the number counts the noun that follows it.
    return 0.95 if fact.column.start - fact.test[-1].end == 1 else 1.0
