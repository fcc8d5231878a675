"""The glossary that `tellwhy init` drafts. Whatever is only a guess is left as a comment."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePath

import pyarrow as pa

from tellwhy.data.io.yaml_files import one_line
from tellwhy.data.task.definition import Task
from tellwhy.explanations.language.content_words import GENERIC
from tellwhy.explanations.language.dictionary import singular
from tellwhy.explanations.language.function_words import STRUCTURAL
from tellwhy.explanations.language.thesaurus import SPANS_OF_TIME, ranks
from tellwhy.explanations.language.words import name_words, stem
from tellwhy.explanations.rules.ranks import places_in
from tellwhy.explanations.table.columns import ColumnProfile
from tellwhy.explanations.table.profile import profile_table

_MOST_ENTRIES = 5  # in a section
_MOST_VALUES = 8  # of a column that may have an order

Columns = list[ColumnProfile]


def draft_glossary(table: pa.Table, file: str) -> str:
    """`table` has no label column."""
    unlabelled = Task(labels={"a": None, "b": None}, target="\0")
    columns = list(profile_table([table], unlabelled).columns.values())
    sections = {
        "words:  # a word or phrase, and the column, calculation or condition that it means": (
            [*_shared_words(columns), *_gaps(columns)]
        ),
        "units:  # of numbers whose name has none": list(_units(columns)),
        "order:  # of categories, from least to most": list(_orders(columns)),
    }
    lines = [_rows(columns, file), "types:  # number, date or text", *_types(columns)]
    for heading, entries in sections.items():
        lines += [heading, *(f"  # {entry}" for entry in entries[:_MOST_ENTRIES])]
    head = "# Your own words for this table. Correct a guess, and take away its #.\nglossary:\n"
    return head + "".join(f"  {' '.join(line.splitlines())}\n" for line in lines)


def _rows(columns: Columns, file: str) -> str:
    """`order_id` says that a row is an order, and `taxis.csv` suggests a taxi."""
    names = [name_words(column.name) for column in columns]
    nouns = [words[0] for words in names[:1] if words[1:] == ["id"] and words[:1] not in names]
    named = [singular(word) for word in name_words(PurePath(file).stem)[-1:]]
    guess = one_line({"rows": nouns or [noun or "row" for noun in named]})
    is_sure = nouns and singular(nouns[0])
    return f"{'' if is_sure else '# '}{guess}  # what a row is called"


def _types(columns: Columns) -> list[str]:
    """A column with notes is stated, as a small batch might show nothing but its notes."""
    ordered = [(c, one_line({c.name: c.kind})) for c in columns if c.is_ordered and not c.is_flag]
    stated = [f"  {line}" for column, line in ordered if column.unreadable]
    others = [f"  # {line}" for column, line in ordered if not column.unreadable]
    return stated + others[:_MOST_ENTRIES]


def _shared_words(columns: Columns) -> Iterator[str]:
    """A word in the names of several number columns stops a sentence until it is defined."""
    holders: dict[str, list[str]] = defaultdict(list)
    taken = {" ".join(name_words(column.name)) for column in columns} | STRUCTURAL
    for column in columns:
        for word in dict.fromkeys(name_words(column.name)) if column.kind == "number" else ():
            if word.isalpha() and word not in taken and stem(word) not in GENERIC:
                holders[word].append(column.name)
    for word, (first, *others) in holders.items():
        if others:
            yield f"{one_line({word: first})}  # or {', '.join(others[:3])}"


def _gaps(columns: Columns) -> Iterator[str]:
    dates = sorted((c for c in columns if c.kind == "date"), key=lambda column: column.mean)
    if len(dates) > 1:
        unit = "minutes" if dates[1].mean - dates[0].mean < 1 else "days"
        yield f"lasting: {one_line([f'{unit}({dates[0].name}, {dates[1].name})'])[1:-1]}"


def _units(columns: Columns) -> Iterator[str]:
    for column in columns:
        words = set(map(stem, name_words(column.name)))
        if column.kind == "number" and not column.unit:
            if words & SPANS_OF_TIME:
                yield f"{one_line({column.name: 'months'})}  # or minutes, days, years"
            elif stem("distance") in words:
                yield f"{one_line({column.name: 'km'})}  # or miles"


def _orders(columns: Columns) -> Iterator[str]:
    """The columns in which at least two values are steps of a well-known scale."""
    for column in columns:
        if column.kind == "category" and 2 < len(column.values) <= _MOST_VALUES:
            if places := places_in(column):
                yield one_line({column.name: sorted(places, key=places.__getitem__)})
            elif any(ranks([a, b]) for a in column.values for b in column.values if a != b):
                yield f"{one_line({column.name: sorted(column.values)})}  # put these in order"
