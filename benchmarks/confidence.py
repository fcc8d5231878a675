"""Whether `confidence` is a probability, with 100 labelled rows in `train`.

python -m benchmarks.confidence TEXT_FOLDER WORK_FOLDER [SET ...]
"""

import os
import random
from functools import partial

import numpy as np

import tellwhy
from benchmarks.common import calibration_error, kept, print_table, start
from benchmarks.text import TextSet

SETS = ("clinc-work", "offensive", "emotion", "complaints", "nlupp-banking")
ROWS = 100


def measure(text_set: TextSet) -> list[float]:
    rows = text_set.written("hundred.jsonl", random.Random(0).sample(text_set.labelled, ROWS))
    results = tellwhy.load(text_set.model("hundred", train=rows)).explain(text_set.texts)
    labels, space = [result["prediction"] for result in results], text_set.space
    truth = space.encode([row["label"] for row in text_set.test], "")
    right = space.same(truth, space.encode(labels, ""))
    confidence = np.array([result["confidence"] for result in results])
    shares = right.mean(), confidence.mean(), calibration_error(confidence, right)
    return [text_set.score(labels), *(100 * float(share) for share in shares)]


def main() -> None:
    data, work, names = start(__doc__, SETS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    rows = []
    for name in names:
        figures = kept(
            work / name / "confidence.json", partial(measure, TextSet(data / name, work / name))
        )
        rows.append([name, *(f"{figure:.1f}" for figure in figures)])
    print_table(["", "Score", "Wholly right", "Mean confidence", "Calibration error"], rows)


if __name__ == "__main__":
    main()
