"""A column's cells as text, whatever Arrow type they arrive in."""

import unicodedata
from collections.abc import Callable
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.columns import to_array
from tellwhy.explanations.language.words import phrases

BLANKS = frozenset({"", "?", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"})
# Among numbers or dates these say "no value" as well. Among words they may be real categories.
PLACEHOLDERS = BLANKS | set(phrases("na, n.a., none, nil, unknown, missing, -, --, \u2014, ."))
YES = frozenset({"yes", "y", "true", "t", "1", "1.0", "ya", "yeah", "yep", "✓", "✔"})
NO = frozenset({"no", "n", "false", "f", "0", "0.0", "nah", "nope", "✗", "✘"})

FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # for `str.translate`
_FOLDS = str.maketrans({"ß": "ss", "ς": "σ"})  # noqa: RUF001  (their capitals lose the difference)
_NEEDS_MORE_THAN_LOWERING = r"[^ -~]|  "

Numbers = NDArray[np.float64]  # NaN is unknown
# The least and the greatest number that each cell stands for: `10-19` and `over 20` are not points.
# Where all are points, the two are one object.
Bounds = tuple[Numbers, Numbers]


def cell_key(text: str) -> str:
    """What all spellings of one value share. `as_keys` does the same for a column."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().translate(_FOLDS).split())


def flat(column: pa.ChunkedArray | pa.Array) -> pa.Array:
    """One plain array, neither chunked nor dictionary-encoded."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not isinstance(column, pa.ChunkedArray):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def is_text(kind: pa.DataType) -> bool:
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def as_text(cells: pa.Array) -> pa.Array:
    """For matching words: unlike in an output file, 2.0 becomes `2`."""
    if pa.types.is_string(cells.type):
        return cells
    try:
        return cells.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):  # lists, structs, bytes
        return to_array(cells.to_pylist(), pa.string())


def shortened(text: pa.Array, characters: int) -> pa.Array:
    is_long = (pc.max(pc.binary_length(text)).as_py() or 0) > characters
    return pc.utf8_slice_codeunits(text, 0, characters) if is_long else text


def as_written(cells: pa.Array) -> pa.Array:
    """Text without spaces around it, and with each accent joined to its letter."""
    return pc.utf8_trim_whitespace(pc.utf8_normalize(as_text(cells), "NFC"))


def as_keys(cells: pa.Array) -> pa.Array:
    return folded(pc.utf8_trim_whitespace(as_text(cells)))


def folded(text: pa.Array) -> pa.Array:
    """In lower case, in Unicode's normal form, and with one plain space between words."""
    if not pc.match_substring_regex(text, options=regex(_NEEDS_MORE_THAN_LOWERING)).true_count:
        return pc.ascii_lower(text)
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))
    for letter, plain in _FOLDS.items():
        text = pc.replace_substring(text, chr(letter), plain)
    return pc.replace_substring_regex(text, r"\s{2,}|[\t\n\r\f]", " ")


@lru_cache(maxsize=4096)
def regex(pattern: str) -> pc.MatchSubstringOptions:
    return pc.MatchSubstringOptions(pattern)


def as_floats(numbers: pa.Array) -> Numbers:
    return numbers.to_numpy(zero_copy_only=False).astype(np.float64, copy=False)


def matching(text: pa.Array, pattern: str) -> pa.Array:
    """The cells that the pattern fits, with null for the others."""
    return pc.if_else(pc.match_substring_regex(text, pattern), text, None)


def cast_or_none(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The cells in that type, if all but the empty ones can be."""
    try:
        for part in (text.slice(0, 64), text):  # a failing cast is slow, so fail on a few cells
            cast = pc.if_else(pc.equal(part, ""), None, part).cast(kind)
    except pa.ArrowInvalid:
        return None
    return cast


def filled_in(
    known: Numbers, text: pa.Array, parse: Callable[[str], tuple[float, float] | None]
) -> Bounds:
    """`known`, with its gaps parsed from the text. Each distinct cell reaches Python once."""
    gaps = np.flatnonzero(np.isnan(known) & text.is_valid().to_numpy(zero_copy_only=False))
    if not len(gaps):
        return known, known
    encoded = text.take(gaps).dictionary_encode()
    parsed = np.array([parse(cell) or (np.nan, np.nan) for cell in encoded.dictionary.to_pylist()])
    low, high = known.copy(), known.copy()
    low[gaps], high[gaps] = parsed[encoded.indices.to_numpy()].T
    return (low, low) if np.array_equal(parsed[:, 0], parsed[:, 1], equal_nan=True) else (low, high)
