"""What the driver spends, as a pool of Parquet files grows tenfold on a cluster of two nodes.

The system counts every byte that it reads, imports too. So its share of the pool is the growth of
that count over the growth of the pool.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.scale import pools
from tests import tiny
from tests.cluster.harness import local_nodes

MEASURED = """
import atexit, json, psutil, resource, time
from tellwhy.cli import main

def record():
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    spent = [time.process_time(), memory, psutil.Process().io_counters().read_chars / 1e6]
    open("spent.json", "w").write(json.dumps(spent))

atexit.register(record)
main()
"""


def of_predict(folder: Path, source: Path) -> list[list[str]]:
    task = {"labels": ["dax", "wug"], "explanations": ["If income is above debt, it is dax."]}
    (folder / "task.yaml").write_text(json.dumps(task))
    options = ["--task", "task.yaml", "--model", tiny.nli(folder / "nli"), "--reading", "neural"]
    command = ["predict", "pool-{}", "-o", "out-{}", *options, "--workers", "2"]
    return _growth("predict", command, pools.loans, 100_000, folder, source)


def of_self_training(folder: Path, source: Path) -> list[list[str]]:
    encoder = tiny.encoder(folder / "encoder")
    run = {
        "method": "elv-est",
        "task": str(pools.REVIEWS / "task.yaml"),
        **{key: str(pools.REVIEWS / f"{key}.jsonl") for key in ("explained", "validation")},
        "predictor": {"model": encoder, "entailment": False},
        "generator": {
            "model": tiny.seq2seq(folder / "t5"),
            "initial_steps": 2,
            "max_new_tokens": 4,
        },
        "retrieval": {"model": encoder},
        "em": {"iterations": 1},
        "self_training": {"cap": 100, "rounds": 1, "threshold": 0.1},
        "workers": 1,
    }
    (folder / "run.yaml").write_text(json.dumps(run))
    command = ["train", "run.yaml", "-o", "model-{}", "pool=pool-{}"]
    return _growth("ELV-EST", command, pools.reviews, 15_000, folder, source)


def _growth(
    name: str,
    command: list[str],
    pool: Callable[[int], pa.Table],
    fewer: int,
    folder: Path,
    source: Path,
) -> list[list[str]]:
    spent = []
    with local_nodes(folder, 2, {"PYTHONPATH": str(source)}) as nodes:
        for rows in (fewer, 10 * fewer):
            size = pools.write_folder(pool(rows), folder / f"pool-{rows}")
            arguments = [argument.replace("{}", str(rows)) for argument in command]
            code, log = nodes.start(sys.executable, "-c", MEASURED, *arguments).finish()
            assert code == 0, log
            spent.append([*json.loads((folder / "spent.json").read_text()), size / 1e6])
    small, large = np.array(spent)
    share = (large - small)[2] / (large - small)[3]
    return [
        [f"Rows, in {name}", "The driver's CPU seconds", "Its peak MB", "MB read", "The pool's MB"],
        [f"{fewer:,}", *(f"{value:.1f}" for value in small)],
        [f"{10 * fewer:,}", *(f"{value:.1f}" for value in large)],
        [
            "Growth",
            *(f"{value:.2f}" for value in (large / small)[:2]),
            f"{share:.1%} of the pool",
            "",
        ],
    ]
