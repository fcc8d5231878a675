"""The parts of a condition in a row, between their being found and their being joined."""

from dataclasses import dataclass, field

from tellwhy.explanations.conditions import Condition
from tellwhy.explanations.facts import Fact
from tellwhy.explanations.tokens import Token


@dataclass(eq=False)
class Item:
    links: list[str]  # the kinds of the connectives before it; none within a segment
    tokens: list[Token]  # its whole segment
    fact: Fact | None = None
    column: str | None = None
    condition: Condition | None = None  # before its negation is applied
    negated: bool = False
    borrowed: bool = False  # it takes its column, or its test, from a neighbour
    dropped: bool = False  # it says nothing that its neighbours do not
    opens: bool = False  # its segment starts the sentence
    link_words: list[Token] = field(default_factory=list)

    @property
    def has_verb(self) -> bool:
        return any(token.kind == "BE" for token in self.tokens) or bool(
            {"WITH", "IF"} & set(self.links)
        )

    @property
    def is_coordinated(self) -> bool:
        return bool({"AND", "OR", "NOR", "COMMA"} & set(self.links))
