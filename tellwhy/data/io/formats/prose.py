"""Texts without a table around them: one a line, or one a file."""

from collections.abc import Callable, Iterator
from functools import partial

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats.base import Block, Contents
from tellwhy.data.io.formats.text import Lines, Scan, TextFile, split_lines
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import BrokenRow

ONE_TEXT_A_LINE = "lines"

_TEXT = pa.schema({"text": pa.string()})
_DOCUMENT = pa.schema(dict.fromkeys(["file", "folder", "text"], pa.string()))


def check_lines(text: TextFile, options: ReadOptions) -> Contents:
    scan = Scan(text, not options.rejects)
    for lines in scan:
        lines.num_rows = len(_parse(lines))
    return scan.contents(_TEXT, _parse, kind=ONE_TEXT_A_LINE)


def _parse(lines: Lines) -> pa.Table:
    texts = []
    for number, line in enumerate(split_lines(lines.text), lines.first):
        if len(text := line.rstrip("\r\n")) > limits.MAX_CELL_LENGTH:
            lines.broken.append(BrokenRow.of(number, limits.long_cell_problem(), text))
        elif text.strip():
            texts.append(text)
    return pa.table([texts], schema=_TEXT)


def check_document(file: InputFile, read: Callable[[], str]) -> Contents:
    """A file that is one row, as in a folder of emails with a subfolder for each label."""
    content = read()
    if len(content) > limits.MAX_CELL_LENGTH:
        broken = BrokenRow.of(1, limits.long_cell_problem(), content)
        return Contents(_DOCUMENT, [], broken=[broken])
    return Contents(_DOCUMENT, [Block(1, len(content), partial(_read_document, file, read), file)])


def _read_document(file: InputFile, read: Callable[[], str]) -> Iterator[pa.Table]:
    cells = file.name, file.place.parent.name, read().strip()
    yield pa.table([[cell] for cell in cells], schema=_DOCUMENT)
