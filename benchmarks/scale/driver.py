"""What the driver spends, as a pool of Parquet files grows tenfold on a cluster of two nodes.

The pool and the output are in S3-style storage, which counts every byte that it sends the driver.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import numpy as np
import pyarrow as pa
from pyarrow import fs

import tellwhy
from benchmarks.scale import pools
from tests import tickets, tiny
from tests.cluster.harness import local_nodes, s3_server

MEASURED = """
import atexit, json, resource, time
from tellwhy.cli import main

began = time.monotonic()

def record():
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    seconds = time.monotonic() - began
    open("spent.json", "w").write(json.dumps([seconds, time.process_time(), memory]))

atexit.register(record)
main()
"""


def of_predict(folder: Path, source: Path) -> list[list[str]]:
    task = {"labels": ["dax", "wug"], "explanations": ["If income is above debt, it is dax."]}
    (folder / "task.yaml").write_text(json.dumps(task))
    options = ["--task", "task.yaml"]  # read exactly, so that the model costs next to nothing
    command = [
        "predict",
        "s3://bucket/pool-{}",
        "-o",
        "s3://bucket/out-{}",
        *options,
        "--workers",
        "2",
    ]
    return _growth("predict", command, pools.loans, 100_000, folder, source)


def of_a_student(folder: Path, source: Path) -> list[list[str]]:
    """The actors work for longer than with rules, so this shows what the driver spends waiting."""
    encoder = tickets.encoder(folder / "encoder")
    task, settings = tickets.TASK | {"embeddings": encoder}, {"model": encoder, "variants": 0}
    teacher = tiny.nli(folder / "nli")
    tellwhy.distill(teacher, tickets.rows(300), folder / "student", settings, task=task)
    command = ["predict", "s3://bucket/pool-{}", "-o", "s3://bucket/out-{}", "--model", "student"]
    return _growth("predict", [*command, "--workers", "2"], pools.tickets, 90_000, folder, source)


def _growth(
    name: str,
    command: list[str],
    pool: Callable[[int], pa.Table],
    fewer: int,
    folder: Path,
    source: Path,
) -> list[list[str]]:
    spent = []
    with (
        s3_server("bucket") as (store, variables),
        local_nodes(folder, 2, variables | {"PYTHONPATH": str(source)}) as nodes,
    ):
        for rows in (fewer, 10 * fewer):
            size = pools.write_folder(pool(rows), local := folder / f"pool-{rows}")
            fs.copy_files(str(local), f"bucket/{local.name}", destination_filesystem=store)
            arguments = [argument.replace("{}", str(rows)) for argument in command]
            driver = [sys.executable, "-c", MEASURED, *arguments]
            code, log = nodes.start(*driver, AWS_ACCESS_KEY_ID=f"driver{rows}").finish()
            assert code == 0, log
            asked = f"{variables['AWS_ENDPOINT_URL']}/sent/driver{rows}"
            read = int(build_opener(ProxyHandler({})).open(asked).read())
            spent.append([*json.loads((folder / "spent.json").read_text()), read / 1e6, size / 1e6])
    small, large = np.array(spent)
    return [
        [f"Rows, in {name}", "Seconds", "The driver's CPU", "Its peak MB", "MB read", "Pool MB"],
        [f"{fewer:,}", *(f"{value:.2f}" for value in small)],
        [f"{10 * fewer:,}", *(f"{value:.2f}" for value in large)],
        ["Growth", *(f"{value:.2f}" for value in large / small)],
    ]
