"""The words of a text that an explanation points to."""

from tellwhy.explanations.positions import QUOTED
from tellwhy.models.text.passages import words

_SHORTEST_TELLING_WORD = 4


def quoted(explanation: str) -> list[str]:
    """What it puts in quotation marks."""
    return [match[match.lastindex or 0].strip() for match in QUOTED.finditer(explanation)]


def cues(explanation: str, text: str) -> list[str]:
    """What it quotes; if nothing, the longer words that it shares with the text it explains."""
    if phrases := [phrase for phrase in quoted(explanation) if words(phrase)]:
        return phrases
    in_text = set(words(text))
    shared = (word for word in words(explanation) if word in in_text)
    return list(dict.fromkeys(word for word in shared if len(word) >= _SHORTEST_TELLING_WORD))


def occurs(phrase: str, text: str) -> bool:
    return f" {' '.join(words(phrase))} " in f" {' '.join(words(text))} "
