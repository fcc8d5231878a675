"""What English dictionaries know of a word. Each loads when it is first needed, in 0.3 s."""

from collections.abc import Container
from functools import cache, lru_cache


def is_word(word: str) -> bool:
    """Names of countries and the like count as words."""
    return word in _spellings()


def is_noun(word: str) -> bool:
    return "NOUN" in parts_of_speech(word)


def is_adjective(word: str) -> bool:
    return "ADJ" in parts_of_speech(word)


def parts_of_speech(word: str) -> frozenset[str]:
    """Of NOUN, VERB, ADJ and ADV, all that the word can be. None for a rare word or a name."""
    return frozenset(_entries(word))


def lemmas(word: str) -> frozenset[str]:
    return frozenset(lemma for found in _entries(word).values() for lemma in found)


@lru_cache(maxsize=65536)
def _entries(word: str) -> dict[str, tuple[str, ...]]:
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


@cache
def _spellings() -> Container[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker())
