"""Exactly read rules, beside plain Arrow and beside Snorkel."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet as pq

import tellwhy
from benchmarks.speed.timing import Line, line, timed

TASK = {
    "labels": ["approve", "decline"],
    "explanations": [
        "Applicants with an income above 50,000 are usually approved.",
        "Decline if debt is over 40,000 unless the job is salaried.",
        "Applicants with an age under 21 are often declined.",
        "Always approve a score of at least 700 with no late payments.",
        "Students and the unemployed are rarely approved.",
    ],
}


def loans(rows: int) -> pandas.DataFrame:
    random = np.random.default_rng(0)
    ranges = {"income": 120_000, "debt": 80_000, "age": 80, "score": 850, "late_payments": 4}
    columns = {name: random.integers(most, size=rows) for name, most in ranges.items()}
    jobs = random.choice(["salaried", "freelance", "student", "unemployed"], rows)
    return pandas.DataFrame({**columns, "job": jobs})


def beside_arrow(data: Path, work: Path) -> list[Line]:
    rows, task = 1_000_000, work / "speed/loans.yaml"
    source, ours, theirs = (work / f"speed/{name}.parquet" for name in ("loans", "ours", "theirs"))
    loans(rows).to_parquet(source)
    task.write_text(json.dumps(TASK))

    def rate(*arguments: object) -> float:
        command = [sys.executable, *map(str, arguments)]
        return rows / timed(lambda: subprocess.run(command, check=True, capture_output=True), 5)[0]

    own = rate("-m", "tellwhy", "predict", source, "--task", task, "-o", ours)
    plain = rate(Path(__file__).with_name("by_hand.py"), source, theirs)
    same = np.mean(np.equal(*(pq.read_table(p)["prediction"].to_numpy() for p in (ours, theirs))))
    name = "Exact rules, 1,000,000 rows, whole process"
    return [line(name, own, "Plain Arrow", plain, f"{same:.1%} the same labels")]


def beside_snorkel(data: Path, work: Path) -> list[Line]:
    from snorkel.labeling import LabelingFunction, PandasLFApplier
    from snorkel.labeling.model import LabelModel

    frame = loans(100_000)
    rules = [
        lambda row: 0 if row.income > 50_000 else -1,
        lambda row: 1 if row.debt > 40_000 and row.job != "salaried" else -1,
        lambda row: 1 if row.age < 21 else -1,
        lambda row: 0 if row.score >= 700 and row.late_payments == 0 else -1,
        lambda row: 1 if row.job in ("student", "unemployed") else -1,
    ]

    def snorkel() -> np.ndarray:
        functions = [LabelingFunction(str(number), rule) for number, rule in enumerate(rules)]
        votes = PandasLFApplier(functions).apply(frame, progress_bar=False)
        model = LabelModel(verbose=False)
        model.fit(votes, seed=0, progress_bar=False)
        return model.predict(votes)

    seconds, theirs = timed(snorkel, 3)
    own_seconds, ours = timed(lambda: tellwhy.predict(frame, TASK), 3)
    same = np.mean(((ours == "decline") == theirs)[theirs >= 0])
    scores = f"{same:.1%} the same labels, where it gives one"
    name = "The same rules, 100,000 rows, pandas to pandas"
    return [line(name, len(frame) / own_seconds, "Snorkel", len(frame) / seconds, scores)]
