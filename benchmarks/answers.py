"""What answers are worth, and whether the estimate can be believed.

python -m benchmarks.answers TEXT_FOLDER WORK_FOLDER [SET ...]

The pool's true labels stand in for the person. No round sees an audit's labels, so each set is
trained once, and each audit goes through the last step of training alone.
"""

import os
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from matplotlib.figure import Figure

from benchmarks.common import calibration_error, kept, print_table, start
from benchmarks.text import TextSet
from tellwhy.loader.opening import open_model
from tellwhy.models.elv.network import Elv
from tellwhy.models.elv.predictor import vectors_of
from tellwhy.models.elv.trained import TrainedElv
from tellwhy.models.text.evidence.source import LINEAR_HEAD
from tellwhy.pipelines.elv.audit import correct

SETS = ("clinc-work", "offensive", "emotion", "complaints")
SIZES, SEEDS = (10, 30, 100, 300), (0, 1, 2)
AUDITS, AUDIT_ROWS = 200, 100


class Audits:
    def __init__(self, text_set: TextSet) -> None:
        model = open_model(text_set.model("trained"), None, None).model.trained
        assert isinstance(model, TrainedElv)
        self.set, self.elv, space = text_set, model.elv, text_set.space
        texts = [row["text"] for row in text_set.labelled] + text_set.texts
        rows = model.features(pa.table({"text": texts}), Counter())
        self.truth = space.encode([r["label"] for r in text_set.labelled + text_set.test], "")
        self.scores, self.vectors = self.elv.scores(rows, self.elv.retrieve(rows)), vectors_of(rows)
        own = {"_id": range(len(rows)), "_label": self.truth, "_explanation": pa.nulls(len(rows))}
        self.rows = pa.table(own | {"vector": rows["vector"], "sentence": texts})
        self.pool_size = len(text_set.labelled)

    def drawn(self, size: int, seed: int) -> np.ndarray:
        return np.random.default_rng(seed).permutation(self.pool_size)[:size]

    def corrected(self, drawn: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        """Every row's probabilities after that audit, and the estimate."""
        elv: Elv = replace(self.elv, bank=None)
        own = {name: scores[drawn] for name, scores in self.scores.items()}
        metrics = correct(elv, self.rows.take(drawn), own, quote_rows=False)
        assert elv.head
        scores = self.scores | {LINEAR_HEAD: self.vectors @ elv.head.weights}
        logits = elv.combiner.logits(scores, elv.task)
        return self.set.space.probabilities(logits), metrics["estimate"]

    def on_the_test_rows(self, probabilities: np.ndarray) -> float:
        return self.set.score(self.set.space.decode(probabilities[self.pool_size :].argmax(-1)))

    def curve(self) -> dict[str, list[float]]:
        draws = [[self.drawn(size, seed) for seed in SEEDS] for size in SIZES]
        ours = [[self.on_the_test_rows(self.corrected(d)[0]) for d in own] for own in draws]
        rows = self.set.labelled
        head = [[self.set.linear_head([rows[at] for at in d]) for d in own] for own in draws]
        return {"tellwhy": np.mean(ours, 1).tolist(), "A linear head": np.mean(head, 1).tolist()}

    def _calibration_error(self, probabilities: np.ndarray) -> float:
        test, truth = probabilities[self.pool_size :], self.truth[self.pool_size :]
        return calibration_error(test.max(-1), test.argmax(-1) == truth)

    def honesty(self) -> list[float]:
        """How often the interval holds the accuracy on the other pool rows, and calibration."""
        held, errors = [], []
        for seed in range(AUDITS):
            probabilities, estimate = self.corrected(drawn := self.drawn(AUDIT_ROWS, seed))
            right = np.delete((probabilities.argmax(-1) == self.truth)[: self.pool_size], drawn)
            held.append(estimate["accuracy"]["low"] <= right.mean() <= estimate["accuracy"]["high"])
            errors.append(self._calibration_error(probabilities))
        before = self.set.space.probabilities(self.elv.combiner.logits(self.scores, self.elv.task))
        first = self._calibration_error(before)
        return [100 * float(value) for value in (np.mean(held), first, np.mean(errors))]


def plot(curves: dict[str, tuple[float, dict[str, list[float]]]], path: Path) -> None:
    figure = Figure((9, 2.8), layout="constrained")
    for axes, (name, (none, curve)) in zip(
        figure.subplots(1, len(curves), squeeze=False)[0], curves.items(), strict=True
    ):
        for system, scores in curve.items():
            axes.plot(SIZES, scores, marker="o", label=system)
        axes.axhline(none, color="grey", linestyle=":", label="tellwhy, no answers")
        axes.set(title=name, xscale="log", xlabel="Answers")
        axes.set_xticks(SIZES, list(map(str, SIZES)))
    figure.axes[0].set_ylabel("Macro-F1")
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path, dpi=110)


def main() -> None:
    data, work, names = start(__doc__, SETS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    curves, scores, honesty = {}, [], []
    for name in names:
        audits = Audits(text_set := TextSet(data / name, work / name))
        none = kept(work / name / "Trained.json", partial(text_set.trained, "trained"))
        curves[name] = none, (curve := kept(work / name / "curve.json", audits.curve))
        both = (f"{a:.1f} ({b:.1f})" for a, b in zip(*curve.values(), strict=True))
        scores.append([name, f"{none:.1f}", *both])
        figures = kept(work / name / "audits.json", audits.honesty)
        honesty.append([name, *(f"{value:.1f}" for value in figures)])
    print_table(["", "No answers", *(f"{n} (a linear head)" for n in SIZES)], scores)
    print_table(["", "Intervals that hold", "Calibration error before", "And after"], honesty)
    plot(curves, work / "answers.png")


if __name__ == "__main__":
    main()
