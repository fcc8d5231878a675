"""Finding the columns that a sentence names: whole, in part, inflected, misspelt or shortened."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from tellwhy.explanations.language.content_words import GENERIC, is_light
from tellwhy.explanations.language.dictionary import is_noun
from tellwhy.explanations.language.function_words import STRUCTURAL, VOCABULARY
from tellwhy.explanations.language.thesaurus import ABBREVIATIONS, COLUMN_SYNONYMS
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import (
    MISSPELT,
    Word,
    is_negative,
    likeness,
    name_words,
    phrases,
    split_words,
    squash,
    stem,
    without_negation,
)

_JOINERS = frozenset(
    phrases("of, the, a, an, in, at, on, for, to, per, about, by, 's, their, /, .")
)
_COUNTING = phrases("number, num, nr, n, count, cnt, total, flag, history")
_NEGATORS = frozenset({"no", "not", "non", "without", "never"})


@dataclass(frozen=True, slots=True)
class NameMatch:
    name: str
    first: int
    last: int  # one past the last word
    weight: float  # matched words, each counted by how alike it is
    whole: bool  # nothing of the name is left out but a unit, or `number of`
    negated: bool = False


class Name:
    def __init__(self, name: str) -> None:
        self.name = name
        self.words = name_words(name)
        self._written = [word.text for word in split_words(name)]
        unbracketed = name_words(re.sub(r"[(\[].*", "", name))
        self._squashed = {squash(self.words), squash(unbracketed)} - {""}
        content = [w for w in self.words if w not in STRUCTURAL or w in _NEGATORS]
        self.content = tuple(dict.fromkeys(content or self.words))
        bracketed = name_words(" ".join(re.findall(r"[(\[].*", name)))
        telling = [w for w in self.content if stem(w) not in GENERIC and w not in bracketed]
        self.telling = [w for w in telling if w not in UNITS] or telling or list(self.content)
        starts = (*self._written[:1], *self.words[:1], *self.content[:2], *self.telling[:1])
        self._first_letters = {word[0] for word in starts}
        self._pairs = {one + other: (one, other) for one, other in pairwise(self.content)}
        spared = (*UNITS, *bracketed, *_COUNTING)
        self._needed = [w for w in self.content if w in self.telling or w not in spared]

    def find(self, words: Sequence[Word]) -> Iterator[NameMatch]:
        texts = [word.text for word in words]
        for first in range(len(words)):
            if texts[first][0] in self._first_letters:
                yield from self._spelt_out(words, texts, first)
            if texts[first] in self._pairs or _could_begin(texts[first], self.content):
                yield from self._word_by_word(texts, first)

    def _spelt_out(
        self, words: Sequence[Word], texts: list[str], first: int
    ) -> Iterator[NameMatch]:
        """The name as it is written, run together or apart."""
        length = len(self._written)
        if length and texts[first : first + length] == self._written:
            yield NameMatch(self.name, first, first + length, length + 0.1, whole=True)
            return
        if words[first].is_symbol:
            return
        if self._is_compounded_in(texts[first]):
            yield NameMatch(self.name, first, first + 1, 0.9, whole=True)
        for last in range(first + 1, min(first + len(self.words) + 3, len(words)) + 1):
            if words[last - 1].is_symbol:
                break
            span = texts[first:last]
            spellings = {squash(span), squash(ABBREVIATIONS.get(text, text) for text in span)}
            # One word against one word is left to the closer comparison below.
            if len(span) + len(self.words) > 2 and (
                spellings & self._squashed or stem(squash(span)) in map(stem, self._squashed)
            ):
                yield NameMatch(self.name, first, last, len(span), whole=True)

    def _is_compounded_in(self, text: str) -> bool:
        """`homeowners` for `owns home`."""
        return len(self.content) == 2 and any(
            len(head) > 2
            and text.startswith(head)
            and text != head
            and likeness(text[len(head) :], rest)
            for head, rest in (self.content, self.content[::-1])
        )

    def _word_by_word(self, texts: list[str], first: int) -> Iterator[NameMatch]:
        """Runs of the name's words in any order, with little words between them."""
        left, weight, negated, joiners = list(self.content), 0.0, False, 0
        for position in range(first, len(texts)):
            text = texts[position]
            alike, word = max(((_alike(text, word), word) for word in left), default=(0.0, ""))
            if not alike and position == first and (positive := without_negation(text)):
                alike, word = max(
                    ((likeness(positive, word), word) for word in left), default=(0, "")
                )
                alike = alike and alike * is_negative(text)
                negated = bool(alike)  # `UnitPrice` only looks as if it had such a prefix
            if (pair := self._pairs.get(text)) and set(pair) <= set(left):  # `heartrate`
                left.remove(pair[0])
                alike, word = 2.0, pair[1]
            if position > first and text in ("last", "next") and texts[position - 1] == "the":
                return  # `serviced in the last year` does not name `last service`
            if alike:
                left.remove(word)
                weight, joiners = weight + alike + 0.9 * joiners, 0
                span = texts[first : position + 1]
                if weight >= 0.6 and (share := self._worth(span, left)):
                    whole = not set(self._needed) & set(left)
                    weighed = weight * share - 0.05 * len(left)
                    yield NameMatch(self.name, first, position + 1, weighed, whole, negated)
            elif (
                position == first + 1 and texts[first - 1] == "or" and (texts[first],) in VOCABULARY
            ):
                return  # `5 or higher in education` does not name `higher education`
            elif position > first and joiners < 2 and (text in _JOINERS or text in self.words):
                joiners += 1
            else:
                return

    def _worth(self, span: list[str], left: list[str]) -> float:
        """How well the words stand for the name, given those of its words that they leave out."""
        if not set(self._needed) & set(left):
            return 0.95 if left else 1.0
        if _NEGATORS & set(left):
            return 0.0
        if not set(self.telling) & set(left):
            return 0.9
        if all((text,) in VOCABULARY or text[0].isdigit() for text in span):
            return 0.0
        if set(self.telling) <= set(left):  # `score` may stand for `credit score`
            return 0.5 * all(_alike(text, self.content[-1]) > 0 for text in span)
        return 0.9 if len(span) > 1 else 0.5


@lru_cache(maxsize=65536)
def _could_begin(written: str, words: tuple[str, ...]) -> bool:
    positive = without_negation(written)
    return any(_alike(written, word) or (positive and likeness(positive, word)) for word in words)


@lru_cache(maxsize=65536)
def _alike(written: str, word: str) -> float:
    if written == word or written in STRUCTURAL or (written,) in VOCABULARY:
        return float(written == word or (written not in STRUCTURAL and stem(written) == stem(word)))
    if found := likeness(written, word):
        # `placed` is not `played`, and `students` are not `studied`.
        derived = stem(written) != stem(word) and stem(written).endswith(("ent", "ant"))
        return 0.0 if is_light(written) and (found == MISSPELT or derived) else found
    if ABBREVIATIONS.get(
        written.removesuffix("s"), ABBREVIATIONS.get(written, written)
    ) == ABBREVIATIONS.get(word, word):
        return 0.85
    short, long = sorted((written, word), key=len)
    is_cut = len(short) >= 4 and len(long) >= len(short) + 4 and long.startswith(short)
    # `chol` is short for `cholesterol`, but `home` is not for `homeless`.
    if is_cut and stem(short) not in GENERIC and not is_noun(short):
        return 0.65
    return 0.6 if stem(word) in COLUMN_SYNONYMS.get(stem(written), ()) else 0.0
