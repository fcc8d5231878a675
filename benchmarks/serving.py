"""python -m benchmarks.serving WORK_FOLDER [PART ...]

Loads `tellwhy serve` with wrk (`apt install wrk`), on loopback. The rules are the demo's exact
ones, on scikit-learn's wine table. The text model is trained on the demo's reviews.
"""

import argparse
import json
import re
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import yaml
from fastapi import FastAPI
from sklearn.datasets import load_wine

import tellwhy
from benchmarks.common import print_table
from tellwhy.data.rows import Row

DEMO = Path(tellwhy.__file__).with_name("demo")
ROUNDS = 5  # taken in turns, so that a busy moment hits both sides
TOPICS = {
    "room": "The room, its bed or its bathroom.",
    "food": "Breakfast, dinner or the bar.",
    "staff": "The staff and their service.",
}

empty_app = FastAPI()


@empty_app.post("/predict")
async def empty_route(body: dict[str, Any]) -> dict[str, Any]:
    return {}


@dataclass(frozen=True)
class Load:
    requests: int
    errors: int
    seconds: float
    median_ms: float
    p99_ms: float
    cpu_seconds: float  # the server's


@dataclass(frozen=True)
class Server:
    process: psutil.Popen
    port: int
    bodies: Path

    def load(self, clients: int, seconds: int) -> Load:
        """Each client sends one row, and the next as soon as it has the answer."""
        script, url = Path(__file__).with_suffix(".lua"), f"http://127.0.0.1:{self.port}/predict"
        options = ["-t1", f"-c{clients}", f"-d{seconds}s", "--timeout", "30s", "-s", script]
        before = sum(self.process.cpu_times()[:2])
        output = subprocess.check_output(["wrk", *options, url, "--", self.bodies], text=True)
        used = sum(self.process.cpu_times()[:2]) - before
        return Load(**json.loads(output.splitlines()[-1]), cpu_seconds=used)


@contextmanager
def running(command: Sequence[object], rows: list[Row], work: Path) -> Iterator[Server]:
    bodies = work / "bodies.jsonl"
    bodies.write_text("".join(json.dumps({"rows": [row]}) + "\n" for row in rows))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with psutil.Popen([sys.executable, "-m", *map(str, command), "--port", str(port)]) as process:
        try:
            while not process.net_connections():
                if process.poll() is not None:
                    sys.exit("The server did not start.")
                time.sleep(0.2)
            server = Server(process, port, bodies)
            server.load(clients=4, seconds=1)
            yield server
        finally:
            process.terminate()


def fitted_rules(work: Path) -> tuple[Path, list[Row]]:
    rows = load_wine(as_frame=True).data.to_dict("records")
    task = yaml.safe_load((DEMO / "wine.yaml").read_text())
    task["explanations"] = [text for text in task["explanations"] if re.search(r"\d", text)]
    if not (work / "rules").exists():
        tellwhy.load(task=task).fit(rows).save(work / "rules")
    return work / "rules", rows


def one_row(work: Path) -> None:
    folder, rows = fitted_rules(work)
    model, lines = tellwhy.load(folder), []
    for call in (model.predict, model.explain):
        times = []
        for row in rows * 5:
            began = time.perf_counter()
            call([row])
            times.append(1000 * (time.perf_counter() - began))
        lines.append([f"`{call.__name__}`", f"{statistics.median(times):.2f}"])
    print_table(["One row in Python", "Median ms"], lines)


def latency(work: Path) -> None:
    """The empty route takes the same JSON body, and returns `{}`."""
    folder, rows = fitted_rules(work)
    uvicorn = ["uvicorn", "benchmarks.serving:empty_app", "--log-level", "error"]
    lines = []
    with (
        running(["tellwhy", "serve", "--model", folder], rows, work) as ours,
        running([*uvicorn, "--no-proxy-headers", "--no-server-header"], rows, work) as empty,
    ):
        for clients in (1, 8, 32):
            rounds = [(ours.load(clients, 1), empty.load(clients, 1)) for _ in range(ROUNDS)]
            sides = list(zip(*rounds, strict=True))
            figures = {
                "Median": [statistics.median(load.median_ms for load in side) for side in sides],
                "99th": [statistics.median(load.p99_ms for load in side) for side in sides],
                "CPU a request": [cpu_ms(side) for side in sides],
            }
            for name, (a, b) in figures.items():
                lines.append([clients, name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.1f}"])
    print_table(["Clients", "ms", "tellwhy", "Empty route", "Ratio"], lines)


def cpu_ms(loads: Sequence[Load]) -> float:
    assert not any(load.errors for load in loads)
    return 1000 * sum(load.cpu_seconds for load in loads) / sum(load.requests for load in loads)


def text(work: Path) -> None:
    """The rows all differ, as a batch would embed a repeated one only once."""
    pool, folder = DEMO / "reviews/pool.jsonl", work / "text"
    texts = dict.fromkeys(json.loads(line)["text"] for line in pool.read_text().splitlines())
    rows = [{"text": f"{own} {end}"} for end in ("", "Thanks.", "Really.", "Bye.") for own in texts]
    if not (folder / "tellwhy.json").exists():
        run = {"method": "elv-est", "predictor": {"entailment": False}}
        (task := work / "topics.yaml").write_text(yaml.safe_dump({"labels": TOPICS}))
        (file := work / "texts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        tellwhy.train(run | {"task": task, "pool": file}, folder)
    model, batch = tellwhy.load(folder), rows
    model.predict(rows)
    served, batched = [], []
    with running(["tellwhy", "serve", "--model", folder], rows, work) as server:
        for _ in range(ROUNDS):
            served.append(server.load(clients=32, seconds=3))
            time.sleep(0.5)  # for the requests that were under way
            began, cpu = time.perf_counter(), time.process_time()
            model.predict(batch)
            seconds, cpu = time.perf_counter() - began, time.process_time() - cpu
            batched.append(Load(len(batch), 0, seconds, 0, 0, cpu))
    rates = [
        statistics.median(load.requests / load.seconds for load in side)
        for side in (served, batched)
    ]
    figures = {"a second": rates, "a CPU second": [1000 / cpu_ms(served), 1000 / cpu_ms(batched)]}
    print_table(
        ["A text model's rows", "Served to 32 clients", "In one batch", "Share"],
        ([name, f"{a:.0f}", f"{b:.0f}", f"{a / b:.0%}"] for name, (a, b) in figures.items()),
    )


def endurance(work: Path) -> None:
    folder, rows = fitted_rules(work)
    lines, requests, errors = [], 0, 0
    with running(["tellwhy", "serve", "--model", folder], rows, work) as server:
        while requests < 100_000:
            load = server.load(clients=32, seconds=3)
            requests, errors = requests + load.requests, errors + load.errors
            megabytes = server.process.memory_info().rss / 1e6
            lines.append([f"{requests:,}", errors, f"{load.p99_ms:.1f}", f"{megabytes:.1f}"])
    print_table(["Requests so far", "Errors", "99th percentile, ms", "Resident MB"], lines)


PARTS = {"row": one_row, "latency": latency, "text": text, "endurance": endurance}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    for part in [PARTS[name] for name in arguments.parts or PARTS]:
        part(arguments.work.resolve())
