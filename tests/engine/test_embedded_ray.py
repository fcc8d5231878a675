"""`train` and `tune` as a user runs them: in their own process, starting their own Ray."""

import ipaddress
import os
import signal
import subprocess
import time
from contextlib import suppress
from subprocess import PIPE

import psutil
import pytest
import torch
import yaml
from safetensors.torch import load_file

from tests import tiny
from tests.cluster.harness import TELLWHY


def watch(process, until, addresses, family):
    """Notes every descendant, and every address that one of them binds or dials."""
    deadline = time.monotonic() + 600
    while process.poll() is None and not until():
        assert time.monotonic() < deadline
        with suppress(psutil.Error):
            family.update(process.children(recursive=True))
        for member in [process, *family]:
            with suppress(psutil.Error):
                for connection in member.net_connections("inet"):
                    addresses.update(end.ip for end in (connection.laddr, connection.raddr) if end)
        time.sleep(0.3)


def as_on_a_terminal():
    """A shell's background jobs ignore Ctrl-C, and their children inherit that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def survivors(family):
    _, alive = psutil.wait_procs(family, timeout=20)
    return [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]


@pytest.mark.slow
def test_an_interrupted_run_resumes_to_a_straight_runs_weights_quietly_and_on_loopback(
    loans, tmp_path
):
    run = {
        "method": "quexent",
        "model": tiny.nli(tmp_path / "nli", dropout=0.1),
        "reading": "neural",
        "gpus": 0,
        "training": {"batch_size": 4, "learning_rate": 0.001, "checkpoint_every": 20},
        "stages": [
            {"synthetic": {"rows": 20, "structure": "simple"}, "training": {"steps": 3}},
            {
                "task": str(loans / "task.yaml"),
                "train": str(loans / "rows.jsonl"),
                "training": {"steps": 250, "validate_every": 250},
            },
        ],
    }
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(run))
    for name in ("home", "no-compiler"):
        (tmp_path / name).mkdir()
    (tmp_path / "no-compiler/bash").symlink_to("/bin/bash")  # Ray starts its workers through it
    inherited = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("RAY_A", "RAY_E", "RAY_U", "GLOO_"))
    }
    environment = inherited | {
        "HOME": str(tmp_path / "home"),
        "PATH": str(tmp_path / "no-compiler"),
    }
    addresses, family = set(), set()

    def train(folder, until=lambda: False):
        command = [*TELLWHY, "train", "run.yaml", "-o", folder]
        with (tmp_path / "output").open("w") as output:
            process = psutil.Popen(
                command, cwd=tmp_path, env=environment, stdout=output, stderr=output
            )
        watch(process, until, addresses, family)
        if process.poll() is None:
            process.send_signal(signal.SIGINT)
        return process.wait(), (tmp_path / "output").read_text()

    code, output = train("straight")
    assert code == 0, output
    assert len(output.splitlines()) < 20, output
    code, output = train("resumed", lambda: any(tmp_path.glob("resumed/run/work/2-*/step-*")))
    assert code != 0 and "Traceback" not in output, output
    assert not (tmp_path / "resumed/tellwhy.json").exists()
    code, output = train("resumed")
    assert code == 0 and "Resuming 2/2" in output and "Going on with the" in output, output

    weights = (
        load_file(tmp_path / f / "encoder/model.safetensors") for f in ("straight", "resumed")
    )
    torch.testing.assert_close(*weights, atol=0, rtol=0)
    parsed = [ipaddress.ip_address(address) for address in addresses]
    assert parsed and all((getattr(a, "ipv4_mapped", None) or a).is_loopback for a in parsed), (
        parsed
    )
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
    assert not survivors(family)


@pytest.mark.slow
def test_ctrl_c_ends_a_search_and_all_its_processes_and_it_resumes(loans, tiny_nli, tmp_path):
    run = {
        "method": "quexent",
        "model": tiny_nli,
        "gpus": 0,
        "task": str(loans / "task.yaml"),
        "train": str(loans / "rows.jsonl"),
        "training": {"steps": 400, "validate_every": 200, "checkpoint_every": 20},
        "tune": {"trials": 1},
    }
    (tmp_path / "run.yaml").write_text(yaml.safe_dump(run))
    command = [*TELLWHY, "tune", "run.yaml", "-o", "search", "--report", "search.html"]
    options = {"cwd": tmp_path, "env": os.environ | {"RAY_ADDRESS": "local"}, "text": True}
    own_group = {"start_new_session": True, "preexec_fn": as_on_a_terminal}
    process, family = psutil.Popen(command, stderr=PIPE, **own_group, **options), set()
    watch(process, lambda: any(tmp_path.rglob("state.json")), set(), family)
    os.killpg(process.pid, signal.SIGINT)  # as a terminal does
    _, said = process.communicate(timeout=60)
    assert process.returncode == 130 and "Traceback" not in said, said
    assert not survivors(family)

    done = subprocess.run(command, capture_output=True, check=False, **options)
    assert done.returncode == 0 and "finished" in done.stdout, done.stderr
    assert len(done.stdout.strip().splitlines()) < 10, done.stdout
    assert "Resuming" in (tmp_path / "search/trials/001/run/events.jsonl").read_text()
    report = (tmp_path / "search.html").read_text()
    assert "<h2>Trials</h2>" in report and "Learning curves" in report
