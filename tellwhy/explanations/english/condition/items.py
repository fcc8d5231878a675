"""The parts of a condition in a row, between their being found and their being joined."""

from dataclasses import dataclass, field

from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.rules.conditions import Condition


@dataclass(eq=False)
class Item:
    tokens: list[Token]  # its whole segment, shared with the segment's other items
    fact: Fact | None = None
    links: list[str] = field(default_factory=list)  # the kinds of the connectives before it
    link_words: list[Token] = field(default_factory=list)
    column: str | None = None
    condition: Condition | None = None  # before its negation is applied
    rivals: dict[str, Condition] = field(default_factory=dict)  # by column, if several fit
    negated: bool = False
    borrowed: bool = False  # it takes its column, or its test, from a neighbour
    dropped: bool = False  # it says nothing that its neighbours do not
    opens: bool = False  # its segment starts the sentence

    @property
    def has_verb(self) -> bool:
        return any(t.kind == "BE" for t in self.tokens) or bool({"WITH", "IF"} & set(self.links))

    @property
    def is_coordinated(self) -> bool:
        return bool({"AND", "OR", "NOR", "COMMA"} & set(self.links))

    @property
    def is_bare(self) -> bool:
        """A column with no test."""
        return self.fact is not None and self.fact.shape == "bare"

    @property
    def is_noun(self) -> bool:
        """`smokers`, `red cars`, `2 children`: a fact that is no sentence of its own."""
        fact = self.fact
        return self.is_bare or (
            fact is not None and fact.shape == "equal" and not fact.column_first
        )

    @property
    def test_first(self) -> bool:
        """`high income`, `over 2 children`."""
        fact = self.fact
        return fact is not None and fact.column is not None and not fact.column_first

    def words_before(self) -> list[Token]:
        """Its connectives, and the words of its segment that come before its fact."""
        start = self.fact.tokens[0].start if self.fact else 0
        return [*self.link_words, *(token for token in self.tokens if token.start < start)]
