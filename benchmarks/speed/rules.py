"""Exactly read rules: beside plain Arrow and Snorkel, and as their number grows.

python -m benchmarks.speed.rules WORK_FOLDER    prints all but Snorkel's line, in CPU time
"""

import compileall
import json
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas
import pyarrow.parquet as pq

import tellwhy
from benchmarks.common import print_table
from benchmarks.speed.timing import HEADER, Line, line, timed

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
_MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss)
"""


def loans(rows: int) -> pandas.DataFrame:
    random = np.random.default_rng(0)
    ranges = {"income": 120_000, "debt": 80_000, "age": 80, "score": 850, "late_payments": 4}
    columns = {name: random.integers(most, size=rows) for name, most in ranges.items()}
    jobs = random.choice(["salaried", "freelance", "student", "unemployed"], rows)
    return pandas.DataFrame({**columns, "job": jobs})


def in_a_process(*arguments: object) -> tuple[float, float]:
    """The CPU seconds and peak megabytes of a Python process."""
    # Linux hands a process's peak on to its children, so a small one starts the real one.
    command = [sys.executable, "-c", _MEASURE, sys.executable, *map(str, arguments)]
    compileall.compile_dir(Path(tellwhy.__file__).parent, quiet=1)  # as an installed package is
    seconds, kilobytes = subprocess.run(command, check=True, capture_output=True).stdout.split()
    return float(seconds), int(kilobytes) / 1024


def cpu_seconds(work: Callable[[], object], repeats: int = 1) -> float:
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) / repeats


def beside_arrow(data: Path, work: Path) -> list[Line]:
    rows, task = 1_000_000, work / "speed/loans.yaml"
    source, ours, theirs = (work / f"speed/{name}.parquet" for name in ("loans", "ours", "theirs"))
    loans(rows).to_parquet(source)
    task.write_text(json.dumps(TASK))

    commands = [
        ("-m", "tellwhy", "predict", source, "--task", task, "-o", ours),
        (Path(__file__).with_name("by_hand.py"), source, theirs),
    ]
    seconds = [[in_a_process(*command)[0] for command in commands] for _ in range(5)]  # by turns
    own, plain = rows / np.median(seconds, axis=0)
    same = np.mean(np.equal(*(pq.read_table(p)["prediction"].to_numpy() for p in (ours, theirs))))
    name = "Exact rules, 1,000,000 rows, whole process, by CPU time"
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


def many_labels(count: int) -> list[str]:
    """Tiers of one column, so that every rule is narrower than all before it."""
    frame = loans(20_000)
    labels = [f"tier{number}" for number in range(count)]
    rules = [
        f"If income is at least {number * 120_000 // count}, it is {label}."
        for number, label in enumerate(labels)
    ]
    task = {"labels": labels, "explanations": rules}
    right = np.mean(
        tellwhy.predict(frame, task) == [labels[n * count // 120_000] for n in frame["income"]]
    )
    seconds = min(cpu_seconds(lambda: tellwhy.predict(frame, task)) for _ in range(2))
    return [
        f"{count:,} labels with a rule each, 20,000 rows",
        f"{seconds:.2f} s",
        f"{right:.1%} right",
    ]


def many_rules(count: int, work: Path) -> list[str]:
    source, task = work / "speed/some-loans.parquet", work / "speed/many.yaml"
    loans(100_000).to_parquet(source)
    random = np.random.default_rng(0)
    rules = [
        f"If income is above {random.integers(120_000)} and {column} is below "
        f"{random.integers(most)}, it is usually {TASK['labels'][number % 2]}."
        for number in range(count)
        for column, most in [[("debt", 80_000), ("age", 80), ("score", 850)][number % 3]]
    ]
    task.write_text(json.dumps(TASK | {"explanations": rules}))
    command = "-m", "tellwhy", "predict", source, "--task", task, "-o", work / "speed/many.parquet"
    seconds, megabytes = in_a_process(*command)
    name = f"{count:,} rules, 100,000 rows, whole process"
    return [name, f"{seconds:.1f} s", f"{megabytes:.0f} MB at the peak"]


def long_sentence() -> list[str]:
    codes = [f"SKU{number:05}" for number in range(1000)]
    sentence = f"Decline if the code is {', '.join(codes[:499])} or {codes[499]}."
    rows, task = [{"code": code} for code in codes], TASK | {"explanations": [sentence]}
    seconds = cpu_seconds(lambda: tellwhy.load(task=task).fit(rows))
    [rule] = tellwhy.check(rows, task)["explanations"]
    name = f"Reading a sentence of {len(sentence):,} characters that lists 500 values"
    return [name, f"{seconds:.2f} s", f"{rule['method']}, covers {rule['coverage']:.0%} of 1,000"]


def one_row() -> list[str]:
    model, [row] = tellwhy.load(task=TASK).fit(loans(1000)), loans(1).to_dict("records")
    plain, explained = (cpu_seconds(partial(f, row), 1000) for f in (model.predict, model.explain))
    return [
        "One row, five fitted rules",
        f"{plain * 1e3:.2f} ms",
        f"{explained * 1e3:.2f} ms explained",
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    (folder / "speed").mkdir(parents=True, exist_ok=True)
    print_table(HEADER, beside_arrow(folder, folder))
    growth = [*map(many_labels, (100, 1000)), *(many_rules(n, folder) for n in (200, 2000))]
    print_table(["Work", "CPU time", "Notes"], [*growth, long_sentence(), one_row()])
