"""A model for plain text beside the embedding that it is built on. Run it on a quiet machine.

python -m benchmarks.text_speed TEXT_FOLDER WORK_FOLDER [PART ...]
"""

import json
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from sentence_transformers import SentenceTransformer

import tellwhy
from benchmarks.common import print_table, start
from benchmarks.text import lines_of
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.task.answer_log import Answer, AnswerLog, answers_beside

TASK, OTHER_POOLS = "clinc-work", ("banking77", "trec")  # which only add rows
SMALL, RETRAINED, LARGE = 1500, 5000, 15_000
ANSWERS = 100


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def main() -> None:
    data, work, parts = start(__doc__, ("labelling", "growth", "retraining"))
    os.environ.pop("TELLWHY_CACHE", None)
    shutil.rmtree(work := work / "speed", ignore_errors=True)
    pools = (lines_of(data / name / "pool.jsonl") for name in (TASK, *OTHER_POOLS))
    texts = [row["text"] for pool in pools for row in pool]
    encoder = SentenceTransformer(SENTENCE_BERT, device="cpu")

    def run_of(rows: int, name: str = "") -> Path:
        (folder := work / f"{name}{rows}").mkdir(parents=True)
        pool = "".join(json.dumps({"text": text}) + "\n" for text in texts[:rows])
        (folder / "pool.jsonl").write_text(pool)
        task = str((data / TASK / "task.yaml").resolve())
        run = folder / "run.yaml"
        run.write_text(json.dumps({"method": "elv-est", "task": task, "pool": "pool.jsonl"}))
        return run

    def training(run: Path) -> float:
        return seconds(lambda: tellwhy.train(run, run.with_name("model")))

    training(first := run_of(SMALL, "first-"))  # which also pays for the imports
    figures = []
    if "labelling" in parts:
        model, some = tellwhy.load(first.with_name("model")), texts[SMALL : 2 * SMALL]
        turns = [
            (seconds(lambda: model.predict(some)), seconds(lambda: encoder.encode(some)))
            for _ in range(3)
        ]
        ours, theirs = map(min, zip(*turns, strict=True))
        figures.append([f"Labelling {len(some):,} texts, beside `encode`", ours, theirs])
    if "growth" in parts:
        growth = training(run_of(LARGE)) - training(run_of(SMALL))
        embedding = seconds(lambda: encoder.encode(texts[SMALL:LARGE]))
        figures.append([f"Training's growth to {LARGE:,} rows, beside `encode`", growth, embedding])
    if "retraining" in parts:
        before = training(run := run_of(RETRAINED))
        labels = [row["label"] for row in lines_of(data / TASK / "pool-labels.jsonl")]
        answers = (Answer({"text": texts[at]}, labels[at], random=True) for at in range(ANSWERS))
        AnswerLog(answers_beside(run)).add(answers)
        figures.append(
            [f"Retraining on {RETRAINED:,} rows, beside the first", training(run), before]
        )
    rows = ([name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}"] for name, a, b in figures)
    print_table(["", "Seconds", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main()
