"""A synthetic table's columns and labels. A cell is a code: its place among the values."""

import string
from dataclasses import dataclass
from random import Random

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.data.datasets.synthetic import vocabulary
from tellwhy.data.datasets.synthetic.complexity import Classes

COLUMNS = 5

Codes = NDArray[np.int64]


@dataclass(frozen=True)
class Category:
    name: str
    values: list[str]

    @property
    def size(self) -> int:
        return len(self.values)

    def text(self, code: int) -> str:
        return self.values[code]

    def array(self, codes: Codes) -> pa.Array:
        return pa.array([self.values[code] for code in codes.tolist()], pa.string())


@dataclass(frozen=True)
class Measure:
    name: str
    size: int
    lowest: int  # in units of the last decimal place, as is the step
    step: int
    decimals: int

    def text(self, code: int) -> str:
        units = self.lowest + code * self.step
        return str(units / 10**self.decimals if self.decimals else units)

    def array(self, codes: Codes) -> pa.Array:
        units = self.lowest + codes * self.step
        return pa.array(units / 10**self.decimals if self.decimals else units)


Column = Category | Measure


def draw_columns(random: Random) -> list[Column]:
    numeric_share = random.choice((0.2, 0.4, 0.6, 0.8))
    naming = random.choices(("real", "coded", "made-up"), (5, 3, 2))[0]
    columns: dict[str, Column] = {}
    while len(columns) < COLUMNS:
        numeric = random.random() < numeric_share
        name = None
        if naming == "coded":
            letters = "".join(random.choices(string.ascii_lowercase, k=4))
            name = f"{'numeric' if numeric else 'categorical'} {letters}"
        elif naming == "made-up":
            name = _made_up_word(random)
        column = _draw_measure(random, name) if numeric else _draw_category(random, name)
        columns[column.name] = column
    return list(columns.values())


def draw_labels(random: Random, classes: Classes) -> list[str]:
    """Most binary tasks oppose "X" to "not X", as in CLUES."""
    count = 2 if classes == "binary" else random.choice((3, 3, 4, 4, 5))
    kind = random.random()
    if count == 2 and kind < 0.2:
        names = random.sample(("yes", "no"), 2)
    elif kind < 0.35:
        names = random.sample(random.choice(vocabulary.LABEL_SETS), count)
    else:
        names = _made_up_words(random, count)
    if count == 2 and random.random() < 0.7:
        return [names[0], f"not {names[0]}"]
    return names


def _draw_category(random: Random, name: str | None) -> Category:
    kind = random.random()
    if kind < 0.4:
        return Category(name or random.choice(vocabulary.FLAGS), ["yes", "no"])
    real_name, values = random.choice(list(vocabulary.CATEGORIES.items()))
    count = random.randint(2, min(6, len(values)))
    chosen = _made_up_words(random, count) if kind < 0.5 else random.sample(values, count)
    return Category(name or real_name, chosen)


def _draw_measure(random: Random, name: str | None) -> Measure:
    real_name, (low, high, places) = random.choice(list(vocabulary.MEASURES.items()))
    decimals = int(places)
    lowest, highest = (round(float(bound) * 10**decimals) for bound in (low, high))
    # Each task sees a part of the range, so that no threshold is worth remembering.
    margin = (highest - lowest) // 3
    lowest, highest = lowest + random.randint(0, margin), highest - random.randint(0, margin)
    steps = [step for step in (5, 10, 50, 100, 1000) if 8 <= (highest - lowest) // step <= 100]
    step = random.choice(steps) if steps and random.random() < 0.3 else 1
    lowest += -lowest % step
    return Measure(name or real_name, (highest - lowest) // step + 1, lowest, step, decimals)


def _made_up_words(random: Random, count: int) -> list[str]:
    words: dict[str, None] = {}
    while len(words) < count:
        words[_made_up_word(random)] = None
    return list(words)


def _made_up_word(random: Random) -> str:
    parts = [vocabulary.ONSETS, vocabulary.VOWELS] * 2 + [vocabulary.ENDINGS]
    return "".join(random.choice(part) for part in parts)
