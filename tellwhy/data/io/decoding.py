"""Bytes to text: chardet names the encoding, and the user hears of it unless it is Unicode."""

import io
import logging
import re
from functools import partial
from pathlib import Path
from typing import BinaryIO

from tellwhy.data.io.guarding import note_input
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

# Offered more code pages, chardet takes a short table's `Núñez` for Japanese and `£5` for Russian.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CHUNK = 1 << 18
_ACCENTED_WORD = re.compile(rb"\w{0,20}[\x80-\xff][\w\x80-\xff]{0,20}")


def find_encoding(stream: BinaryIO) -> tuple[str, str | None]:
    """Its name and, if it is a guess, a clause with a word by which the user can check it."""
    import chardet

    # chardet looks only at the start of what it is given, and the first accent may come last.
    chunks = iter(partial(stream.read, _CHUNK), b"")
    sample = next((each for each in chunks if not each.isascii() or b"\0" in each), b"")
    sample += stream.read(_CHUNK)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, max_bytes=2 * _CHUNK, compat_names=False
    )
    encoding = found["encoding"] or "utf-8"  # none is named for binary data
    if encoding != "cp1252" or not (word := _ACCENTED_WORD.search(sample)):
        return encoding, None
    shown = word[0].decode(encoding, "replace")
    return encoding, f"is not Unicode, and was read as Windows-1252, which gives '{shown}'"


def read_text(path: Path) -> str:
    """A small file that a person wrote, such as a task or its explanations."""
    note_input(path)
    content = path.read_bytes()
    encoding, guess = find_encoding(io.BytesIO(content))
    if guess:
        logger.warning("%s %s. If that is wrong, save it as UTF-8.", path, guess)
    try:
        return content.decode(encoding)
    except UnicodeError:
        raise TellwhyError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
