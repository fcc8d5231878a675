"""A whole job through `ray job submit`: train on a pool in storage, and label all of it.

It runs a tiny encoder on two local nodes, and kills a training worker and a labelling actor.
"""

import json
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import fs

from benchmarks.scale import pools
from tests import tickets
from tests.cluster.harness import Nodes, local_nodes, s3_server

SIZES = (100_000, 1_000_000)
# Each kind of process, by a part of its command line.
KINDS = {
    "Training's driver": "python -m tellwhy train",
    "A training worker": "ray::RayTrainWorker",
    "Labelling's driver": "python -m tellwhy predict",
    "A reading or labelling actor": "ray::MapWorker",
}
SCRIPT = """set -eu
python -m tellwhy train run.yaml -o "$1/model" "pool=$1/pool"
python -m tellwhy predict "$1/pool" --model "$1/model" -o "$1/labelled"
"""


def of_a_million_rows(recipe: str, folder: Path, source: Path) -> list[list[str]]:
    (project := folder / "project").mkdir()
    encoder = tickets.encoder(folder / "encoder")
    training = {"batch_size": 1024, "epochs": 1, "head_learning_rate": 0.05, "checkpoint_every": 20}
    fine_tuned = {"model": encoder, "training": training} if recipe == "thorough" else {}
    run = {
        "method": "elv-est",
        "recipe": recipe,
        "task": "task.yaml",
        "predictor": {"entailment": False, **fine_tuned},
        "linear": {"training": {"checkpoint_every": None if fine_tuned else 20}},
        "retrieval": {"model": encoder},
    }
    task = tickets.TASK | {"explanations": ['Texts that say "parcel" are delivery.']}
    files = {"run.yaml": json.dumps(run), "task.yaml": json.dumps(task), "job.sh": SCRIPT}
    for name, content in files.items():
        (project / name).write_text(content)
    # The nodes share this machine's cores, so an idle thread must not spin on one.
    on_nodes = {"PYTHONPATH": str(source), "OMP_WAIT_POLICY": "PASSIVE"}
    with (
        s3_server("bucket") as (store, variables),
        local_nodes(folder, 2, variables | on_nodes) as nodes,
    ):
        small, large = (_job(nodes, store, project, rows) for rows in SIZES)
    return [
        ["Rows", *(f"{rows:,}" for rows in SIZES), "Growth"],
        *([k, f"{small[k]:,.1f}", f"{large[k]:,.1f}", f"{large[k] / small[k]:.2f}"] for k in small),
    ]


def _job(nodes: Nodes, store: fs.FileSystem, project: Path, rows: int) -> dict[str, float]:
    pool, place = pools.tickets(rows), f"bucket/{rows}"
    pools.write_folder(pool.drop_columns("label"), local := nodes.folder / f"pool-{rows}")
    fs.copy_files(str(local), f"{place}/pool", destination_filesystem=store)
    began, peaks = time.monotonic(), defaultdict[str, float](float)
    # Each is killed once its work has left something to go on from.
    victims = {"RayTrainWorker": _is_in_mid_fit}
    if kills_an_actor := rows == max(SIZES):  # the smaller pool is labelled too soon
        victims["_JobActor"] = _has_labelled_a_part
    running = nodes.submit(project, "sh", "job.sh", f"s3://{place}")
    while running.process.poll() is None:
        time.sleep(1)
        _note_memory(nodes, peaks)
        for title, is_time in list(victims.items())[:1]:
            if is_time(store, place) and (found := nodes.processes(title)):
                found[0].kill()
                del victims[title]
    minutes, (code, log) = (time.monotonic() - began) / 60, running.finish()
    print(log, flush=True)
    assert code == 0 and not victims and "Resuming round" in log
    assert ("rows are done again" in log) == kills_an_actor
    labelled = pq.read_table(f"{place}/labelled", filesystem=store)
    assert np.array_equal(labelled["id"], np.arange(rows)), "each row once, in order"
    right = pc.equal(labelled["prediction"], pool["label"]).to_numpy().mean()
    last = json.load(store.open_input_stream(f"{place}/model/run/metrics.json"))["rounds"][-1]
    memory = {f"{kind}, peak MB": peaks[kind] for kind in KINDS}
    return {
        "Minutes": minutes,
        "Rows of the last round": last["accepted"],
        "Accuracy": 100 * right,
    } | memory


def _note_memory(nodes: Nodes, peaks: dict[str, float]) -> None:
    """Linux keeps each process's highest resident size, so a peak between two looks is seen."""
    for process in nodes.script.children(recursive=True):
        with suppress(psutil.Error, OSError, IndexError):
            command = " ".join(process.cmdline())
            for kind in (kind for kind, part in KINDS.items() if part in command):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peaks[kind] = max(peaks[kind], int(status.split("VmHWM:")[1].split()[0]) / 1e3)


def _is_in_mid_fit(store: fs.FileSystem, place: str) -> bool:
    """Only an unfinished fit has an optimiser's state."""
    files = _files(store, f"{place}/model/run/work")
    begun = (path.rpartition("/")[0] for path in files if "/moments-" in path)
    return any(f"{folder}/state.json" in files for folder in begun)


def _has_labelled_a_part(store: fs.FileSystem, place: str) -> bool:
    files = _files(store, f"{place}/.labelled.unfinished")
    return any("/parts/0" in name and name.endswith(".json") for name in files)


def _files(store: fs.FileSystem, folder: str) -> list[str]:
    selector = fs.FileSelector(folder, allow_not_found=True, recursive=True)
    return [item.path for item in store.get_file_info(selector)]
