"""Telling whether texts are in English."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

ENGLISH = "en"

_MOST_TEXTS, _CHARACTERS = 400, 300
# py3langid takes up to 5% of short English texts for other languages, but is never sure of it.
_LEAST_CHANCE, _FOREIGN_SHARE = 0.3, 0.1
_SURE_CHANCE, _SURE_FOREIGN_SHARE, _MINORITY_SHARE = 0.7, 0.03, 0.005


class Languages(NamedTuple):
    main: str  # the commonest other language, unless nearly all of the texts are English
    minority: str | None = None  # beside English, one that a few texts are surely in
    share: float = 0  # of the texts that are not English


def languages_of(texts: Sequence[str]) -> Languages:
    guesses = [_identifier().classify(text[:_CHARACTERS]) for text in texts[:_MOST_TEXTS] if text]
    others, sure = (
        Counter(code for code, chance in guesses if code != ENGLISH and chance >= least)
        for least in (_LEAST_CHANCE, _SURE_CHANCE)
    )

    def is_over(found: Counter[str], share: float) -> bool:
        return found.total() > max(share * len(guesses), len(guesses) > 2)  # one may be a slip

    if is_over(others, _FOREIGN_SHARE) or is_over(sure, _SURE_FOREIGN_SHARE):
        return Languages(others.most_common(1)[0][0], share=others.total() / len(guesses))
    if is_over(sure, _MINORITY_SHARE):
        return Languages(ENGLISH, sure.most_common(1)[0][0], sure.total() / len(guesses))
    return Languages(ENGLISH)


@cache
def _identifier() -> Any:
    from py3langid import langid

    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
