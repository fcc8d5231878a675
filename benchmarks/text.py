"""Text classifiers with no labels, and what each part of them is worth.

python -m benchmarks.text TEXT_FOLDER WORK_FOLDER [SET ...]
"""

import json
import os
import random
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import tellwhy
from benchmarks.common import kept, minutes_to_train, print_table, start
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.definition import load_task
from tellwhy.models.text.embedder import Embedder

METRICS = {
    "trec": "accuracy",
    "sms": "macro-f1",
    "banking77": "accuracy",
    "bank-guidelines": "accuracy",
    "nlupp-banking": "micro-f1",
}
SEEDS = (1, 2, 3)
ROWS_A_LABEL, FIRST_ROWS = 8, 100  # the few labels, with one label a row and with several


def lines_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class TextSet:
    folder: Path
    work: Path

    def __post_init__(self) -> None:
        self.task = load_task(self.folder / "task.yaml")
        self.answers, self.test = answers_of(self.task), lines_of(self.folder / "test.jsonl")
        self.texts = [row["text"] for row in self.test]

    def score(self, labels: list[Any]) -> float:
        truth, given = (
            self.answers.encode(own, "") for own in ([r["label"] for r in self.test], labels)
        )
        return 100 * self.answers.score(METRICS[self.folder.name], truth, given)

    @cached_property
    def labelled(self) -> list[dict[str, Any]]:
        """The pool with its true labels, where the set has them."""
        if not (path := self.folder / "pool-labels.jsonl").exists():
            return []
        labels = {row["id"]: row["label"] for row in lines_of(path)}
        return [row | {"label": labels[row["id"]]} for row in lines_of(self.folder / "pool.jsonl")]

    @cached_property
    def few(self) -> list[dict[str, Any]]:
        if (path := self.folder / "seeds.jsonl").exists():
            return lines_of(path)
        if self.task.multi_label:
            return self.labelled[:FIRST_ROWS]
        each = ([r for r in self.labelled if r["label"] == label] for label in self.task.classes)
        return [row for rows in each for row in random.Random(0).sample(rows, ROWS_A_LABEL)]

    def untrained(self) -> float:
        return self.score(tellwhy.predict(self.texts, self.folder / "task.yaml"))

    def row_by_row(self) -> float:
        """Fitted on a single row, it takes nothing from any rows."""
        model = tellwhy.load(task=self.folder / "task.yaml").fit(self.texts[:1])
        return self.score(model.predict(self.texts))

    def trained(self, name: str, rows: list[dict[str, Any]] | None = None, **keys: Any) -> float:
        run = {
            "method": "elv-est",
            "task": self.folder / "task.yaml",
            "pool": self.folder / "pool.jsonl",
        }
        if rows:
            self.work.mkdir(parents=True, exist_ok=True)
            run["train"] = self.work / f"{name}.jsonl"
            run["train"].write_text("".join(json.dumps(row) + "\n" for row in rows))
        minutes_to_train(run, self.work / name, keys)
        score = self.score(tellwhy.predict(self.texts, model=self.work / name))
        shutil.rmtree(self.work / name / "nli", ignore_errors=True)  # 300 MB a run
        return score

    def by_the_nearest_description(self) -> float:
        """The simplest baseline: the label whose description has the nearest embedding."""
        described = [text or str(label) for label, text in self.task.labels.items()]
        likeness = self._test_vectors @ _embedded(described).T
        best = [self.task.classes[at] for at in likeness.argmax(-1)]
        return self.score([[label] for label in best] if self.task.multi_label else best)

    def linear_head(self, rows: list[dict[str, Any]]) -> float:
        head = LogisticRegression(C=100, max_iter=1000, class_weight="balanced")
        head = OneVsRestClassifier(head) if self.task.multi_label else head
        truth = self.answers.encode([row["label"] for row in rows], "")
        head.fit(_embedded([row["text"] for row in rows]), truth)
        return self.score(self.answers.decode(head.predict(self._test_vectors)))

    @cached_property
    def _test_vectors(self) -> np.ndarray:
        return _embedded(self.texts)

    def systems(self) -> dict[str, Callable[[], float]]:
        systems = {
            "Nearest description": self.by_the_nearest_description,
            "No training, row by row": self.row_by_row,
            "No training": self.untrained,
            **{f"Seed {seed}": partial(self.trained, f"seed-{seed}", seed=seed) for seed in SEEDS},
            "A few labels": partial(self.trained, "few", self.few),
            "A linear head on those": partial(self.linear_head, self.few),
        }
        if self.task.explanations:
            systems["No explanations"] = partial(self.trained, "none", explanations={"use": False})
            # The NLI model would be asked of each garbled clause, for every row.
            garbled = {"explanations": {"corrupt": 0.8}, "predictor": {"entailment": False}}
            systems["Corrupted"] = partial(self.trained, "corrupted", **garbled)
        if self.labelled:
            systems["Every label"] = partial(self.trained, "every", self.labelled, method="elv")
        return systems


def _embedded(texts: list[str]) -> np.ndarray:
    return Embedder(SENTENCE_BERT).read(texts).text_vectors


def main() -> None:
    data, work, names = start(__doc__, METRICS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    table: dict[str, dict[str, str]] = {}
    for name in names:
        for system, measure in TextSet(data / name, work / name).systems().items():
            score = kept(work / name / f"{system}.json", measure)
            table.setdefault(system, {})[name] = f"{score:.1f}"
        minutes = max(json.loads(path.read_text()) for path in (work / name).glob("*-minutes.json"))
        table.setdefault("Minutes of the longest run", {})[name] = f"{minutes:.1f}"
    rows = ([system, *(scores.get(name, "") for name in names)] for system, scores in table.items())
    print_table(["", *names], rows)


if __name__ == "__main__":
    main()
