"""Real clusters and storage on this machine, and commands run against them as users run them."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
TELLWHY = [sys.executable, "-m", "tellwhy"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_for(condition, seconds=600, pause=0.05):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(pause)
    return found


@dataclass
class Running:
    process: psutil.Popen
    log: Path

    def finish(self):
        return self.process.wait(600), self.log.read_text()

    def until(self, condition, pause=0.05):
        def met():
            assert self.process.poll() is None, self.log.read_text()
            return condition()

        return wait_for(met, pause=pause)


@dataclass
class Nodes:
    script: psutil.Popen
    environment: dict
    folder: Path

    def start(self, *command, cwd=None, **variables):
        log = self.folder / f"{time.monotonic_ns()}.log"
        with log.open("w") as output:
            process = psutil.Popen(
                list(map(str, command)),
                cwd=cwd or self.folder,
                env=self.environment | variables,
                stdout=output,
                stderr=output,
            )
        return Running(process, log)

    def tellwhy(self, *arguments, **variables):
        return self.start(*TELLWHY, *arguments, **variables)

    def submit(self, folder, *arguments):
        ray = Path(sys.executable).with_name("ray")
        options = ["--runtime-env", ROOT / "cluster/runtime-env.yaml", "--working-dir", "."]
        command = [ray, "job", "submit", *options, "--", *arguments]
        return self.start(*command, cwd=folder)

    def processes(self, title):
        found = []
        for process in self.script.children(recursive=True):
            with suppress(psutil.Error):
                if title in " ".join(process.cmdline()[:1]):
                    found.append(process)
        return found


@contextmanager
def local_nodes(folder, count, variables=None):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("RAY_A", "AWS_"))}
    environment = inherited | (variables or {})
    options = ["--nodes", count, "--port", free_port()]
    nodes = Nodes(None, environment, folder)
    running = nodes.start(sys.executable, ROOT / "cluster/local.py", *options)
    nodes.script = running.process
    try:
        running.until(lambda: "Ready" in running.log.read_text())
        for line in (folder / "cluster.env").read_text().splitlines():
            name, _, value = line.removeprefix("export ").partition("=")
            environment[name] = value
        yield nodes
    finally:
        with suppress(psutil.NoSuchProcess):
            running.process.terminate()
        running.process.wait(60)


@contextmanager
def s3_server(bucket, latency=0.0):
    """moto's server. Gives the variables that point a client at it, and at nothing else."""
    from pyarrow import fs

    port = free_port()
    command = [
        sys.executable,
        "-P",
        Path(__file__).with_name("storage_server.py"),
        str(port),
        str(latency),
    ]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    variables = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
    }

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    try:
        wait_for(answers)
        store = fs.S3FileSystem(
            access_key="test",
            secret_key="test",
            region="us-east-1",
            endpoint_override=variables["AWS_ENDPOINT_URL"],
            allow_bucket_creation=True,
        )
        store.create_dir(bucket)
        yield store, variables
    finally:
        server.terminate()
        server.wait()
