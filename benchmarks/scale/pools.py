"""Made-up pools of any size."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tests.tickets import FILLER, WORDS

REVIEWS = Path(__file__).parents[2] / "examples/reviews"
ROWS_PER_FILE = 50_000


def reviews(rows: int) -> pa.Table:
    """Three of the example's sentences and a number in each row, so that no two are alike."""
    lines = (REVIEWS / "pool.jsonl").read_text().splitlines()
    pool = pa.Table.from_pylist(list(map(json.loads, lines)))
    first, *others = (
        pool.take(at) for at in np.random.default_rng(0).integers(len(pool), size=(3, rows))
    )
    numbers = pa.array(np.arange(rows)).cast(pa.string())
    text = pc.binary_join_element_wise(first["text"], *(o["text"] for o in others), numbers, " ")
    return pa.table({"text": text, "aspect": first["aspect"]})


def tickets(rows: int) -> pa.Table:
    """Each has three words of its `label`, some that all labels have, and its own number."""
    random, numbers = np.random.default_rng(0), pa.array(np.arange(rows))
    labels, own = random.integers(len(WORDS), size=rows), np.array(list(WORDS.values()))
    words = [own[labels, at] for at in random.integers(own.shape[1], size=(3, rows))]
    words += list(random.choice(FILLER, size=(3, rows)))
    text = pc.binary_join_element_wise(*map(pa.array, words), numbers.cast(pa.string()), " ")
    return pa.table({"id": numbers, "text": text, "label": pa.array(list(WORDS)).take(labels)})


def loans(rows: int) -> pa.Table:
    random = np.random.default_rng(0)
    notes = pa.array(random.integers(2**62, size=rows)).cast(pa.string())
    return pa.table(
        {name: random.integers(25, size=rows) for name in ("income", "debt")}
    ).append_column("note", notes)


def write_folder(table: pa.Table, folder: Path) -> int:
    """Gives its size in bytes."""
    folder.mkdir()
    for first in range(0, len(table), ROWS_PER_FILE):
        pq.write_table(table.slice(first, ROWS_PER_FILE), folder / f"{first:09d}.parquet")
    return sum(file.stat().st_size for file in folder.iterdir())
