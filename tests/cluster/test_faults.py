"""Each fault ends with the right result or a clear error, and the last good checkpoint intact.

CI runs those that are not marked `slow`: a killed training and a killed `predict`.
"""

import json
import shlex
import subprocess
from contextlib import suppress

import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from tests.cluster.harness import TELLWHY, local_nodes, wait_for

ROWS = 12 * 2048


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    with local_nodes(tmp_path_factory.mktemp("nodes"), 3) as nodes:
        yield nodes


@pytest.fixture(scope="module")
def run(loans, tiny_nli, tmp_path_factory):
    run = {
        "method": "quexent",
        "model": tiny_nli,
        "reading": "neural",
        "task": str(loans / "task.yaml"),
        "train": str(loans / "rows.jsonl"),
        "workers": 1,
        "training": {"batch_size": 4, "steps": 240, "checkpoint_every": 10, "validate_every": 240},
    }
    path = tmp_path_factory.mktemp("run") / "run.yaml"
    path.write_text(yaml.safe_dump(run))
    return path


def weights(model):
    return (model / "encoder/model.safetensors").read_bytes()


def whole_checkpoints(model):
    with suppress(FileNotFoundError):  # one was pruned meanwhile
        return sorted(record.parent for record in model.glob("run/work/*/step-*/state.json"))
    return []


def kill_mid_run(nodes, running, model):
    running.until(lambda: len(whole_checkpoints(model)) > 1)
    running.process.kill()
    wait_for(lambda: not nodes.processes("RayTrainWorker"))


@pytest.fixture(scope="module")
def straight(nodes, run, tmp_path_factory):
    model = tmp_path_factory.mktemp("straight")
    code, log = nodes.tellwhy("train", run, "-o", model).finish()
    assert code == 0, log
    return weights(model)


def in_a_private_mount(folder, size, script):
    """A command for which `folder` is a small disk that no other process sees."""
    unshare = ["unshare", "--map-root-user", "--mount"]
    try:
        subprocess.run([*unshare, "mount", "-t", "tmpfs", "none", folder], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs `unshare`, and the right to mount")
    return [*unshare, "sh", "-c", f"mount -t tmpfs -o size={size} none {folder} && {script}"]


def test_a_killed_training_worker_is_replaced(nodes, run, straight, tmp_path):
    running = nodes.tellwhy("train", run, "-o", tmp_path)
    running.until(lambda: whole_checkpoints(tmp_path))
    [worker] = nodes.processes("RayTrainWorker")
    worker.kill()
    code, log = running.finish()
    assert code == 0 and "Resuming" in log, log
    assert weights(tmp_path) == straight


@pytest.mark.slow
def test_a_driver_killed_during_a_checkpoint_and_a_checkpoint_cut_short(
    nodes, run, straight, tmp_path
):
    running = nodes.tellwhy("train", run, "-o", tmp_path)
    running.until(lambda: len(whole_checkpoints(tmp_path)) > 1)
    [worker] = nodes.processes("RayTrainWorker")

    def caught_writing():
        worker.suspend()
        wait_for(lambda: worker.status() == psutil.STATUS_STOPPED, pause=0.001)
        if not (max(tmp_path.glob("run/work/*/step-*")) / "state.json").exists():
            return True
        worker.resume()

    running.until(caught_writing, pause=0.003)
    running.process.kill()
    worker.kill()
    older, newer = whole_checkpoints(tmp_path)  # the rest were pruned
    cut = newer / "weights.safetensors"
    cut.write_bytes(cut.read_bytes()[:1000])

    code, log = nodes.tellwhy("train", run, "-o", tmp_path).finish()
    assert code == 0 and log.count("is incomplete, and is passed over") == 2, log
    assert f"from step {int(older.name.removeprefix('step-'))}." in log
    assert weights(tmp_path) == straight


@pytest.mark.slow
def test_a_second_run_on_a_folder_is_refused_and_other_workers_can_resume(nodes, run, tmp_path):
    first = nodes.tellwhy("train", run, "-o", tmp_path)
    first.until((tmp_path / "run/run.json").exists)
    first.process.suspend()
    code, log = nodes.tellwhy("train", run, "-o", tmp_path).finish()
    assert code == 2 and "Another run is training" in log, log
    first.process.resume()
    kill_mid_run(nodes, first, tmp_path)

    code, log = nodes.tellwhy("train", run, "-o", tmp_path, "workers=2").finish()
    assert code == 0 and "Resuming" in log and "optimiser starts afresh" in log, log
    assert json.loads((tmp_path / "run/metrics.json").read_text())["stages"][0]["steps"] == 240


@pytest.mark.slow
def test_a_folder_that_only_one_node_sees_is_refused(nodes, run, tmp_path):
    script = shlex.join([*TELLWHY, "train", str(run), "-o", f"{tmp_path}/model"])
    code, log = nodes.start(*in_a_private_mount(tmp_path, "10m", script)).finish()
    assert code == 2 and "cannot see" in log and "Training on" not in log, log


@pytest.mark.slow
def test_a_full_disk_is_named_and_the_run_resumes_once_there_is_room(
    nodes, run, straight, tmp_path
):
    train = shlex.join([*TELLWHY, "train", str(run), "-o", f"{tmp_path}/model", "restarts=0"])
    script = f"""cd {tmp_path}
        {train} & training=$!
        until ls model/run/work/*/*/state.json >/dev/null 2>&1; do sleep 0.05; done
        while kill -0 $training 2>/dev/null; do cat /dev/zero >>filler 2>/dev/null; sleep 0.01; done
        wait $training; echo "first exit $?"
        rm filler && {train} && cp model/encoder/model.safetensors {nodes.folder}/kept"""
    command = in_a_private_mount(tmp_path, "20m", script)
    # On a Ray of its own, which sees the small disk, and has as many threads as a node here.
    code, log = nodes.start(*command, RAY_ADDRESS="local").finish()
    failure, _, resumed = log.partition("first exit 1")
    assert "No space left on device" in failure and "Traceback" not in log, log
    assert code == 0 and "Resuming" in resumed, log
    assert len((nodes.folder / "kept").read_bytes()) == len(straight)


def test_labelling_outlives_an_actor_and_resumes_after_its_driver(nodes, tiny_nli, tmp_path):
    task = {"labels": ["dax", "wug"], "explanations": ["If income is above debt, it is dax."]}
    (tmp_path / "task.yaml").write_text(yaml.safe_dump(task))
    rows = {"income": [i % 97 for i in range(ROWS)], "debt": [i % 89 for i in range(ROWS)]}
    pq.write_table(pa.table(rows), tmp_path / "pool.parquet")
    command = ["predict", tmp_path / "pool.parquet", "--task", tmp_path / "task.yaml"]
    command += ["--model", tiny_nli, "--reading", "neural", "-o"]

    def finished():
        records = tmp_path.glob(".out.unfinished/*/parts/0*.json")
        return {record: record.stat().st_mtime_ns for record in records}

    running = nodes.tellwhy(*command, tmp_path / "out", "--workers", 1)
    running.until(finished)
    nodes.processes("_JobActor")[0].kill()
    before = len(finished())
    running.until(lambda: len(finished()) > before + 1)
    running.process.kill()
    wait_for(lambda: not nodes.processes("_JobActor"))
    kept = finished()
    assert len(kept) < 12 and not (tmp_path / "out/_SUCCESS").exists()

    running = nodes.tellwhy(*command, tmp_path / "out", "--workers", 2)
    running.until(lambda: len(finished()) > len(kept))
    assert kept.items() <= finished().items()
    code, log = running.finish()
    assert code == 0 and f"Resuming: {len(kept)} parts" in log, log
    assert nodes.tellwhy(*command, tmp_path / "here", RAY_ADDRESS="local").finish()[0] == 0
    out, here = (pq.read_table(tmp_path / name) for name in ("out", "here"))
    assert out["row_id"].to_pylist() == list(range(ROWS))
    assert out["p_dax"].to_numpy() == pytest.approx(here["p_dax"].to_numpy(), abs=1e-5)
    assert not list(tmp_path.glob(".*"))


@pytest.mark.slow
def test_training_moves_off_a_node_that_dies(nodes, run, tmp_path):
    """Last, as it leaves the cluster a node short."""
    running = nodes.tellwhy("train", run, "-o", tmp_path, "workers=2")
    running.until(lambda: whole_checkpoints(tmp_path))
    head = min(nodes.processes("raylet/raylet"), key=lambda raylet: raylet.create_time())
    raylets = {worker.parent() for worker in nodes.processes("RayTrainWorker")} - {head}
    victim = raylets.pop()
    for process in [victim, *victim.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    code, log = running.finish()
    assert code == 0 and "Resuming" in log and "afresh" not in log, log
    assert json.loads((tmp_path / "run/metrics.json").read_text())["stages"][0]["steps"] == 240
