"""Time and peak memory of `tellwhy predict` on Ray Data actors, with a tiny model, as a pool grows.

python -m benchmarks.scale
"""

import json
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.common import print_table
from tests import tiny

TASK = {"labels": ["dax", "wug"], "explanations": ["If income is above debt, it is dax."]}


def measure(folder: Path, rows: int) -> list[float]:
    """Seconds, and the peak resident megabytes of the driver and of the largest worker."""
    random = np.random.default_rng(0)
    columns = {name: random.integers(25, size=rows) for name in ("income", "debt")}
    notes = np.char.add("a note that is carried through, number ", np.arange(rows).astype(str))
    pq.write_table(pa.table({**columns, "note": notes}), folder / "pool.parquet")
    options = ["--task", "task.yaml", "--model", "./nli", "--reading", "neural", "--workers", "2"]
    command = [sys.executable, "-m", "tellwhy", "predict", "pool.parquet", "-o", "out", *options]
    start, driver, worker = time.monotonic(), 0, 0
    process = psutil.Popen(command, cwd=folder, stdout=sys.stderr)
    while process.poll() is None:
        with suppress(psutil.Error):
            driver = max(driver, process.memory_info().rss)
            for child in process.children(recursive=True):
                if "_JobActor" in "".join(child.cmdline()):
                    worker = max(worker, child.memory_info().rss)
        time.sleep(0.2)
    seconds = time.monotonic() - start
    assert process.returncode == 0 and pq.read_table(folder / "out").num_rows == rows
    return [seconds, driver / 1e6, worker / 1e6]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        tiny.nli(folder / "nli")
        (folder / "task.yaml").write_text(json.dumps(TASK))
        small, large = (np.array(measure(folder, rows)) for rows in (100_000, 1_000_000))
    print_table(
        ["Rows", "Seconds", "Driver, MB", "Largest worker, MB"],
        [
            ["100,000", *(f"{value:.0f}" for value in small)],
            ["1,000,000", *(f"{value:.0f}" for value in large)],
            ["Growth", *(f"{value:.2f}" for value in large / small)],
        ],
    )


if __name__ == "__main__":
    main()
