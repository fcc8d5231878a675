"""Checking a text file in spans of bytes, which can go to different workers.

A span is taken to begin at its first line. If the span before it ends elsewhere, because a quoted
cell ran across the cut, it is checked again from there. So the result is that of one pass.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import pyarrow as pa

from tellwhy.data.io.formats.base import Block, Contents, Note
from tellwhy.data.io.formats.hints import Evidence
from tellwhy.data.io.formats.text import (
    BadLine,
    TextFile,
    Window,
    check_line_lengths,
    count_lines,
    split_lines,
)
from tellwhy.data.io.rejects import BrokenRow

BLOCK_BYTES = 1 << 21
SPAN_BYTES = 1 << 23


@dataclass
class Findings:
    """Of one block. Its lines are numbered from 1."""

    num_rows: int
    broken: list[BrokenRow]
    details: Any = None  # for the format's own `settle`
    evidence: Evidence = field(default_factory=Evidence)
    lines_ahead: int = 0  # how many of the following lines its last row took


class LineFormat(Protocol):
    @property
    def kind(self) -> str: ...

    @property
    def schema(self) -> pa.Schema:
        """Known once it is settled."""

    def survey(self, lines: str, ahead: Iterator[str]) -> Findings: ...

    def settle(
        self, name: str, details: Sequence[tuple[int, Any]], evidence: Evidence
    ) -> tuple["LineFormat", list[Note]]:
        """The format that reads the whole file, given each block's first line and details."""

    def parse(self, lines: str) -> pa.Table: ...


@dataclass(frozen=True)
class TextBlock:
    text: TextFile
    format: LineFormat
    offset: int
    size: int
    num_rows: int

    def tables(self, start: int, stop: int) -> Iterator[pa.Table]:
        with self.text.window(self.offset) as window:
            lines = self.text.decode(window.read(self.offset, self.size))
        yield self.format.parse(lines).slice(start, stop - start)


@dataclass
class Span:
    text: TextFile
    start: int
    end: int
    lines: int = 0
    blocks: list[tuple[int, int, int, Findings]] = field(default_factory=list)  # offset, size, line
    bad_line: BadLine | None = None
    has_failed: bool = False

    def take_block(self, window: Window, format: LineFormat, size: int) -> bool:
        """Surveys about `size` more bytes, if the file has any."""
        if not (content := window.lines(self.end, size)):
            return False
        lines = self._decode(content)
        count = count_lines(lines)
        found = format.survey(lines, self._lines_after(window, len(content), count))
        if found.lines_ahead:
            count += found.lines_ahead
            while len(split := content.splitlines(keepends=True)) < count:
                content = window.lines(self.end, 2 * len(content))
            content = b"".join(split[:count])
        self.blocks.append((self.end, len(content), self.lines, found))
        self.end += len(content)
        self.lines += count
        return True

    def _lines_after(self, window: Window, size: int, count: int) -> Iterator[str]:
        while len(content := window.lines(self.end, 2 * size + 4096)) > size:
            lines = split_lines(self._decode(content))
            yield from lines[count:]
            size, count = len(content), len(lines)

    def _decode(self, content: bytes) -> str:
        self.text = self.text.settled_on(content)
        check_line_lengths(lines := self.text.decode(content))
        return lines


def _survey(
    text: TextFile, format: LineFormat, cut: int, stop: int | None, is_exact: bool, strict: bool
) -> Span:
    """The rows that begin from `cut`, or from the first line after it, and before `stop`."""
    with text.window(cut if is_exact else cut - 1) as window:
        start = cut if is_exact else cut - 1 + len(window.lines(cut - 1, 1))
        span = Span(text, start, start)
        try:
            while (size := BLOCK_BYTES if stop is None else min(BLOCK_BYTES, stop - span.end)) > 0:
                if not span.take_block(window, format, size):
                    break
                if strict and (broken := span.blocks[-1][3].broken):
                    del broken[1:]
                    span.has_failed = True
                    break
        except BadLine as bad:
            span.bad_line, span.has_failed = bad, True
    return span


class Scan:
    """The check of one file. If it is `strict`, it goes no further than the first broken row."""

    def __init__(
        self, text: TextFile, format: LineFormat, strict: bool, offset: int = 0, line: int = 1
    ) -> None:
        self._text, self._format, self._strict, self._line = text, format, strict, line
        self._cuts = [offset]
        if text.can_seek:
            self._cuts += range(offset + SPAN_BYTES, text.file.size, SPAN_BYTES)
        self.notes: list[Note] = []
        self.spans: dict[int, Span] = {}
        self.spans[0] = self._job(0, text, offset)()

    def jobs(self) -> dict[int, Callable[[], Span]]:
        """What is left to do, by the number under which each result goes into `spans`."""
        jobs: dict[int, Callable[[], Span]] = {}
        text = self._text
        position: int | None = self._cuts[0]
        for number in range(len(self._cuts)):
            span = self.spans.get(number)
            encodings = {text.encoding, span and span.text.encoding} - {None}
            if span is None or position not in (None, span.start) or len(encodings) > 1:
                jobs[number], position = self._job(number, text, position), None
            elif span.has_failed and not jobs:
                break
            else:
                position = None if span.has_failed else span.end
                text = text if text.encoding else span.text
        return jobs

    def _job(self, number: int, text: TextFile, start: int | None) -> Callable[[], Span]:
        stop = self._cuts[number + 1] if number + 1 < len(self._cuts) else None
        cut = self._cuts[number] if start is None else start
        return partial(_survey, text, self._format, cut, stop, start is not None, self._strict)

    def contents(self) -> Contents:
        """Once no job is left."""
        text, line, evidence = self._text, self._line, Evidence()
        extents, details, broken = [], [], []
        for number in range(len(self._cuts)):
            span = self.spans[number]
            text = text if text.encoding else span.text
            for offset, size, before, found in span.blocks:
                shift = line + before - 1
                broken += [row._replace(number=row.number + shift) for row in found.broken]
                evidence.add(found.evidence)
                if found.num_rows:
                    extents.append((offset, size, found.num_rows))
                    details.append((shift + 1, found.details))
            if span.bad_line:
                raise span.bad_line.in_file(text.name, line + span.lines)
            if span.has_failed:
                break
            line += span.lines
        format, notes = self._format.settle(text.name, details, evidence)
        blocks: list[Block] = [TextBlock(text, format, *extent) for extent in extents]
        notes = [*([text.note] if text.note else []), *self.notes, *notes]
        is_empty = not format.schema.names
        return Contents(
            format.schema, [] if is_empty else blocks, evidence, notes, broken, format.kind
        )
