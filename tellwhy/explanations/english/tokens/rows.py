"""Telling a noun for all of a table's rows, as `orders` is, from one for some of them."""

from collections.abc import Sequence

from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import DEFINED, Token, kind_at
from tellwhy.explanations.language.content_words import (
    KINDS_OF_ROW,
    ROW_NOUNS,
    is_describing,
    is_shifting,
    names_rows,
)
from tellwhy.explanations.language.dictionary import parts_of_speech, singular

_ARTICLES = ("a", "an", "any", "the", "each", "every")
_OF_PEOPLE = ("er", "or", "ist", "ic", "ee", "ent", "ant", "an")  # `smokers`, `veterans`


def is_row_noun(token: Token, lexicon: Lexicon) -> bool:
    if token.stem in lexicon.row_nouns or (token.kind, token.meaning) == ("WORD", DEFINED):
        return True
    if token.stem not in ROW_NOUNS or (token.values and not token.is_plural):
        return False
    if token.stem in lexicon.all_words:
        return True
    may_be_a_value = not names_rows(token.words[-1].text) and lexicon.has_plural_values
    return not (may_be_a_value or _is_a_name(token) or _is_one_kind(token, lexicon))


def could_name_the_rows(tokens: Sequence[Token], at: int, lexicon: Lexicon) -> bool:
    """Whether a noun that no list has can only be for all the rows, as no column could hold it."""
    token, word = tokens[at], tokens[at].words[-1].text
    if token.values or token.stem in ROW_NOUNS or is_describing(word) or is_shifting(word):
        return False
    parts = parts_of_speech(word) or {"NOUN"}
    if "NOUN" not in parts or "ADJ" in parts or not word.isalpha() or _is_a_name(token):
        return False
    if not _is_a_head(tokens, at):
        return False
    if token.stem in lexicon.all_words or lexicon.is_text:
        return True
    is_a_person = word.removesuffix("s").endswith(_OF_PEOPLE)
    return not (is_a_person or lexicon.could_hold(word) or _is_one_kind(token, lexicon))


def _is_a_name(token: Token) -> bool:
    return token.words[-1].raw.istitle() and not token.words[-1].opens_a_sentence


def _is_one_kind(token: Token, lexicon: Lexicon) -> bool:
    """Beside cells that say `retired`, `students` are one kind of row."""
    return any(token.stem in kinds and kinds & lexicon.value_words for kinds in KINDS_OF_ROW)


def _is_a_head(tokens: Sequence[Token], at: int) -> bool:
    """Whether the noun stands alone, and is no part of a longer name."""
    is_plural = tokens[at].is_plural or singular(tokens[at].text) not in (None, tokens[at].text)
    is_a_modifier = kind_at(tokens, at + 1) == "COLUMN" and not (
        is_plural and "VERB" in parts_of_speech(tokens[at + 1].text)
    )
    if kind_at(tokens, at - 1) == "WORD" or is_a_modifier:
        return False
    has_an_article = at > 0 and tokens[at - 1].text in _ARTICLES
    goes_on = kind_at(tokens, at + 1) == "WORD" and not tokens[at + 1].text.endswith(
        ("s", "ed", "ing")
    )
    return is_plural or (has_an_article and not goes_on)
