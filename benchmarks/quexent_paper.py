"""The QuExEnt paper's choices, one at a time, on CLUES-Synthetic.

python -m benchmarks.quexent_paper CLUES_DATA WORK_FOLDER [CHOICE ...]

It is `synthetic.yaml` on fewer rows. Its first stage, which has no quantifiers, is trained once.
"""

import json
from pathlib import Path
from typing import Any

import yaml
from scipy.stats import spearmanr

from benchmarks.clues import compare
from benchmarks.common import minutes_to_train, print_table, start
from benchmarks.intervals import over_tasks
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE

ROWS_A_TASK, SIMPLE_TASKS, TEST_ROWS = 8, 280, 40
CHOICES: dict[str, dict[str, Any]] = {
    "scratch": {},  # with attention and the curriculum, as each of the others is but for its name
    "mean": {"aggregation": "mean"},
    "predefined": {"quantifiers.values": "predefined"},
    "ordinal": {"quantifiers.values": "ordinal"},
    "no-curriculum": {},
}


def later_stages(stages: list[dict[str, Any]], data: Path, is_curriculum: bool) -> list[Any]:
    """Simple tasks for the quantifiers and then every complexity, or the same rows all at once."""
    _, simple, every = stages
    made = {"synthetic": simple["synthetic"] | {"tasks": SIMPLE_TASKS, "rows": ROWS_A_TASK + 2}}
    every = every | {"tasks": [str(data / "synthetic/seen")]}
    own = (
        [simple | made, every] if is_curriculum else [every | made | {"freeze_quantifiers": False}]
    )
    return [stage | {"rows_per_task": ROWS_A_TASK} for stage in own]


def rank_correlation(model: Path) -> float:
    """Of the learned quantifier values with those that generated the tasks."""
    learned = json.loads((model / "tellwhy.json").read_text())["learned"]["quantifiers"]
    return spearmanr([(p, learned[f"{word}={p:g}"]) for word, p in CLUES_SCALE.items()])[0]


def main() -> None:
    source, work, names = start(__doc__, CHOICES)
    import_clues(source, data := work / "data")
    stages = yaml.safe_load((run := data / "synthetic.yaml").read_text())["stages"]
    minutes_to_train(run, first := work / "first", {"stages": stages[:1], "aggregation": "mean"})
    systems: dict[str, tuple[str, dict[str, Any]] | None] = {"untrained": None}
    for name in dict.fromkeys(["scratch", *names]):
        later = later_stages(stages, data, name != "no-curriculum")
        systems[name] = run.name, {"model": str(first), "stages": later} | CHOICES[name]
    results = compare(work, data / "synthetic/novel", TEST_ROWS, systems)
    print_table(
        ["CLUES-Synthetic, tasks 97-144", "Accuracy", "Beside scratch", "Rank correlation"],
        (
            [
                name,
                over_tasks(list(by.values())),
                over_tasks([by[task] - results["scratch"][0][task] for task in by]),
                f"{rank_correlation(work / name):.2f}" if name in CHOICES else "",
            ]
            for name, (by, _) in results.items()
        ),
    )


if __name__ == "__main__":
    main()
