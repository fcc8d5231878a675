"""Small runs to review, and the real command that serves one."""

import os
import random
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import yaml

from tellwhy.data.task.answer_log import AnswerLog
from tests import tickets
from tests.answers.stores import store_of

ROOT = Path(__file__).parents[2]
INCOME = "If income is above 50, it is usually approve."
DEBT = "If debt is above 60, it is usually decline."
LOANS = f"""\
# The lending policy.
labels: [approve, decline]
explanations:
  - {INCOME}  # from the handbook
  - {DEBT}
"""


def loans(count=120):
    chance = random.Random(0)
    return [
        {"id": at, "income": chance.randrange(100), "debt": chance.randrange(100), "branch": at}
        for at in range(count)
    ]


def decision(cells):
    """The truth follows income alone, so the rule about debt is of no use."""
    return "approve" if int(dict(cells)["income"]) > 50 else "decline"


def write_run(folder, task=LOANS, rows=None, **keys):
    text = task if isinstance(task, str) else yaml.safe_dump(task, sort_keys=False)
    (folder / "task.yaml").write_text(text)
    tickets.write(folder / "pool.jsonl", rows or loans())
    run = {"method": "quexent", "task": "task.yaml", "pool": "pool.jsonl", **keys}
    (folder / "run.yaml").write_text(yaml.safe_dump(run))
    return folder / "run.yaml"


def standing(folder):
    return store_of(folder / "run.yaml").standing


def log_of(folder):
    return AnswerLog(folder / "run.answers.jsonl")


@contextmanager
def serving(run_file, port=0, *flags):
    """The process of `tellwhy review`, and the link that it prints."""
    command = [
        sys.executable,
        "-m",
        "tellwhy",
        "review",
        str(run_file),
        "--port",
        str(port),
        *flags,
    ]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
