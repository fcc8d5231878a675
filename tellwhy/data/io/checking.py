"""Telling each file's format and checking its rows, here or on workers."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from tellwhy.data.io import limits
from tellwhy.data.io.files import InputFile
from tellwhy.data.io.formats.base import Contents, Note
from tellwhy.data.io.formats.delimited import check_delimited
from tellwhy.data.io.formats.json_rows import check_json
from tellwhy.data.io.formats.parquet import check_parquet
from tellwhy.data.io.formats.prose import ONE_TEXT_A_LINE, check_document, check_lines
from tellwhy.data.io.formats.text import TextFile
from tellwhy.data.io.formats.workbook import read_workbook
from tellwhy.data.io.locating import MAIL_ENDING, TABLE_ENDINGS, TEXT_ENDING
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.rejects import Rejects
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

# Runs picklable jobs, and gives their results in order.
Run = Callable[[Sequence[Callable[[], Any]]], Iterable[Any]]

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_LINES_OF_A_DOCUMENT = 200  # files that are longer, on average, are lists of texts
_FILES_PER_JOB = 64
_BYTES_PER_JOB = 1 << 23
_MOST_WARNINGS = 5  # of one kind


def run_here(jobs: Sequence[Callable[[], Any]]) -> Iterator[Any]:
    return (job() for job in jobs)


def check_files(
    files: Sequence[InputFile], options: ReadOptions, rejects: Rejects, run: Run
) -> list[Contents]:
    """The first error is that of the first file with one, in whatever order the jobs run."""
    has_tables = any(file.ending in TABLE_ENDINGS for file in files)
    as_documents = bool(options.whole_files) and not has_tables
    jobs = [partial(_check_group, group, options, as_documents) for group in _grouped(files)]
    checked = []
    for file, found in zip(files, chain.from_iterable(run(jobs)), strict=True):
        if isinstance(found, TellwhyError):
            raise found
        rejects.add(file.name, found.broken)
        checked.append(found)
    lines = [contents.num_rows for contents in checked if contents.kind == ONE_TEXT_A_LINE]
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
        logger.warning("There are %d more warnings like those above.", unsaid)


def _grouped(files: Sequence[InputFile]) -> Iterator[list[InputFile]]:
    group: list[InputFile] = []
    for file in files:
        group.append(file)
        if len(group) == _FILES_PER_JOB or sum(each.size for each in group) > _BYTES_PER_JOB:
            yield group
            group = []
    if group:
        yield group


def _check_group(
    files: Sequence[InputFile], options: ReadOptions, as_documents: bool
) -> list[Contents | TellwhyError]:
    checked: list[Contents | TellwhyError] = []
    for file in files:
        try:
            found = _check_file(file, options, as_documents)
            file.check_unchanged()
        except TellwhyError as error:
            return [*checked, error]
        checked.append(found)
    return checked


def _opened(file: InputFile) -> tuple[InputFile, bytes]:
    """The file, marked if it is gzipped, and its first bytes."""
    with file.open() as stream:
        start, limit = stream.read(8), limits.unpacked_limit(file.size)
        if file.gzipped and stream.seek(limit + 1) > limit:
            raise limits.unpacks_too_far(file.name, file.size)
    if start.startswith(b"\x1f\x8b") and not file.gzipped:
        return _opened(replace(file, gzipped=True))
    return file, start


def _check_file(file: InputFile, options: ReadOptions, as_document: bool) -> Contents:
    """What a file starts with counts for more than its ending."""
    file, start = _opened(file)
    if start.startswith(b"PAR1\x15") or (start and file.ending in (".parquet", ".pq")):
        return check_parquet(file)
    if start.startswith(b"PK\x03\x04"):
        return read_workbook(file, options)
    if start.startswith(_OLD_OFFICE):
        raise TellwhyError(
            f"{file.name} is an old or password-protected Office file. "
            "Save it as .xlsx without a password, or as CSV."
        )
    if as_document and file.ending == MAIL_ENDING:
        from tellwhy.data.io.formats.mail import read_mail

        return check_document(file, partial(read_mail, file))
    notes: list[Note] = []
    text = TextFile.of(file, options.encoding, notes)
    if as_document:
        found = check_document(file, partial(text.read, limits.MAX_CELL_LENGTH + 1))
    else:
        found = _check_text(text, options)
    return replace(found, notes=notes + found.notes)


def _check_text(text: TextFile, options: ReadOptions) -> Contents:
    head, ending = text.head(2), text.file.ending
    opening = "".join("".join(head[:100])[:100].split())
    if ending in TABLE_ENDINGS and opening.startswith("```"):
        raise TellwhyError(
            f"{text.name} starts with a Markdown code fence. Delete the lines that hold ```."
        )
    looks_like_json = ending not in TABLE_ENDINGS and opening.startswith(('{"', '[{"'))
    if looks_like_json or ending in (".json", ".jsonl", ".ndjson"):
        return check_json(text, head, options)
    if ending == TEXT_ENDING and not (options.separator or options.header_line or _is_tabbed(head)):
        return check_lines(text, options)
    return check_delimited(text, options)


def _is_tabbed(head: list[str]) -> bool:
    """Excel's "Text" and "Unicode Text" are tab-separated tables that end in .txt."""
    tabs = [line.lstrip().count("\t") for line in head[:20] if line.strip()]
    return len(tabs) > 1 and tabs[0] > 0 and tabs.count(tabs[0]) > 0.7 * len(tabs)
