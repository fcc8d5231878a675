"""Texts without a table around them: one a line, or one a file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import pyarrow as pa

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import Contents, Note
from tellwhy.data.io.formats.hints import Evidence
from tellwhy.data.io.formats.scanning import Findings
from tellwhy.data.io.formats.text import TextFile, split_lines
from tellwhy.data.io.rejects import MAX_KEPT_LENGTH, BrokenRow

_DOCUMENT = pa.schema(dict.fromkeys(["file", "folder", "text"], pa.string()))


class Lines:
    """One text a line, as the column `text`."""

    kind = "lines"
    schema = pa.schema({"text": pa.string()})

    def survey(self, lines: str, ahead: Iterator[str]) -> Findings:
        texts, broken = self._split(lines)
        return Findings(len(texts), broken)

    def settle(
        self, name: str, details: Sequence[tuple[int, Any]], evidence: Evidence
    ) -> tuple[Self, list[Note]]:
        return self, []

    def parse(self, lines: str) -> pa.Table:
        return pa.table([self._split(lines)[0]], schema=self.schema)

    @staticmethod
    def _split(lines: str) -> tuple[list[str], list[BrokenRow]]:
        texts, broken = [], []
        for number, line in enumerate(split_lines(lines), 1):
            if len(text := line.rstrip("\r\n")) > limits.MAX_CELL_LENGTH:
                broken.append(
                    BrokenRow(number, *limits.long_cell_problem(), text[:MAX_KEPT_LENGTH])
                )
            elif text.strip():
                texts.append(text)
        return texts, broken


@dataclass(frozen=True)
class Document:
    """A file that is one row, as in a folder of emails with a subfolder for each label."""

    text: TextFile
    size: int
    num_rows = 1

    def tables(self, start: int, stop: int) -> Iterator[pa.Table]:
        content = _read_whole(self.text)[1].strip()
        cells = self.text.name, self.text.file.place.parent.name, content
        yield pa.table([[cell] for cell in cells], schema=_DOCUMENT)


def check_document(text: TextFile) -> Contents:
    text, content = _read_whole(text)
    if len(content) > limits.MAX_CELL_LENGTH:
        broken = BrokenRow(1, *limits.long_cell_problem(), content[:MAX_KEPT_LENGTH])
        return Contents(_DOCUMENT, [], broken=[broken])
    notes = [text.note] if text.note else []
    return Contents(_DOCUMENT, [Document(text, len(content))], notes=notes)


def _read_whole(text: TextFile) -> tuple[TextFile, str]:
    text, _, content = text.head(4 * limits.MAX_CELL_LENGTH + 8)  # past the limit in any script
    return text, content.replace("\r\n", "\n").replace("\r", "\n")
