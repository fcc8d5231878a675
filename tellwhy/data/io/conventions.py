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
    DECIMAL_IN_DOUBT,
    GROUPING,
    STATED,
    Notation,
    stated_hints,
)
from tellwhy.data.io.options import ReadOptions

Rewrite = tuple[str, bytes, bytes]  # a column, a hint's key, and the value that its cells follow

_OPTIONS = {b".": "--decimal '.'", b",": "--decimal ','", b"1": "--dayfirst", b"0": "--monthfirst"}
_COMMON = {DECIMAL_HINT: b".", DAYFIRST_HINT: b"1"}
_IN_DOUBT = (
    "%s: the '%s' in %s could mark decimals or thousands, and is taken for decimals. "
    "If it marks thousands, give --decimal '%s'."
)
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
    if not hints and all(file.contents.notation == Notation() for file in files):
        return hints, rewrites, notes
    for key, common in _COMMON.items():
        stated = hints.get(key)
        values: list[bytes | None] = [stated] * len(files)
        if stated:
            notes += _contradictions(files, key, stated)
        else:
            values = (_decimal_marks if key == DECIMAL_HINT else _date_orders)(files, notes)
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
        if any(of == key for own in rewrites for _, of, _ in own):
            hints[STATED[key]] = hints[key]  # or a fitted model would read them in its own way
    if any(note[0] == _IN_DOUBT for note in notes):
        hints[DECIMAL_IN_DOUBT] = b"1"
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
            proved = set() if is_stated else file.contents.notation.values(key, own.name)
            value = _only(proved) if proved else of_file
        elif key == DECIMAL_HINT and (
            pa.types.is_floating(own.type) or pa.types.is_decimal(own.type)
        ):
            value = b"." if pa.types.is_string(schema.field(name).type) else None
        if value:
            followed[name] = value
    return followed


def _contradictions(files: Sequence[NamedFile], key: bytes, stated: bytes) -> list[Note]:
    template = "%s: the column '%s' has cells such as %s, which contradict %s. The option holds."
    return [
        (template, file.name, column, cell, _OPTIONS[stated])
        for file in files
        for (column, of, value), cell in file.contents.notation.proofs.items()
        if of == key and value != stated
    ]


def _decimal_marks(files: Sequence[NamedFile], notes: list[Note]) -> list[bytes | None]:
    """What each file's cells prove. One with only doubtful cells follows the files of its kind."""
    proved = [file.contents.notation.values(DECIMAL_HINT) for file in files]
    by_kind: dict[str, set[bytes]] = defaultdict(set)
    for file, found in zip(files, proved, strict=True):
        by_kind[file.contents.kind] |= found
    marks = []
    for file, found in zip(files, proved, strict=True):
        mark, doubt = _only(found), file.contents.notation.ambiguous.get(DECIMAL_HINT)
        if doubt and not mark:
            mark = _only(by_kind[file.contents.kind])
            if not mark and file.contents.kind == ";":
                mark = _guess_among_semicolons(file.name, doubt, notes)
            elif not mark and not found and any(b"," in each for each in by_kind.values()):
                mark = b"."
        marks.append(mark)
    return marks


def _date_orders(files: Sequence[NamedFile], notes: list[Note]) -> list[bytes | None]:
    """What each file's cells prove. One with only doubtful cells follows the others."""
    proved = [file.contents.notation.values(DAYFIRST_HINT) for file in files]
    anywhere = set().union(*proved)
    orders, guesses = [], []
    for file, found in zip(files, proved, strict=True):
        order, doubt = _only(found), file.contents.notation.ambiguous.get(DAYFIRST_HINT)
        if doubt and anywhere and not found:
            # Hardly any country that writes dates with points puts the month first.
            order = b"1" if "." in doubt[:3] else _only(anywhere) or b"0"
            guesses.append((file.name, doubt, "day" if order == b"1" else "month"))
        orders.append(order)
    template = (
        "%s: %s could be day or month first, and is read %s first. If that is wrong, "
        "label this file by itself, with --dayfirst or --monthfirst."
    )
    notes += [(template, *guess) for guess in guesses[: 1 if len(anywhere) == 1 else None]]
    return orders


def _guess_among_semicolons(name: str, doubt: str, notes: list[Note]) -> bytes:
    """Semicolons suggest a decimal comma, so 1,250 and 1.250 are in real doubt among them."""
    mark, other = (",", ".") if "," in doubt else (".", ",")
    notes.append((_IN_DOUBT, name, mark, doubt, other))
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
