"""Recorded `interface.json`, `*.explained.json` and `unfinished/`:

    PYTHONPATH=RELEASED_SOURCE:tests/formats python -P tests/formats/d95dc3b/record.py

Each run is interrupted as it chooses a round's rows, and its folder is copied. The run then goes
on to its end, and what its model predicts is kept beside the copy.
"""

import json
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import interface

import tellwhy
from tellwhy.config.distill import DistillRun
from tellwhy.config.elv import ElvRun
from tellwhy.config.quexent import QuexentRun
from tellwhy.data.task.definition import Task
from tellwhy.pipelines.elv import pool

RELEASE = Path(__file__).parent.resolve()
KEPT = RELEASE / "unfinished"
ROWS = {"rules": "loans.csv", "stacked": "reviews.jsonl"}


def rows_for(name):
    return RELEASE / ROWS.get(name, "tickets.jsonl")


def write(path, content):
    path.write_text(json.dumps(content, indent=1) + "\n")


def interrupted_in(last):
    def select(candidates, settings, number, select=pool.select):
        if number == last:
            raise KeyboardInterrupt
        return select(candidates, settings, number)

    return patch.object(pool, "select", select)


settings = {"task": Task, "quexent": QuexentRun, "elv": ElvRun, "distill": DistillRun}
write(
    RELEASE / "interface.json",
    {
        "functions": interface.functions(),
        "commands": interface.commands(),
        "keys": {name: interface.keys(kind) for name, kind in settings.items()},
    },
)
for name in ("rules", "fitted-text", "linear", "tags", "stacked", "student"):
    explained = tellwhy.load(RELEASE / name).explain(rows_for(name))[:6]
    write(RELEASE / f"{name}.explained.json", {"rows": explained})

for name, last in {"linear": 2, "stacked": 1}.items():
    with tempfile.TemporaryDirectory() as scratch:
        run, folder = RELEASE / f"runs/{name}.yaml", Path(scratch, name)
        with interrupted_in(last), suppress(KeyboardInterrupt):
            tellwhy.train(run, folder)
        ignored = shutil.ignore_patterns(".lock*")
        for file in shutil.copytree(folder, KEPT / name, ignore=ignored).rglob("*.json"):
            file.write_text(file.read_text().replace(str(RELEASE), "$RELEASE"))
        probabilities = tellwhy.train(run, folder).predict_proba(rows_for(name))
        write(KEPT / f"{name}.expected.json", probabilities.round(6)[:12].tolist())
