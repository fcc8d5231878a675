"""Why a row got its label: a rule's sentence, with the cells or words that it turned on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.io.plain_text import plain_text
from tellwhy.explanations.rules.conditions import (
    AllOf,
    AnyOf,
    AtLeast,
    Condition,
    HasText,
    columns_of,
    leaves,
)
from tellwhy.explanations.rules.keywords import escaped, keyword_pattern, whole_word
from tellwhy.explanations.table import cells
from tellwhy.explanations.table.lookup import cells_under

Indices = NDArray[np.integer]

_LONGEST_CELL = 80
_BETWEEN_REASONS = " | "


def reasons_for(
    table: pa.Table,
    rules: Sequence[tuple[str, Condition]],
    rows: Indices,
    deciding: Indices,
    signs: Indices,
) -> pa.Array:
    """Each of the table's rows' reasons, or null. The arrays have an entry a reason, by row.

    A sign is 1 where the rule holds, -1 where it fails, and 0 where it could not be tested.
    """
    if len(table) == len(rows) == 1:
        return _with_cells(table, rules[deciding[0]], rows, signs)
    order = np.argsort(deciding, kind="stable")
    found, starts = np.unique(deciding[order], return_index=True)
    pieces = [
        _with_cells(table, rules[at], rows[own], signs[own])
        for at, own in zip(found, np.split(order, starts[1:]), strict=False)
    ]
    texts = pa.chunked_array(pieces, pa.string()).combine_chunks().take(np.argsort(order))
    counts = np.bincount(rows, minlength=len(table))
    offsets = pa.array(np.append(0, counts.cumsum()), pa.int32())
    listed = pa.ListArray.from_arrays(offsets, texts, mask=pa.array(counts == 0))
    return pc.binary_join(listed, _BETWEEN_REASONS)


def _with_cells(
    table: pa.Table, rule: tuple[str, Condition], rows: Indices, signs: Indices
) -> pa.Array:
    text, condition = rule
    pieces = [_wordings(text).take(signs + 1)]
    taken, nothing = pa.array(rows), _scalar("")
    for name in columns_of(condition):
        if (column := cells_under(table, name)) is not None:
            shown = pc.utf8_slice_codeunits(cells.as_text(column.take(taken)), 0, _LONGEST_CELL)
            is_filled = pc.coalesce(pc.not_equal(shown, nothing), _scalar(False))
            opening = _scalar(f"{' (' if len(pieces) == 1 else '; '}{name}: ")
            pieces += [opening, pc.if_else(is_filled, shown, _scalar("empty"))]
    return pc.binary_join_element_wise(*pieces, _scalar(")" * (len(pieces) > 1)), nothing)


@lru_cache(maxsize=4096)
def _wordings(text: str) -> pa.Array:
    return pa.array([f"Does not apply: {text}", f"Could not be tested: {text}", text])


_scalar = lru_cache(maxsize=4096)(pa.scalar)  # making one takes longer than labelling a row


def matched_words(table: pa.Table, condition: Condition) -> list[list[str]]:
    """For each row, the whole words of its text that met each of the condition's text tests."""
    words: list[list[str]] = [[] for _ in range(len(table))]
    for test in _sought(condition):
        for own, word in zip(words, _first_met(table, test).to_pylist(), strict=True):
            own += [word] * (bool(word) and word not in own)
    return words


def words_met(table: pa.Table, condition: Condition) -> dict[str, Counter[str]]:
    """For each keyword, the words that it met in lower case, and in how many rows each was first.

    Keywords that must be absent are included.
    """
    tests = (leaf for leaf in leaves(condition) if isinstance(leaf, HasText))
    met: dict[str, Counter[str]] = {}
    for test in dict.fromkeys(tests):
        found = cells.as_keys(_first_met(table, test).drop_null())
        met.setdefault(test.text, Counter()).update(found.to_pylist())
    return met


def _first_met(table: pa.Table, test: HasText) -> pa.Array:
    """Each row's first words that meet the test, or null."""
    if (column := cells_under(table, test.column)) is None:
        return pa.nulls(len(table), pa.string())
    if test.place == "contains word":
        pattern = "(?i)" * (not test.cased) + whole_word(test.text).pattern(escaped, "?P<words>")
        return pc.struct_field(pc.extract_regex(cells.as_written(column), pattern), 0)
    if not test.is_keyword:
        return _first_group(cells.as_written(column), _with_its_words(test))
    plain, pattern = plain_text(cells.as_text(column)), keyword_pattern(test)
    if test.cased:
        return pc.struct_field(pc.extract_regex(cells.as_written(plain), pattern), 0)
    # The evaluator's folded text decides. The user's own capitals are shown where they can be.
    folded = pc.struct_field(pc.extract_regex(cells.as_keys(plain), pattern), 0)
    written = pc.struct_field(pc.extract_regex(cells.as_written(plain), f"(?i){pattern}"), 0)
    return pc.if_else(folded.is_valid(), pc.coalesce(written, folded), folded)


def _first_group(texts: pa.Array, pattern: str) -> pa.Array:
    return pc.replace_substring_regex(cells.matching(texts, pattern), pattern, r"\1")


def _with_its_words(test: HasText) -> str:
    """A pattern for a whole cell, whose first group is the words that meet the test."""
    sought = test.text
    if test.place != "matches":
        sought = f"(?{'' if test.cased else 'i'}:{escaped(test.text)})"
    before, after = "(?s:^.*?)", "(?s:.*)"
    start = "^" if test.place in ("starts with", "is") else r"[\pL\pN]*"
    end = "$" if test.place in ("ends with", "is") else r"[\pL\pN]*"
    return f"{before}({start}(?:{sought}){end}){after}"


def _sought(condition: Condition) -> Iterator[HasText]:
    """Its text tests, but for those that ask for words to be absent."""
    if isinstance(condition, HasText):
        yield condition
    elif isinstance(condition, AllOf | AnyOf | AtLeast):
        for part in condition.parts:
            yield from _sought(part)
