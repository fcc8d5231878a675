"""Training in this process on a machine without a GPU, and the end of a Ray that it starts."""

import os
import sys
from subprocess import PIPE

import psutil
import pytest
import torch

import tellwhy
from tellwhy.errors import WorkerError

pytestmark = pytest.mark.long


@pytest.fixture
def run(loans, tiny_nli, monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    data = {"task": loans / "task.yaml", "train": loans / "rows.jsonl"}
    return {"method": "quexent", "model": tiny_nli, "reading": "neural", **data}


def test_it_starts_no_ray_and_leaves_the_program_as_it_was(run, tmp_path):
    before = dict(os.environ), torch.get_num_threads(), sys.excepthook
    for name in ("first", "second"):
        tellwhy.train(run, tmp_path / name, {"training.steps": 3})
    assert not (tmp_path / "first/run/ray.log").exists()
    assert not torch.distributed.is_initialized() and torch.get_num_threads() == before[1]
    assert sys.excepthook is before[2]
    assert not {"RANK", "DS_ACCELERATOR", "TELLWHY_BF16"} & (os.environ.keys() - before[0].keys())
    first, second = (tmp_path / name / "encoder/model.safetensors" for name in ("first", "second"))
    assert first.read_bytes() == second.read_bytes()


def test_a_failure_is_told_as_a_workers_would_be(run, tmp_path):
    with pytest.raises(WorkerError, match=r"(?s)loss is not finite.*error\.log"):
        tellwhy.train(run, tmp_path, {"training.steps": 9, "training.learning_rate": 1e30})
    assert "Traceback" in (tmp_path / "run/error.log").read_text()


def test_no_process_of_its_ray_outlives_a_killed_driver():
    program = "from tellwhy.engine.cluster import connect\nwith connect(): input('Ready\\n')"
    driver = psutil.Popen(
        [sys.executable, "-c", program],
        env=os.environ | {"RAY_ADDRESS": "local"},
        stdin=PIPE,
        stdout=PIPE,
    )
    with driver:
        assert driver.stdout.readline() == b"Ready\n"
        family = driver.children(recursive=True)
        driver.kill()
    _, alive = psutil.wait_procs(family, timeout=10)
    left = [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]
    names = [member.name() for member in left]
    for member in left:
        member.kill()
    assert len(family) > 3 and not names
