"""Telling a guideline about what a text means from a test of a table's cells."""

from itertools import pairwise

from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.language.words import phrases, split_words, stem
from tellwhy.explanations.rules.conditions import (
    Absent,
    Condition,
    HasText,
    Vague,
    columns_of,
    leaves,
)

_COMMUNICATING = frozenset(
    map(
        stem,
        phrases(
            """say, said, mention, ask, complain, complaint, sound, describe, talk, tell, told,
            write, wrote, written, explain, express, discuss, threaten, praise, thank, apologise,
            apologize, demand, admit, imply, suggest, refer, about, regarding, concerning, tone,
            wording, language, angry, rude, polite, upset, abusive, sarcastic, frustrated, want"""
        ),
    )
)


def prose_columns(text: str, lexicon: Lexicon) -> tuple[str, ...]:
    """The prose columns that a clause is about. There are none if it is about other cells."""
    words = split_words(text)
    tokens = lexicon.tokens(words)
    named = [name for token in tokens if not token.partial for name in token.columns]
    if own := [name for name in named if name in lexicon.prose]:
        return tuple(dict.fromkeys(own))
    if lexicon.is_text:
        return lexicon.prose
    measures = named or any(token.kind in ("AMOUNT", "DATE") for token in tokens)
    speaks = any(stem(word.text) in _COMMUNICATING for word in words)
    return lexicon.prose if speaks and not measures else ()


def names_a_topic(text: str) -> bool:
    """`Texts about missing parcels` are not missing, while `about 30 words` is a length."""
    return any(
        word.text in ("about", "regarding", "concerning") and not following.is_numeral
        for word, following in pairwise(split_words(text))
    )


def has_a_firm_test(condition: Condition, sentence: str, lexicon: Lexicon) -> bool:
    """Whether a part tests another column, or searches for words that the sentence quotes."""
    return any(
        _is_quoted(leaf.text, sentence)
        if isinstance(leaf, HasText) and leaf.column in lexicon.prose
        else not set(columns_of(leaf)) <= set(lexicon.prose)
        for leaf in leaves(condition)
        if not isinstance(leaf, Vague | Absent)
    )


def _is_quoted(text: str, sentence: str) -> bool:
    return any(f"{mark}{text}" in sentence for mark in "\"'`\u2018\u201c")
