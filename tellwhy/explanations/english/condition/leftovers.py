"""A token of a condition that no test uses, with all that is known of its place."""

from collections.abc import Sequence
from dataclasses import dataclass

from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.rules.conditions import columns_of
from tellwhy.explanations.table.columns import ColumnProfile

_DESCRIBING = {"WITH", "IF", "UNLESS", "LPAR", "EITHER", "NEITHER", "BOTH", "COUNT", "NOT"}
_NOWHERE = Token("END", ())


@dataclass(frozen=True)
class Leftover:
    at: int
    group: Sequence[Item]  # those of its segment
    earlier: Sequence[Item]
    later: Sequence[Item]
    lexicon: Lexicon

    @property
    def tokens(self) -> list[Token]:
        return self.group[0].tokens

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    def beside(self, steps: int) -> Token:
        """The token so many places on in its segment, or an END."""
        return self.tokens[self.at + steps] if 0 <= self.at + steps < len(self.tokens) else _NOWHERE

    @property
    def previous(self) -> Token:
        """The token or connective before it, less fillers, or an END."""
        before = (*self.group[0].link_words, *self.tokens[: self.at])
        return next((token for token in before[::-1] if token.kind != "FILLER"), _NOWHERE)

    @property
    def tests(self) -> list[Item]:
        return [item for item in self.group if item.condition and not item.dropped]

    @property
    def tested_tokens(self) -> list[Token]:
        return [token for item in self.tests if item.fact for token in item.fact.tokens]

    @property
    def comes_first(self) -> bool:
        """Whether no earlier segment has a test."""
        return not any(item.condition and not item.dropped for item in self.earlier)

    @property
    def is_continued(self) -> bool:
        """Whether the next segment describes it, as `with DHL` does `sent`."""
        return bool(self.later and _DESCRIBING & set(self.later[0].links))

    @property
    def has_a_test(self) -> bool:
        return bool(self.tests) or self.is_continued

    def columns(self, *, nearby: bool = False) -> list[ColumnProfile]:
        """Those that its segment tests, or with `nearby` those of the whole condition."""
        items = (*self.earlier, *self.group, *self.later) if nearby else self.group
        names = [name for item in items if item.condition for name in columns_of(item.condition)]
        return [self.lexicon.columns[name] for name in dict.fromkeys(names)]

    def own_words(self, *, nearby: bool = False) -> list[str]:
        return [w for c in self.columns(nearby=nearby) for w in self.lexicon.words_in(c.name)]

    @property
    def names_a_tested_column(self) -> bool:
        return any(column.name in self.token.columns for column in self.columns(nearby=True))
