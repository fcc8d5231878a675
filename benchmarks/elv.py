"""ELV and ELV-EST on one imported dataset, beside their ablations.

python -m benchmarks.elv DATASET_FOLDER WORK_FOLDER [SYSTEM ...]
"""

import json
import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.common import calibration_error, kept, minutes_to_train, print_table, start
from benchmarks.intervals import over_rows
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import spread
from tellwhy.data.task.targets import true_labels
from tellwhy.explanations.positions import made_true, marked, read_position
from tellwhy.loader.opening import open_model
from tellwhy.models.elv.features import text_of
from tellwhy.models.elv.quotes import occurs, quoted
from tellwhy.models.text.model import TextModel

SYSTEMS: dict[str, tuple[str, dict[str, Any]]] = {
    "no-validation": ("elv-est.yaml", {"validation": None}),
    "elv-est": ("elv-est.yaml", {}),
    "data-programming": ("../data-programming-run.json", {}),
    "no-explanations": ("elv-est.yaml", {"validation": None, "explanations.use": False}),
    "corrupted": ("elv-est.yaml", {"explanations.corrupt": 0.8, "self_training.rounds": 1}),
    "supervised": ("elv.yaml", {}),
    "no-generator": ("elv-est.yaml", {"validation": None, "generator.train": False}),
    "linear": ("elv-est.yaml", {"predictor.form": "linear", "generator.train": False}),
}
EXPLAINED_ROWS = 200


def write_data_programming(folder: Path) -> None:
    """The explanations as rules over the pool, with no description, labelled row or NLI model."""
    rows = open_source(folder / "explained.jsonl").table().to_pylist()
    task = load_task(folder / "task.yaml")
    rules = [
        {"text": row["explanation"], "label": row["label"], "negated": False, "quantifier": 0.8}
        for row in rows
        if read_position(row["explanation"])
    ]
    bare = task.to_json() | {"labels": task.classes, "explanations": rules}
    run = {
        "method": "elv-est",
        "task": "rules.json",
        "pool": "data/pool.jsonl",
        "predictor": {"form": "linear", "entailment": False},
        "self_training": {"rounds": 1, "share": 1},
    }
    (folder.parent / "rules.json").write_text(json.dumps(bare))
    (folder.parent / "data-programming-run.json").write_text(json.dumps(run))


def measure(folder: Path, rows: pa.Table) -> dict[str, Any]:
    model = open_model(folder, None, None).model
    assert isinstance(model, TextModel)
    probabilities = model.label(rows, explain=False).probabilities
    result = {"probabilities": probabilities.tolist()}
    if not (elv := model.trained.elv).generates:
        return result
    chosen = spread(rows.num_rows, EXPLAINED_ROWS)
    some = model.trained.features(rows.take(chosen), Counter()).to_pylist()
    prompts = list(map(elv.prompt, some, probabilities[chosen].argmax(-1)))
    raw = elv.generator.write(prompts, elv.form.max_new_tokens, elv.form.grounded)
    texts = [marked(text_of(row, model.task)) for row in some]
    written = list(map(made_true, raw, texts))

    def claims_that_hold(explanations: list[str]) -> list[bool]:
        claims = zip(map(read_position, explanations), texts, strict=True)
        return [claim.holds_in(text) for claim, text in claims if claim]

    return result | {
        "Quotes all in the text": [
            bool(quoted(text)) and all(occurs(phrase, row["text"]) for phrase in quoted(text))
            for row, text in zip(some, written, strict=True)
        ],
        "Positional claims that hold": claims_that_hold(written),
        "The same, before the check": claims_that_hold(raw),
        "examples": list(zip([row["text"] for row in some], written, strict=True)),
    }


def metric(task: Task, truth: np.ndarray, choices: np.ndarray, rows: np.ndarray) -> float:
    return label_space(task).score(task.metric, truth[rows], choices[rows])


def main() -> None:
    data, work, systems = start(__doc__, SYSTEMS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    import_elv(data, work / "data")
    write_data_programming(work / "data")
    task, test = load_task(work / "data/task.yaml"), open_source(work / "data/test.jsonl")
    truth = true_labels(test, task)

    checks = ["Quotes all in the text", "Positional claims that hold", "The same, before the check"]
    scores, explanations = [], []
    for name in systems:
        run, overrides = SYSTEMS[name]
        minutes = minutes_to_train(
            work / "data" / run, work / name, {"recipe": "quick"} | overrides
        )
        result = kept(work / f"{name}.json", partial(measure, work / name, test.table()))
        probabilities = np.array(result["probabilities"])
        right = probabilities.argmax(-1) == truth
        rounds = json.loads((work / name / "run/metrics.json").read_text())["rounds"]
        scores.append(
            [
                name,
                over_rows(partial(metric, task, truth, probabilities.argmax(-1)), len(truth)),
                ", ".join(f"{100 * r['score']:.1f}" for r in rounds if r["score"] is not None),
                f"{100 * calibration_error(probabilities.max(-1), right):.1f}",
                f"{minutes:.0f}",
            ]
        )
        if checks[0] in result:
            explanations.append([name, *(f"{sum(result[c])} of {len(result[c])}" for c in checks)])
    print_table(
        ["System", task.metric, "Validation, by round", "Calibration error", "Minutes"], scores
    )
    print_table(["System", *checks], explanations)


if __name__ == "__main__":
    main()
