"""Every stretch of a sentence that could name a label."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tellwhy.data.task.definition import Task, label_key
from tellwhy.explanations.english.tokens.column_names import Name
from tellwhy.explanations.english.tokens.token import Token, kind_at
from tellwhy.explanations.language.amounts import Interval, read_interval, share_multiplier
from tellwhy.explanations.language.content_words import GENERIC, is_light, names_rows
from tellwhy.explanations.language.function_words import STRUCTURAL, VOCABULARY
from tellwhy.explanations.language.thesaurus import (
    ABBREVIATIONS,
    SUCCESSES,
    ranks,
    related_outcomes,
)
from tellwhy.explanations.language.words import (
    MISSPELT,
    Word,
    is_negative,
    likeness,
    name_words,
    root,
    split_words,
    squash,
    stem,
    without_negation,
)
from tellwhy.explanations.rules.conditions import MIRRORED
from tellwhy.explanations.rules.thresholds import RANKS

_YES_AND_NO = [
    ("yes", "no"),
    ("y", "n"),
    ("1", "0"),
    ("t", "f"),
    ("positive", "negative"),
    ("pos", "neg"),
    ("present", "absent"),
    ("1", "-1"),
    ("+", "-"),
]
_FEW_LABELS = 100  # among more, a word is only looked up, and not tried as a misspelling of each


@dataclass(frozen=True, slots=True)
class Mention:
    labels: tuple[int, ...]
    start: int  # in characters
    end: int
    quality: float
    negated: bool = False
    needs_cue: bool = False  # as likely to be about something else, unless it stands as an outcome
    misspelt: bool = False


@dataclass(frozen=True, slots=True)
class _Spelling:
    words: tuple[str, ...]
    label: int
    quality: float
    negated: bool = False
    needs_cue: bool = False


class LabelFinder:
    def __init__(self, task: Task, *, guess: bool) -> None:
        self._guess = guess
        self.names = [str(label) for label in task.classes]
        self._written = [tuple(word.text for word in split_words(name)) for name in self.names]
        keys = [label_key(label) for label in task.classes]
        pair = next((pair for pair in _YES_AND_NO if set(pair) == set(keys)), None)
        # The label that says that the target holds, if the labels are a yes and a no.
        self.yes = keys.index(pair[0]) if pair else None
        target = Name(re.sub(r"(?i)[ _]or[ _]not?\b|\(.*", "", task.target))
        self.target_words = [
            word for word in target.telling if stem(word) not in GENERIC and len(word) > 2
        ]
        self._intervals = _intervals(self.names)
        self._is_rank = bool(RANKS & set(map(stem, target.words)))
        self._spellings = [*self._own_spellings(task), *self._target_spellings()]
        self._target = target.words
        self._described = [name_words(description or "") for description in task.labels.values()]
        self._named = {written: label for label, written in enumerate(self._written)}
        self._lengths = sorted({len(written) for written in self._written} - {0})
        self._by_word: dict[str, list[_Spelling]] = defaultdict(list)
        uses = Counter(root(word) for spelling in self._spellings for word in spelling.words)
        for spelling in self._spellings:
            self._by_word[min(map(root, spelling.words), key=uses.__getitem__)].append(spelling)
        order = ranks(self.names) or {}
        self._places = self._intervals or {
            at: (order[name], order[name]) for at, name in enumerate(self.names) if order
        }

    def words_of(self, labels: Sequence[int]) -> tuple[str, ...]:
        """Those of the target, and of these labels' names and descriptions."""
        labels = range(len(self.names)) if len(self.names) <= 2 else labels
        named = (word for k in labels for word in (*name_words(self.names[k]), *self._described[k]))
        return (*self._target, *named)

    def _own_spellings(self, task: Task) -> Iterator[_Spelling]:
        split = [tuple(name_words(name)) for name in self.names]
        shared = Counter(stem(word) for words in split for word in set(words))
        for label, (words, description) in enumerate(zip(split, task.labels.values(), strict=True)):
            if description and 0 < len(described := name_words(description)) < 5:
                yield _Spelling(tuple(described), label, 0.9)
            if not any(word[0].isalpha() for word in words):
                continue
            yield _Spelling(words, label, 1.0)
            telling = [w for w in words if w not in STRUCTURAL and shared[stem(w)] == 1]
            if len(words) > 1 and not {"no", "not", "non"} & set(words):
                for word in telling:
                    if stem(word) not in GENERIC:
                        yield _Spelling((word,), label, 0.7, needs_cue=len(telling) > 1)
            if len(words) == 2 and words[0] in ("no", "not", "non") and shared[stem(words[1])] == 1:
                yield _Spelling(words[1:], label, 0.5, negated=True)  # `do not use` for `no use`
            for word in [" ".join(words), *telling[: len(telling) == 1 < len(words)]]:
                yield from self._related(word, label, opposites=len(split) == 2)
            if len(words) == 1 and (positive := without_negation(words[0])) and len(split) == 2:
                yield _Spelling((positive,), label, 0.6, negated=True, needs_cue=True)

    def _target_spellings(self) -> Iterator[_Spelling]:
        """With yes and no for labels, `will churn` names yes and `will stay` names no."""
        if self.yes is None:
            return
        if not self.target_words:
            for word in SUCCESSES if self._guess else ():
                yield from self._related(word, self.yes, opposites=True)
            return
        for word in ("yes", "true"):
            yield _Spelling((word,), self.yes, 0.9, needs_cue=True)
        for word in ("no", "false"):
            yield _Spelling((word,), 1 - self.yes, 0.9, needs_cue=True)
        words = [word for word in self.target_words if word not in ("likely", "not", "no")]
        known = [word for word in words if related_outcomes(word)[0]]
        negated = bool({"no", "not", "non"} & set(self.target_words))
        if len(words) > 1:
            yield _Spelling(tuple(words), self.yes, 0.95, negated)
        for word in words:
            is_head = word == (known or words)[-1]
            needs_cue = names_rows(word)  # `loan` in `loan approved`
            yield _Spelling((word,), self.yes, 0.9 if is_head else 0.6, negated, needs_cue)
            if is_head and not negated:
                yield from self._related(word, self.yes, opposites=True)

    @staticmethod
    def _related(word: str, label: int, *, opposites: bool) -> Iterator[_Spelling]:
        same, opposite = related_outcomes(word)
        for phrase in same:
            yield _Spelling(tuple(phrase.split()), label, 0.65)
        for phrase in opposite if opposites else []:
            yield _Spelling(tuple(phrase.split()), label, 0.6, negated=True)

    def find(self, words: Sequence[Word], tokens: Sequence[Token]) -> list[Mention]:
        """The best mention of each stretch, less those that lie within a longer one."""
        best: dict[tuple[int, int], Mention] = {}
        for mention in (*self._spelt(words), *self._measured(tokens)):
            span = (mention.start, mention.end)
            if span not in best or mention.quality > best[span].quality:
                best[span] = mention
        return [
            mention
            for span, mention in sorted(best.items())
            if not any(o != span and o[0] <= span[0] and span[1] <= o[1] for o in best)
        ]

    def _spelt(self, words: Sequence[Word]) -> Iterator[Mention]:
        texts = tuple(word.text for word in words)
        spellings = self._spellings
        if len(self.names) > _FEW_LABELS:
            spellings = [
                each
                for key in dict.fromkeys(map(root, texts))
                for each in self._by_word.get(key, ())
            ]
        for at, word in enumerate(words):
            for written in dict.fromkeys(texts[at : at + length] for length in self._lengths):
                label = self._named.get(written)
                is_an_article = (
                    word.text in ("a", "i") and not word.raw.isupper() and len(written) == 1
                )
                if label is not None and not is_an_article:
                    ordinary = written in VOCABULARY or len(word.text) == len(written) == 1
                    numeric = label in self._intervals and len(written) == 1
                    end = words[at + len(written) - 1].end
                    yield Mention((label,), word.start, end, 1.05, needs_cue=ordinary or numeric)
            initials = (word.text[0], (without_negation(word.text) or word.text)[0])
            for spelling in spellings if not word.is_symbol else []:
                if spelling.words[0][0] not in initials:
                    continue
                if found := _match(texts[at : at + 8], spelling.words):
                    length, alike, negated = found
                    yield Mention(
                        (spelling.label,),
                        word.start,
                        words[at + length - 1].end,
                        alike * spelling.quality,
                        spelling.negated != negated,
                        spelling.needs_cue or texts[at : at + length] in VOCABULARY,
                        misspelt=alike == MISSPELT,
                    )

    def _measured(self, tokens: Sequence[Token]) -> Iterator[Mention]:
        """Labels picked by a comparison: `more than 3`, `medium or higher`, `a better rank`."""
        places, named = self._places, self._named
        for at, token in enumerate(tokens if places else []):
            if token.kind == "AMOUNT" and self._intervals:
                point = token.amount.value
            elif (
                label := named.get(tuple(token.text.split()), -1)
            ) in places and not self._intervals:
                point = places[label][0]
            else:
                beside = "TARGET" in {t.kind for t in tokens[max(0, at - 2) : at + 3]}
                if token.kind == "GRADE" and token.grade.sign and beside:
                    yield self._graded(token, places)
                continue
            first, last, wanted = _comparison(tokens, at, point, is_rank=self._is_rank)
            if first == last and token.kind == "AMOUNT" and (token.text,) in named:
                continue  # found by its spelling already
            inside = [k for k, (low, high) in places.items() if _mostly_within(low, high, wanted)]
            labels = inside or [
                k for k, (lo, hi) in places.items() if lo <= wanted[0] and wanted[1] <= hi
            ]
            if labels and len(labels) < len(self.names):
                yield Mention(
                    tuple(labels), tokens[first].start, tokens[last].end, 0.95, needs_cue=True
                )

    def _graded(self, token: Token, places: dict[int, Interval]) -> Mention:
        upwards = token.grade.sign > 0
        if self._is_rank and (
            token.grade.measure == "quality"
            or (self._guess and token.text.startswith(("high", "low")))
        ):
            upwards = not upwards
        ordered = sorted(places, key=places.__getitem__, reverse=upwards)
        count = 1 if token.grade.degree == "very" else max(1, len(ordered) // 2)
        return Mention(tuple(sorted(ordered[:count])), token.start, token.end, 0.55, needs_cue=True)


def _intervals(names: list[str]) -> dict[int, Interval]:
    found = {at: read[0] for at, name in enumerate(names) if (read := read_interval(name))}
    for at, (low, high) in found.items():  # beside 1-4 and 5-8, `9 or lower` is from 9 on
        others = (
            [end for label, ends in found.items() if label != at for end in ends]
            if low == -math.inf
            else []
        )
        if others and max(others) <= high:
            found[at] = (high, math.inf)
    return found if 2 * len(found) >= len(names) else {}


def _match(texts: Sequence[str], words: Sequence[str]) -> tuple[int, float, bool] | None:
    """How many of `texts` spell `words`, how well, and whether with a negating prefix."""
    joined = squash(words)
    for length in range(1, min(len(words) + 2, len(texts) + 1)):
        shortened = squash(ABBREVIATIONS.get(text, text) for text in texts[:length])
        if length != len(words) and stem(joined) in (stem(squash(texts[:length])), stem(shortened)):
            return None if set(texts[:length]) <= STRUCTURAL else (length, 0.95, False)
    position, worst, negated = 0, 1.0, False
    for word in words:
        while (
            position
            and position < len(texts)
            and texts[position] != word
            and texts[position] in _LITTLE
        ):
            position += 1
        if position == len(texts):
            return None
        text = texts[position]
        alike = float(text == word) if text in STRUCTURAL or len(word) < 3 else likeness(text, word)
        if not alike and len(words) == 1 and _is_clipped(word, text):
            alike = 0.6
        if not alike and position == 0 and (positive := without_negation(text)):
            alike, negated = 0.9 * likeness(positive, word), True
            alike = alike and alike * is_negative(text)
        if not alike or (len(words) == 1 and len(word) == 1):
            return None
        position, worst = position + 1, min(worst, alike)
    return position, worst, negated


def _is_clipped(label: str, word: str) -> bool:
    """Whether a label such as `susp` is the start of `suspended`, and no word that is known."""
    if not (2 < len(label) < len(word) - 3 and word.startswith(label)) or label[-1] in "aeiouy":
        return False
    known = (label,) in VOCABULARY or is_light(label) or bool(related_outcomes(label)[0])
    return not known and not is_light(word)


_LITTLE = frozenset(
    {
        "be",
        "been",
        "get",
        "a",
        "an",
        "the",
        "their",
        "his",
        "her",
        "its",
        "of",
        ".",
        "it",
        "them",
        "those",
        "these",
    }
)


def _comparison(
    tokens: Sequence[Token], at: int, point: float, *, is_rank: bool
) -> tuple[int, int, Interval]:
    """The first and last tokens of the comparison around `at`, and the numbers that it admits."""
    if kind_at(tokens, at + 1) == "TO" and kind_at(tokens, at + 2) == tokens[at].kind == "AMOUNT":
        low = share_multiplier(tokens[at].amount, tokens[at + 2].amount).value
        return (
            at - (kind_at(tokens, at - 1) == "BETWEEN"),
            at + 2,
            (low, tokens[at + 2].amount.value),
        )
    first, last, operator = at, at, "="
    after = at + 1 + (kind_at(tokens, at + 1) in ("TARGET", "WORD"))  # `2 stars or fewer`
    if kind_at(tokens, after) == "SUFFIX":
        last, operator = after, tokens[after].comparison.operator
    elif kind_at(tokens, at - 1) == "CMP" and tokens[at - 1].comparison.operator not in ("=", "!="):
        first, operator = at - 1, tokens[at - 1].comparison.operator
    # Among ranks, `5 or better` and `5th or higher` are the smaller numbers.
    sign = tokens[last if last > at else first]
    by_merit = operator != "=" and sign.comparison.measure == "quality"
    by_height = (
        tokens[at].kind == "AMOUNT" and tokens[at].amount.form == "ordinal" and sign.text != "top"
    )
    if is_rank and (by_merit or by_height):
        operator = MIRRORED[operator]
    above, below = math.nextafter(point, math.inf), math.nextafter(point, -math.inf)
    admitted = {">": (above, math.inf), ">=": (point, math.inf), "=": (point, point)}
    return first, last, (admitted | {"<": (-math.inf, below), "<=": (-math.inf, point)})[operator]


def _mostly_within(low: float, high: float, wanted: Interval) -> bool:
    overlap = min(high, wanted[1]) - max(low, wanted[0])
    return (
        (wanted[0] <= low and high <= wanted[1])
        or overlap > (high - low) / 2
        or overlap == math.inf
    )
