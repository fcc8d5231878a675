"""Finding the cell values that a sentence names, with or without their column."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from tellwhy.explanations.english.tokens.token import Values
from tellwhy.explanations.language.content_words import (
    DISTINGUISHING,
    GENERIC,
    ROW_NOUNS,
    is_describing,
    is_light,
    is_plural,
    names_rows,
)
from tellwhy.explanations.language.dates import DAY_NAMES, WEEKDAYS
from tellwhy.explanations.language.dictionary import is_word
from tellwhy.explanations.language.function_words import STRUCTURAL, VOCABULARY
from tellwhy.explanations.language.quantifiers import SPELLINGS
from tellwhy.explanations.language.thesaurus import ABBREVIATIONS, STATES, are_synonyms
from tellwhy.explanations.language.words import (
    MISSPELT,
    Word,
    are_apart,
    is_negative,
    likeness,
    name_words,
    split_words,
    squash,
    stem,
    without_negation,
)
from tellwhy.explanations.table.columns import ColumnProfile

MAX_WORDS = 8
_FEW_VALUES = 60  # among more than this, a near spelling is as likely to be another value
_HAVING = ("with", "without", "no", "has", "have")
_NEGATORS = {"no", "non", "not", "never"}


@dataclass(frozen=True, slots=True)
class ValueMatch:
    values: Values
    first: int
    last: int
    quality: float
    needs_column: bool = False  # too slight a match to be believed away from its column's name
    negated: bool = False


class ValueIndex:
    def __init__(
        self, columns: Iterable[ColumnProfile], written: Collection[str], *, guess: bool
    ) -> None:
        self._guess = guess
        self._written = written
        self._exact: dict[str, Values] = defaultdict(dict)
        self._inflected: dict[str, Values] = defaultdict(dict)
        self._codes: dict[str, Values] = defaultdict(dict)  # of US states
        self._parts: dict[str, Values] = defaultdict(dict)
        self._few: dict[str, Values] = defaultdict(dict)  # by their words, with spaces between
        self._misleading: set[tuple[str, str]] = set()  # parts, each with its column
        for column in columns:
            # In `private sector` and `public sector`, `sector` says no more than the column's name.
            stems = [set(map(stem, name_words(value))) for value in column.values[:_FEW_VALUES]]
            shared = set.intersection(*stems) if len(stems) > 1 else set()
            untelling = shared | GENERIC | set(map(stem, name_words(column.name)))
            for value in column.values:
                self._add(column, value, untelling)
            for item, values in (
                _listed(column.values).items() if column.name not in written else ()
            ):
                self._exact[item][column.name] = values
            for spelling, value in _states(column).items():
                index = self._codes if spelling in STATES else self._inflected
                index[spelling if spelling in STATES else stem(spelling)][column.name] = (value,)
        for part, name in self._misleading:
            self._parts[part].pop(name, None)

    def _add(self, column: ColumnProfile, value: str, untelling: set[str]) -> None:
        def file(index: dict[str, Values], key: str) -> None:
            if key and value not in index[key].get(column.name, ()):
                index[key][column.name] = (*index[key].get(column.name, ()), value)

        file(self._exact, squash(word.text for word in split_words(value)))
        file(self._exact, squash(word.text for word in split_words(value.replace("&", " and "))))
        words = name_words(value)
        is_a_band = column.is_ordered and any(word[0].isdigit() for word in words)
        if is_a_band or not any(word[0].isalpha() for word in words):
            return
        file(self._inflected, _inflected(words))
        if len(column.values) > _FEW_VALUES or column.kind not in ("category", "list"):
            return
        if column.name in self._written:
            return
        file(self._few, " ".join(words))
        telling = [word for word in words if stem(word) not in untelling]
        file(self._inflected, _inflected(telling) if not set(telling) <= STRUCTURAL else "")
        for piece in map(name_words, value.split("/")) if not _NEGATORS & set(words) else []:
            singles = [(word,) for word in piece if word in telling and not names_rows(word)]
            for part in (*singles, *pairwise(piece)) if len(words) > 1 else ():
                # `premium` is not `premium plus`.
                is_another = DISTINGUISHING & {stem(word) for word in piece if word not in part}
                if is_another:
                    self._misleading.add((_inflected(part), column.name))
                elif not set(part) & STRUCTURAL:
                    file(self._parts, _inflected(part))
        for group in ("weekend", "weekday"):
            if any(
                squash(words) in (DAY_NAMES[d - 1], DAY_NAMES[d - 1][:3]) for d in WEEKDAYS[group]
            ):
                file(self._inflected, stem(group))

    def exactly(self, word: str) -> Values:
        return self._exact.get(word, {})

    def find(self, words: Sequence[Word]) -> Iterator[ValueMatch]:
        for first in range(len(words)):
            for last in range(first + 1, min(first + MAX_WORDS, len(words)) + 1):
                if match := self._match(words, first, last):
                    yield match

    def _match(self, words: Sequence[Word], first: int, last: int) -> ValueMatch | None:
        span = words[first:last]
        texts = [word.text for word in span]
        exact = self._exact.get(squash(texts), {})
        if span[0].is_symbol or span[-1].is_symbol or "," in texts:
            return ValueMatch(exact, first, last, 1.0) if exact else None
        spelt = _spelt(span)
        inflected = _forms_of(spelt, self._inflected.get(_inflected(spelt), {}))
        if exact:
            return ValueMatch(inflected | exact, first, last, 1.0)
        if texts[0] in STRUCTURAL - {"non", "no", "not"} or texts[-1] in STRUCTURAL:
            if not (len(span) == 1 and span[0].raw.isupper()):
                return None
        elif inflected:
            return ValueMatch(inflected, first, last, 0.95)
        if len(span) > 3 or any(word.is_numeral for word in span):
            return None
        if near := self._near(span):
            return ValueMatch(near, first, last, 0.8)
        if len(span) > 1:
            part = self._parts.get(_inflected(spelt), {})
            return ValueMatch(part, first, last, 0.8) if sum(map(len, part.values())) == 1 else None
        positive = without_negation(texts[0])
        if positive and stem(positive) in self._inflected and is_negative(texts[0]):
            return ValueMatch(self._inflected[stem(positive)], first, last, 0.8, negated=True)
        if part := _forms_of(texts, self._parts.get(stem(texts[0]), {})):
            is_sure = len(part) == 1 and self._stands_for(words, first, *part.values())
            return ValueMatch(part, first, last, 0.7, needs_column=not is_sure)
        return None

    def _stands_for(self, words: Sequence[Word], at: int, values: Sequence[str]) -> bool:
        """Whether one word of these values names them, away from their column's name."""
        word, previous = words[at], words[at - 1].text if at else ""
        following = words[at + 1].text if at + 1 < len(words) else ""
        if following and words[at + 1].raw.istitle():  # `New Mexico` is no `New York`
            return False
        modifies = names_rows(following) and not is_describing(word.text)
        is_a_noun = (
            modifies or following in STRUCTURAL or following in SPELLINGS or following == "+"
        )
        is_the_one = is_a_noun and len(values) == 1
        is_a_name = word.raw[0].isupper() and not word.raw.isupper()
        # Any word has a capital at the start of a sentence, so there it must stand as a noun.
        written = word.raw.upper() if all(map(str.isupper, values)) else word.raw
        if is_a_name and all(written in re.split(r"\W+", v) for v in values) and (at or is_the_one):
            return True
        if is_light(word.text) or (word.text,) in VOCABULARY:
            return False
        if self._guess and is_a_name and all(word.raw in value for value in values):
            return True
        # `non-fiber`, `fiber customers`, `with fiber`
        if previous == "non" or (is_the_one and (modifies or previous in _HAVING)):
            return True
        # `stouts` are the dry stouts and the milk stouts, but `boats` may be all the rows.
        is_their_head = all(stem(name_words(value)[-1]) == stem(word.text) for value in values)
        return (
            is_their_head
            and stem(word.text) not in ROW_NOUNS
            and is_plural(word.text)
            and (at < 2 or previous in STRUCTURAL)
        )

    def _near(self, span: Sequence[Word]) -> Values:
        written = squash(word.text for word in span)
        if len(span) == 1 and span[0].raw.isupper() and written in self._codes:
            return self._codes[written]
        found: Values = {}
        for spaced, values in self._few.items():
            key = spaced.replace(" ", "")
            demonym = len(key) > 3 and written.removesuffix("s") in (
                f"{key}n",
                f"{key}an",
                f"{key}ian",
            )
            synonym = (len(written) > 2 or span[0].raw == "US") and are_synonyms(written, key)
            if synonym or demonym or (len(key) > 3 and _are_alike(span, spaced)):
                found = values | found
        # `f` is female only beside `m`, and `s` is south only beside `n`.
        return {
            column: named
            for column, named in found.items()
            if len(named[0]) > 1
            or any(
                all(column in self._exact.get(letter, ()) for letter in pair)
                and named[0].lower() in pair
                for pair in ("mf", "ns", "ew")
            )
        }


def _are_alike(span: Sequence[Word], value: str) -> bool:
    """Word for word. Of two names that no dictionary has, neither misspells the other."""
    if value.count(" ") != len(span) - 1:
        return False
    for word, own in zip(span, value.split(), strict=True):
        alike = likeness(word.text, own)
        is_adverb = word.text.endswith("ly") and word.text != own  # `highly` is no `high`
        if (
            not alike
            or is_adverb
            or (alike == MISSPELT and not (is_word(own) or is_word(word.text)))
        ):
            return False
    return True


def _forms_of(texts: Sequence[str], found: Values) -> Values:
    """Less the values that only share a stem with the words, as `Mali` does with `male`."""
    kept = {
        column: tuple(
            value
            for value in values
            if not any(
                stem(text) == stem(own) and are_apart(text, own)
                for text in texts
                for own in name_words(value)
            )
        )
        for column, values in found.items()
    }
    return {column: values for column, values in kept.items() if values}


def _states(column: ColumnProfile) -> dict[str, str]:
    """In a column of US states, each value by its other spelling: `TX` or `Texas`."""
    others = STATES | {name: code for code, name in STATES.items()}
    keys = {squash(name_words(value)): value for value in column.values[:_FEW_VALUES]}
    found = {others[key]: value for key, value in keys.items() if key in others}
    return found if "state" in name_words(column.name) else {}


def _listed(values: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The items of cells such as `red, blue`, each with all the cells that hold it."""
    holders: dict[str, list[str]] = defaultdict(list)
    for value in values:
        for item in re.split(r"[,;] | / ", value):
            if item[:1].isalpha():
                holders[squash(word.text for word in split_words(item.rstrip(".")))].append(value)
    lists = {
        item: sum(bool(re.search(r"[,;] | / ", v)) for v in of) for item, of in holders.items()
    }
    # Beside `Paris` itself, one `Paris, Texas` is another place.
    return {
        item: tuple(of)
        for item, of in holders.items()
        if lists[item] > 1 or lists[item] == len(of)
        if item not in STRUCTURAL
    }


def _spelt(span: Sequence[Word]) -> list[str]:
    return [word.text for word in span if not word.is_symbol and word.text != "'s"]


def _inflected(words: Sequence[str]) -> str:
    return squash(stem(_shortened(word)) for word in words if word != "'s")


def _shortened(word: str) -> str:
    return ABBREVIATIONS.get(word) or ABBREVIATIONS.get(word.removesuffix("s"), word)
