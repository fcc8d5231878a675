"""Whole synthetic tasks: rules, and rows that they cover as much as was asked."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import numpy as np
import pyarrow as pa

from tellwhy.data.datasets.folders import SPLITS, new_folder, write_task_folder
from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE
from tellwhy.data.datasets.synthetic.columns import Codes, draw_columns, draw_labels
from tellwhy.data.datasets.synthetic.complexity import COMPLEXITIES, Complexity
from tellwhy.data.datasets.synthetic.rules import SyntheticRule, draw_rules, vote
from tellwhy.data.datasets.synthetic.settings import SyntheticSettings
from tellwhy.data.datasets.synthetic.vocabulary import TARGETS
from tellwhy.data.task.definition import Task

_CANDIDATES_PER_ROW = 5
_RAREST_CONDITION = 0.05  # a condition that hardly ever holds, or fails, teaches nothing


@dataclass(frozen=True)
class SyntheticTask:
    name: str
    task: Task
    splits: dict[str, pa.Table]


def generate_tasks(settings: SyntheticSettings) -> Iterator[SyntheticTask]:
    """A task depends on the seed, its complexity and its index, not on which others are made."""
    for complexity in settings.complexities:
        for index in range(settings.tasks):
            yield _generate(settings, complexity, index)


def write_tasks(settings: SyntheticSettings, out: str | Path) -> int:
    """Writes a folder for each task under `out`, and returns their number."""
    with new_folder(out) as folder:
        for made in generate_tasks(settings):
            splits = {name: table.to_pylist() for name, table in made.splits.items()}
            write_task_folder(folder / made.name, made.task, splits)
    return settings.tasks * len(settings.complexities)


def _generate(settings: SyntheticSettings, complexity: Complexity, index: int) -> SyntheticTask:
    name = f"{complexity.name}-{index + 1}"
    random = Random(f"{settings.seed} {name}")
    generator = np.random.default_rng(random.getrandbits(64))
    labels = draw_labels(random, complexity.classes)
    if labels[1] == f"not {labels[0]}":
        named = [0]
    else:
        count = max(random.randint(1, len(labels)), random.randint(1, len(labels)))
        named = random.sample(range(len(labels)), min(count, 4))
    quantifiers = _deal_quantifiers(settings.seed, complexity, index)
    covered = random.choice(settings.covered_rows)

    rows = None
    while rows is None:
        columns = draw_columns(random)
        rules = draw_rules(random, complexity, columns, named, quantifiers)
        shape = (max(settings.rows, 100) * _CANDIDATES_PER_ROW, len(columns))
        candidates = (generator.random(shape) * [column.size for column in columns]).astype(int)
        rows = _select_rows(candidates, rules, covered, settings.rows - covered)
    rows = rows[generator.permutation(len(rows))]

    target = random.choice(TARGETS)
    cells = {column.name: column.array(rows[:, i]) for i, column in enumerate(columns)}
    cells[target] = pa.array(labels).take(vote(generator, rules, rows, len(labels)))
    stop = "." if random.random() < 0.75 else ""
    task = Task.model_validate(
        {
            "labels": labels,
            "target": target,
            "guess": True,
            "quantifiers": "clues",
            "explanations": [rule.text(columns, labels) + stop for rule in rules],
            "tags": complexity.tags,
        }
    )
    return SyntheticTask(name, task, _split(pa.table(cells)))


def _deal_quantifiers(seed: int, complexity: Complexity, index: int) -> list[str]:
    """The words in the order that a task's rules take them.

    Strides that share no factor with the 15 words bring each round equally often, whichever
    complexities are asked for.
    """
    deck = Random(seed).sample(list(CLUES_SCALE), len(CLUES_SCALE))
    start = COMPLEXITIES.index(complexity) // 2 + 7 * index
    return [deck[(start + 4 * turn) % len(deck)] for turn in range(len(deck))]


def _select_rows(
    candidates: Codes, rules: Sequence[SyntheticRule], covered: int, uncovered: int
) -> Codes | None:
    """Rows that some rule covers and rows that none does, or None if either are too few."""
    holds = np.stack([rule.condition.holds(candidates) for rule in rules])
    shares = holds.mean(axis=1)
    if shares.min() < _RAREST_CONDITION or shares.max() > 1 - _RAREST_CONDITION:
        return None
    if len({row.tobytes() for row in holds}) < len(rules):
        return None  # two rules with one condition
    is_covered = holds.any(axis=0)
    inside, outside = candidates[is_covered][:covered], candidates[~is_covered][:uncovered]
    if len(inside) < covered or len(outside) < uncovered:
        return None
    return np.concatenate([inside, outside])


def _split(table: pa.Table) -> dict[str, pa.Table]:
    held_out = round(0.15 * len(table))
    train = len(table) - 2 * held_out
    parts = table[:train], table[train : train + held_out], table[train + held_out :]
    return dict(zip(SPLITS, parts, strict=True))
