"""Finding the row of column names in a table that a person laid out."""

import re
from collections import Counter
from collections.abc import Sequence

from tellwhy.data.io import limits
from tellwhy.data.io.formats.base import Note
from tellwhy.errors import TellwhyError

SAMPLE_ROWS = 200  # how far down the header is looked for

_NUMBER = re.compile(r"[-+]?\d*[.,]?\d+")
_FIGURE = re.compile(r"\W*\d[\d\W]*")  # a number, an amount or a date
_MOST_TITLES = 3
_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?|summe:?|gesamt:?", re.IGNORECASE)

Cells = Sequence[str]


def count_filled(row: Cells) -> int:
    return sum(1 for cell in row if cell.strip())


def find_header(rows: Sequence[Cells]) -> int | None:
    """The position of the header, below any title, notes or group names; None if all is blank."""
    index = _first_full_row(rows)
    if index is None:
        return None
    below = [at for at in range(index + 1, len(rows)) if count_filled(rows[at])]
    for skipped, candidate in enumerate(below[:_MOST_TITLES]):
        body = [rows[at] for at in below[skipped + 1 :]]
        set_apart = not count_filled(rows[candidate - 1]) and below[-1] - candidate == len(body)
        if _are_titles(
            [rows[at] for at in (index, *below[:skipped])], rows[candidate], body, set_apart
        ):
            return candidate
    return index


def _are_titles(above: list[Cells], names: Cells, body: list[Cells], set_apart: bool) -> bool:
    """Whether rows as wide as the table, such as `Loans, March export`, stand above its header.

    Two of three signs must show: a gap below them, spaces after their commas where the table has
    none, and words in `names` that stand above figures.
    """
    if not body or len(names) < 2 or len(set(names)) < len(names) or len(names) != len(body[0]):
        return False
    if not all(re.search(r"[^\W\d]", name) and not _FIGURE.fullmatch(name) for name in names):
        return False

    def is_spaced(row: Cells) -> bool:
        return len(row) > 1 and all(cell.startswith(" ") for cell in row[1:])

    is_prose = any(map(is_spaced, above)) and not any(map(is_spaced, [names, body[0]]))
    if len(above) > 1 and not all(len(row) == 1 or is_spaced(row) for row in above[1:]):
        return False
    columns = zip(*(row for row in body if len(row) == len(names)), strict=True)
    tops_figures = any(
        any(cells) and all(_FIGURE.fullmatch(cell) for cell in cells if cell) for cells in columns
    )
    return set_apart + is_prose + tops_figures >= 2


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


def note_preamble(file: str, header_line: int) -> Note:
    template = (
        "%s: took line %d as the header and left out what is above it. "
        "If that is wrong, give --header-line."
    )
    return template, file, header_line


def note_units_and_totals(
    file: str, first_line: int, first_rows: Sequence[Cells], last_line: int, last_row: Cells
) -> list[Note]:
    """Units are words, or dashes, that stand above figures and nowhere else."""
    template = "%s, line %d looks like %s, and is read like any other. Delete it if it is not data."
    notes: list[Note] = []
    first, *others = first_rows
    filled = [position for position, cell in enumerate(first) if cell.strip()]
    in_words = not any(_is_number(first[position]) for position in filled)
    if others and in_words and all(_is_number(row[i]) for row in others for i in filled):
        notes.append((template, file, first_line, "a row of units"))
    first_cell = next((cell.strip() for cell in last_row if cell.strip()), "")
    if len(last_row) > 1 and _TOTAL.fullmatch(first_cell):
        notes.append((template, file, last_line, "a totals row"))
    return notes


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell.strip()))
