"""How a file writes numbers and dates, from the cells that can be read in only one way."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.io.columns import is_text
from tellwhy.data.io.options import ReadOptions

# Keys of a schema's metadata. A hint settles a doubt; what was stated overrules the cells.
DECIMAL_HINT = b"tellwhy.decimal"
DAYFIRST_HINT = b"tellwhy.dayfirst"
STATED_DECIMAL = b"tellwhy.decimal.stated"
STATED_DAYFIRST = b"tellwhy.dayfirst.stated"
DECIMAL_IN_DOUBT = b"tellwhy.decimal.doubt"  # the hint is a guess, which no rule may rest on
STATED = {DECIMAL_HINT: STATED_DECIMAL, DAYFIRST_HINT: STATED_DAYFIRST}

_SAMPLE_ROWS = 1000  # of each block
_SAMPLE_CELLS = 20_000
MAY_TELL = r"^.{0,20}\d[/.,-]\d.{0,30}$"

GROUPING = r" '\x{a0}\x{202f}\x{2019}"
_AMOUNT = r"^[-+(]?(\p{{Sc}} ?|[A-Z]{{3}} )?-?({})([ \x{{a0}}]?[%\p{{Sc}}]| \pL{{1,3}})?\)?$".format
_DECIMALS = (
    r"\d+{0}(\d\d?|\d{{4,}})|(0|\d{{4,}}){0}\d+"
    r"|\d{{1,3}}([{1}]\d{{3}})+{0}\d+|[1-9]\d{{0,2}}({2}\d{{3}}){{2}}"
).format
_DATE = r"^({0}[/.-]{1}[/.-](19|20)\d\d|{0}[/-]{1}[/-]\d\d)([ T,].*)?$".format
_DAY, _MONTH = r"(1[3-9]|2\d|3[01])", r"(0?[1-9]|1[0-2])"
_PROOFS = {
    (DECIMAL_HINT, b","): _AMOUNT(_DECIMALS(",", "." + GROUPING, r"\.")),
    (DECIMAL_HINT, b"."): _AMOUNT(_DECIMALS(r"\.", "," + GROUPING, ",")),
    (DAYFIRST_HINT, b"1"): _DATE(_DAY, _MONTH),
    (DAYFIRST_HINT, b"0"): _DATE(_MONTH, _DAY),
}
_DOUBTS = {
    DECIMAL_HINT: _AMOUNT(r"[1-9]\d{0,2}[.,]\d{3}"),
    DAYFIRST_HINT: _DATE(_MONTH, _MONTH),
}


@dataclass
class Notation:
    """The cells of one file that show, or leave in doubt, how it writes numbers and dates."""

    # A cell that reads one way, by its column, the hint and that way.
    proofs: dict[tuple[str, bytes, bytes], str] = field(default_factory=dict)
    ambiguous: dict[bytes, str] = field(default_factory=dict)  # a cell that reads both ways

    def add_table(self, table: pa.Table) -> None:
        """Looks at the text in rows that are spread evenly over the table."""
        names = [item.name for item in table.schema if is_text(item.type)]
        rows = min(len(table), _SAMPLE_ROWS, max(20, _SAMPLE_CELLS // (len(names) or 1)))
        if not names or not rows:
            return
        sample = table.select(names).take(np.arange(rows) * len(table) // rows)
        cells = pa.concat_arrays([each.cast(pa.string()).combine_chunks() for each in sample])
        places = pc.indices_nonzero(pc.match_substring_regex(cells, MAY_TELL))
        if not (cells := pc.utf8_trim_whitespace(cells.take(places))):
            return
        for hint, pattern in _PROOFS.items():
            found = pc.indices_nonzero(pc.match_substring_regex(cells, pattern)).to_numpy()
            columns, firsts = np.unique(places.to_numpy()[found] // rows, return_index=True)
            for column, first in zip(columns, found[firsts], strict=True):
                self.proofs.setdefault((names[column], *hint), cells[first].as_py())
        for key, pattern in _DOUBTS.items():
            if doubtful := cells.filter(pc.match_substring_regex(cells, pattern)):
                self.ambiguous.setdefault(key, doubtful[0].as_py())

    def add_values(self, columns: Mapping[str, Sequence[Any]]) -> None:
        """Of Python values, only those that are text count."""
        texts = {
            name: pa.array([value if type(value) is str else None for value in values], pa.string())
            for name, values in columns.items()
            if str in map(type, values)
        }
        self.add_table(pa.table(texts))

    def rename(self, names: Mapping[str, str]) -> None:
        self.proofs = {
            (names.get(name, name), key, value): cell
            for (name, key, value), cell in self.proofs.items()
        }

    def values(self, key: bytes, column: str | None = None) -> set[bytes]:
        """Those that the column's cells prove, or any column's."""
        return {value for name, of, value in self.proofs if of == key and column in (None, name)}

    def mark_for_numbers(self, column: str, stated: str | None) -> str:
        """The decimal mark for typed numbers in a column of text: that of the text around them.

        It counts as proved from then on, so that those numbers are read back as they were.
        """
        proved = self.values(DECIMAL_HINT, column) or self.values(DECIMAL_HINT)
        mark = stated or ("," if proved == {b","} else ".")
        self.proofs.setdefault((column, DECIMAL_HINT, mark.encode()), "")
        return mark


def stated_hints(options: ReadOptions) -> dict[bytes, bytes]:
    hints = {}
    if options.decimal:
        hints[DECIMAL_HINT] = hints[STATED_DECIMAL] = options.decimal.encode()
    if options.dayfirst is not None:
        hints[DAYFIRST_HINT] = hints[STATED_DAYFIRST] = b"1" if options.dayfirst else b"0"
    return hints
