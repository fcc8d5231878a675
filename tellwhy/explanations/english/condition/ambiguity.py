"""The glossary entries that might settle a part of a condition which could not be read."""

from collections.abc import Collection, Iterator, Sequence

from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.meanings import comparison_of, possession
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token, quote
from tellwhy.explanations.language.dictionary import singular
from tellwhy.explanations.language.thesaurus import SPANS_OF_TIME
from tellwhy.explanations.language.words import abbreviates, stem, stems
from tellwhy.explanations.rules.conditions import IsYes, OneOf, all_of, negation
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.rules.thresholds import is_assumed

Entry = tuple[str, str, str]  # a section of the glossary, a key, and its value if it can be known

# The units that a column may be in, if a sentence measures it in this one.
_LIKELY_UNITS = {
    "sec": ["seconds"], "min": ["minutes", "seconds"], "h": ["hours", "minutes"], "day": ["days"],
    "week": ["weeks", "days"], "month": ["months", "years"], "year": ["years", "months"],
    "mi": ["miles", "km"], "km": ["km", "miles"],
}  # fmt: skip


def entries_for(
    group: Sequence[Item], stopping: Sequence[Token], sentence: str, lexicon: Lexicon
) -> Iterator[Entry]:
    """These are candidates. `tellwhy check` reads the sentence with each, to see what it gives."""
    for item in group:
        if item.fact and item.rivals and not (item.condition or item.dropped):
            units = list(_for_a_unit(item.fact, item.rivals, lexicon)) * (len(item.rivals) == 1)
            yield from units or _for_rivals(item, item.fact, stopping, sentence, lexicon)
        elif item.fact and not item.dropped:
            yield from _for_an_order(item, item.fact, stopping, lexicon)
            yield from () if item.condition else _for_a_unit(item.fact, (), lexicon)
    yield from _for_initials(group[0].tokens, stopping, sentence, lexicon)
    for token in stopping:
        if token.kind == "HEDGE" and token.columns:
            yield from _for_only(token, sentence, lexicon)
    is_clear = all(item.condition or item.dropped or not item.fact for item in group)
    if is_clear and group[0].opens and [token.kind for token in stopping] == ["WORD"]:
        yield from (("rows", noun, "") for noun in [singular(stopping[0].text)] if noun)


def _for_rivals(
    item: Item, fact: Fact, stopping: Sequence[Token], sentence: str, lexicon: Lexicon
) -> Iterator[Entry]:
    """The word to define is the column's, or the verb before the test, or else the whole test."""
    before = item.words_before()
    verbs = [t for t in before[-3:] if (t in stopping or t.partial) and not t.is_plural]
    word = [fact.column] if fact.column else verbs
    test = [t for t in (*before[-1:], *fact.tokens) if t.kind == "PREP" or t in fact.test]
    for name, condition in item.rivals.items():
        if word and name in lexicon.columns:
            yield "words", quote(sentence, word).lower(), name
        elif test:
            yield "words", quote(sentence, test), as_when(condition, lexicon.profile)


def _for_an_order(
    item: Item, fact: Fact, stopping: Sequence[Token], lexicon: Lexicon
) -> Iterator[Entry]:
    if not fact.test or comparison_of(fact).operator in ("=", "!="):
        return
    valued = [name for point in fact.points if point.kind != "AMOUNT" for name in point.values]
    named = [name for token in stopping for name in token.columns] if valued else []
    for name in named or ([] if item.condition else valued):
        if lexicon.columns[name].kind == "category" and not lexicon.columns[name].order:
            yield "order", name, ""


def _for_a_unit(fact: Fact, fitting: Collection[str], lexicon: Lexicon) -> Iterator[Entry]:
    written = [point.amount.unit or "" for point in fact.points[-1:] if point.kind == "AMOUNT"]
    for name in fitting or (fact.column.columns if fact.column else lexicon.columns):
        column = lexicon.columns[name]
        nouns = stems("distance, mileage") if written in (["mi"], ["km"]) else SPANS_OF_TIME
        is_meant = fact.column or fitting or nouns & set(map(stem, lexicon.words_in(name)))
        is_open = written and written[0] and is_assumed(written[0], column)
        if is_open and is_meant and name in lexicon.columns and column.kind == "number":
            yield from (("units", name, unit) for unit in _LIKELY_UNITS.get(written[0], []))


def _for_initials(
    tokens: Sequence[Token], stopping: Sequence[Token], sentence: str, lexicon: Lexicon
) -> Iterator[Entry]:
    """`BMI` may be the `body mass index`, and `human resources` the value `HR`."""
    starts = [at for at, token in enumerate(tokens) if token.kind != "FILLER"]
    spans = (tokens[at : at + size] for at in starts for size in (1, 2, 3, 4))
    for phrase in dict.fromkeys(quote(sentence, span) for span in spans if stopping):
        if not any(quote(sentence, [token]) in phrase for token in stopping):
            continue
        for name, column in lexicon.columns.items():
            if abbreviates(phrase, name):
                yield "words", phrase, name
            for value in column.values[:60] if column.kind == "category" else ():
                if abbreviates(phrase, value):
                    yield "words", phrase, as_when(OneOf(name, (value,)), lexicon.profile)


def _for_only(token: Token, sentence: str, lexicon: Lexicon) -> Iterator[Entry]:
    """`phone-only` may just mean a phone, or may rule out the other columns of its kind."""
    name, names = token.columns[0], lexicon.names
    kin = [other for other in names if names[other].words[-1:] == lexicon.words_in(name)[-1:]]
    had = (possession(lexicon.columns[other]) for other in kin if other != name)
    alone = all_of([IsYes(name), *(negation(each) for each in had if each)])
    for condition in (alone, IsYes(name)) if alone != IsYes(name) else ():
        yield "words", quote(sentence, [token]).lower(), as_when(condition, lexicon.profile)
