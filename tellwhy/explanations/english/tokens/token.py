"""A token: some words of a sentence, their kind, and what they mean."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.content_words import is_plural
from tellwhy.explanations.language.dates import Moving, Period
from tellwhy.explanations.language.function_words import Comparison, Grade, Kind, Sense
from tellwhy.explanations.language.words import Word, stem
from tellwhy.explanations.rules.conditions import Condition

Values = dict[str, tuple[str, ...]]  # cells, by their column

QUANTITIES: tuple[Kind, ...] = ("AMOUNT", "DATE", "CALENDAR")
PREFIX = "prefix"  # the meaning of a NOT that is part of a word: `uninsured`
IMPLIED = "implied"  # the meaning of a COLUMN that the sentence does not name
DEFINED = "defined"  # the meaning of a COLUMN that a word of the glossary names
SEAM = "seam"  # the meaning of a WITH that stands where the outcome was taken out


class Calendar(NamedTuple):
    """Days that come round again: `July` is month 7 to 7, and `weekends` weekday 6 to 7."""

    part: str
    first: int
    last: int


class Count(NamedTuple):
    """How many conditions of a list must hold: `at least two of`."""

    operator: str
    number: int


class Listed(NamedTuple):
    """A long list of values, which stands where one value would."""

    items: tuple["Token", ...]


class Case(NamedTuple):
    group: Condition | None  # None for all other rows
    comparison: Comparison | None
    amount: "Token"


class Varying(NamedTuple):
    """A threshold that depends on the row: `500, or 2,000 for Corporate`."""

    cases: tuple[Case, ...]


# A `str` is a literal's text, a quantifier or a place in a text. A `bool` is a yes or a no.
Meaning = Sense | Amount | Period | Moving | Calendar | Count | Listed | Varying | float


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    words: tuple[Word, ...]
    meaning: Meaning = None
    columns: tuple[str, ...] = ()  # the columns that it may name, likeliest first
    values: Values = field(default_factory=dict)  # the cells that it spells, whatever its kind
    partial: bool = False  # it names only a part of its column's name
    tied: bool = False  # a second column fits its words as well as the first

    @property
    def text(self) -> str:
        return self.words[0].text if len(self.words) == 1 else " ".join(w.text for w in self.words)

    @property
    def start(self) -> int:
        return self.words[0].start

    @property
    def end(self) -> int:
        return self.words[-1].end

    @property
    def stem(self) -> str:
        """That of its last word."""
        return stem(self.words[-1].text)

    @property
    def is_plural(self) -> bool:
        return is_plural(self.words[-1].text)

    @property
    def amount(self) -> Amount:
        assert isinstance(self.meaning, Amount)
        return self.meaning

    @property
    def grade(self) -> Grade:
        assert isinstance(self.meaning, Grade)
        return self.meaning

    @property
    def comparison(self) -> Comparison:
        assert isinstance(self.meaning, Comparison)
        return self.meaning

    @property
    def quantifier(self) -> str | float:
        assert isinstance(self.meaning, str | float)
        return self.meaning


def words_of(tokens: Iterable[Token]) -> tuple[Word, ...]:
    return tuple(word for token in tokens for word in token.words)


def quote(sentence: str, tokens: Sequence[Token]) -> str:
    """The stretch of the sentence that the tokens cover, as it was written."""
    if not tokens:
        return ""
    return sentence[min(t.start for t in tokens) : max(t.end for t in tokens)]


def is_an_object(token: Token, previous: Token) -> bool:
    """Whether a word that could be a verb is a noun here: `during landing`, `by check`."""
    is_placed = previous.kind == "PREP" and previous.text not in ("to", "of", "as")
    return is_placed and (token.text.endswith("ing") or bool(token.values))


def has_kind(tokens: Iterable[Token], *kinds: str) -> bool:
    return any(token.kind in kinds for token in tokens)


def kind_at(tokens: Sequence[Token], at: int) -> Kind:
    return tokens[at].kind if 0 <= at < len(tokens) else "END"


def next_kind(tokens: Sequence[Token], at: int) -> Kind:
    """The kind of the first token from `at` on that is no filler."""
    return next((token.kind for token in tokens[at:] if token.kind != "FILLER"), "END")
