"""Bounds on input, set well above real use so that a runaway file is refused quickly."""

import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_text
from tellwhy.errors import TellwhyError

MAX_CELL_LENGTH = 1_000_000  # characters
MAX_LINE_LENGTH = 20_000_000  # characters
MAX_COLUMNS = 10_000
MAX_NESTING = 32
MAX_JSON_DOCUMENT = 500_000_000  # characters; unlike JSON Lines, it is parsed whole

# A compressed file may grow to the larger of this many bytes and this many times its size.
MAX_UNPACKED_BYTES = 250_000_000
MAX_UNPACKED_RATIO = 200


def unpacked_limit(packed_bytes: int) -> int:
    return max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes)


def unpacks_too_far(name: str, packed_bytes: int) -> TellwhyError:
    return TellwhyError(
        f"{name} unpacks to over {unpacked_limit(packed_bytes):,} bytes, the limit for a file of "
        "its size. If that is right, give its rows as uncompressed CSV or JSON Lines."
    )


def long_cell_problem() -> tuple[str, str]:
    return f"a cell is over the limit of {MAX_CELL_LENGTH:,} characters", "Shorten it"


def has_long_cell(column: pa.Array | pa.ChunkedArray) -> bool:
    if not is_text(column.type) or column.nbytes <= MAX_CELL_LENGTH:
        return False
    return (pc.max(pc.utf8_length(column)).as_py() or 0) > MAX_CELL_LENGTH
