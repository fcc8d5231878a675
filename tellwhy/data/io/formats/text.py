"""Bytes to lines: which encoding a file is in, and the reader of one text per line."""

import codecs
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import chunked
from tellwhy.data.io.locating import InputFile
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

_BLOCK = 1 << 20
_MARKS = {  # UTF-32's marks come first, as one of them starts with UTF-16's
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: "utf-8",
}
_CONTROL_BYTES = re.compile(rb"[\x01-\x08\x0e-\x1a\x1c-\x1f]")
# Western words hold an accent or two. A run of them is another script, or UTF-8 with a flaw.
_NOT_WESTERN = re.compile(r"[^\x00-\x7f\xa0€…\u2013—“”\u2018\u2019•]{4}|[ÃÂ][\xa1-\xbf]|â€")


@dataclass(frozen=True)
class TextFile:
    file: InputFile
    encoding: str

    @property
    def name(self) -> str:
        return self.file.name

    def lines(self) -> Iterator[str]:
        """Each line with its line end, whichever system wrote it."""
        longest = limits.MAX_LINE_LENGTH
        with self.file.open() as stream:
            text = io.TextIOWrapper(stream, self.encoding, newline="")
            for number, line in enumerate(iter(partial(text.readline, longest + 1), ""), 1):
                if len(line) > longest:
                    raise TellwhyError(
                        f"{self.name}, line {number} is over the limit of {longest:,} "
                        "characters. Put each row on a line of its own."
                    )
                yield line.lstrip("\ufeff")

    def head(self, lines: int) -> list[str]:
        return list(islice(self.lines(), lines))

    def read(self, characters: int) -> str:
        with self.file.open() as stream:
            return io.TextIOWrapper(stream, self.encoding).read(characters).removeprefix("\ufeff")


def open_text(file: InputFile, encoding: str | None) -> TextFile:
    """Settles the encoding on the whole file, as the first accent may come on its last line."""
    with file.open() as stream:
        start = stream.read(4096)
    stated = encoding or _marked_encoding(start)
    if not stated and len(_CONTROL_BYTES.findall(start)) > 4 + len(start) // 20:
        raise TellwhyError(
            f"{file.name} is not text, Parquet or an .xlsx workbook. Save it as one of these; "
            "if it is text, name its --encoding."
        )
    line = _first_undecodable_line(file, stated or "utf-8")
    if line is None:
        return TextFile(file, stated or "utf-8")
    if not stated and _first_undecodable_line(file, "cp1252", _NOT_WESTERN) is None:
        return TextFile(file, "cp1252")
    raise TellwhyError(
        f"{file.name}, line {line} is not {stated or 'UTF-8 or Windows-1252'} text. Save the file "
        "as UTF-8, or name its encoding, as in --encoding windows-1251 or --encoding shift-jis."
    )


def _marked_encoding(start: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    # Without a mark, UTF-16 shows in the zero that accompanies every Latin letter.
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 50:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _first_undecodable_line(
    file: InputFile, encoding: str, implausible: re.Pattern[str] | None = None
) -> int | None:
    decoder = codecs.getincrementaldecoder(encoding)()
    line = 1
    try:
        for block in unpacked_blocks(file):
            text = decoder.decode(block)
            if implausible and (found := implausible.search(text)):
                return line + text.count("\n", 0, found.start())
            line += text.count("\n")
        decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        return line + error.object.count(b"\n", 0, error.start)
    except UnicodeError:
        return line
    return None


def unpacked_blocks(file: InputFile) -> Iterator[bytes]:
    limit = limits.unpacked_limit(file.size)
    with file.open() as stream:
        while block := stream.read(_BLOCK):
            if stream.tell() > limit:
                raise unpacks_too_far(file)
            yield block


def unpacks_too_far(file: InputFile) -> TellwhyError:
    return TellwhyError(
        f"{file.name} unpacks to over {limits.unpacked_limit(file.size):,} bytes, the limit for "
        "a file of its size. If that is right, give its rows as an uncompressed file."
    )


def long_cell_problem() -> tuple[str, str]:
    return f"a cell is over the limit of {limits.MAX_CELL_LENGTH:,} characters", "Shorten it"


class LinesReader:
    """One text per line, as the column `text`."""

    def __init__(self, text: TextFile, rejects: Rejects) -> None:
        self._text = text
        self.schema = pa.schema({"text": pa.string()})
        self.num_rows = sum(1 for _ in self._texts(rejects))

    def batches(self, rows: int) -> Iterator[pa.Table]:
        for chunk in chunked(self._texts(None), rows):
            yield pa.table([chunk], schema=self.schema)

    def _texts(self, rejects: Rejects | None) -> Iterator[str]:
        for number, line in enumerate(self._text.lines(), 1):
            text = line.rstrip("\r\n")
            if len(text) > limits.MAX_CELL_LENGTH:
                if rejects:
                    rejects.add(self._text.name, number, *long_cell_problem(), text)
            elif text.strip():
                yield text
