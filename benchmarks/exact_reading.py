"""Explanations read exactly, with no training: accuracy, right readings, and ways of weighing.

python -m benchmarks.exact_reading CLUES_DATA WORK_FOLDER [PART ...]

The parts are synthetic, real, guessing, readings and weighing.
"""

import hashlib
import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from benchmarks.clues import TEST_ROWS, test_rows
from benchmarks.common import kept, print_table, start
from benchmarks.intervals import over_rows, over_tasks
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.targets import true_labels, without_target
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import Condition, is_exact
from tellwhy.explanations.rules.evaluation import Evaluator
from tellwhy.explanations.settling import read_rulebook, weigh
from tellwhy.explanations.table.profile import TableProfile, profile_table
from tellwhy.explanations.when import parse_when
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.models.quexent.equations import label_scores, pull
from tellwhy.pipelines.predict.evaluating import evaluate

REFERENCES = Path(__file__).with_name("exact_reading_references.txt")
GROUPS = {"seen": "The 14 tasks", "development": "The six development tasks"}
LABELLED_ROWS = (20, 100)

Scores = dict[str, dict[str, Any]]


def score_tasks(tasks: Path, most: int | None, reading: str) -> Scores:
    fitter = open_model(None, None, reading).fitter
    return {
        folder.name: evaluate(
            OpenModel(fitter, load_task(folder / "task.yaml")),
            Source.from_table(test_rows(folder, most)),
        )
        for folder in sorted(tasks.iterdir())
    }


def column(scores: Scores, key: str = "accuracy") -> list[float]:
    return [of[key] for of in scores.values()]


def synthetic(work: Path) -> None:
    scores = score_tasks(work / "data/synthetic/novel", None, "exact")
    print_table(
        ["CLUES-Synthetic, tasks 97-144", "Accuracy"],
        [
            ["majority label of the test rows", over_tasks(column(scores, "majority_accuracy"))],
            ["exact reading", over_tasks(column(scores))],
        ],
    )


def real(work: Path) -> None:
    for group, title in GROUPS.items():
        tasks = work / "data/real" / group
        exact = score_tasks(tasks, TEST_ROWS, "exact")
        systems = {"Majority label": column(exact, "majority_accuracy")}
        if group == "development":
            neural = kept(
                work / "neural-only.json",
                lambda tasks=tasks: score_tasks(tasks, TEST_ROWS, "neural"),  # type: ignore[misc]
            )
            systems["Neural only"] = column(neural)
        systems["Exact reading"] = column(exact)
        by_task = zip(exact, *systems.values(), strict=True)
        print_table(
            [title, *systems],
            [
                *([name, *(f"{100 * score:.0f}" for score in row)] for name, *row in by_task),
                ["Mean", *map(over_tasks, systems.values())],
            ],
        )


def development_rows(folder: Path, task: Task) -> tuple[pa.Table, NDArray[np.integer]]:
    """A task's training and validation rows, and their labels."""
    files = (folder / f"{split}.jsonl" for split in ("train", "validation"))
    sources = [open_source(file) for file in files if file.exists()]
    tables = [without_target(source.table(), task) for source in sources]
    labels = np.concatenate([true_labels(source, task) for source in sources])
    return pa.concat_tables(tables, promote_options="permissive"), labels


def with_and_without_guesses(folder: Path) -> tuple[float, float, int]:
    """Accuracy with all sentences and without those that had words passed over, and their count."""
    task = load_task(folder / "task.yaml")
    table, labels = development_rows(folder, task)
    profile = profile_table([table], task)
    lenient = read_rulebook(task, profile)
    sure = [
        explanation
        for explanation, reading in zip(task.explanations, lenient.readings, strict=True)
        if not any(rule.ignored or rule.absent for rule in reading.rules)
    ]
    strict = read_rulebook(task.model_copy(update={"explanations": sure}), profile)
    first, second = (
        exact_accuracy(weigh(b, table, None), table, labels) for b in (lenient, strict)
    )
    return first, second, len(lenient.active) - len(strict.active)


def guessing(work: Path) -> None:
    folders = [path for group in GROUPS for path in sorted((work / "data/real" / group).iterdir())]
    lenient, strict, counts = zip(*map(with_and_without_guesses, folders), strict=True)
    print_table(
        [f"{sum(counts)} rules with words passed over", "Accuracy"],
        [
            ["left unread", over_tasks(strict)],
            ["read, as with `guess: true`", over_tasks(lenient)],
            ["gain", over_tasks([one - other for one, other in zip(lenient, strict, strict=True)])],
        ],
    )


def reference_key(folder: Path, index: int, text: str) -> str:
    return f"{folder.name} {index} {hashlib.sha256(text.encode()).hexdigest()[:8]}"


def favoured(rule: Reading, task: Task) -> frozenset[int]:
    against = rule.negated != (rule.strength < 0.5)
    return frozenset(k for k in range(len(task.classes)) if (k in rule.labels) != against)


def stated_rules(
    line: str, task: Task, profile: TableProfile
) -> Iterator[tuple[frozenset[int], Condition]]:
    for rule in line.split(" ; ") if line != "-" else []:
        outcome, when = rule.split(": ", 1)
        against = outcome.startswith("not ") and task.index_of(outcome) is None
        named = {task.index_of(label) for label in outcome[4 * against :].split(" + ")}
        labels = frozenset(k for k in range(len(task.classes)) if (k in named) != against)
        yield labels, parse_when(when, profile)


def judged_readings(folder: Path, references: dict[str, str]) -> Iterator[tuple[bool, bool]]:
    """Whether each explanation is read exactly, and to the reference's labels and rows."""
    task = load_task(folder / "task.yaml")
    table, _ = development_rows(folder, task)
    profile = profile_table([table], task)
    evaluator = Evaluator(table, profile)
    for reading in read_rulebook(task, profile).readings:
        read = [(favoured(r, task), r.condition) for r in reading.rules if r.labels and r.condition]
        line = references[reference_key(folder, reading.index, reading.text)]
        ours, theirs = (
            {(labels, tuple(evaluator.truth(when).tolist())) for labels, when in rules}
            for rules in (read, stated_rules(line, task, profile))
        )
        yield bool(read) and all(is_exact(when) for _, when in read), ours == theirs


def readings(work: Path) -> None:
    lines = [line for line in REFERENCES.read_text().splitlines() if not line.startswith("#")]
    references = dict(line.split(" | ") for line in lines)
    judged = {
        title: [
            verdict
            for folder in sorted((work / "data/real" / group).iterdir())
            for verdict in judged_readings(folder, references)
        ]
        for group, title in GROUPS.items()
    }
    judged["All 20 tasks"] = [verdict for verdicts in judged.values() for verdict in verdicts]

    def share(flags: NDArray[np.bool_]) -> str:
        interval = over_rows(lambda chosen: float(flags[chosen].mean()), len(flags))
        return f"{flags.sum()} of {len(flags)}: {interval}"

    flags = {title: np.array(verdicts).T for title, verdicts in judged.items()}
    print_table(
        ["Real explanations", "Read exactly", "Right, of those"],
        ([title, share(exact), share(right[exact])] for title, (exact, right) in flags.items()),
    )


def exact_accuracy(rulebook: Rulebook, table: pa.Table, labels: NDArray[np.integer]) -> float:
    """Clauses for the NLI model count as unknown, as they do while weights are fitted."""
    unknown = np.zeros((len(table), len(rulebook.clauses)), np.float32)
    evidence = rulebook.evidence(rulebook.exact_truth(table).astype(np.float32), unknown)
    scores = label_scores(
        pull(*evidence, rulebook.strengths, rulebook.weights), rulebook.directions
    )
    return float(np.mean(scores.argmax(axis=1) == labels))


def by_weighing(folder: Path) -> dict[str, float]:
    """Weights are fitted on a random half of the development rows, and scored on the other."""
    task = load_task(folder / "task.yaml")
    table, labels = development_rows(folder, task)
    fitted, scored = np.array_split(np.random.default_rng(0).permutation(len(table)), 2)
    rows = table.take(fitted)
    read = read_rulebook(task, profile_table([rows], task))
    rulebooks = {
        name: weigh(replace(read, task=task.model_copy(update={"weighing": name})), rows, None)
        for name in ("equal", "agreement")
    }
    for count in LABELLED_ROWS:
        known = np.where(np.arange(len(rows)) < count, labels[fitted], -1)
        rulebooks[f"accuracy on up to {count} rows"] = weigh(read, rows, known)
    return {
        name: exact_accuracy(rulebook, table.take(scored), labels[scored])
        for name, rulebook in rulebooks.items()
    }


def weighing(work: Path) -> None:
    for title, tasks in (("Synthetic 1-96", "synthetic/seen"), ("The 14 real tasks", "real/seen")):
        scores = [by_weighing(folder) for folder in sorted((work / "data" / tasks).iterdir())]
        print_table(
            [f"{title}, weighed by", "Accuracy", "Gain over equal"],
            (
                [
                    name,
                    over_tasks([of[name] for of in scores]),
                    over_tasks([of[name] - of["equal"] for of in scores]) * (name != "equal"),
                ]
                for name in scores[0]
            ),
        )


def main() -> None:
    parts = {
        "synthetic": synthetic,
        "real": real,
        "guessing": guessing,
        "readings": readings,
        "weighing": weighing,
    }
    data, work, chosen = start(__doc__, parts)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    logging.getLogger("tellwhy").setLevel(logging.ERROR)  # many sentences name absent columns
    import_clues(data, work / "data")
    for part in chosen:
        parts[part](work)


if __name__ == "__main__":
    main()
