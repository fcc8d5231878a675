"""How often `monitor` raises an alarm, whether its intervals hold, and what it costs.

python -m benchmarks.monitoring TEXT_FOLDER WORK_FOLDER [PART ...]
"""

import os
import random
import subprocess
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.stats import binomtest, ks_2samp

import tellwhy
from benchmarks.common import print_table, start
from benchmarks.text import TextSet, lines_of
from tellwhy.apps.monitor.monitoring import monitor
from tellwhy.data.io.reading import Source, open_source
from tellwhy.loader.opening import OpenModel, open_model
from tellwhy.pipelines.predict.predicting import predict_to

PARTS = ("clinc-work", "complaints", "banking77", "cost")
BATCHES, ROWS, NEW_ROWS, LABELLED = 100, 300, 60, 100
HELD_OUT = 5  # of clinc-work's labels, each in its turn

Rows = list[dict[str, Any]]


def monitored(opened: OpenModel, rows: Rows, labelled: int = 0) -> dict[str, Any]:
    labels = [row["label"] if at < labelled else None for at, row in enumerate(rows)]
    table = pa.table(
        {"text": [row["text"] for row in rows], "label": pa.array(labels, pa.string())}
    )
    return monitor(opened, Source.from_table(table))


class Confidences:
    """What a user would try first: a Kolmogorov-Smirnov test of confidence, at 1%."""

    def __init__(self, model: Path, pool: Rows, others: Rows) -> None:
        texts = [row["text"] for row in pool + others]
        self._of = dict(zip(texts, tellwhy.load(model).predict_proba(texts).max(-1), strict=True))
        self._pool = [self._of[row["text"]] for row in pool]

    def alarm(self, rows: Rows) -> bool:
        return ks_2samp(self._pool, [self._of[row["text"]] for row in rows]).pvalue < 0.01


def like_the_pool(text_set: TextSet, model: Path) -> list[object]:
    """Alarms, and the intervals that hold the batch's true share, beside Wilson's on the labels."""
    opened = open_model(model, None, None)
    simple, counts = Confidences(model, text_set.labelled, text_set.test), Counter[str]()
    for seed in range(BATCHES):
        found = monitored(opened, rows := random.Random(seed).sample(text_set.test, ROWS), LABELLED)
        counts.update(alarms=found["drift"], simple=int(simple.alarm(rows)))
        for label, share in found["shares"].items():
            has = [row["label"] == label for row in rows]
            wilson = binomtest(sum(has[:LABELLED]), LABELLED).proportion_ci(method="wilson")
            counts.update(
                intervals=1,
                held=int(share["low"] - 1e-9 <= np.mean(has) <= share["high"] + 1e-9),
                width=share["high"] - share["low"],
                wilson=wilson.high - wilson.low,
            )
    # Wilson's interval is for all rows to come. For this batch alone it would shrink by this much.
    finite = counts["wilson"] * (1 - LABELLED / ROWS) ** 0.5
    shares = (
        counts["held"] / counts["intervals"],
        *(1 - counts["width"] / w for w in (counts["wilson"], finite)),
    )
    return [counts["alarms"], counts["simple"], *(f"{share:.1%}" for share in shares)]


def with_a_topic(model: Path, pool: Rows, known: Rows, new: Rows, batches: int) -> Counter[str]:
    """A topic is listed first if most of the first one's examples are of it."""
    opened, simple = open_model(model, None, None), Confidences(model, pool, known + new)
    texts, counts = {row["text"] for row in new}, Counter[str]()
    for seed in range(batches):
        chance = random.Random(seed)
        # Where there are too few, some come twice.
        added = chance.sample(new * -(-NEW_ROWS // len(new)), NEW_ROWS)
        found = monitored(opened, rows := chance.sample(known, ROWS - NEW_ROWS) + added)
        counts.update(alarms=found["drift"], simple=int(simple.alarm(rows)))
        for topic in found["new_topics"][:1]:
            is_first = np.mean([text in texts for text in topic["examples"]]) > 0.5
            counts.update(first=int(is_first), rows=topic["rows"] * int(is_first))
    return counts


def with_a_label_held_out(text_set: TextSet) -> Counter[str]:
    task, counts = text_set.task, Counter[str]()
    described = [label for label, text in task.labels.items() if text] or task.classes
    for label in random.Random(0).sample(described, HELD_OUT):
        pool, known = (
            [r for r in rows if r["label"] != label] for rows in (text_set.labelled, text_set.test)
        )
        changed = {
            "labels": {name: text for name, text in task.labels.items() if name != label},
            "explanations": [
                e.text for e in task.explanations if not e.text.endswith(f" {label}.")
            ],
        }
        file = text_set.written(f"without-{label}.jsonl", [{"text": row["text"]} for row in pool])
        model = text_set.model(f"without-{label}", changed, pool=file)
        new = [row for row in text_set.labelled + text_set.test if row["label"] == label]
        counts.update(with_a_topic(model, pool, known, new, BATCHES // HELD_OUT))
    return counts


def alarms(text_set: TextSet) -> list[object]:
    if (tomorrow := text_set.folder / "tomorrow.jsonl").exists():
        new = [row for row in lines_of(tomorrow) if row["label"] not in text_set.task.labels]
        model = text_set.model("trained")
        counts = with_a_topic(model, text_set.labelled, text_set.test, new, BATCHES)
    else:
        counts = with_a_label_held_out(text_set)
    size = round(counts["rows"] / max(counts["first"], 1))
    return [counts["alarms"], counts["simple"], counts["first"], size]


def peak_megabytes(*arguments: object) -> int:
    """Sampled, as the system's own figure for a child starts from its parent's."""
    command, peak = [sys.executable, "-m", "tellwhy", *map(str, arguments)], 0
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as process, suppress(psutil.Error):
        while process.poll() is None:
            time.sleep(0.01)
            peak = max(peak, process.memory_info().rss)
    return peak // 2**20


def added_time(model: Path, rows: Path, repeats: int) -> str:
    """The processor time that the check for drift adds to labelling, at the best of some runs."""
    opened, times = open_model(model, None, None), []
    for each in [opened, replace(opened, baseline=None)] * repeats:
        began = time.process_time()
        predict_to(each, open_source(rows), str(rows.with_name("labelled.csv")))
        times.append(time.process_time() - began)
    return f"{min(times[::2]) / min(times[1::2]) - 1:.1%} of {min(times[1::2]):.2f} s"


def cost(data: Path, work: Path) -> None:
    telco, text_set = (
        data.parent / "tables/telco",
        TextSet(data / "clinc-work", work / "clinc-work"),
    )
    tellwhy.load(task=telco / "reworded.yaml").fit(telco / "rows.csv").save(model := work / "telco")
    table, memory = open_source(telco / "rows.csv").table(), []
    for count in (100_000, 1_000_000):
        drawn = np.random.default_rng(0).integers(len(table), size=count)
        with pq.ParquetWriter(rows := work / "telco.parquet", table.schema) as file:
            for some in np.split(drawn, count // 50_000):
                file.write_table(table.take(some))
        memory.append([f"{count:,}", peak_megabytes("monitor", rows, "--model", model)])
    print_table(["Rows of telco", "Peak MB of monitor"], memory)
    texts = text_set.model("trained"), text_set.written("rows.jsonl", text_set.labelled)
    os.environ.pop("TELLWHY_CACHE")
    times = [["A million rows of telco", added_time(model, rows, 4)]]
    print_table(["", "Time added"], [*times, ["clinc-work's pool", added_time(*texts, 3)]])


def main() -> None:
    data, work, names = start(__doc__, PARTS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    for name in names:
        if name == "cost":
            cost(data, work)
            continue
        text_set = TextSet(data / name, work / name)
        if name == "banking77":  # whose test rows have other shares than its pool
            text_set.labelled, text_set.test = text_set.labelled[:3000], text_set.labelled[3000:]
            pool = text_set.written("part.jsonl", [{"text": r["text"]} for r in text_set.labelled])
            model = text_set.model("part", pool=pool)
        else:
            model = text_set.model("trained")
        header = ["Alarms", "By confidence", "Intervals that hold", "Narrower", "Than for a batch"]
        print_table([name, *header], [["Like the pool", *like_the_pool(text_set, model)]])
        header = ["Alarms", "By confidence", "Listed first", "Its rows"]
        print_table([name, *header], [["With a new topic", *alarms(text_set)]])


if __name__ == "__main__":
    main()
