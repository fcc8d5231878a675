"""What a "why" is worth: the explained rows and the pool alone, with and without explanations.

python -m benchmarks.whys DATASET_FOLDER WORK_FOLDER [linear-0 ... fine-tuned-2]

A part is a predictor and a seed. No generator is trained, as the rows without would have none.
"""

import os
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq
from sklearn.linear_model import LogisticRegression

import tellwhy
from benchmarks.common import kept, minutes_to_train, print_table, start
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.targets import true_labels
from tellwhy.data.task.texts import input_columns, read_text
from tellwhy.models.text.embedder import Embedder

PREDICTORS: dict[str, dict[str, Any]] = {"linear": {"predictor.form": "linear"}, "fine-tuned": {}}
PARTS = {f"{name}-{seed}": (name, seed) for name in PREDICTORS for seed in range(3)}
ROWS = {"without": "../unexplained.parquet", "with": "explained.jsonl"}


def score(data: Path, model: Path, rows: str, overrides: dict[str, Any]) -> float:
    files = {"task": data / "task.yaml", "train": data / rows, "pool": data / "pool.jsonl"}
    minutes_to_train({"method": "elv-est", "generator": {"train": False}} | files, model, overrides)
    metric = load_task(files["task"]).metric.replace("-", "_")
    return tellwhy.evaluate(data / "test.jsonl", model=model)[metric]


def linear_head(data: Path) -> float:
    """Class-balanced logistic regression on the embeddings of the explained rows' focus."""
    task, embedder = load_task(data / "task.yaml"), Embedder(SENTENCE_BERT)

    def read(name: str) -> tuple[np.ndarray, np.ndarray]:
        source = open_source(data / name)
        rows = source.table().select(input_columns(task, source.schema)).to_pylist()
        texts = [read_text(row, task).focus for row in rows]
        return embedder.read(texts).text_vectors, true_labels(source, task)

    head = LogisticRegression(C=100, class_weight="balanced", max_iter=1000)
    vectors, truth = read("test.jsonl")
    choices = head.fit(*read("explained.jsonl")).predict(vectors)
    return label_space(task).score(task.metric, truth, choices)


def main() -> None:
    source, work, parts = start(__doc__, PARTS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    import_elv(source, data := work / "data")
    explained = open_source(data / ROWS["with"]).table()
    pq.write_table(explained.drop_columns("explanation"), data / ROWS["without"])

    scores = defaultdict[tuple[str, str], list[float]](list)
    for part in parts:
        predictor, seed = PARTS[part]
        overrides = {"recipe": "quick", "seed": seed} | PREDICTORS[predictor]
        for side, rows in ROWS.items():
            compute = partial(score, data, work / f"{part}-{side}", rows, overrides)
            scores[predictor, side].append(100 * kept(work / f"{part}-{side}.json", compute))

    def line(predictor: str) -> list[str]:
        bare, told = (scores[predictor, side] for side in ROWS)
        cells = [f"{np.mean(s):.1f} ({', '.join(f'{x:.1f}' for x in s)})" for s in (bare, told)]
        return [predictor, *cells, f"{np.mean(told) - np.mean(bare):.1f}"]

    head = 100 * kept(work / "linear-head.json", partial(linear_head, data))
    print_table(
        [load_task(data / "task.yaml").metric, "Without", "With", "Gain"],
        [["A linear head", f"{head:.1f}", "", ""], *map(line, dict(scores.keys()))],
    )


if __name__ == "__main__":
    main()
