"""Which columns of a CSV file hold numbers, so that a spreadsheet can add them up."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

# A sheet would change these: `007`, `+4420` and numbers of over 15 digits.
_CODE = r"^\s*(-?0\d+|\+\d+|-?\d{16,})\s*$"
_DIGITS = 15


@dataclass(frozen=True)
class Figures:
    """The numbers that a file writes with this decimal mark, with any sign of a currency."""

    decimal: str

    @cached_property
    def pattern(self) -> str:
        whole = rf"0|[1-9][0-9]*|[1-9][0-9]{{0,2}}(?:[{self._grouping}][0-9]{{3}})+"
        return rf"^ *(-?)([$€£¥₹]?)({whole})(?:[{self.decimal}]([0-9]+))?( ?[$€£¥₹])? *$"

    @property
    def _grouping(self) -> str:
        return "," if self.decimal == "." else "."

    def read(self, cell: str) -> tuple[float, str] | None:
        """The cell's number, and the sheet's format that shows it as it was written."""
        if not (found := re.fullmatch(self.pattern, cell)):
            return None
        sign, before, whole, fraction, after = found.groups("")
        digits = whole.replace(self._grouping, "")
        if len(digits) > _DIGITS:
            return None
        shown = ("0" if digits == whole else "#,##0") + f".{'0' * len(fraction)}" * bool(fraction)
        if len(fraction) > _DIGITS:  # a float as a program prints it
            shown = "General"
        shown = f'"{before}"' * bool(before) + shown + f'"{after}"' * bool(after)
        return float(f"{sign}{digits}.{fraction}"), shown

    def columns_among(self, names: Sequence[str], tables: Iterable[pa.Table]) -> list[str]:
        """Those with numbers in most filled cells. One code makes them all codes."""
        lead: Counter[str] = Counter()
        coded = set()
        for table in tables:
            for name in names:
                numbers, filled, codes = (
                    pc.sum(pc.match_substring_regex(table[name], pattern), min_count=0).as_py()
                    for pattern in (self.pattern, r"\S", _CODE)
                )
                lead[name] += 2 * numbers - filled
                coded |= {name} if codes else set()
        return [name for name in names if lead[name] >= 0 and name not in coded]
