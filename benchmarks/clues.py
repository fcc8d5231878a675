"""QuExEnt, by the neural model alone, on CLUES-Synthetic and the CLUES-Real development tasks.

python -m benchmarks.clues CLUES_DATA WORK_FOLDER [synthetic] [real]
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.stats import spearmanr

from benchmarks.common import kept, minutes_to_train, print_table, start
from benchmarks.intervals import RESAMPLES, over_tasks
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.splits import spread
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.pipelines.predict.evaluating import evaluate

TEST_ROWS = 100  # of each task


def test_rows(task_folder: Path, most: int | None = None) -> pa.Table:
    """A task's test rows, or `most` of them evenly spaced."""
    table = open_source(task_folder / "test.jsonl").table()
    if most is None or table.num_rows <= most:
        return table
    return table.take(spread(table.num_rows, most))


def score_tasks(model: Path | None, tasks: Path, most: int | None) -> dict[str, dict[str, Any]]:
    fitter = open_model(model, None, "neural").fitter  # loaded once for all tasks
    return {
        folder.name: evaluate(
            OpenModel(fitter, load_task(folder / "task.yaml")),
            Source.from_table(test_rows(folder, most)),
        )
        for folder in sorted(tasks.iterdir())
    }


def compare(
    work: Path, tasks: Path, most: int | None, systems: dict[str, tuple[str, dict[str, Any]] | None]
) -> dict[str, tuple[dict[str, float], str]]:
    """Each system's accuracy by task, and its minutes of training. None is the untrained model."""
    results = {}
    for name, run in systems.items():
        folder, minutes = work / name.replace(" ", "-"), ""
        if run:
            minutes = f"{minutes_to_train(work / 'data' / run[0], folder, run[1]):.0f}"
        model = folder if run else None
        scores = kept(
            work / f"{folder.name}-on-{tasks.name}.json",
            lambda model=model: score_tasks(model, tasks, most),  # type: ignore[misc]
        )
        results[name] = {task: of["accuracy"] for task, of in scores.items()}, minutes
    majority = {task: of["majority_accuracy"] for task, of in scores.items()}
    return {"majority label of the test rows": (majority, ""), **results}


def synthetic(work: Path) -> None:
    systems = {
        "QuExEnt": ("synthetic.yaml", {}),
        "untrained": None,
        "ExEnt": ("synthetic.yaml", {"variant": "exent"}),
    }
    results = compare(work, work / "data/synthetic/novel", TEST_ROWS, systems)
    print_table(
        ["CLUES-Synthetic, tasks 97-144", "Accuracy", "Minutes to train"],
        ([name, over_tasks(list(by.values())), took] for name, (by, took) in results.items()),
    )
    learned = json.loads((work / "QuExEnt/tellwhy.json").read_text())["learned"]["quantifiers"]
    values = np.array([[p, learned[f"{word}={p:g}"]] for word, p in CLUES_SCALE.items()])
    print_table(
        ["Quantifier", "Generating", "Learned"],
        ([word, f"{p:.2f}", f"{q:.2f}"] for word, (p, q) in zip(CLUES_SCALE, values, strict=True)),
    )
    resampled = np.random.default_rng(0).integers(len(values), size=(RESAMPLES, len(values)))
    low, high = np.nanpercentile([spearmanr(values[words])[0] for words in resampled], [2.5, 97.5])
    print(f"Rank correlation: {spearmanr(values)[0]:.2f} ({low:.2f} to {high:.2f})\n")


def real(work: Path) -> None:
    start = {"model": str(work / "QuExEnt")}
    minutes_to_train(work / "data/synthetic.yaml", work / "QuExEnt", {})
    systems = {
        "untrained": None,
        "synthetic to real": ("real.yaml", start),
        "with the curriculum": ("real-curriculum.yaml", start),
    }
    results = compare(work, work / "data/real/development", TEST_ROWS, systems)
    tasks = list(results["untrained"][0])
    print_table(
        ["CLUES-Real", *tasks, "Mean", "Minutes to train"],
        (
            [
                name,
                *(f"{100 * by[task]:.0f}" for task in tasks),
                over_tasks(list(by.values())),
                took,
            ]
            for name, (by, took) in results.items()
        ),
    )


def main() -> None:
    parts = {"synthetic": synthetic, "real": real}
    data, work, chosen = start(__doc__, parts)
    import_clues(data, work / "data")
    for part in chosen:
        parts[part](work)


if __name__ == "__main__":
    main()
