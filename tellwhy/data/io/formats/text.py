"""A text file as runs of whole lines, from any offset."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from tellwhy.data.io import limits
from tellwhy.data.io.decoding import detect_encoding, first_accented_word
from tellwhy.data.io.files import InputFile, resumed
from tellwhy.data.io.formats.base import Note
from tellwhy.errors import TellwhyError

HEAD_BYTES = 1 << 16
_LINE_END = re.compile(rb"\r\n?|\n")
_BYTE_ORDER_MARKS = re.compile("(?<![^\r\n])\ufeff+")  # files that were joined have several


class BadLine(Exception):
    """No row can be read from here on. Its arguments are the line's number and what is wrong."""

    def in_file(self, name: str, first_line: int = 1) -> TellwhyError:
        number, problem = self.args
        return TellwhyError(f"{name}, line {first_line + number - 1} {problem}")


@dataclass(frozen=True)
class TextFile:
    file: InputFile
    encoding: str | None  # None for as long as there has been nothing but ASCII
    note: Note | None = None  # for the user, if the encoding is a guess

    @classmethod
    def open(cls, file: InputFile, encoding: str | None) -> Self:
        if encoding:
            return cls(file, encoding)
        with cls(file, None).window(0) as window:
            return cls(file, None)._detected(window.lines(0, HEAD_BYTES))

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def is_wide(self) -> bool:
        """Whether a line end is other than its ASCII byte. Offsets then count in UTF-8."""
        return b"\n".decode(self.encoding or "ascii", "replace") != "\n"

    @property
    def can_seek(self) -> bool:
        return not (self.file.gzipped or self.is_wide)

    def settled_on(self, content: bytes) -> Self:
        """The first lines that are not ASCII decide the encoding, however late they come."""
        return self if self.encoding or content.isascii() else self._detected(content)

    def _detected(self, content: bytes) -> Self:
        encoding = detect_encoding(content)
        if encoding != "cp1252":
            return replace(self, encoding=encoding)
        template = (
            "%s is not Unicode, and was read as Windows-1252, which gives '%s'. If that is wrong, "
            "name its encoding, as in --encoding windows-1250 or --encoding shift-jis."
        )
        word = first_accented_word(content.decode(encoding, "replace"))
        return replace(self, encoding=encoding, note=(template, self.name, word))

    def decode(self, content: bytes) -> str:
        encoding = "utf-8" if self.is_wide else self.encoding or "utf-8"
        try:
            text = content.decode(encoding)
        except UnicodeDecodeError as error:
            number = len(_LINE_END.findall(error.object, 0, error.start)) + 1
            raise BadLine(number, self._is_not_text()) from None
        return _BYTE_ORDER_MARKS.sub("", text) if "\ufeff" in text else text

    def _is_not_text(self) -> str:
        return (
            f"is not text in {self.encoding or 'UTF-8'}. Save the file as UTF-8, Parquet or .xlsx, "
            "or name its encoding, as in --encoding windows-1251 or --encoding shift-jis."
        )

    @contextmanager
    def window(self, start: int) -> Iterator["Window"]:
        """For reading from `start` onwards."""
        key = self.file, self.is_wide and self.encoding
        with self.file.reading(), resumed(key, start, partial(Window, self)) as window:
            try:
                yield window
            except UnicodeError:
                raise TellwhyError(f"{self.name} {self._is_not_text()}") from None

    def head(self, size: int = HEAD_BYTES, lines: int = 0) -> tuple[Self, bytes, str]:
        """The file's start, as stored and decoded: that many bytes and lines, if it has them."""
        with self.window(0) as window:
            content = window.lines(0, size)
            while len(content) >= size and lines and len(content.splitlines()) < lines:
                content = window.lines(0, size := 2 * len(content))
        settled = self.settled_on(content)
        try:
            return settled, content, settled.decode(content)
        except BadLine as bad:
            raise bad.in_file(self.name) from None


class Window:
    """A file's bytes, of which it holds those from the last offset that was asked for."""

    def __init__(self, text: TextFile) -> None:
        self.position = 0
        self._text = text
        self._held = b""
        self._ended = False
        self._stream = text.file.stream()
        self._wide = None
        if text.is_wide:
            self._wide = io.TextIOWrapper(self._stream, text.encoding, newline="")

    @property
    def is_spent(self) -> bool:
        return self._ended or self._text.can_seek

    def close(self) -> None:
        self._stream.close()

    def read(self, start: int, size: int) -> bytes:
        while start > self.position + len(self._held) and not self._ended:
            self.position, self._held = self.position + len(self._held), b""
            if self._text.can_seek:
                self.position = self._stream.seek(min(start, self._text.file.size))
                self._ended = self.position < start
            else:
                self._held = self._more(min(start - self.position, 1 << 22))
        self.position, self._held = start, self._held[start - self.position :]
        while len(self._held) < size and not self._ended:
            self._held += self._more(min(size - len(self._held), 1 << 26))
        return self._held[:size]

    def lines(self, start: int, size: int) -> bytes:
        """At least `size` bytes, up to the end of a line. A runaway line is cut."""
        extra = 4096
        while True:
            content = self.read(start, size + extra)
            found = _LINE_END.search(content, size - 1)
            if found and found.end() < len(content):
                return content[: found.end()]
            if len(content) < size + extra or extra > 4 * limits.MAX_LINE_LENGTH:
                return content
            extra *= 2

    def _more(self, size: int) -> bytes:
        content = self._wide.read(size).encode() if self._wide else self._stream.read(size)
        file = self._text.file
        if file.gzipped and self._stream.tell() > limits.unpacked_limit(file.size):
            raise limits.unpacks_too_far(file.name, file.size)
        self._ended = not content
        return content


def split_lines(text: str) -> list[str]:
    """Each line with its line end, whichever system wrote it."""
    return io.StringIO(text, newline="").readlines()


def count_lines(text: str) -> int:
    ends = text.count("\n") + (text.count("\r") - text.count("\r\n") if "\r" in text else 0)
    return ends + (text[-1:] not in "\r\n")


def check_line_lengths(text: str) -> None:
    if len(text) > limits.MAX_LINE_LENGTH:
        for number, line in enumerate(split_lines(text), 1):
            if len(line) > limits.MAX_LINE_LENGTH:
                raise BadLine(
                    number,
                    f"is over the limit of {limits.MAX_LINE_LENGTH:,} characters. "
                    "Put each row on a line of its own.",
                )
