"""Telling each file's format and checking its rows, here or on workers."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats import scanning
from tellwhy.data.io.formats.base import Contents, Note
from tellwhy.data.io.formats.delimited import open_delimited
from tellwhy.data.io.formats.json_rows import open_json
from tellwhy.data.io.formats.parquet import check_parquet
from tellwhy.data.io.formats.prose import Lines, check_document
from tellwhy.data.io.formats.scanning import Scan
from tellwhy.data.io.formats.text import HEAD_BYTES, TextFile, split_lines
from tellwhy.data.io.formats.workbook import read_workbook
from tellwhy.data.io.locating import TABLE_ENDINGS, TEXT_ENDING
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

# Runs picklable jobs, and gives their results in order.
Run = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LINES_OF_A_DOCUMENT = 200  # files that are longer, on average, are lists of texts
_FILES_PER_JOB = 64
_MOST_WARNINGS = 5  # of one kind


def run_here(jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    return (job() for job in jobs)


def check_files(
    files: Sequence[InputFile], options: ReadOptions, rejects: Rejects, run: Run
) -> list[Contents]:
    """The first error is that of the first file with one, in whatever order the jobs run."""
    as_documents = _are_documents(files, options)
    jobs = [partial(_open_files, group, options, as_documents) for group in _grouped(files)]
    opened = [each for group in run(jobs) for each in group]
    _finish_scans([each for each in opened if isinstance(each, Scan)], run)
    checked = []
    for file, each in zip(files, opened, strict=True):
        if isinstance(each, TellwhyError):
            raise each
        checked.append(contents := each.contents() if isinstance(each, Scan) else each)
        rejects.add(file.name, contents.broken)
    lines = [contents.num_rows for contents in checked if contents.kind == Lines.kind]
    if len(lines) > 2 and len(lines) < sum(lines) < _LINES_OF_A_DOCUMENT * len(lines):
        logger.warning(
            "Each line of the %d text files is read as a row. If each file is one text, "
            "give --whole-files.",
            len(lines),
        )
    return checked


def log_notes(notes: Iterable[Note]) -> None:
    counts: Counter[str] = Counter()
    for template, *values in notes:
        counts[template] += 1
        if counts[template] <= _MOST_WARNINGS:
            logger.warning(template, *values)
    if unsaid := sum(max(0, count - _MOST_WARNINGS) for count in counts.values()):
        logger.warning("Other files give %d more warnings like those above.", unsaid)


def estimate_rows(files: Sequence[InputFile], options: ReadOptions) -> int:
    """From the start, or the footer, of the largest file."""
    if _are_documents(files, options):
        return len(files)
    file, start = _peek(max(files, key=lambda file: file.size), HEAD_BYTES)
    rows = file.size * (4 if file.gzipped else 1) * max(1, start.count(b"\n")) / max(1, len(start))
    if _is_parquet(file, start):
        with file.open() as stream:
            try:
                rows = pq.read_metadata(stream).num_rows
            except pa.ArrowException:
                rows = 1  # the check will say what is wrong
    return max(1, round(rows * sum(each.size for each in files) / max(1, file.size)))


def _are_documents(files: Sequence[InputFile], options: ReadOptions) -> bool:
    return bool(options.whole_files) and not any(file.ending in TABLE_ENDINGS for file in files)


def _grouped(files: Sequence[InputFile]) -> Iterator[list[InputFile]]:
    group: list[InputFile] = []
    for file in files:
        group.append(file)
        if len(group) == _FILES_PER_JOB or sum(each.size for each in group) > scanning.SPAN_BYTES:
            yield group
            group = []
    if group:
        yield group


def _finish_scans(scans: Sequence[Scan], run: Run) -> None:
    while jobs := [(scan, *item) for scan in scans for item in scan.jobs().items()]:
        for (scan, number, _), span in zip(jobs, run([job for *_, job in jobs]), strict=True):
            scan.spans[number] = span


def _open_files(
    files: Sequence[InputFile], options: ReadOptions, as_documents: bool
) -> list[Contents | Scan | TellwhyError]:
    opened: list[Contents | Scan | TellwhyError] = []
    for file in files:
        try:
            opened.append(_open_file(file, options, as_documents))
        except TellwhyError as error:
            opened.append(error)
    return opened


def _peek(file: InputFile, size: int) -> tuple[InputFile, bytes]:
    with file.open() as stream:
        start = stream.read(size)
    if start.startswith(b"\x1f\x8b") and not file.gzipped:
        return _peek(replace(file, gzipped=True), size)
    return file, start


def _is_parquet(file: InputFile, start: bytes) -> bool:
    return start.startswith(b"PAR1\x15") or (bool(start) and file.ending in (".parquet", ".pq"))


def _open_file(file: InputFile, options: ReadOptions, as_document: bool) -> Contents | Scan:
    """What a file starts with counts for more than its ending."""
    file, start = _peek(file, 8)
    if as_document:
        return check_document(TextFile.open(file, options.encoding))
    if _is_parquet(file, start):
        return check_parquet(file)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(file, options)
    if start.startswith(_OLD_OFFICE):
        raise TellwhyError(
            f"{file.name} is an old or password-protected Office file. "
            "Save it as .xlsx without a password, or as CSV."
        )
    text, _, head = TextFile.open(file, options.encoding).head()
    opening = "".join(head[:100].split())
    if file.ending in TABLE_ENDINGS and opening.startswith("```"):
        raise TellwhyError(
            f"{file.name} starts with a Markdown code fence. Delete the lines that hold ```."
        )
    if file.ending in (".json", ".jsonl", ".ndjson"):
        return open_json(text, options)
    if file.ending not in TABLE_ENDINGS and opening.startswith(('{"', '[{"')):
        return open_json(text, options)
    is_table = options.separator or options.header_line
    if file.ending == TEXT_ENDING and not is_table and not _is_tabbed(text):
        return Scan(text, Lines(), options.rejects is None)
    return open_delimited(text, options)


def _is_tabbed(text: TextFile) -> bool:
    """Excel's "Text" and "Unicode Text" are tab-separated tables that end in .txt."""
    lines = split_lines(text.head(lines=20)[2])[:20]
    tabs = [line.lstrip().count("\t") for line in lines if line.strip()]
    return len(tabs) > 1 and tabs[0] > 0 and tabs.count(tabs[0]) > 0.7 * len(tabs)
