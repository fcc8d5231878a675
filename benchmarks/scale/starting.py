"""From `tellwhy train` to the end of its first step, with a tiny model."""

import json
import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests import tiny
from tests.cluster.harness import TELLWHY, wait_for


def to_the_first_step(folder: Path, source: Path) -> list[list[str]]:
    run = {
        "method": "quexent",
        "model": tiny.nli(folder / "nli"),
        "reading": "neural",
        "stages": [{"synthetic": {"rows": 20}, "training": {"steps": 20}}],
    }
    (folder / "run.yaml").write_text(json.dumps(run))
    rows = [["To the first step", "Seconds", "CPU seconds of all its processes"]]
    for name, settings in (("By default", []), ("With workers=1", ["workers=1"])):
        model = folder / f"model-{len(rows)}"
        rows.append([name, *(f"{value:.1f}" for value in _measure(model, settings, source))])
    return rows


def _measure(model: Path, settings: list[str], source: Path) -> tuple[float, float]:
    events, start = model / "run/events.jsonl", time.monotonic()
    process = psutil.Popen(
        [*TELLWHY, "train", "run.yaml", "-o", model, *settings],
        cwd=model.parent,
        env=os.environ | {"PYTHONPATH": str(source), "RAY_ADDRESS": "local"},
        stdout=subprocess.DEVNULL,
    )
    wait_for(lambda: events.exists() and '"loss"' in events.read_text())
    seconds, spent = time.monotonic() - start, 0.0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.Error):
            spent += sum(member.cpu_times()[:4])
    assert process.wait() == 0
    return seconds, spent
