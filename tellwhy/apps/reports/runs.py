"""What a training run or a search did, from the files that it left."""

import json
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from tellwhy.apps.reports.charts import Panel, chart
from tellwhy.apps.reports.page import Section, Shaded, percent
from tellwhy.apps.reports.rounds import of_rounds
from tellwhy.data.storage.places import Place
from tellwhy.data.task.estimate import describe
from tellwhy.loader.kinds import manifest_of
from tellwhy.pipelines.tune.trials import AGREEMENT, Trial, is_scored_by_teacher, trials_in

_LOG_SCALE_FROM = 20  # times the smallest value


def of_run(folder: Place) -> Iterator[Section]:
    manifest, metrics = manifest_of(folder), (folder / "run/metrics.json").read_json()
    if metrics["score"] is not None:
        what = AGREEMENT if metrics.get("scored_by") == "teacher" else "validation score"
        yield Section("Result", f"The {what} is {percent(metrics['score'])}.")
    if metrics.get("estimate"):
        yield Section("Estimate", describe(metrics)[0])
    if manifest["method"] == "quexent":
        yield from _quexent(manifest["learned"], metrics["stages"])
    elif "rounds" in metrics:
        yield from of_rounds(folder, manifest, metrics)
    yield from _learning_curves(folder)


def of_search(folder: Place) -> Iterator[Section]:
    trials = trials_in(folder)
    keys = list(trials[0].settings)
    measure = AGREEMENT.capitalize() if is_scored_by_teacher(trials) else "Score"
    yield Section(
        "Trials",
        "A stopped trial's score is from part of the way.",
        chart([_scores_by(key, trials) for key in keys]),
        ["Trial", "Status", measure, *keys, ""],
        [
            [
                trial.number,
                trial.status,
                percent(trial.score),
                *(f"{v:.3g}" if isinstance(v, float) else v for v in trial.settings.values()),
                trial.error,
            ]
            for trial in trials
        ],
    )
    yield from of_run(folder / "best")


def _scores_by(key: str, trials: list[Trial]) -> Panel:
    values = [trial.settings[key] for trial in trials]
    is_numeric = all(type(value) in (int, float) for value in values)
    series: dict[str, tuple[list[Any], list[float]]] = {"finished": ([], []), "stopped": ([], [])}
    for trial, value in zip(trials, values, strict=True):
        if trial.status in series and trial.score is not None:
            series[trial.status][0].append(value if is_numeric else str(value)[-20:])
            series[trial.status][1].append(trial.score)
    is_wide = is_numeric and 0 < _LOG_SCALE_FROM * min(values) < max(values)
    return Panel(series, key, "score", marks="o", shares="y", log_x=is_wide)


def _learning_curves(folder: Place) -> Iterator[Section]:
    losses: dict[str, dict[int, float]] = defaultdict(dict)  # a resumed step replaces its first try
    for line in (folder / "run/events.jsonl").read().splitlines():
        with suppress(ValueError):  # a line that a killed run left half written
            if "loss" in (event := json.loads(line)):
                losses[event["name"]][event["done"]] = event["loss"]
    panels = [
        Panel({name: (list(steps), list(steps.values()))}, "step", "loss", name)
        for name, steps in losses.items()
    ]
    if panels:
        yield Section("Learning curves", "The training loss of each batch.", chart(panels))


def _quexent(learned: dict[str, Any], stages: list[dict[str, Any]]) -> Iterator[Section]:
    if complexities := list(stages[0]["accuracy"]):
        yield Section(
            "Forgetting",
            "Validation accuracy on every kind of task, after each stage.",
            header=["Tasks", *(stage["stage"] for stage in stages)],
            rows=[
                [name, *(Shaded(percent(a := stage["accuracy"][name]), a) for stage in stages)]
                for name in complexities
            ],
        )
    quantifiers = [(*key.rsplit("=", 1), value) for key, value in learned["quantifiers"].items()]
    if quantifiers:
        stated, found = [float(p) for _, p, _ in quantifiers], [q for *_, q in quantifiers]
        panel = Panel(
            {"": (stated, found)}, "on the scale", "learned", "", "o", "xy", diagonal=True
        )
        yield Section(
            "Learned quantifiers",
            chart=chart([panel]),
            header=["Word", "On the scale", "Learned"],
            rows=[[w, percent(float(p)), percent(q)] for w, p, q in quantifiers],
        )
    if gains := learned["gains"]:
        yield Section(
            "Weight by explanation",
            "Each starts at 1, and gains by being right.",
            header=["Explanation", "Weight"],
            rows=[
                [key.partition(": ")[2], Shaded(f"{gain:.2f}", gain / max(gains.values()))]
                for key, gain in sorted(gains.items(), key=lambda item: -item[1])
            ],
        )
