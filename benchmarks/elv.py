"""ELV and ELV-EST on one imported dataset, beside their ablations.

python -m benchmarks.elv DATASET_FOLDER WORK_FOLDER [SYSTEM ...]
"""

import json
import os
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.common import kept, minutes_to_train, print_table, start
from benchmarks.intervals import over_rows
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.splits import spread
from tellwhy.data.task.targets import true_labels
from tellwhy.models.elv.network import entry_for
from tellwhy.models.elv.quotes import occurs, quoted
from tellwhy.models.elv.saved import TextModel
from tellwhy.pipelines.labelling.opening import open_model
from tellwhy.pipelines.scores import score
from tellwhy.retrieval.bank import Neighbour

SYSTEMS: dict[str, tuple[str, dict[str, Any]]] = {
    "elv-est": ("elv-est.yaml", {}),
    "no-explanations": ("elv-est.yaml", {"explanations.use": False}),
    "corrupted": ("elv-est.yaml", {"explanations.corrupt": 0.8, "self_training.rounds": 1}),
    "supervised": ("elv.yaml", {}),
}
EXPLAINED_ROWS = 200


def measure(folder: Path, rows: pa.Table, truth: np.ndarray) -> dict[str, Any]:
    model = open_model(folder, None, None).core
    assert isinstance(model, TextModel)
    probabilities = model.label(rows, explain=False).probabilities
    result = {"probabilities": probabilities.tolist()}
    if model.elv.bank is None:
        return result
    chosen = spread(rows.num_rows, EXPLAINED_ROWS)
    some = model.features(rows.take(chosen)).to_pylist()
    written = model.elv.write(some, probabilities[chosen].argmax(-1).tolist())
    grounded = [
        bool(quoted(text)) and all(occurs(phrase, row["text"]) for phrase in quoted(text))
        for row, text in zip(some, written, strict=True)
    ]
    # How much the encoder reads the answer from an explanation written knowing it.
    told = [
        [Neighbour(entry_for(row, text, label), 1.0)]
        for row, label, text in zip(
            some, truth[chosen], model.elv.write(some, truth[chosen]), strict=True
        )
    ]
    retrieved = model.elv.retrieve(some)
    with_told = [found + own for found, own in zip(retrieved, told, strict=True)]
    without, given = (model.elv.channels(some, each)[..., 0] for each in (retrieved, with_told))
    return result | {
        "grounded": grounded,
        "distinct": len(set(written)) / len(written),
        "leak": float(
            np.mean(given.argmax(-1) == truth[chosen])
            - np.mean(without.argmax(-1) == truth[chosen])
        ),
        "examples": list(zip([row["text"] for row in some], written, strict=True))[:10],
    }


def calibration_error(probabilities: np.ndarray, truth: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over ten bins of confidence."""
    confidence = probabilities.max(-1)
    gaps = confidence - (probabilities.argmax(-1) == truth)
    return float(np.abs(np.bincount((confidence * 10).astype(int), gaps)).sum() / len(truth))


def metric(task: Task, truth: np.ndarray, choices: np.ndarray, rows: np.ndarray) -> float:
    return score(task, task.metric, truth[rows], choices[rows])


def main() -> None:
    data, work, systems = start(__doc__, SYSTEMS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    import_elv(data, work / "data")
    task, test = load_task(work / "data/task.yaml"), open_source(work / "data/test.jsonl")
    truth = true_labels(test, task)

    scores, explanations, first = [], [], None
    for name in systems:
        run, overrides = SYSTEMS[name]
        minutes = minutes_to_train(work / "data" / run, work / name, overrides)
        result = kept(work / f"{name}.json", partial(measure, work / name, test.table(), truth))
        probabilities = np.array(result["probabilities"])
        own = partial(metric, task, truth, probabilities.argmax(-1))
        first = first or own
        rounds = json.loads((work / name / "run/metrics.json").read_text())["rounds"]
        scores.append(
            [
                name,
                over_rows(own, len(truth)),
                ""
                if own is first
                else over_rows(lambda r, a=own, b=first: a(r) - b(r), len(truth)),
                ", ".join(f"{100 * max(i['score'] for i in r['iterations']):.1f}" for r in rounds),
                f"{100 * calibration_error(probabilities, truth):.1f}",
                f"{minutes:.0f}",
            ]
        )
        if "grounded" in result:
            grounded = np.array(result["grounded"])
            share = over_rows(lambda rows, among=grounded: among[rows].mean(), len(grounded))
            explanations.append(
                [name, share, f"{100 * result['distinct']:.0f}", f"{100 * result['leak']:+.1f}"]
            )
    print_table(
        [
            "System",
            task.metric,
            "Less the first",
            "Validation, by round",
            "Calibration error",
            "Minutes",
        ],
        scores,
    )
    print_table(["System", "Quotes all in the text", "Distinct", "Label leak"], explanations)


if __name__ == "__main__":
    main()
