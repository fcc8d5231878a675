"""What English dictionaries know of a word. Each loads when it is first needed, in 0.3 s."""

from collections.abc import Mapping
from functools import cache, lru_cache


def is_word(word: str) -> bool:
    """Names of countries and the like count as words."""
    return word in _spellings()


def is_noun(word: str) -> bool:
    return "NOUN" in parts_of_speech(word)


def is_adjective(word: str) -> bool:
    return "ADJ" in parts_of_speech(word)


def is_an_event(noun: str) -> bool:
    """Whether a noun is for something that happens: by its ending, or as it is often a verb."""
    from lemminflect import getInflection

    word = singular(noun) or noun
    if word.endswith(("tion", "sion")) or "VERB" not in parts_of_speech(word):
        return word.endswith(("tion", "sion"))
    uses = _spellings()
    as_a_verb = sum(
        uses.get(form, 0) for tag in ("VBD", "VBG") for form in getInflection(word, tag)
    )
    return 2 * as_a_verb > uses.get(word, 0)


def parts_of_speech(word: str) -> frozenset[str]:
    """Of NOUN, VERB, ADJ and ADV, all that the word can be. None for a rare word or a name."""
    return frozenset(_entries(word))


def singular(noun: str) -> str | None:
    """None if the dictionary does not know the word as a noun."""
    return next(iter(_entries(noun).get("NOUN", ())), None)


def lemmas(word: str) -> frozenset[str]:
    return frozenset(lemma for found in _entries(word).values() for lemma in found)


@lru_cache(maxsize=65536)
def _entries(word: str) -> dict[str, tuple[str, ...]]:
    from lemminflect import getAllLemmas

    return dict(getAllLemmas(word))


@cache
def _spellings() -> Mapping[str, int]:
    """Each word, and how often it is used."""
    from spellchecker import SpellChecker

    return dict(SpellChecker().word_frequency.dictionary)
