"""What `tellwhy improve` repairs, and what it leaves alone.

python -m benchmarks.improve CLUES_DATA WORK_FOLDER [planted] [real] [held-out] [shuffled]
"""

import json
import logging
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np
import pyarrow as pa
from sklearn.feature_extraction import DictVectorizer
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import kept, print_table, start
from tellwhy.apps.improve.proposals import model_for, propose
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import Task, load_task
from tellwhy.data.task.editing import task_of
from tellwhy.data.task.label_space import Choices
from tellwhy.data.task.targets import true_labels, without_target

DRAWS = 3
Rows = tuple[pa.Table, Choices]

# The true policy, and by the name of a fault, the sentence to take out and the one to put in.
POLICY = [
    "Applicants with a debt ratio over 60 are declined.",
    "Applicants who are unemployed are declined.",
    "Applicants with an amount over 40,000 and an age under 35 are reviewed.",
    "Applicants with an income under 35,000 are reviewed.",
    "Everything else is approved.",
]
FAULTS = {
    "a wrong cut-off": (POLICY[0], "Applicants with a debt ratio over 45 are declined."),
    "a false rule": (None, "Applicants in the north region are declined."),
    "a missing rule": (POLICY[1], None),
    "a missing rule of two tests": (POLICY[2], None),
}


def applicants(count: int, seed: int) -> Rows:
    random = np.random.default_rng(seed)
    cells = {
        "income": random.integers(15_000, 120_000, count),
        "debt ratio": random.uniform(0, 75, count).round(1),
        "amount": random.integers(1_000, 60_000, count),
        "age": random.integers(18, 70, count),
        "employment": random.choice(
            ["employed", "retired", "unemployed"], count, p=[0.7, 0.18, 0.12]
        ),
        "region": random.choice(["north", "south", "east", "west"], count),
    }
    declined = (cells["debt ratio"] > 60) | (cells["employment"] == "unemployed")
    reviewed = ((cells["amount"] > 40_000) & (cells["age"] < 35)) | (cells["income"] < 35_000)
    return pa.table(cells), np.select([declined, reviewed], [2, 1], 0)


def faulty(faults: list[str], combine: str = "first") -> Task:
    sentences = list(POLICY)
    for out, put in map(FAULTS.get, faults):
        at = sentences.index(out) if out else 1
        sentences[at : at + bool(out)] = [put] if put else []
    labels = ["approve", "review", "decline"]
    return by_accuracy({"labels": labels, "combine": combine, "explanations": sentences})


def by_accuracy(task: dict | Path) -> Task:
    """The tables show accuracy, so that is what the search is told to raise."""
    return load_task({**load_task(task).to_json(), "metric": "accuracy"})


def compared(task: Task, train: Rows, test: Rows) -> list[float]:
    """Test accuracy as given, of a tree and once improved; then the proposals, and their `when:`s.

    The improved task is read afresh from its text, as `predict` would read it.
    """
    proposals, text = propose(task, *train).proposals, json.dumps(task.to_json())
    for proposal in proposals:
        text = proposal.apply(text)
    given, improved = (
        model_for(each, train[0]).label(test[0], explain=False).choices
        for each in (task, task_of(text))
    )
    encoder = DictVectorizer(sparse=False)
    tree = DecisionTreeClassifier(max_depth=3, random_state=0)
    tree.fit(encoder.fit_transform(filled(train[0])), train[1])
    by_tree = tree.predict(encoder.transform(filled(test[0])))
    stated = sum(told.when is not None for proposal in proposals for told in proposal.new)
    return [
        *(float((c == test[1]).mean()) for c in (given, by_tree, improved)),
        len(proposals),
        stated,
    ]


def filled(table: pa.Table) -> list[dict[str, object]]:
    return [{k: cell for k, cell in row.items() if cell is not None} for row in table.to_pylist()]


def shown(name: str, runs: list[list[float]]) -> list[str]:
    *accuracies, proposals, stated = np.mean(runs, axis=0)
    return [
        name,
        *(f"{100 * each:.1f}" for each in accuracies),
        f"{proposals:.1f}",
        f"{stated:.1f}",
    ]


HEADER = ["As given", "Depth-3 tree", "Improved", "Proposals", "With `when:`"]


def planted(work: Path) -> None:
    cases = {name: [name] for name in FAULTS} | {"the first three": list(FAULTS)[:3]}
    table = []
    for combine in ("first", "vote"):
        for name, faults in cases.items():
            runs = [
                kept(
                    work / f"planted/{combine}-{name}-{seed}.json",
                    partial(
                        compared,
                        faulty(faults, combine),
                        applicants(300, seed),
                        applicants(5000, 1000),
                    ),
                )
                for seed in range(DRAWS)
            ]
            table.append(
                [*shown(f"{name}, `{combine}`", runs), f"{100 * min(r[2] for r in runs):.1f}"]
            )
    print_table(["300 labels", *HEADER, "Worst draw"], table)


def split(folder: Path, name: str, task: Task) -> Rows:
    source = open_source(folder / f"{name}.jsonl")
    return without_target(source.table(), task), true_labels(source, task)


def drawn(folder: Path, task: Task, seed: int) -> Rows:
    """100 training rows, or all of them if there are fewer. One task has only validation rows."""
    table, truth = split(
        folder, "train" if (folder / "train.jsonl").exists() else "validation", task
    )
    chosen = np.random.default_rng(seed).permutation(len(truth))[:100]
    return table.take(chosen), truth[chosen]


def real(work: Path, group: str) -> None:
    def run(folder: Path, seed: int) -> list[float]:
        task = by_accuracy(folder / "task.yaml")
        return compared(task, drawn(folder, task, seed), split(folder, "test", task))

    runs = {
        folder.name: [
            kept(work / f"real/{folder.name}-{seed}.json", partial(run, folder, seed))
            for seed in range(DRAWS)
        ]
        for folder in sorted((work / "data/real" / group).iterdir())
    }
    runs["Mean"] = [run for own in runs.values() for run in own]
    print_table(["100 labels", *HEADER], [shown(name, own) for name, own in runs.items()])


def shuffled(work: Path) -> None:
    def proposes_nothing(task: Task, rows: Rows, seed: int) -> bool:
        truth = np.random.default_rng(seed).permutation(rows[1])
        return not propose(task, rows[0], truth).proposals

    def of_planted() -> list[bool]:
        task = faulty(list(FAULTS)[:3])
        return [proposes_nothing(task, applicants(300, seed), seed) for seed in range(40)]

    def of_real(folder: Path) -> list[bool]:
        task = by_accuracy(folder / "task.yaml")
        return [proposes_nothing(task, drawn(folder, task, seed), seed + 100) for seed in range(10)]

    runs = {"Planted faults": kept(work / "shuffled/planted.json", of_planted), "CLUES-Real": []}
    for folder in sorted((work / "data/real").glob("*/*")):
        runs["CLUES-Real"] += kept(work / f"shuffled/{folder.name}.json", partial(of_real, folder))
    rows = [[name, f"{sum(own)} of {len(own)} ({fmean(own):.0%})"] for name, own in runs.items()]
    print_table(["Shuffled labels", "Runs that propose nothing"], rows)


if __name__ == "__main__":
    parts = {
        "planted": planted,
        "real": partial(real, group="seen"),
        "held-out": partial(real, group="development"),
        "shuffled": shuffled,
    }
    data, work, chosen = start(__doc__, parts)
    logging.getLogger("tellwhy").setLevel(logging.ERROR)  # the crowd's sentences draw many warnings
    if not (work / "data").exists():
        import_clues(data, work / "data")
    for part in chosen:
        parts[part](work)
