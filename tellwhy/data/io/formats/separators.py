"""Which character separates the cells of a text file, judged from its first lines."""

import csv
from typing import NamedTuple

from tellwhy.data.io import limits
from tellwhy.data.io.formats import header

NO_SEPARATOR = "\x1f"  # for a file of one column: a character that no text holds

_SEPARATORS = ",\t;|"


class _Split(NamedTuple):
    separator: str
    header: int  # its position
    width: int
    share: float  # of all rows, those that are as wide as the header


def parse_leniently(
    lines: list[str], separator: str, padded: bool = False
) -> list[tuple[int, list[str]]]:
    """The records in some lines, each with the number of lines read by its end."""
    csv.field_size_limit(limits.MAX_CELL_LENGTH)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=padded)
    records = []
    try:
        for cells in reader:
            records.append((reader.line_num, cells))
    except csv.Error:
        pass  # the full pass names the row
    return records


def find_separator(head: list[str]) -> str:
    """The separator that splits the header, and most rows into as many cells."""
    samples = {
        separator: [cells for _, cells in parse_leniently(head, separator, padded=True)]
        for separator in _SEPARATORS
    }
    splits = [split for mark, rows in samples.items() if (split := _try_split(mark, rows))]
    if not splits:
        # One name above rows that split evenly is a mistake to report; above prose, one column.
        evenly_split = (mark for mark, rows in samples.items() if header.is_table(rows[1:]))
        return next(evenly_split, NO_SEPARATOR)
    # Where two split one header equally well, the comma is the likelier to be punctuation.
    splits.sort(key=lambda split: (split.share, split.separator != ",", split.width))
    best_by_header = {split.header: split for split in splits}
    return max(
        best_by_header.values(),
        key=lambda split: (split.share == 1, split.share >= 0.5, split.width, -split.header),
    ).separator


def _try_split(separator: str, rows: list[list[str]]) -> _Split | None:
    index = header.find_header(rows)
    if index is None or (width := len(rows[index])) < 2:
        return None
    as_wide = sum(len(cells) == width for cells in rows[index:] if header.count_filled(cells))
    filled = sum(1 for cells in rows if header.count_filled(cells))
    return _Split(separator, index, width, as_wide / filled)
