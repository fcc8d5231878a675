"""How a table writes numbers and dates, so that one column can settle a doubt in another."""

import logging
import re
from collections.abc import Iterable, Mapping

from tellwhy.data.io.options import ReadOptions

logger = logging.getLogger(__name__)

DECIMAL_HINT = b"tellwhy.decimal"
DAYFIRST_HINT = b"tellwhy.dayfirst"
STATED_DECIMAL = b"tellwhy.decimal.stated"
STATED_DAYFIRST = b"tellwhy.dayfirst.stated"

SAMPLE_ROWS = 1000

# Numbers whose mark cannot be a thousands separator, as that of 1,234 could.
_DECIMAL_MARKS = {
    b",": re.compile(r"[-+]?(\d+,(\d\d?|\d{4,})|(0|\d{4,}),\d+|\d{1,3}([. \xa0\u202f]\d{3})+,\d+)"),
    b".": re.compile(r"[-+]?(\d+\.(\d\d?|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+\.\d+)"),
}
_EITHER_MARK = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_DAY_ORDERS = {
    b"1": re.compile(r"(1[3-9]|2\d|3[01])([/.-])(0?[1-9]|1[0-2])\2(19|20)\d\d( .*)?"),
    b"0": re.compile(r"(0?[1-9]|1[0-2])([/.-])(1[3-9]|2\d|3[01])\2(19|20)\d\d( .*)?"),
}


def stated_hints(options: ReadOptions) -> dict[bytes, bytes]:
    hints = {}
    if options.decimal:
        hints[DECIMAL_HINT] = options.decimal.encode()
    if options.dayfirst is not None:
        hints[DAYFIRST_HINT] = b"1" if options.dayfirst else b"0"
    return hints


def find_hints(cells: Iterable[str]) -> dict[bytes, bytes]:
    """What the cells that can be read in only one way agree on."""
    figures = {cell.strip() for cell in cells if cell.rstrip()[-1:].isdigit()}
    hints = {}
    for key, patterns in ((DECIMAL_HINT, _DECIMAL_MARKS), (DAYFIRST_HINT, _DAY_ORDERS)):
        found = [hint for hint, form in patterns.items() if any(map(form.fullmatch, figures))]
        if len(found) == 1:
            hints[key] = found[0]
    return hints


def guess_decimal(cells: Iterable[str], file: str) -> Mapping[bytes, bytes]:
    """Semicolons suggest a decimal comma, so 1,250 and 1.250 are in real doubt among them."""
    doubtful = next((cell.strip() for cell in cells if _EITHER_MARK.fullmatch(cell.strip())), None)
    if doubtful is None:
        return {}
    mark, other = (",", ".") if "," in doubtful else (".", ",")
    logger.warning(
        "%s: the '%s' in %s could mark decimals or thousands, and is taken for decimals. "
        "If it marks thousands, give --decimal '%s'.",
        file,
        mark,
        doubtful,
        other,
    )
    return {DECIMAL_HINT: mark.encode()}
