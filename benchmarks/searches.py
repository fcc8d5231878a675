"""A small search for each method, through `ray job submit`, and its best trial beside the defaults.

python -m benchmarks.searches DATA WORK_FOLDER [quexent] [elv-est]

DATA holds `clues/` and `elv/restaurants/`. The cluster is one node on this machine.
"""

import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import tellwhy
from benchmarks.clues import score_tasks
from benchmarks.common import kept, minutes_to_train, print_table, start
from tellwhy.config.loading import load_run
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.storage.places import Place
from tellwhy.pipelines.tune.space import as_written
from tellwhy.pipelines.tune.trials import as_overrides, trials_in
from tests.cluster.harness import ROOT, local_nodes

TRIALS, TEST_ROWS = 6, 20  # of each CLUES task

Search = tuple[dict[str, Any], Callable[[Path], float]]  # a run, and a model's score on test rows


def quexent(data: Path, work: Path) -> Search:
    import_clues(data / "clues", folder := work / "clues")
    tasks = {"classes": "binary", "negation": "none", "structure": "simple", "quantified": True}
    run = {
        "method": "quexent",
        "reading": "neural",
        "quantifiers": {"values": "ordinal"},
        "training": {"frozen_layers": 4, "steps": 30, "validate_every": 10},
        "validation_rows": 10,
        "stages": [{"synthetic": {"tasks": 20, "rows": 60} | tasks}],
    }
    space = {
        "training.learning_rate": {"low": 5e-6, "high": 2e-4, "log": True},
        "quantifiers.learning_rate": {"low": 0.003, "high": 0.3, "log": True},
        "quantifiers.ranking_weight": {"low": 0.001, "high": 10.0, "log": True},
    }

    def score(model: Path) -> float:
        scores = score_tasks(model, folder / "synthetic/novel", TEST_ROWS)
        return fmean(of["accuracy"] for of in scores.values())

    return run | {"tune": {"space": space}}, score


def elv_est(data: Path, work: Path) -> Search:
    import_elv(data / "elv/restaurants", folder := work / "restaurants")
    budget = {"recipe": "quick", "generator.train": False, "self_training.cap": 400}
    run = as_written(load_run(folder / "elv-est.yaml", budget))
    space = {
        "predictor.training.learning_rate": {"low": 2e-5, "high": 5e-4, "log": True},
        "predictor.training.head_learning_rate": {"low": 2e-4, "high": 2e-2, "log": True},
        "self_training.threshold": {"low": 0.5, "high": 0.98},
    }

    def score(model: Path) -> float:
        return tellwhy.evaluate(folder / "test.jsonl", model=model)["macro_f1"]

    return run | {"tune": {"space": space}}, score


def submit(run: dict[str, Any], search: Path) -> None:
    (project := search.with_name(f"{search.name}-job")).mkdir(exist_ok=True)
    tune = run["tune"] | {"trials": TRIALS, "concurrent": 1}
    (project / "run.yaml").write_text(json.dumps(run | {"tune": tune}))
    with local_nodes(search.parent, 1, {"PYTHONPATH": str(ROOT)}) as nodes:
        command = [sys.executable, "-m", "tellwhy", "tune", "run.yaml", "-o", search]
        job = nodes.submit(project, *command)
        if job.process.wait():
            raise SystemExit(job.log.read_text())


def line(method: str, search: Search, work: Path) -> list[object]:
    (run, score), folder = search, work / f"search-{method}"
    if not (folder / "best.yaml").exists():
        submit(run, folder)
    minutes_to_train(run, defaults := work / f"defaults-{method}", {})
    scores = (
        kept(work / f"{method}-{name}.json", partial(score, model))
        for name, model in (("defaults", defaults), ("best", folder / "best"))
    )
    trials = trials_in(Place.at(folder))
    finished = [trial for trial in trials if trial.status == "finished"]
    stopped = [trial for trial in trials if trial.status == "stopped"]

    def minutes(number: int) -> float:
        """From when a trial's run began to when its record was last written."""
        paths = (folder / f"trials/{number:03d}{end}" for end in ("/run/run.json", ".json"))
        began, ended = (path.stat().st_mtime for path in paths)
        return (ended - began) / 60

    # A stopped trial would have taken as long as the quickest that finished.
    whole = min(minutes(trial.number) for trial in finished)
    return [
        method,
        *(f"{100 * value:.1f}" for value in scores),
        as_overrides(max(finished, key=lambda trial: trial.score or 0).settings),
        f"{len(stopped)} of {len(trials)}",
        f"{sum(minutes(trial.number) for trial in trials):.1f}",
        f"{sum(whole - minutes(trial.number) for trial in stopped):.1f}",
    ]


def main() -> None:
    searches = {"quexent": quexent, "elv-est": elv_est}
    data, work, methods = start(__doc__, searches)
    work.mkdir(parents=True, exist_ok=True)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    print_table(
        ["Test rows", "Defaults", "Best trial", "Its settings", "Stopped", "Minutes", "ASHA saved"],
        [line(method, searches[method](data, work), work) for method in methods],
    )


if __name__ == "__main__":
    main()
