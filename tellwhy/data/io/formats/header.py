"""Finding the row of column names in a table that a person laid out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import contains

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import Note
from tellwhy.errors import TellwhyError

SAMPLE_ROWS = 200  # how far down the header is looked for

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_FIGURE = re.compile(r"\W*\d[\d\W]*")  # a number, an amount or a date
_STAMP = re.compile(r".*:|\d{1,4}([/.-])\d\d?\1\d{2,4}( .*)?")  # `Account:`, or a date
_NO_VALUE = re.compile(r"#?n/?a|nan|none|null|unknown|missing", re.IGNORECASE)
_MOST_TITLES = 10
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)

Cells = Sequence[str]


def count_filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Cells]) -> int | None:
    """The position of the header, below any title, notes or group names; None if all is blank."""
    index = _first_full_row(rows)
    if index is None:
        return None
    below = _below_comments(rows, index)
    if sum(count_filled(row) > 0 for row in rows[index:below]) > 1:  # one could be `# of items`
        return below
    return next((at for at, signs in _later_headers(rows, index) if signs > 1), index)


def note_header(file: str, rows: Sequence[Cells], index: int, lines: Sequence[int]) -> list[Note]:
    """Warns of rows above the header, or of one below that could be it. `lines` numbers them."""
    if any(map(count_filled, rows[:index])):
        template = (
            "%s: took line %d as the header and left out what is above it. "
            "If that is wrong, give --header-line."
        )
        return [(template, file, lines[index])]
    template = "%s: took line %d as the header. If it is a title, give --header-line %d."
    others = [at for at, signs in _later_headers(rows, index) if signs]
    if (below := _below_comments(rows, index)) > index:
        others.append(below)
    return [(template, file, lines[index], lines[at]) for at in others[:1]]


def _below_comments(rows: Sequence[Cells], top: int) -> int:
    """Where a single column's name stands below lines that start with `#`; or else `top`."""
    for at, row in enumerate(rows[top:], top):
        if count_filled(row) and not row[0].startswith("#"):
            return at if len(row) == 1 and _is_name(row[0]) else top
    return top


def _later_headers(rows: Sequence[Cells], top: int) -> Iterator[tuple[int, int]]:
    """Rows that could be names, each with a count of the signs that only titles stand above it.

    Titles can be as wide as the table, as `Loans, March export` is. The signs are a gap below
    them, punctuation that the table lacks, and words that stand above figures.
    """
    filled = [at for at in range(top, len(rows)) if count_filled(rows[at])]
    for count, at in enumerate(filled[1 : _MOST_TITLES + 1], 1):
        names, body = rows[at], [rows[below] for below in filled[count + 1 :]]
        if not (len(set(names)) == len(names) > 1 and all(map(_is_name, names))):
            continue
        columns = list(zip(*(row for row in body if len(row) == len(names)), strict=True))
        if not columns or any(map(contains, columns, names)):
            continue
        spaced_table = _is_spaced(names) or _is_spaced(body[0])
        like_titles = [
            len(row) == 1
            or (_is_spaced(row) and not spaced_table)
            or any(map(_STAMP.fullmatch, row))
            for row in (rows[above] for above in filled[:count])
        ]
        has_gap = not count_filled(rows[at - 1]) and filled[-1] - at == len(body)
        tops_figures = any(
            2 * sum(map(bool, map(_FIGURE.fullmatch, cells))) >= max(1, count_filled(cells))
            for cells in columns
        )
        if all(like_titles) or count == 1:
            yield at, has_gap + all(like_titles) + tops_figures
        elif has_gap and tops_figures:
            yield at, 1


def _is_name(cell: str) -> bool:
    is_word = re.search(r"[^\W\d]", cell) and not _NO_VALUE.fullmatch(cell.strip())
    return bool(is_word) and len(cell) < 60 and not cell.endswith(":")


def _is_spaced(row: Cells) -> bool:
    return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])


def _first_full_row(rows: Sequence[Cells]) -> int | None:
    filled = [count_filled(row) for row in rows]
    if not any(filled):
        return None
    first = next(index for index, count in enumerate(filled) if count)
    widths = Counter(len(row) for row, count in zip(rows, filled, strict=True) if count)
    width = max(widths, key=lambda width: (widths[width], width))
    fullest = max(count for row, count in zip(rows, filled, strict=True) if len(row) == width)
    full = filled.index(fullest)
    if len(rows[first]) < width and not is_table(rows[full:]):
        return first  # the rows below hold prose, in which the separator is punctuation
    for index in range(first, full):
        set_apart = 0 in filled[index:full]
        if filled[index] and not _is_preamble(rows[index], fullest, set_apart):
            return index
    # Figures are not names: the sparse row above them is the header after all.
    return first if full > first and any(map(_is_number, rows[full])) else full


def is_table(rows: Sequence[Cells]) -> bool:
    """Whether most rows have one width, of two cells or more."""
    widths = Counter(len(row) for row in rows if count_filled(row))
    commonest = max((count for width, count in widths.items() if width > 1), default=0)
    return commonest > max(1, 0.6 * widths.total())


def _is_preamble(row: Cells, fullest: int, set_apart: bool) -> bool:
    filled = count_filled(row)
    if filled == fullest - 1 and not row[0].strip():
        return False  # a header above an unnamed index, as pandas and R write it
    if set_apart or len(row) == 1:
        return True
    return filled <= (fullest + 1) // 2 and (len(row) >= fullest or fullest > 4)


def column_names(header: Cells, place: str, stated: bool) -> list[str]:
    """The header's names without stray spaces; "" where a column has none."""
    names = [cell.strip() for cell in header]
    check_names([name for name in names if name], place)
    if not stated and len(names) > 1 and all(_is_number(name) for name in names if name):
        # Whole numbers in order are names all the same: years, or pandas' 0, 1, 2.
        numbers = [int(name) for name in names if name.isdecimal()]
        if len(numbers) < count_filled(names) or numbers != sorted(numbers):
            raise TellwhyError(
                f"{place} holds numbers where the column names should be. Add a header above "
                "it, or give the line of the header with --header-line."
            )
    return names


def check_names(names: Sequence[str], place: str) -> None:
    if len(names) > limits.MAX_COLUMNS:
        raise TellwhyError(
            f"{place} has over {limits.MAX_COLUMNS:,} columns, which is the limit. "
            "Keep those that the task needs."
        )
    for name, count in Counter(names).items():
        if count > 1:
            raise TellwhyError(
                f"{place} has {count} columns named '{name[:80]}'. Give each its own name; if "
                "these are not the names, give the line of the header with --header-line."
            )


def name_columns(names: Sequence[str], unnamed_in_use: set[int]) -> dict[int, str]:
    """The columns to keep, by position. One with no name is kept only if it holds something."""
    kept = {}
    for position, name in enumerate(names):
        if not name and position in unnamed_in_use:
            name = f"column_{position + 1}"
            while name in names:
                name += "_"
        if name:
            kept[position] = name
    return kept


def note_units_and_totals(
    file: str, first_line: int, first_rows: Sequence[Cells], last_line: int, last_row: Cells
) -> list[Note]:
    """Units are words, or dashes, that stand above figures and nowhere else."""
    template = (
        "%s, line %d looks like %s, and is read like any other. Delete it if it is not data%s."
    )
    notes: list[Note] = []
    first, *others = first_rows
    filled = [position for position, cell in enumerate(first) if cell.strip()]
    in_words = not any(_is_number(first[position]) for position in filled)
    if others and in_words and all(_is_number(row[i]) for row in others for i in filled):
        or_names = f", or give --header-line {first_line} if it names the columns"
        notes.append((template, file, first_line, "a row of units", or_names))
    first_cell = next((cell.strip() for cell in last_row if cell.strip()), "")
    if len(last_row) > 1 and _TOTAL.fullmatch(first_cell):
        notes.append((template, file, last_line, "a totals row", ""))
    return notes


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
