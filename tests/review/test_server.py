"""The real command, in a process of its own."""

import signal
import socket
import threading
import time
from contextlib import suppress

import httpx2
import psutil
import pytest

from tests.review.runs import LOANS, decision, loans, serving, standing, write_run

pytestmark = pytest.mark.long


def client_for(link):
    address, _, token = link.partition("/?token=")
    return httpx2.Client(
        base_url=address, headers={"Authorization": f"Bearer {token}"}, trust_env=False
    )


def is_running(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_kill_9_loses_no_confirmed_answer_and_leaves_no_process(tmp_path):
    run_file, confirmed, enough = write_run(tmp_path, LOANS, loans(5000)), {}, threading.Event()

    def label(address):
        with client_for(address) as client, suppress(httpx2.HTTPError):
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
    stored = {key: answer.label for key, answer in standing(tmp_path).items()}
    assert confirmed.items() <= stored.items()

    with serving(run_file) as (_, address):
        assert client_for(address).get("/api/state").json()["answered"] == len(stored)
    for _ in range(600):
        if children := list(filter(is_running, children)):
            time.sleep(0.1)
    assert not children


def test_ctrl_c_during_a_training_ends_quietly(tmp_path, capfd):
    with serving(write_run(tmp_path)) as (process, address):
        assert client_for(address).post("/api/train", json={}).status_code == 200
        process.send_signal(signal.SIGINT)
        process.wait()
    assert "Traceback" not in capfd.readouterr().err


def test_it_listens_on_loopback_and_has_the_run_to_itself(tmp_path, tellwhy_command):
    with serving(run_file := write_run(tmp_path)) as (process, _):
        connections = psutil.Process(process.pid).net_connections()
        assert [each.laddr.ip for each in connections] == ["127.0.0.1"]
        code, _, told = tellwhy_command("review", run_file, "--port", 0)
    assert code == 2 and "is open in another `tellwhy review`" in told


def test_it_needs_the_token_of_its_link_which_only_its_user_can_read(tmp_path):
    with serving(write_run(tmp_path)) as (_, link), httpx2.Client(trust_env=False) as client:
        address, _, token = link.partition("/?token=")
        answer = {"key": "", "labels": ["approve"], "seen": ""}
        assert client.post(f"{address}/api/answer", json=answer).status_code == 401
        for path in ("/", "/api/rows", "/api/download", "/api/state?token=wrong"):
            assert client.get(address + path).status_code == 401
        assert client.get(link).status_code == client.get(f"{address}/api/rows").status_code == 200
    holders = [
        file
        for file in tmp_path.rglob("*")
        if file.is_file() and token.encode() in file.read_bytes()
    ]
    assert {file.stat().st_mode & 0o777 for file in holders} == {0o600}


def test_a_port_in_use_is_a_clear_error(tmp_path, tellwhy_command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, told = tellwhy_command("review", write_run(tmp_path), "--port", port)
    assert code == 2 and "Give another --port" in told
