"""New texts from a pool's own, for a teacher to label: a small pool shows a student too little."""

import random
from typing import Any

import pyarrow as pa

from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import read_text


def variants(rows: pa.Table, task: Task, count: int, seed: int) -> pa.Table:
    """`count` new rows, each with one row's aspect or entities and some words on either side.

    In half of them, the words on one side are another row's. `rows` has the input columns.
    """
    chance = random.Random(seed)
    parts = [_around_anchors(row, task, chance) for row in rows.to_pylist()]
    order = chance.sample(range(len(parts)), len(parts))
    sources = [order[number % len(order)] for number in range(count)]
    texts = []
    for source in sources:
        (before, middle, after), other = parts[source], chance.choice(parts)
        draw = chance.random()
        before, after = other[0] if draw < 0.25 else before, other[2] if draw > 0.75 else after
        left, right = (chance.randint(0, len(side)) for side in (before, after))
        texts.append(" ".join([*before[left:], *middle, *after[:right]]))
    column = rows.column_names.index(task.text_column)
    return rows.take(sources).set_column(column, task.text_column, pa.array(texts, pa.string()))


def _around_anchors(
    row: dict[str, Any], task: Task, chance: random.Random
) -> tuple[list[str], list[str], list[str]]:
    """The words before, among and after the anchors. If there is none, a random word stands in."""
    read = read_text(row, task)
    if read.anchors:
        start, end = read.anchors[0][0], read.anchors[-1][1]
        return read.text[:start].split(), read.text[start:end].split(), read.text[end:].split()
    words = read.text.split()
    at = chance.randrange(len(words) or 1)
    return words[:at], words[at : at + 1], words[at + 1 :]
