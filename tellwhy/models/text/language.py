"""Telling whether texts are in English."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

ENGLISH = "en"

_MOST_TEXTS, _CHARACTERS = 400, 300
_LEAST_CHANCE = 0.3  # of a short text, py3langid's wrong guesses stay below this
_FOREIGN_SHARE = 0.1  # English slang and jargon are taken for other languages in up to 0.05


def language_of(texts: Sequence[str]) -> str:
    """The code of the commonest other language, unless nearly all of the texts are English."""
    guesses = [_identifier().classify(text[:_CHARACTERS]) for text in texts[:_MOST_TEXTS] if text]
    others = Counter(
        code for code, chance in guesses if code != ENGLISH and chance >= _LEAST_CHANCE
    )
    is_foreign = others.total() > max(
        _FOREIGN_SHARE * len(guesses), len(guesses) > 2
    )  # one may be a slip
    return others.most_common(1)[0][0] if is_foreign else ENGLISH


@cache
def _identifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
