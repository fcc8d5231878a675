"""A sentence as tokens, each grounded in the table where it can be."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from tellwhy.data.task.definition import Task
from tellwhy.explanations.english.tokens.cell_values import ValueIndex, ValueMatch
from tellwhy.explanations.english.tokens.column_names import Name, NameMatch
from tellwhy.explanations.english.tokens.derived import Columns
from tellwhy.explanations.english.tokens.own_words import OwnWords
from tellwhy.explanations.english.tokens.token import (
    DEFINED,
    PREFIX,
    Calendar,
    Meaning,
    Token,
    Values,
)
from tellwhy.explanations.english.tokens.twins import with_shared_values
from tellwhy.explanations.language.amounts import Amount, read_amount
from tellwhy.explanations.language.content_words import (
    GENERIC,
    IDENTIFYING,
    PERIODS,
    PLACES,
    SORTS,
    SORTS_OF_THING,
    WRITINGS,
    is_plural,
    names_rows,
)
from tellwhy.explanations.language.dates import (
    MONTHS,
    WEEKDAYS,
    months_of,
    read_date,
    read_part_of_year,
)
from tellwhy.explanations.language.dictionary import is_an_event, is_noun
from tellwhy.explanations.language.function_words import STRUCTURAL, VOCABULARY, Kind, key
from tellwhy.explanations.language.quantifiers import SPELLINGS, scale_for
from tellwhy.explanations.language.thesaurus import STATES
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import (
    Word,
    is_inflection,
    name_words,
    split_words,
    squash,
    stem,
)
from tellwhy.explanations.rules.conditions import Vague
from tellwhy.explanations.rules.definitions import Definitions
from tellwhy.explanations.table.columns import ColumnProfile

_FEW_ROWS = 20  # so few may lack values that other rows have
_LONGEST_PHRASE = 7
_LONGEST_CLAUSE = 400
_LONGEST_QUOTATION = 40
# Two words typed as one: `atleast`.
_RUN_TOGETHER: dict[tuple[str, ...], tuple[Kind, Meaning]] = {
    ("".join(words),): entry
    for words, entry in VOCABULARY.items()
    if len(words) == 2 and entry[0] in ("CMP", "DESPITE") and all(map(str.isalpha, words))
}
_QUOTES = {'"', "'", "`"}
_BEFORE_ONE_UNIT = {"than", "over", "under", "least", "most", "within", "after", "of", "was", "is"}
_AFTER_A_NAME = {"is", "equals", "equal", "=", "==", "!=", "<", ">", "<=", ">=", "was", "are"}


@dataclass(frozen=True, slots=True)
class _Candidate:
    first: int
    last: int
    score: float
    token: Token
    negated: bool = False


def _end_of_code(words: Sequence[Word], first: int) -> int | None:
    """The end of `.edu` or `@example.com`, whose symbols are not punctuation."""
    end = first + 1
    while end < len(words) and words[end - 1].end == words[end].start:
        end += 1
    while first < end <= len(words) and words[end - 1].is_symbol:
        end -= 1
    symbols = {word.text for word in words[first:end] if word.is_symbol}
    return end if symbols and symbols <= set(".@/#:") else None


def _is_wordy(column: ColumnProfile) -> bool:
    """Whether its cells are phrases, and not names, however long."""
    phrases = sum(len(value.split()) > 3 and value[1:].islower() for value in column.values[:30])
    return 3 * phrases > len(column.values[:30]) > 6


def _end_of_id(words: Sequence[Word], first: int) -> int | None:
    """The end of `SKU-0042`, which is neither a column nor a number."""
    end = first + 1
    while (
        end < len(words)
        and words[end].is_glued
        and (not words[end].is_symbol or words[end].text == "-")
    ):
        end += 1
    is_code = (
        words[first].raw.isupper()
        and not words[first].is_glued
        and words[end - 1].text[-1].isdigit()
    )
    return end if is_code and end > first + 1 and not read_part_of_year(words, first) else None


def _decimal_mark(words: Sequence[Word], at: int) -> str:
    """A sentence is English whatever the file is. Only the likes of `10,50` are otherwise."""
    return "," if any(re.fullmatch(r"-?\d+,\d\d?", w.text) for w in words[at : at + 3]) else "."


def _denies_a_column(words: Sequence[Word], value: ValueMatch, names: set[tuple[int, int]]) -> bool:
    """`no phone service` denies that column, though cells of another may say just that."""
    is_a_denial = words[value.first].text == "no" and (value.first + 1, value.last) in names
    return is_a_denial and not (value.first and words[value.first - 1].text in _AFTER_A_NAME)


class Lexicon:
    """Everything that the words of one task's explanations can refer to."""

    def __init__(self, task: Task, definitions: Definitions) -> None:
        self.is_strict = not task.guess  # where two readings fit, it asks and does not pick
        self.profile = profile = definitions.profile
        self.columns = Columns(profile.columns)
        self._own_words = OwnWords(definitions, self.columns)
        self.has_few_rows = profile.rows < _FEW_ROWS
        self.names = {name: Name(name) for name in profile.columns}
        self.target = Name(task.target)
        self.prose = tuple(
            name
            for name, column in profile.columns.items()
            if column.kind == "text" or (name in task.text_columns and column.kind == "category")
        )
        # The rows are texts, and any other columns only go with them.
        has_text = any(name in self.prose for name in task.text_columns)
        self.is_text = has_text or 0 < len(self.prose) == len(self.columns)
        # What people type into, however short its cells are: notes, comments, a subject line.
        self.written = self.prose + tuple(
            name
            for name, column in profile.columns.items()
            if name not in self.prose and column.kind in ("category", "empty")
            if WRITINGS & set(map(stem, self.names[name].words[-1:])) or _is_wordy(column)
        )
        # `order_id` says that the rows are orders.
        self.row_nouns = frozenset(
            stem(word)
            for name in self.names.values()
            if name.words[1:] and name.words[-1] in IDENTIFYING
            for word in name.words[:-1]
        ) | {stem(name_words(noun)[-1]) for noun in task.glossary.rows}
        self._row_names = [[w.text for w in split_words(noun)] for noun in task.glossary.rows]
        named = (*self.names.values(), self.target)
        self.all_words = frozenset(stem(word) for name in named for word in name.words)
        self._kinds = {
            name: [(name_words(value) or [""])[-1] for value in column.values[:30]]
            for name, column in self.columns.items()
            if column.kind == "category" and name not in self.written
        }  # the last word of each value
        self.value_words = frozenset(stem(word) for last in self._kinds.values() for word in last)
        listed = [column for column in profile.columns.values() if column.name not in self.prose]
        if self.is_strict:
            listed = with_shared_values(listed, has_few_rows=self.has_few_rows)
        self._values = ValueIndex(listed, self.written, guess=task.guess)
        dated = [column for column in profile.columns.values() if column.kind == "date"]
        self._has_dates = bool(dated)
        self.dayfirst = any(column.dayfirst for column in dated)
        quantifiers = SPELLINGS | {word: word for word in scale_for(task)}
        self._phrases: dict[tuple[str, ...], tuple[Kind, Meaning]] = {
            **VOCABULARY,
            **_RUN_TOGETHER,
            **{key(spelling): ("QUANTIFIER", word) for spelling, word in quantifiers.items()},
        }

    @cached_property
    def has_plural_values(self) -> bool:
        """Whether a column holds the likes of `Chairs`, so that `tables` could be a value too."""
        return any(
            3 * sum(is_plural(word) and is_noun(word) for word in last) > len(last)
            for name, last in self._kinds.items()
            if PLACES.isdisjoint(map(stem, self.names[name].words[-1:]))
        )

    def could_hold(self, noun: str) -> bool:
        """Whether the noun could be a value of a column, though none of these rows has it.

        A column of sorts could hold any thing, but one such as `species` holds no events. So
        `gulls` may be some of its rows, and `strikes` can only be all of them.
        """
        sorts = [SORTS & set(map(stem, self.names[name].words)) for name in self._kinds]
        if is_an_event(noun) and not self._row_names:
            return any(own - SORTS_OF_THING for own in sorts)
        return any(sorts) or self.has_plural_values

    def words_in(self, column: str) -> list[str]:
        """The words of a column's name, or of the names that a derived column is made from."""
        named = [word for name in self.columns.sources(column) for word in self.names[name].words]
        return named + self._own_words.words_for(column)

    def tokens(self, words: Sequence[Word]) -> list[Token]:
        """The way to cover the words that accounts for the most of them, in the longest pieces."""
        values = list(self._values.find(words))
        spelt = {(m.first, m.last): m.values for m in values if not m.negated}
        candidates = [*self._general(words), *self._named(words)]
        whole = {(c.first, c.last) for c in candidates if c.token.columns and not c.token.partial}
        named = {(c.first, c.last) for c in candidates if c.token.columns}
        for match in values:
            span = tuple(words[match.first : match.last])
            if _denies_a_column(words, match, whole):
                continue
            is_a_part = match.quality < 0.8 and (match.first, match.last) in named
            if self.is_strict and is_a_part:
                continue  # `savings` is as much a part of `savings balance` as of a value
            if not match.needs_column and not self._is_ordinary(span, match.values, match.first):
                token = Token("VALUE", span, values=match.values)
                is_letter = len(span) == 1 == len(span[0].text)
                score = (0.9 if is_letter else 1.1) * match.quality * len(span) + 0.1 * (
                    len(span) - 1
                )
                candidates.append(_Candidate(match.first, match.last, score, token, match.negated))
        candidates += self._from_the_glossary(words, candidates)
        ending: dict[int, list[_Candidate]] = defaultdict(list)
        for candidate in candidates:
            ending[candidate.last].append(candidate)
        best: list[tuple[float, _Candidate]] = []
        for last in range(1, len(words) + 1):
            totals = [(c.score + (best[c.first - 1][0] if c.first else 0), c) for c in ending[last]]
            best.append(max(totals, key=lambda total: total[0]))
        tokens, last = [], len(words)
        while last:
            chosen = best[last - 1][1]
            token = chosen.token
            if not token.values and token.meaning != DEFINED:
                token = replace(token, values=spelt.get((chosen.first, last), {}))
            tokens.append(token)
            if chosen.negated:
                tokens.append(Token("NOT", token.words, PREFIX))
            last = chosen.first
        return tokens[::-1]

    def _from_the_glossary(
        self, words: Sequence[Word], others: list[_Candidate]
    ) -> list[_Candidate]:
        """The user's words beat any other reading, but for a longer name that they are a part of.

        So `cost` may stand for one column, and `repair cost` still name another.
        """
        found = list(self._own_words.find(words))
        for name in self._row_names:
            for first in range(len(words) - len(name) + 1):
                span = tuple(words[first : first + len(name)])
                if all(map(is_inflection, (word.text for word in span), name)):
                    found.append((first, first + len(name), Token("WORD", span, DEFINED)))
        names = [
            (c.first, c.last)
            for c in others
            if c.token.kind in ("COLUMN", "VALUE", "QUOTED") and c.score > c.last - c.first
        ]
        # With `paying` for an amount, `paying by card` is still about the payment method.
        for at, (first, last, token) in enumerate(found):
            if any(self.columns[name].kind == "number" for name in token.columns):
                named = (
                    n for c in others if (c.first, c.last) == (first, last) for n in c.token.columns
                )
                kinds = tuple(name for name in named if self.columns[name].kind == "category")
                found[at] = first, last, replace(token, columns=token.columns + kinds)
        return [
            _Candidate(first, last, 3.0 * (last - first) ** 2, token)
            for first, last, token in found
            if not any(a <= first and last <= b and b - a > last - first for a, b in names)
        ]

    def vague(self, text: str) -> Vague:
        """A clause for the NLI model, with the columns that it should be shown."""
        tokens = self.tokens(split_words(text)[:_LONGEST_CLAUSE])
        named = [
            t for t in tokens if not (t.partial and (names_rows(t.text) or stem(t.text) in GENERIC))
        ]
        names = [own for t in named for name in t.columns for own in self.columns.sources(name)]
        for token in named:
            if token.kind in ("VALUE", "QUOTED") and not set(token.values) & set(names):
                names += token.values
        prose = [name for name, column in self.columns.items() if column.kind == "text"]
        return Vague(text, tuple(dict.fromkeys(names + prose * bool(names))))

    def _is_ordinary(self, span: tuple[Word, ...], values: Values, position: int) -> bool:
        """Whether a value is also a word of the grammar, and so needs a column to claim it."""
        texts = tuple(word.text for word in span)
        if (
            len(span) == 1
            and len(texts[0]) > 1
            and span[0].raw.isupper()
            and (position or texts[0] == "ca")
        ):
            coded = any(value.isupper() or " " in value for v in values.values() for value in v)
            coded |= texts[0] in STATES and texts[0] != "in"
            if coded and texts[0] not in ("or", "and", "not", "no", "if"):
                return False
        numeric = (found := read_amount(span, 0)) is not None and found[1] == len(span)
        return texts in self._phrases or numeric or (len(span) == 1 and span[0].is_symbol)

    def _general(self, words: Sequence[Word]) -> Iterator[_Candidate]:
        """Readings that need no table."""
        texts = [word.text for word in words]

        def candidate(
            first: int, last: int, kind: Kind, meaning: Meaning, worth: float = 1
        ) -> _Candidate:
            token = Token(kind, tuple(words[first:last]), meaning)
            return _Candidate(first, last, worth * (last - first) + 0.1 * (last - first - 1), token)

        for at, text in enumerate(texts):
            yield candidate(at, at + 1, "WORD", None, 0)
            for last in range(at + 1, min(at + _LONGEST_PHRASE, len(texts)) + 1):
                if entry := self._phrases.get(tuple(texts[at:last])):
                    kind, meaning = entry
                    yield candidate(
                        at,
                        last,
                        kind,
                        meaning,
                        0.5 if kind == "CUE" or (kind == "FILLER" and last == at + 1) else 1,
                    )
                    if kind == "TEXT" and (end := _end_of_code(words, last)):
                        yield candidate(last, end, "WORD", None, 2)
            if (end := _end_of_id(words, at)) and not self._values.exactly(squash(texts[at:end])):
                yield candidate(at, end, "WORD", None, 1.3)
            if found := read_amount(words, at, mark := _decimal_mark(words, at)):
                yield candidate(at, found[1], "AMOUNT", found[0], 0.99)
                # Its unit may be the name of a column instead: `3 days late`.
                if (found[0].unit or found[0].form == "times") and (
                    bare := read_amount(words[: found[1] - 1], at, mark)
                ):
                    yield candidate(at, bare[1], "AMOUNT", bare[0], 0.99)
            if (
                text in ("a", "an")
                and at
                and texts[at - 1] in _BEFORE_ONE_UNIT
                and (unit := UNITS.get("".join(texts[at + 1 : at + 2])))
            ):
                half = texts[at + 2 : at + 5] == ["and", "a", "half"]
                yield candidate(
                    at, at + 2 + 3 * half, "AMOUNT", Amount(1 + half / 2, unit.name), 0.99
                )
            if day := read_date(words, at, self.dayfirst):
                yield candidate(at, day[1], "DATE", day[0], 1.05)
            if self._has_dates and (part := read_part_of_year(words, at)):
                year, month, count, last = part
                if year is None:
                    months = Calendar("month", month, month + count - 1)
                    yield candidate(at, last, "CALENDAR", months, 1.05)
                else:
                    yield candidate(at, last, "DATE", months_of(year, month, count), 1.15)
            if self._has_dates and (days := WEEKDAYS.get(text)):
                yield candidate(at, at + 1, "CALENDAR", Calendar("weekday", days[0], days[-1]), 0.9)
            if self._has_dates and text in MONTHS:
                worth = 1.01 if text == "may" and at and words[at].raw == "May" else 0.9
                yield candidate(
                    at, at + 1, "CALENDAR", Calendar("month", *[MONTHS[text]] * 2), worth
                )
            opens = text in _QUOTES and (at == 0 or words[at - 1].end < words[at].start)
            if opens and text in texts[at + 2 : at + _LONGEST_QUOTATION]:
                yield self._quoted(words, at, texts.index(text, at + 2) + 1)

    def _quoted(self, words: Sequence[Word], first: int, last: int) -> _Candidate:
        span, inside = tuple(words[first:last]), words[first + 1 : last - 1]
        values = self._values.exactly(squash(word.text for word in inside))
        token = Token("QUOTED", span, values=values)
        if len(found := self.tokens(inside)) == 1 and found[0].kind in ("COLUMN", "AMOUNT", "DATE"):
            is_named = found[0].kind != "COLUMN" or not found[0].partial
            token = replace(found[0], words=span, values=values) if is_named else token
        return _Candidate(first, last, 2.0 * len(span), token)

    def _leaves_out_nothing(self, span: Sequence[Word], match: NameMatch) -> bool:
        """Whether the words leave out nothing that could tell the column from another."""
        spoken = {stem(word.text) for word in span}
        left = {word for word in self.names[match.name].content if stem(word) not in spoken}
        return match.whole and not left & {"total", *PERIODS}

    def _named(self, words: Sequence[Word]) -> Iterator[_Candidate]:
        """Mentions of columns and of the target. Columns that fit equally well share a token."""
        by_span: dict[tuple[int, int], list[NameMatch]] = defaultdict(list)
        for name in self.names.values():
            for match in name.find(words):
                # `timely delivery` is a value of `delivery time`, not its name.
                texts = {word.text for word in words[match.first : match.last]}
                texts -= set(name.words) if match.whole else set()
                if not any(name.name in self._values.exactly(text) for text in texts):
                    by_span[match.first, match.last].append(match)
        for (first, last), matches in by_span.items():
            span = tuple(words[first:last])
            following = words[last].text if last < len(words) else ""
            if all(word.text in STRUCTURAL for word in span) and following not in _AFTER_A_NAME:
                continue
            if stem(span[0].text) in GENERIC:  # `score` is a `final score` sooner than a `grade`
                own = {stem(span[0].text)}
                matches = [
                    m for m in matches if own & set(map(stem, self.names[m.name].words))
                ] or matches
            best, *others = sorted(matches, key=lambda match: -match.weight)
            tied = [m.name for m in others if m.weight > best.weight - 0.04 and m.name != best.name]
            if self.is_strict and not self._leaves_out_nothing(span, best):
                tied = [m.name for m in others if m.name != best.name]
            names = [best.name, *(tied if best.whole else (match.name for match in others))]
            if "%" in (word.text for word in words[max(0, first - 3) : last + 4]):  # `80% of loans`
                names += (match.name for match in others if self.columns[match.name].unit == "%")
            columns = tuple(dict.fromkeys(names))
            token = Token("COLUMN", span, None, columns, partial=not best.whole, tied=bool(tied))
            score = 1.2 * best.weight + 0.1 * (len(span) - 1)
            yield _Candidate(first, last, score, token, best.negated)
        for match in self.target.find(words):
            span = tuple(words[match.first : match.last])
            if not match.negated and not all(word.text in STRUCTURAL for word in span):
                yield _Candidate(
                    match.first, match.last, 1.15 * match.weight, Token("TARGET", span)
                )
