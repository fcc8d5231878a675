"""How often the English reader is right, wrong or silent on sentences that it was not built on.

python -m benchmarks.sentences [FOLDER] [--list]

The folder has CSV tables and a `sentences.jsonl`, as `benchmarks/sentence_set` does. If it has a
`glossaries.yaml`, the sentences are scored again with it. `--list` prints each that is not right.
"""

import argparse
import csv
import json
import logging
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

from scipy.stats import binomtest

import tellwhy
from benchmarks.common import print_table
from tellwhy.data.io.yaml_files import read_mapping

SET = Path(__file__).with_name("sentence_set")
TODAY = "2026-12-25"
VERDICTS = ("right", "unread", "wrong")


def verdict(case: dict[str, Any], folder: Path, glossary: dict[str, Any]) -> str:
    """With two labels, a row that the sentence says nothing of may get the other one."""
    with (folder / case["table"]).open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    task = {key: case[key] for key in ("labels", "target")} | {"glossary": glossary}
    task |= {"explanations": [case["sentence"]], "today": TODAY}
    model = tellwhy.load(task=task, strict=False)
    pairs = [pair for pair in zip(model.predict(rows), case["want"], strict=True) if pair[1] != "?"]
    if any(
        given and (given != wanted if wanted else given in case["want"]) for given, wanted in pairs
    ):
        return "wrong"
    if all(given == wanted for given, wanted in pairs if wanted):
        return "right"
    rules = tellwhy.check(rows, task)["explanations"]
    return "unread" if any(rule["method"] == "none" for rule in rules) else "wrong"


def share(count: int, total: int) -> str:
    low, high = binomtest(count, total).proportion_ci(method="wilson")
    return f"{count}: {count / total:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def score(folder: Path, title: str, glossaries: dict[str, Any], *, lists: bool) -> None:
    lines = (folder / "sentences.jsonl").read_text(encoding="utf-8").splitlines()
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for case in map(json.loads, lines):
        found = verdict(case, folder, glossaries.get(case["table"], {}))
        for group in dict.fromkeys(["all", case.get("kind", "all").partition(":")[0]]):
            counts[group][found] += 1
        if lists and found != "right":
            print(f"{found}: {case['sentence']}")
    print_table(
        [title, *VERDICTS],
        (
            [f"{group} ({own.total()})", *(share(own[name], own.total()) for name in VERDICTS)]
            for group, own in counts.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=SET)
    parser.add_argument("--list", action="store_true")
    given = parser.parse_args()
    logging.getLogger("tellwhy").setLevel(logging.ERROR)
    score(given.folder, "As they are", {}, lists=given.list)
    if (glossaries := given.folder / "glossaries.yaml").exists():
        score(given.folder, "With a glossary", read_mapping(glossaries), lists=given.list)


if __name__ == "__main__":
    main()
