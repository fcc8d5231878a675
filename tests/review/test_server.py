"""The real command, in a process of its own."""

import signal
import socket
import threading
import time
from contextlib import suppress

import httpx2
import psutil
import pytest

from tests.review.runs import LOANS, decision, loans, log_of, serving, write_run

pytestmark = pytest.mark.long


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_kill_9_loses_no_confirmed_answer_and_leaves_no_process(tmp_path):
    run_file, confirmed, enough = write_run(tmp_path, LOANS, loans(5000)), {}, threading.Event()

    def label(address):
        with httpx2.Client(base_url=address, trust_env=False) as client, suppress(httpx2.HTTPError):
            row = client.get("/api/next").json()
            while row:
                labels = [decision(row["cells"])]
                body = {"key": row["key"], "labels": labels, "seen": "", "random": True}
                following = client.post("/api/answer", json=body).json()["next"]
                confirmed[row["key"]], row = labels[0], following
                if len(confirmed) == 50:
                    enough.set()

    with serving(run_file) as (process, address):
        while len(children := psutil.Process(process.pid).children()) < 3:
            time.sleep(0.1)  # the two that it warms up, and Python's resource tracker
        (labelling := threading.Thread(target=label, args=[address])).start()
        assert enough.wait(120)
        process.kill()
        labelling.join()
    stored = {key: answer.label for key, answer in log_of(tmp_path).current().items()}
    assert confirmed.items() <= stored.items()

    with serving(run_file) as (_, address):
        assert httpx2.get(f"{address}/api/state", trust_env=False).json()["answered"] == len(stored)
    for _ in range(600):
        if children := list(filter(is_running, children)):
            time.sleep(0.1)
    assert not children


def test_ctrl_c_during_a_training_ends_quietly(tmp_path, capfd):
    with serving(write_run(tmp_path)) as (process, address):
        assert httpx2.post(f"{address}/api/train", json={}, trust_env=False).status_code == 200
        process.send_signal(signal.SIGINT)
        process.wait()
    assert "Traceback" not in capfd.readouterr().err


def test_it_listens_on_loopback_and_has_the_run_to_itself(tmp_path, tellwhy_command):
    with serving(run_file := write_run(tmp_path)) as (process, _):
        connections = psutil.Process(process.pid).net_connections()
        assert [each.laddr.ip for each in connections] == ["127.0.0.1"]
        code, _, told = tellwhy_command("review", run_file, "--port", 0)
    assert code == 2 and "is open in another `tellwhy review`" in told


def test_a_port_in_use_is_a_clear_error(tmp_path, tellwhy_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, told = tellwhy_command("review", write_run(tmp_path), "--port", port)
    assert code == 2 and "Give another --port" in told
