"""One decimal mark and one order of dates for an input whose files may each have their own.

Where they differ, cells are rewritten to one convention for labelling. The output keeps them as
they were written.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_numeric, is_text
from tellwhy.data.io.formats.base import Contents, Note
from tellwhy.data.io.formats.hints import (
    DAYFIRST_HINT,
    DECIMAL_HINT,
    GROUPING,
    Evidence,
    stated_hints,
)
from tellwhy.data.io.options import ReadOptions

Rewrite = tuple[str, bytes, bytes]  # a column, a hint's key, and the value that its cells follow

_COMMON = {DECIMAL_HINT: b".", DAYFIRST_HINT: b"1"}
_NUMBER = r"(\d+|\d{{1,3}}([{1}]\d{{3}})+)([{0}]\d+([eE][-+]?\d+)?)?".format
_FIGURES = r"^[^\d.,]{{0,6}}{0}([^\d.,]{{1,4}}{0})?([^\d.,]\D{{0,12}})?$".format
_WRITTEN_WITH = {
    b",": _FIGURES(_NUMBER(",", "." + GROUPING)),
    b".": _FIGURES(_NUMBER(".", "," + GROUPING)),
}


@dataclass(frozen=True)
class NamedFile:
    name: str
    contents: Contents
    columns: list[str]  # the names that its columns go by in the whole input


def agree(
    files: Sequence[NamedFile], schema: pa.Schema, options: ReadOptions
) -> tuple[dict[bytes, bytes], list[list[Rewrite]], list[Note]]:
    """The hints for the input, what each file must rewrite to follow them, and any warnings."""
    hints = stated_hints(options)
    rewrites: list[list[Rewrite]] = [[] for _ in files]
    notes: list[Note] = []
    if not hints and all(file.contents.evidence == Evidence() for file in files):
        return hints, rewrites, notes
    for key, common in _COMMON.items():
        stated = hints.get(key)
        values = [stated] * len(files) if stated else _of_each_file(files, key, notes)
        followed = [
            _of_each_column(file, schema, key, value, bool(stated))
            for file, value in zip(files, values, strict=True)
        ]
        by_column = defaultdict(set)
        for name, value in (item for columns in followed for item in columns.items()):
            by_column[name].add(value)
        known = set(filter(None, values))
        differ = len(known) > 1 or any(len(found) > 1 for found in by_column.values())
        if differ or known:
            hints[key] = stated or (common if differ else known.pop())
            for file, own, columns in zip(files, rewrites, followed, strict=True):
                own += [
                    (name, key, value)
                    for name, value in columns.items()
                    if value != hints[key] and (differ or _was_typed(file, name))
                ]
    return hints, rewrites, notes


def _was_typed(file: NamedFile, column: str) -> bool:
    return is_numeric(file.contents.schema.types[file.columns.index(column)])


def _of_each_column(
    file: NamedFile, schema: pa.Schema, key: bytes, of_file: bytes | None, is_stated: bool
) -> dict[str, bytes]:
    """The convention of each text column in this file, where it is known."""
    followed = {}
    for name, own in zip(file.columns, file.contents.schema, strict=True):
        value = None
        if is_text(own.type):
            proved = set() if is_stated else file.contents.evidence.values(key, own.name)
            value = _only(proved) if proved else of_file
        elif key == DECIMAL_HINT and (
            pa.types.is_floating(own.type) or pa.types.is_decimal(own.type)
        ):
            value = b"." if pa.types.is_string(schema.field(name).type) else None
        if value:
            followed[name] = value
    return followed


def _of_each_file(files: Sequence[NamedFile], key: bytes, notes: list[Note]) -> list[bytes | None]:
    """What its cells prove. A file that only has doubtful cells follows the files like it."""
    proved = [file.contents.evidence.values(key) for file in files]
    anywhere = set().union(*proved)
    by_kind: dict[str, set[bytes]] = defaultdict(set)
    for file, found in zip(files, proved, strict=True):
        by_kind[file.contents.kind] |= found
    values = []
    for file, found in zip(files, proved, strict=True):
        value, doubt = _only(found), file.contents.evidence.doubts.get(key)
        if doubt and not value and key == DECIMAL_HINT:
            value = _only(by_kind[file.contents.kind])
            if not value and file.contents.kind == ";":
                value = _guess_among_semicolons(file.name, doubt, notes)
            elif not value and not found and b"," in anywhere:
                value = b"."
        elif doubt and not found and len(anywhere) > 1:
            value = b"0"
            template = (
                "%s: %s could be day or month first, and the other files disagree. It is read "
                "month first. If that is wrong, label this file by itself with --dayfirst."
            )
            notes.append((template, file.name, doubt))
        values.append(value)
    return values


def _guess_among_semicolons(name: str, doubt: str, notes: list[Note]) -> bytes:
    """Semicolons suggest a decimal comma, so 1,250 and 1.250 are in real doubt among them."""
    mark, other = (",", ".") if "," in doubt else (".", ",")
    template = (
        "%s: the '%s' in %s could mark decimals or thousands, and is taken for decimals. "
        "If it marks thousands, give --decimal '%s'."
    )
    notes.append((template, name, mark, doubt, other))
    return mark.encode()


def _only(values: set[bytes]) -> bytes | None:
    return next(iter(values)) if len(values) == 1 else None


def rewrite(table: pa.Table, rewrites: Iterable[Rewrite]) -> pa.Table:
    """Swaps day and month, or point and comma, in the cells that are dates or numbers."""
    for name, key, value in rewrites:
        cells = table[name]
        if key == DAYFIRST_HINT:
            date = r"^(\s*)(\d\d?)([/.-])(\d\d?)([/.-](?:\d\d){1,2}(?:[ T,].*)?)$"
            swapped = pc.replace_substring_regex(cells, date, r"\1\4\3\2\5")
        else:
            swapped = cells
            for old, new in ((r",(\d)", "\x01\\1"), (r"\.(\d)", r",\1"), (r"\x01(\d)", r".\1")):
                swapped = pc.replace_substring_regex(swapped, old, new)
            is_number = pc.match_substring_regex(cells, _WRITTEN_WITH[value])
            swapped = pc.if_else(is_number, swapped, cells)
        table = table.set_column(table.schema.get_field_index(name), name, swapped)
    return table
