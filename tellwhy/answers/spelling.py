"""What the spellings of one value share, so that another export of a row is the same row."""

import json
import re
import unicodedata
from contextlib import suppress
from decimal import Decimal

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?")
_GROUPED = re.compile(r"[-+]?\d{1,3}(,\d{3})+(\.\d+)?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+|\d{1,3}(\.\d{3})+),\d+")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d)[t ](\d\d:\d\d)(:\d\d)?(\.0+)?(z|\+00:?00)?")
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"} | dict.fromkeys(
    ("nan", "null", "n/a"), ""
)


def plain_text(cell: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", cell).split())


def plain_value(cell: str) -> str:
    """`1.50` is `1,5`, `24%` is `0.24`, `TRUE` is `yes`, and a day is its midnight."""
    text = plain_text(cell).casefold()
    if time := _TIME.fullmatch(text):
        return f"{time[1]} {time[2]}{time[3] or ':00'}".removesuffix(" 00:00:00")
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return json.dumps(json.loads(text), sort_keys=True)
    return _number(text) or _WORDS.get(text, text)


def _number(text: str) -> str | None:
    digits = text.removesuffix("%").strip("$€£ ")
    if _GROUPED.fullmatch(digits):
        digits = digits.replace(",", "")
    elif _DECIMAL_COMMA.fullmatch(digits):
        digits = digits.replace(".", "").replace(",", ".")
    if not _NUMBER.fullmatch(digits):
        return None
    written = format(Decimal(digits) / 100 if text.endswith("%") else Decimal(digits), "f")
    return written.rstrip("0").rstrip(".") if "." in written else written
