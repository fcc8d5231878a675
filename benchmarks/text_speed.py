"""A model for plain text beside the embedding that it is built on. Run it on a quiet machine.

python -m benchmarks.text_speed TEXT_FOLDER WORK_FOLDER [PART ...]
"""

import json
import os
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from sentence_transformers import SentenceTransformer
from transformers import pipeline

import tellwhy
from benchmarks.common import print_table, start
from benchmarks.text import lines_of
from tellwhy.config.common import SENTENCE_BERT, ZERO_SHOT
from tellwhy.data.task.answer_log import Answer, AnswerLog, answers_beside
from tellwhy.data.task.definition import load_task

TASK, OTHER_POOLS = "clinc-work", ("banking77", "trec")  # which only add rows
SMALL, RETRAINED, LARGE = 1500, 5000, 15_000
ANSWERS = 100
JUDGEMENTS, JUDGED = ("offensive", "emotion"), 100


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def judging(folder: Path) -> list[Any]:
    """A model that keeps the reader, beside transformers' pipeline with that same reader."""
    model = tellwhy.load(task=folder / "task.yaml").fit(folder / "pool.jsonl")
    told = [text for text in load_task(folder / "task.yaml").labels.values() if text]
    theirs = pipeline("zero-shot-classification", ZERO_SHOT, device="cpu", dtype=torch.float32)
    texts, turns = [row["text"] for row in lines_of(folder / "test.jsonl")], []
    for start_at in range(0, JUDGED, JUDGED // 2):  # other rows each time, as scores are remembered
        some = texts[start_at : start_at + JUDGED // 2]
        by_pipeline = partial(theirs, some, told, hypothesis_template="{}")
        turns.append((seconds(partial(model.predict, some)), seconds(by_pipeline)))
    title = f"Labelling {JUDGED} texts of {folder.name}, beside the zero-shot pipeline"
    return [title, *map(sum, zip(*turns, strict=True))]


def main() -> None:
    data, work, parts = start(__doc__, ("labelling", "growth", "retraining", "judgements"))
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
    if "judgements" in parts:
        figures += (judging(data / name) for name in JUDGEMENTS)
    rows = ([name, f"{a:.1f}", f"{b:.1f}", f"{a / b:.2f}"] for name, a, b in figures)
    print_table(["", "Seconds", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main()
