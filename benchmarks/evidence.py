"""What each kind of evidence is worth to a trained ELV model, alone and beside the others.

python -m benchmarks.evidence WORK_FOLDER    (after benchmarks.elv)

The calibration is fitted again on the validation rows, with the other kinds left out.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.elv import metric
from benchmarks.intervals import over_rows
from tellwhy.data.reading import open_source
from tellwhy.data.targets import true_labels
from tellwhy.models.calibration import CHANNELS, Calibration
from tellwhy.models.text_model import TextModel
from tellwhy.pipelines.opening import open_model

KINDS = {
    "encoder": ["encoder", "encoder log-probability"],
    "votes": ["neighbours", "cue overlap"],
    "entailment": ["entailment", "contradiction"],
}
MIXES = [["encoder"], ["votes"], ["encoder", "votes"], ["entailment"], ["entailment", "votes"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    work = parser.parse_args().work
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    model = open_model(work / "elv-est", None, None).core
    assert isinstance(model, TextModel)

    def evidence(split: str) -> tuple[np.ndarray, np.ndarray]:
        source = open_source(work / f"data/{split}.jsonl")
        rows = model.features(source.table()).to_pylist()
        return model.elv.channels(rows, model.elv.retrieve(rows)), true_labels(source, model.task)

    (held, labels), (test, truth) = evidence("validation"), evidence("test")
    lines = []
    for mix in MIXES:
        used = np.isin(list(CHANNELS), [name for kind in mix for name in KINDS[kind]])
        fitted = Calibration.fit(held * used, labels, model.elv.calibration.seen, model.task)
        choices = fitted.log_probabilities(test * used).argmax(-1)
        result = over_rows(partial(metric, model.task, truth, choices), len(truth))
        lines.append([" and ".join(mix), result])
    print_table(["Evidence", model.task.metric], lines)


if __name__ == "__main__":
    main()
