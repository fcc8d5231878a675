"""Telling whether texts are in English."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

ENGLISH = "en"

_PASSAGES, _TEXTS_A_PASSAGE = 40, 5  # one short text alone is often taken for another language
_CHARACTERS = 300  # of each text
_LEAST_CHARACTERS, _LEAST_CHANCE = 40, 0.99
_ENGLISH_SHARE = 2 / 3


def language_of(texts: Sequence[str]) -> str:
    """The code of the commonest other language, if over a third of the texts are not English."""
    starts = [text[:_CHARACTERS] for text in texts[: _PASSAGES * _TEXTS_A_PASSAGE]]
    passages = (
        " ".join(starts[at : at + _TEXTS_A_PASSAGE])
        for at in range(0, len(starts), _TEXTS_A_PASSAGE)
    )
    guesses = (_identifier().classify(p) for p in passages if len(p) >= _LEAST_CHARACTERS)
    counts = Counter(code if chance >= _LEAST_CHANCE else ENGLISH for code, chance in guesses)
    if counts[ENGLISH] >= _ENGLISH_SHARE * counts.total():
        return ENGLISH
    del counts[ENGLISH]
    return counts.most_common(1)[0][0]


@cache
def _identifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
