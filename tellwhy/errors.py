"""Errors that are shown as one message, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class TellwhyError(Exception):
    """A mistake in what the user gave. Its message says where it is and how to mend it."""


class WorkerError(RuntimeError):
    """A Ray worker failed, and failed again when retried. Checkpoints are intact."""


def last_line(error: BaseException) -> str:
    """The cause, from an error whose text is a remote traceback."""
    return (str(error).strip() or type(error).__name__).splitlines()[-1]


def nearest(word: str, choices: Iterable[str]) -> str | None:
    """The choice that `word` is most likely a misspelling of, if any is close."""
    by_folded = {choice.casefold(): choice for choice in choices}
    matches = get_close_matches(word.casefold(), by_folded, n=1, cutoff=0.6)
    return by_folded[matches[0]] if matches else None


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or else lists them."""
    choices = list(choices)
    if match := nearest(word, choices):
        return f"Did you mean '{match}'?"
    return f"Choose from: {', '.join(choices[:30])}."
