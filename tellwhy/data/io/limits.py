"""Bounds on input, set well above real use so that a runaway file is refused quickly."""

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
