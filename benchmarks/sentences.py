"""How often the English reader is right, wrong or silent on sentences written without sight of it.

python -m benchmarks.sentences [FOLDER] [--list]

The folder has CSV tables and a `sentences.jsonl`, as `benchmarks/sentence_set` does. `--list`
prints each sentence that is not read right.
"""

import argparse
import csv
import json
import logging
from collections import Counter
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

import tellwhy
from benchmarks.common import print_table

SET = Path(__file__).with_name("sentence_set")
TODAY = "2026-12-25"
VERDICTS = ("right", "unread", "wrong")


def verdict(case: dict[str, Any], folder: Path) -> str:
    """With two labels, a row that the sentence says nothing of may get the other one."""
    with (folder / case["table"]).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    task = {key: case[key] for key in ("labels", "target")}
    model = tellwhy.load(task=task | {"explanations": [case["sentence"]], "today": TODAY})
    pairs = [pair for pair in zip(model.predict(rows), case["want"], strict=True) if pair[1] != "?"]
    if any(
        given and (given != wanted if wanted else given in case["want"]) for given, wanted in pairs
    ):
        return "wrong"
    return "right" if all(given == wanted for given, wanted in pairs if wanted) else "unread"


def share(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count}: {count / total:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SET)
    parser.add_argument("--list", action="store_true")
    given = parser.parse_args()
    logging.getLogger("tellwhy").setLevel(logging.ERROR)
    lines = (given.folder / "sentences.jsonl").read_text(encoding="utf-8").splitlines()
    counts: dict[str, Counter[str]] = {"everyday": Counter(), "harder": Counter(), "all": Counter()}
    for case in map(json.loads, lines):
        found = verdict(case, given.folder)
        for group in (case["kind"].partition(":")[0], "all"):
            counts[group][found] += 1
        if given.list and found != "right":
            print(f"{found}: {case['sentence']}")
    print_table(
        ["Sentences", *VERDICTS],
        (
            [f"{group} ({own.total()})", *(share(own[name], own.total()) for name in VERDICTS)]
            for group, own in counts.items()
        ),
    )


if __name__ == "__main__":
    main()
