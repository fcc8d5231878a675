"""Text classifiers with no labels, beside what a user would try first.

python -m benchmarks.text TEXT_FOLDER WORK_FOLDER [SET ...]
"""

import json
import os
import random
from collections import Counter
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
from tellwhy.config.common import (
    MULTILINGUAL_SENTENCE_BERT,
    SENTENCE_BERT,
    ZERO_SHOT,
)
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.passages import WINDOW, both_ends_of

METRICS = {
    "clinc-work": "macro-f1",
    "offensive": "macro-f1",
    "emotion": "macro-f1",
    "complaints": "macro-f1",
    "yelp": "macro-f1",
    "german": "macro-f1",
    "trec": "accuracy",
    "sms": "macro-f1",
    "banking77": "accuracy",
    "bank-guidelines": "accuracy",
    "nlupp-banking": "micro-f1",
}
WITH_FEW_LABELS = ("trec", "sms", "banking77", "bank-guidelines", "nlupp-banking")
ZERO_SHOT_PAIRS = 3000  # the zero-shot baseline is left out for a set that would take more
ROWS_A_LABEL, FIRST_ROWS = 8, 100  # the few labels, with one label a row and with several
RARE_SHARE, RARE_POOL = 0.01, 1500


def lines_of(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()]


@dataclass
class TextSet:
    folder: Path
    work: Path

    def __post_init__(self) -> None:
        self.task = load_task(self.folder / "task.yaml")
        self.space, self.test = label_space(self.task), lines_of(self.folder / "test.jsonl")
        self.work.mkdir(parents=True, exist_ok=True)

    @property
    def texts(self) -> list[str]:
        return [row["text"] for row in self.test]

    def score(self, labels: list[Any]) -> float:
        truth, given = (
            self.space.encode(own, "") for own in ([r["label"] for r in self.test], labels)
        )
        return 100 * self.space.score(METRICS[self.folder.name], truth, given)

    @cached_property
    def labelled(self) -> list[dict[str, Any]]:
        """The pool with its true labels, or else the seeds."""
        if not (path := self.folder / "pool-labels.jsonl").exists():
            return lines_of(self.folder / "seeds.jsonl")
        labels = {row.get("id", at): row["label"] for at, row in enumerate(lines_of(path))}
        pool = enumerate(lines_of(self.folder / "pool.jsonl"))
        return [row | {"label": labels[row.get("id", at)]} for at, row in pool]

    @cached_property
    def few(self) -> list[dict[str, Any]]:
        if self.task.multi_label:
            return self.labelled[:FIRST_ROWS]
        each = ([r for r in self.labelled if r["label"] == label] for label in self.task.classes)
        return [row for rows in each for row in random.Random(0).sample(rows, ROWS_A_LABEL)]

    def written(self, name: str, rows: list[dict[str, Any]]) -> Path:
        (path := self.work / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def model(self, name: str, task: dict[str, Any] | None = None, **keys: Any) -> Path:
        """Trained from a run of three keys, with any changes to the task or the run."""
        changed = self.written(f"{name}-task.json", [self.task.to_json() | (task or {})])
        run = {"method": "elv-est", "task": changed, "pool": self.folder / "pool.jsonl"}
        minutes_to_train(run, self.work / name, {"recipe": "quick"} | keys)
        return self.work / name

    def trained(self, name: str, task: dict[str, Any] | None = None, **keys: Any) -> float:
        return self.score(tellwhy.predict(self.texts, model=self.model(name, task, **keys)))

    def untrained(self) -> float:
        return self.score(tellwhy.predict(self.texts, self.folder / "task.yaml"))

    def by_keywords(self) -> float:
        """The rules that quote words, and for all other rows the pool's commonest label."""
        [(commonest, _)] = Counter(row["label"] for row in self.labelled).most_common(1)
        task = {"labels": self.task.classes, "explanations": self._keywords, "default": commonest}
        return self.score(tellwhy.predict(self.texts, task))

    def by_the_nearest_description(self, centred: bool) -> float:
        described = [text or str(label) for label, text in self.task.labels.items()]
        likeness = self.embedded(self.texts) @ self.embedded(described).T
        likeness -= likeness.mean(0) * centred
        best = [self.task.classes[at] for at in likeness.argmax(-1)]
        return self.score([[label] for label in best] if self.task.multi_label else best)

    def by_zero_shot(self) -> float:
        """The reader alone. A row that entails no description gets any label that has none."""
        told = {label: text for label, text in self.task.labels.items() if text}
        rest = next((label for label in self.task.classes if label not in told), None)
        pairs = [
            (both_ends_of(text, WINDOW), each) for text in self.texts for each in told.values()
        ]
        scores = LazyEncoder(ZERO_SHOT, 512).score(pairs)
        odds = (scores[:, 0] - scores[:, 2]).reshape(len(self.texts), len(told))
        return self.score([rest if rest and o.max() < 0 else [*told][o.argmax()] for o in odds])

    def linear_head(self, rows: list[dict[str, Any]]) -> float:
        truth = self.space.encode([row["label"] for row in rows], "")
        if not self.task.multi_label and len(set(truth)) == 1:
            return self.score([rows[0]["label"]] * len(self.texts))
        head = LogisticRegression(C=100, max_iter=1000, class_weight="balanced")
        head = OneVsRestClassifier(head) if self.task.multi_label else head
        head.fit(self.embedded([row["text"] for row in rows]), truth)
        return self.score(self.space.decode(head.predict(self.embedded(self.texts))))

    def with_rare_spam(self, label: str) -> float:
        """The share of that label's test rows that are called spam, if the pool has little."""
        spam, ham = ([r for r in self.labelled if r["label"] == own] for own in ("spam", "ham"))
        count = round(RARE_SHARE * RARE_POOL)
        rows = [{"text": row["text"]} for row in spam[:count] + ham[: RARE_POOL - count]]
        model = self.model("rare", pool=self.written("rare.jsonl", rows))
        given = tellwhy.predict([r["text"] for r in self.test if r["label"] == label], model=model)
        return 100 * given.count("spam") / len(given)

    def embedded(self, texts: list[str]) -> np.ndarray:
        name = MULTILINGUAL_SENTENCE_BERT if self.folder.name == "german" else SENTENCE_BERT
        return Embedder(name).read(texts).text_vectors

    @property
    def _keywords(self) -> list[str]:
        return [told.text for told in self.task.explanations if '"' in told.text]

    def systems(self) -> dict[str, Callable[[], float]]:
        name, nearest = self.folder.name, self.by_the_nearest_description
        systems = {
            "Nearest description": partial(nearest, centred=False),
            "The same, centred": partial(nearest, centred=True),
            **({"Keywords alone": self.by_keywords} if self._keywords else {}),
            "No training": self.untrained,
            "Trained": partial(self.trained, "trained"),
        }
        if len(self.test) * len(self.task.classes) <= ZERO_SHOT_PAIRS:
            systems["The zero-shot model alone"] = self.by_zero_shot
        if name in WITH_FEW_LABELS:
            few = self.written("few.jsonl", self.few)
            systems["A few labels"] = partial(self.trained, "few", train=few)
            systems["A linear head on those"] = partial(self.linear_head, self.few)
        for label in ("ham", "spam") if name == "sms" else ():
            systems[f"At 1% spam, {label} called spam"] = partial(self.with_rare_spam, label)
        return systems


def main() -> None:
    data, work, names = start(__doc__, METRICS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    table: dict[str, dict[str, str]] = {}
    for name in names:
        for system, measure in TextSet(data / name, work / name).systems().items():
            score = kept(work / name / f"{system}.json", measure)
            table.setdefault(system, {})[name] = f"{score:.1f}"
    rows = ([system, *(scores.get(name, "") for name in names)] for system, scores in table.items())
    print_table(["", *names], rows)


if __name__ == "__main__":
    main()
