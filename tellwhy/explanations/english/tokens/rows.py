"""Telling a noun for all of a table's rows, as `orders` is, from one for some of them."""

from collections.abc import Sequence

from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.content_words import (
    KINDS_OF_ROW,
    ROW_NOUNS,
    is_describing,
    is_plural,
    is_shifting,
    names_rows,
)
from tellwhy.explanations.language.dictionary import parts_of_speech
from tellwhy.explanations.language.words import stem

_OF_PEOPLE = ("er", "or", "ist", "ic", "ee", "ent", "ant", "an", "man")


def is_row_noun(token: Token, lexicon: Lexicon) -> bool:
    word = token.words[-1]
    base = stem(word.text)
    if base in lexicon.row_nouns:
        return True
    is_capital = word.raw.istitle() and not word.opens_a_sentence
    may_be_a_value = bool(token.values) and not is_plural(word.text)
    if base not in ROW_NOUNS or may_be_a_value or (is_capital and base not in lexicon.all_words):
        return False
    # Beside cells that say `retired`, `students` are one kind of row.
    is_a_kind = any(base in kinds and kinds & lexicon.value_words for kinds in KINDS_OF_ROW)
    is_common = names_rows(word.text) or base in lexicon.all_words
    return base in lexicon.all_words or not (
        is_a_kind or (lexicon.has_plural_values and not is_common)
    )


def could_name_the_rows(tokens: Sequence[Token], at: int, lexicon: Lexicon) -> bool:
    """Whether a noun that no list has can only be for all the rows, as none is of any one kind."""
    token = tokens[at]
    word = token.words[-1]
    base = stem(word.text)
    if token.values or is_describing(word.text) or is_shifting(word.text) or base in ROW_NOUNS:
        return False
    has_article = any(
        t.text in ("a", "an", "any", "the", "each", "every") for t in tokens[at - 1 : at]
    )
    parts = parts_of_speech(word.text)
    is_a_noun = ("NOUN" in parts or not parts) and "ADJ" not in parts and word.text.isalpha()
    is_head = is_plural(word.text) or (
        has_article
        and all(
            t.kind != "WORD" or t.text.endswith(("s", "ed", "ing")) for t in tokens[at + 1 : at + 2]
        )
    )
    is_head &= not any(t.kind == "COLUMN" for t in tokens[at + 1 : at + 2]) and not any(
        t.kind == "WORD" for t in tokens[at - 1 : at]
    )
    if not is_a_noun or not is_head or (word.raw.istitle() and not word.opens_a_sentence):
        return False
    if base in lexicon.all_words or lexicon.is_text:
        return True
    is_a_person = word.text.removesuffix("s").endswith(_OF_PEOPLE)
    is_a_kind = any(base in kinds for kinds in KINDS_OF_ROW) and any(
        base in kinds and kinds & lexicon.value_words for kinds in KINDS_OF_ROW
    )
    return not (is_a_person or is_a_kind or lexicon.has_kinds)
