"""Twin columns, such as `pickup_zone` and `dropoff_zone`, which can hold the same values."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from tellwhy.explanations.language.content_words import GENERIC
from tellwhy.explanations.language.thesaurus import ENDS
from tellwhy.explanations.language.words import name_words, stem, stems
from tellwhy.explanations.table.columns import ColumnProfile

_OF_ANYTHING = GENERIC | stems("method, mode, plan")  # `ship mode` is no twin of `payment mode`
_OF_AN_END = frozenset(word for words in ENDS.values() for word in words)


def with_shared_values(
    columns: Iterable[ColumnProfile], *, has_few_rows: bool
) -> list[ColumnProfile]:
    """Each twin with the values of all, so that a sample cannot decide which one a value means.

    Twins have names that end alike, or that differ only in which end of a journey they are. Where
    there are rows enough to tell, they also have a value in common.
    """
    listed = {column.name: column for column in columns}
    kin: dict[str, list[ColumnProfile]] = defaultdict(list)
    for column in listed.values():
        if column.kind == "category" and (words := name_words(column.name)):
            own = [word for word in words if word not in _OF_AN_END]
            if own != words or stem(words[-1]) not in _OF_ANYTHING:
                kin[stem(own[-1]) if own else ""].append(column)
    for twins in kin.values():
        for column in twins:
            values = set(column.values)
            alike = [twin for twin in twins if has_few_rows or not values.isdisjoint(twin.values)]
            shared = (value for twin in (column, *alike) for value in twin.values)
            listed[column.name] = replace(column, values=tuple(dict.fromkeys(shared)))
    return list(listed.values())
