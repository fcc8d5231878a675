"""Whether a sentence gives evidence for the one column that fits a test, or only leaves it over.

A column without evidence is not taken. It is offered to the user as a choice.
"""

from collections.abc import Sequence
from itertools import pairwise

from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.implied import implied_columns
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import DEFINED, PREFIX, Token
from tellwhy.explanations.language.content_words import (
    GENERIC,
    PEOPLE,
    PERIODS,
    ROW_NOUNS,
    is_light,
    is_shifting,
)
from tellwhy.explanations.language.harmless_words import LINKING_VERBS
from tellwhy.explanations.language.thesaurus import COLUMN_SYNONYMS, OF_ANY_ROW
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import likeness, stem, stems
from tellwhy.explanations.rules.thresholds import is_assumed

_PEOPLE = PEOPLE | stems("child, kid, boy, girl, adult, senior, infant, teenager, insured, smoker")
_ABOUT_INCOME_OR_DEBT = stems("earn, owe")
_OF_MANY_THINGS = ("time", "money", "share")
_OF_A_PERSON = PEOPLE | stems("sex, gender")


def has_evidence(name: str, fact: Fact, item: Item, items: Sequence[Item], words: Lexicon) -> bool:
    """`items` are those of the whole condition."""
    column = words.columns[name]
    units = [point.amount.unit for point in fact.points if point.kind == "AMOUNT"]
    if any(unit and UNITS[unit].dimension == "time" and is_assumed(unit, column) for unit in units):
        return False  # nothing tells whether its cells are days, months or years
    tokens = [token for each in items for token in each.tokens]
    mentions = [token for token in tokens if name in token.columns]
    if name not in words.names or any(token.meaning == DEFINED for token in mentions):
        return True
    spoken = [word.text for token in tokens for word in token.words]
    telling = words.names[name].telling
    unspoken = [own for own in telling if not any(_are_alike(word, own) for word in spoken)]
    if _names_another(name, unspoken, item, words):
        return False
    is_its_value = any(name in point.values for point in fact.points if point.kind != "AMOUNT")
    if is_its_value or any(not (token.partial or token.tied) for token in mentions):
        return True
    if column.is_flag:  # `a bill` is no `paperless billing`
        is_denied = any(token.meaning == PREFIX for token in item.tokens)  # `failed inspection`
        return is_denied or telling[0] not in unspoken or stem(telling[0]) in LINKING_VERBS
    if "age" in unspoken:
        return _is_its_age(telling, item, items, words)
    if not mentions:
        # `loans over 5 years` names another thing than `years employed`.
        own = set(map(stem, unspoken)) - OF_ANY_ROW - GENERIC - words.row_nouns
        own |= _ABOUT_INCOME_OR_DEBT & set(map(stem, spoken))
        is_named = len(unspoken) < len(telling)
        is_defined = words.words_in(name) != words.names[name].words
        is_common = any(unit and UNITS[unit].dimension in _OF_MANY_THINGS for unit in units)
        return not (own and is_common) or is_named or is_defined
    # `over 60 at the start of the loan` names a thing, and not its `loan duration`.
    is_a_thing = all(token.stem in ROW_NOUNS for token in mentions)
    is_a_thing &= not (fact.column and fact.test and 0 < fact.column.start - fact.test[-1].end < 2)
    return not (is_a_thing and telling[-1] in unspoken) or name in implied_columns(fact, words)


def _names_another(name: str, unspoken: list[str], item: Item, words: Lexicon) -> bool:
    """`pickup zone` is not the `dropoff zone`, nor `vehicle age` the `age` of a customer."""
    own = words.names[name].words
    for before, token in pairwise(item.tokens):
        is_a_word = before.kind == "WORD" or (before.partial and name not in before.columns)
        is_a_verb = before.is_plural or before.text.endswith(("ed", "ing"))
        if name not in token.columns or not is_a_word or is_a_verb or before.text in own:
            continue
        is_the_row = before.stem in _PEOPLE | words.row_nouns
        if own == ["age"]:
            return not is_the_row
        is_telling = not (is_the_row or is_light(before.text)) or before.text == "total"
        is_of_another = "age" in own and stem(own[0]) not in _PEOPLE | words.row_nouns
        if own[0] in unspoken and (is_telling or is_of_another):
            return True
    return False


def _are_alike(written: str, word: str) -> bool:
    is_a_synonym = stem(word) in COLUMN_SYNONYMS.get(stem(written), ())
    is_a_period = PERIODS.get(written, written) == PERIODS.get(word)
    return is_a_synonym or is_a_period or likeness(written, word) > 0


def _is_its_age(name: list[str], item: Item, items: Sequence[Item], words: Lexicon) -> bool:
    """`cars over 15 years old` is not about the age of their drivers."""
    owners = {stem(word) for word in name if word != "age"}
    before = [token for each in items[: items.index(item) + 1] for token in each.tokens]
    start = item.fact.tokens[0].start if item.fact else 0
    nouns = [token.stem for token in before if token.start <= start and _is_a_noun(token)]
    if not nouns or nouns[-1] in _PEOPLE:
        return owners <= _PEOPLE | words.row_nouns
    are_people = _OF_A_PERSON & (words.all_words | words.row_nouns)
    return nouns[-1] in owners if owners else nouns[-1] in words.row_nouns and not are_people


def _is_a_noun(token: Token) -> bool:
    if token.kind == "VALUE":
        return is_shifting(token.text)  # `the guarantor` is somebody else
    is_open = token.kind == "WORD" or (token.partial and token.text not in ("old", "years"))
    is_plural = token.is_plural and token.stem not in LINKING_VERBS
    return is_open and (token.stem in ROW_NOUNS or is_plural or token.meaning == DEFINED)
