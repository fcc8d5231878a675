"""One small real search for each method. Its first trial has the defaults.

python -m benchmarks.searches RESTAURANT_DATA WORK_FOLDER [quexent] [elv-est]
"""

import csv
import os
import time

import tellwhy
from benchmarks.common import print_table, start
from tellwhy.data.datasets.importers.elv import import_elv

QUEXENT = {
    "method": "quexent",
    "reading": "neural",
    "quantifiers": {"values": "ordinal", "learning_rate": 0.15},
    "training": {"frozen_layers": 4, "batch_size": 32, "steps": 30, "validate_every": 15},
    "stages": [
        {
            "synthetic": {
                "tasks": 20,
                "rows": 60,
                "classes": "binary",
                "negation": "none",
                "structure": "simple",
                "quantified": True,
            }
        }
    ],
    "tune": {
        "trials": 4,
        "space": {
            "training.learning_rate": {"low": 5e-6, "high": 2e-4, "log": True},
            "quantifiers.ranking_weight": {"low": 0.001, "high": 10.0, "log": True},
        },
    },
}
ELV_EST = {
    "generator.initial_steps": 20,
    "em": {"iterations": 1, "e_step": False},
    "self_training": {"rounds": 1, "cap": 300},
    "tune.trials": 3,
    "tune.space": {
        "predictor.training.learning_rate": [3e-5, 1e-4],
        "self_training.threshold": {"low": 0.4, "high": 0.98},
    },
}


def main() -> None:
    data, work, methods = start(__doc__, ["quexent", "elv-est"])
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    import_elv(data, work / "data")
    searches = {"quexent": (QUEXENT, {}), "elv-est": (work / "data/elv-est.yaml", ELV_EST)}
    for method in methods:
        (run, overrides), folder = searches[method], work / f"search-{method}"
        began = time.monotonic()
        tellwhy.tune(run, folder, overrides)
        print(f"{method}: {(time.monotonic() - began) / 60:.0f} minutes\n")
        header, *rows = csv.reader((folder / "leaderboard.csv").read_text().splitlines())
        print_table(
            header[:-1],
            ([*row[:2], *(f"{float(v or 'nan'):.3g}" for v in row[2:-1])] for row in rows),
        )


if __name__ == "__main__":
    main()
