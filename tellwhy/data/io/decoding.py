"""Bytes to text. chardet names the encoding."""

import logging
import re
from pathlib import Path

from tellwhy.data.io.guarding import note_input
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

# Offered more code pages, chardet reads a short table's `café` as Cyrillic or Hebrew.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_WORD = re.compile(r"(?:\w|[^\x00-\x7f])+")


def detect_encoding(content: bytes) -> str | None:
    """None for bytes that decide nothing, such as plain ASCII."""
    import chardet

    encoding = chardet.detect(
        content,
        include_encodings=_ENCODINGS,
        max_bytes=len(content) + 1,
        compat_names=False,
        no_match_encoding=None,
    )["encoding"]
    return None if encoding == "ascii" else encoding


def first_accented_word(text: str) -> str:
    """By which a user can tell whether the right encoding was taken."""
    if not (accent := re.search(r"[^\x00-\x7f]", text)):
        return ""
    around = text[max(0, accent.start() - 20) : accent.end() + 20]
    return next(word for word in _WORD.findall(around) if not word.isascii())


def read_text(path: Path) -> str:
    """A small file that a person wrote, such as a task or its explanations."""
    note_input(path)
    content = path.read_bytes()
    encoding = detect_encoding(content)
    try:
        text = content.decode(encoding or "utf-8")
    except UnicodeError:
        raise TellwhyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    if encoding == "cp1252":
        logger.warning(
            "%s is not Unicode, and was read as Windows-1252, which gives '%s'. "
            "If that is wrong, save it as UTF-8.",
            path,
            first_accented_word(text),
        )
    return text
