"""Bytes to text: chardet names the encoding, and the user hears of it unless it is Unicode."""

import logging
import re
from pathlib import Path

from tellwhy.data.io.guarding import note_input
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

# Offered more code pages, chardet takes a short table's `Núñez` for Japanese and `£5` for Russian.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def detect_encoding(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content, include_encodings=_ENCODINGS, max_bytes=len(content) + 1, compat_names=False
    )
    return found["encoding"] or "utf-8"  # none is named for binary data


def describe_guess(content: bytes, encoding: str) -> str | None:
    """Names a word by which the user can tell whether the encoding is the right one."""
    if encoding.startswith("utf"):
        return None
    word = re.search(rb"\w{0,20}[\x80-\xff][\w\x80-\xff]{0,20}", content)
    shown = f", which gives '{word[0].decode(encoding, 'replace')}'" if word else ""
    return f"is not Unicode, and was read as Windows-1252{shown}"


def read_text(path: Path) -> str:
    """A small file that a person wrote, such as a task or its explanations."""
    note_input(path)
    content = path.read_bytes()
    encoding = detect_encoding(content)
    if guess := describe_guess(content, encoding):
        logger.warning("%s %s. If that is wrong, save it as UTF-8.", path, guess)
    try:
        return content.decode(encoding)
    except UnicodeError:
        raise TellwhyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
