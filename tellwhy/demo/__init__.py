"""`tellwhy demo`: both methods on shipped examples, through the same calls that users make."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_wine

from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.engine.cluster import connect
from tellwhy.pipelines.model import Model
from tellwhy.pipelines.training import train
from tellwhy.terminal import print_table

_HERE = Path(__file__).parent
_WINES_TO_TRAIN_ON = 30
_ROWS_SHOWN = 6


def run_demo() -> None:
    with tempfile.TemporaryDirectory(prefix="tellwhy-demo-") as scratch, connect():
        _table(Path(scratch))
        _text(Path(scratch))


def _table(scratch: Path) -> None:
    task, wine = load_task(_HERE / "wine.yaml"), load_wine()
    rows = [
        dict(zip(wine.feature_names, wine.data[row].tolist(), strict=True))
        | {task.target: task.classes[wine.target[row]]}
        for row in np.random.default_rng(0).permutation(len(wine.target))
    ]
    known, unseen = rows[:_WINES_TO_TRAIN_ON], rows[_WINES_TO_TRAIN_ON:]
    print(
        f"A table: {len(rows)} real wines, {len(known)} of them labelled, and these explanations."
    )
    print(*(f"  {explanation.text}" for explanation in task.explanations), sep="\n", flush=True)
    (scratch / "wines.json").write_text(json.dumps(known), encoding="utf-8")
    run = {
        "method": "quexent",
        "task": _HERE / "wine.yaml",
        "train": scratch / "wines.json",
        "training": {"batch_size": 8, "epochs": 2, "frozen_layers": 5},
    }
    _show(train(run, scratch / "wine"), unseen, [task.target])


def _text(scratch: Path) -> None:
    reviews = _HERE / "reviews"
    print("\nText: model-written hotel reviews, 48 labelled and 24 of those explained.", flush=True)
    run = {
        "method": "elv",
        "task": reviews / "task.yaml",
        "explained": reviews / "explained.jsonl",
        "train": reviews / "seeds.jsonl",
        "validation": reviews / "validation.jsonl",
        "generator": {"initial_steps": 20},
        "em": {"iterations": 1, "e_step_rows": 16},
    }
    unseen = open_source(reviews / "test.jsonl").table().to_pylist()
    _show(train(run, scratch / "reviews"), unseen, ["text", "aspect", "label"])


def _show(model: Model, rows: list[dict[str, Any]], columns: list[str]) -> None:
    results = model.explain(rows)
    print_table(
        [*columns, "prediction", "confidence", "explanation"],
        (
            [
                *(row[column] for column in columns),
                result["prediction"],
                f"{result['confidence']:.2f}",
                result["explanation"],
            ]
            for row, result in zip(rows[:_ROWS_SHOWN], results, strict=False)
        ),
    )
    truth = [row[columns[-1]] for row in rows]
    right = sum(result["prediction"] == label for result, label in zip(results, truth, strict=True))
    majority = max(map(truth.count, set(truth)))
    print(
        f"Accuracy on {len(rows)} unseen rows: {right / len(rows):.1%}. "
        f"The majority label's: {majority / len(rows):.1%}.",
        flush=True,
    )
