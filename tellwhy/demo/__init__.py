"""`tellwhy demo`: both methods on shipped examples, through the same calls that users make."""

import json
import tempfile
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_wine

from tellwhy.api.model import Model
from tellwhy.api.runs import train
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.terminal import print_table

_HERE = Path(__file__).parent
_WINES_TO_TRAIN_ON = 30
_ROWS_SHOWN = 6


def run_demo() -> None:
    with tempfile.TemporaryDirectory(prefix="tellwhy-demo-") as scratch:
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
    repairs = _HERE / "repairs"
    task, pool = load_task(repairs / "task.yaml"), open_source(repairs / "pool.jsonl")
    print(
        f"\nText: {pool.num_rows} model-written messages to a repairs desk, none of them labelled,",
        "a description of each label, and these explanations.",
        *(f"  {explanation.text}" for explanation in task.explanations),
        "The whole run file:",
        textwrap.indent((repairs / "run.yaml").read_text(encoding="utf-8").strip(), "  "),
        sep="\n",
        flush=True,
    )
    unseen = open_source(repairs / "test.jsonl").table().to_pylist()
    model = train(repairs / "run.yaml", scratch / "repairs", recipe="quick")  # even with a GPU
    _show(model, unseen, ["text", "label"])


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
