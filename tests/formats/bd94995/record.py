"""Recorded `interface.json`, `*.explained.json`, `finished/` and `unfinished/`:

    PYTHONPATH=RELEASED_SOURCE:tests/formats python -P tests/formats/bd94995/record.py

Each job's folder is copied midway, as a kill would leave it. The job then runs to its end, and what
its model predicts is kept beside the copy.
"""

import json
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from unittest.mock import patch

import interface

import tellwhy
from tellwhy.config.distill import DistillRun
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.places import Place
from tellwhy.data.reading import open_source
from tellwhy.data.task import Task
from tellwhy.engine import inference
from tellwhy.engine.cluster import connect
from tellwhy.pipelines import labelling
from tellwhy.pipelines.elv import training
from tellwhy.pipelines.opening import open_model

RELEASE = Path(__file__).parent.resolve()
RUNS, KEPT = RELEASE / "runs", RELEASE / "unfinished"
NOT_KEPT = shutil.ignore_patterns("*.log", ".lock*", ".tellwhy-*", "tensorboard", "zero_to_fp32.py")
CHECKPOINT = "run/work/*/*12/state.json"
ROWS = {"quexent": "loans.csv", "elv-est": "reviews.jsonl", "student": "reviews.jsonl"}


def write(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


def portable(text):
    """Without this folder's path, and the hashes of paths and times that stand for models."""
    for model in ("student", "elv-est/nli"):
        text = text.replace(Place.at(RELEASE / model).stamp(), f"$STAMP({model})")
    return text.replace(str(RELEASE), "$RELEASE")


def keep(folder, to=KEPT):
    for file in shutil.copytree(folder, to / folder.name, ignore=NOT_KEPT).rglob("*.json"):
        file.write_text(portable(file.read_text()))


def keep_before(module, name, folder):
    function = getattr(module, name)

    def keeping(*arguments):
        keep(folder)
        return function(*arguments)

    return patch.object(module, name, keeping)


def keep_once(folder, pattern, job):
    def watch():
        while not any(folder.glob(pattern)) and not done:
            time.sleep(0.002)
        keep(folder)

    done = False
    with ThreadPoolExecutor(1) as thread:
        watching = thread.submit(watch)
        try:
            return job(folder)
        finally:
            done = True
            watching.result()


def expect(name, model, rows):
    write(
        KEPT / f"{name}.expected.json", model.predict_proba(RELEASE / rows).round(6)[:12].tolist()
    )


def cut_labelling(scratch):
    rows, output = scratch / "rows.jsonl", scratch / "labelling"
    rows.write_text((RELEASE / "reviews.jsonl").read_text() * 46)
    output.mkdir()
    opened, write_part = open_model(RELEASE / "student", None, None), inference.write_part

    def stop_after(results, part):
        write_part(results, part)
        raise KeyboardInterrupt

    with (
        patch.object(inference, "write_part", stop_after),
        patch.object(labelling, "_kept_until_done", wraps=labelling._kept_until_done) as kept,
    ):
        try:
            labelling.predict_to(opened, open_source(rows), str(output / "labelled.jsonl"))
        except KeyboardInterrupt:
            keep(output)
    [own] = (KEPT / "labelling").glob(".*/*/")
    own.rename(own.with_name("JOB"))  # its name is a hash of labelling.job
    (KEPT / "labelling.job").write_text(portable(kept.call_args.args[1]))


settings = {"task": Task, "quexent": QuexentRun, "elv": ElvRun, "distill": DistillRun}
write(
    RELEASE / "interface.json",
    {
        "functions": interface.functions(),
        "commands": interface.commands(),
        "keys": {name: interface.keys(kind) for name, kind in settings.items()},
    },
)
for name, rows in ROWS.items():
    model = tellwhy.load(RELEASE / name)
    explained, scores = model.explain(RELEASE / rows)[:4], model.evaluate(RELEASE / rows)
    write(RELEASE / f"{name}.explained.json", {"rows": explained, "scores": scores})

with tempfile.TemporaryDirectory() as name, connect(1):
    scratch = Path(name)
    with keep_before(training, "choose", scratch / "elv-est"):
        model = tellwhy.train(RUNS / "elv-est.yaml", scratch / "elv-est")
    expect("elv-est", model, "reviews.jsonl")
    job = partial(tellwhy.train, RUNS / "quexent.yaml")
    expect("quexent", keep_once(scratch / "quexent", CHECKPOINT, job), "loans.csv")
    job = partial(tellwhy.tune, RUNS / "search.yaml")
    expect("search", keep_once(scratch / "search", f"trials/002/{CHECKPOINT}", job), "loans.csv")
    given = json.loads((RUNS / "student.json").read_text().replace("$RELEASE", str(RELEASE)))
    job = partial(tellwhy.distill, given.pop("model"), given.pop("pool"), **given)
    expect("student", keep_once(scratch / "student", CHECKPOINT, job), "reviews.jsonl")
    for name in ("quexent", "elv-est"):  # what a report reads
        keep(scratch / name / "run", RELEASE / "finished" / name)
with tempfile.TemporaryDirectory() as name:
    cut_labelling(Path(name))
