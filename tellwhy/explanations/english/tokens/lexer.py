"""A sentence as tokens, each grounded in the table where it can be."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from tellwhy.data.task.definition import Task
from tellwhy.explanations.english.tokens.cell_values import ValueIndex, Values
from tellwhy.explanations.english.tokens.column_names import Name, NameMatch
from tellwhy.explanations.language.amounts import Amount, read_amount
from tellwhy.explanations.language.content_words import GENERIC, names_rows
from tellwhy.explanations.language.dates import MONTHS, WEEKDAYS, read_date
from tellwhy.explanations.language.function_words import STRUCTURAL, VOCABULARY, key
from tellwhy.explanations.language.quantifiers import SPELLINGS, scale_for
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import Word, split_words, stem
from tellwhy.explanations.rules.conditions import Vague
from tellwhy.explanations.table.profile import TableProfile

_LONGEST_PHRASE = 6
_LONGEST_CLAUSE = 400
_QUOTES = {'"', "'", "`"}
_BEFORE_ONE_UNIT = {"than", "over", "under", "least", "most", "within", "after", "of"}
_AFTER_A_NAME = {"is", "equals", "equal", "=", "==", "!=", "<", ">", "<=", ">=", "was", "are"}


@dataclass(frozen=True, slots=True)
class Token:
    """`kind` is a key of the vocabulary, or one of COLUMN, VALUE, AMOUNT, DATE, CALENDAR, QUOTED,
    QUANTIFIER, TARGET and WORD, the last for a word that is none of these. A COLUMN's
    meaning is whether the first of its columns fits the words better than the others.
    """

    kind: str
    words: tuple[Word, ...]
    meaning: Any = None
    columns: tuple[str, ...] = ()  # the columns that it may name
    values: Values = field(default_factory=dict)  # the cells that it spells, whatever its kind
    partial: bool = False  # it names only a part of its column's name

    @property
    def text(self) -> str:
        return " ".join(word.text for word in self.words)

    @property
    def start(self) -> int:
        return self.words[0].start

    @property
    def end(self) -> int:
        return self.words[-1].end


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


class Lexicon:
    """Everything that the words of one task's explanations can refer to."""

    def __init__(self, task: Task, profile: TableProfile) -> None:
        self.columns = profile.columns
        self.names = {name: Name(name) for name in profile.columns}
        self.target = Name(task.target)
        self.prose = tuple(
            name
            for name, column in profile.columns.items()
            if column.kind == "text" or (name == task.text and column.kind == "category")
        )
        # The rows are texts, and any other columns only go with them.
        self.is_text = task.text in self.prose or 0 < len(self.prose) == len(self.columns)
        self._values = ValueIndex(c for c in profile.columns.values() if c.name not in self.prose)
        dated = [column for column in profile.columns.values() if column.kind == "date"]
        self._has_dates = bool(dated)
        self.dayfirst = any(column.dayfirst for column in dated)
        self.decimal = "," if any(c.decimal == "," for c in profile.columns.values()) else "."
        quantifiers = SPELLINGS | {word: word for word in scale_for(task)}
        self._phrases = VOCABULARY | {key(s): ("QUANTIFIER", q) for s, q in quantifiers.items()}

    def tokens(self, words: Sequence[Word]) -> list[Token]:
        """The way to cover the words that accounts for the most of them, in the longest pieces."""
        values = list(self._values.find(words))
        spelt = {(m.first, m.last): m.values for m in values if not m.negated}
        candidates = [*self._general(words), *self._named(words)]
        for match in values:
            span = tuple(words[match.first : match.last])
            if not match.needs_column and not self._is_ordinary(span, match.values, match.first):
                token = Token("VALUE", span, values=match.values)
                is_letter = len(span) == 1 == len(span[0].text)
                score = (0.9 if is_letter else 1.1) * match.quality * len(span) + 0.1 * (
                    len(span) - 1
                )
                candidates.append(_Candidate(match.first, match.last, score, token, match.negated))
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
            tokens.append(
                replace(token, values=token.values or spelt.get((chosen.first, last), {}))
            )
            if chosen.negated:
                tokens.append(Token("NOT", token.words, "prefix"))
            last = chosen.first
        return tokens[::-1]

    def vague(self, text: str) -> Vague:
        """A clause for the NLI model, with the columns that it should be shown."""
        tokens = self.tokens(split_words(text)[:_LONGEST_CLAUSE])
        named = [
            t for t in tokens if not (t.partial and (names_rows(t.text) or stem(t.text) in GENERIC))
        ]
        names = [name for token in named for name in token.columns]
        for token in named:
            if token.kind in ("VALUE", "QUOTED") and not set(token.values) & set(names):
                names += token.values
        prose = [name for name, column in self.columns.items() if column.kind == "text"]
        return Vague(text, tuple(dict.fromkeys(names + prose * bool(names))))

    def _is_ordinary(self, span: tuple[Word, ...], values: Values, position: int) -> bool:
        """Whether a value is also a word of the grammar, and so needs a column to claim it."""
        texts = tuple(word.text for word in span)
        if len(span) == 1 and len(texts[0]) > 1 and span[0].raw.isupper() and position:
            coded = any(value.isupper() or " " in value for v in values.values() for value in v)
            if coded and texts[0] not in ("or", "and", "not", "no", "if"):
                return False
        numeric = (found := read_amount(span, 0)) is not None and found[1] == len(span)
        return texts in self._phrases or numeric or (len(span) == 1 and span[0].is_symbol)

    def _general(self, words: Sequence[Word]) -> Iterator[_Candidate]:
        """Readings that need no table."""
        texts = [word.text for word in words]

        def candidate(
            first: int, last: int, kind: str, meaning: Any, worth: float = 1
        ) -> _Candidate:
            token = Token(kind, tuple(words[first:last]), meaning)
            return _Candidate(first, last, worth * (last - first) + 0.1 * (last - first - 1), token)

        for at, text in enumerate(texts):
            yield candidate(at, at + 1, "WORD", None, 0)
            for last in range(at + 1, min(at + _LONGEST_PHRASE, len(texts)) + 1):
                if entry := self._phrases.get(tuple(texts[at:last])):
                    kind, meaning = entry
                    yield candidate(
                        at, last, kind, meaning, 0.5 if kind in ("FILLER", "CUE") else 1
                    )
                    if kind == "TEXT" and (end := _end_of_code(words, last)):
                        yield candidate(last, end, "WORD", None, 2)
            if found := read_amount(words, at, self.decimal):
                yield candidate(at, found[1], "AMOUNT", found[0], 0.99)
                # Its unit may be the name of a column instead: `3 days late`.
                if (found[0].unit or found[0].form == "times") and (
                    bare := read_amount(words[: found[1] - 1], at, self.decimal)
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
            if self._has_dates and text in WEEKDAYS:
                yield candidate(at, at + 1, "CALENDAR", ("weekday", WEEKDAYS[text]), 0.9)
            if self._has_dates and text in MONTHS:
                worth = 1.01 if text == "may" and at and words[at].raw == "May" else 0.9
                yield candidate(at, at + 1, "CALENDAR", ("month", (MONTHS[text],)), worth)
            opens = text in _QUOTES and (at == 0 or words[at - 1].end < words[at].start)
            if opens and text in texts[at + 2 : at + 14]:
                yield self._quoted(words, at, texts.index(text, at + 2) + 1)

    def _quoted(self, words: Sequence[Word], first: int, last: int) -> _Candidate:
        span, inside = tuple(words[first:last]), words[first + 1 : last - 1]
        token = Token("QUOTED", span)
        if len(found := self.tokens(inside)) == 1:
            token = found[0] if found[0].kind in ("COLUMN", "AMOUNT", "DATE") else token
            token = replace(token, words=span, values=found[0].values)
        return _Candidate(first, last, 2.0 * len(span), token)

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
            names = [best.name, *(tied if best.whole else (match.name for match in others))]
            token = Token(
                "COLUMN", span, not tied, tuple(dict.fromkeys(names)), partial=not best.whole
            )
            score = 1.2 * best.weight + 0.1 * (len(span) - 1)
            yield _Candidate(first, last, score, token, best.negated)
        for match in self.target.find(words):
            span = tuple(words[match.first : match.last])
            if not match.negated and not all(word.text in STRUCTURAL for word in span):
                yield _Candidate(
                    match.first, match.last, 1.15 * match.weight, Token("TARGET", span)
                )
