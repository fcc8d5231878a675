import json
import os
import random
import sys
from pathlib import Path

import pytest

# Two test processes share the cores: neither's Ray workers should yield to the other, or spin.
os.environ.setdefault("RAY_worker_niceness", "0")
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # for the lines of a student's card

LOANS = """\
labels: [approve, decline]
target: decision
explanations:
  - If income is above 50, it is usually approve.
  - If debt is above 60, it is often decline.
  - If region is north, it is rarely approve.
"""

# A test that uses one of these fixtures, or stands in one of these files, is `long`.
LONG_FIXTURES = {"cluster", "nodes", "without_workers"}
LONG_FILES = {"test_planning.py", "test_real_models.py", "test_tutorials.py", "test_wheel.py"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if LONG_FIXTURES.intersection(item.fixturenames) or item.path.name in LONG_FILES:
            item.add_marker(pytest.mark.long)


@pytest.fixture(scope="session")
def tiny_nli(tmp_path_factory):
    from tests import tiny

    return tiny.nli(tmp_path_factory.mktemp("nli"))


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tests import tiny

    return tiny.encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def word_encoder(tmp_path_factory):
    from tests import tickets

    return tickets.encoder(tmp_path_factory.mktemp("words"))


@pytest.fixture(scope="session")
def tiny_seq2seq(tmp_path_factory):
    from tests import tiny

    return tiny.seq2seq(tmp_path_factory.mktemp("seq2seq"))


@pytest.fixture(scope="module")
def cluster():
    """The product's own embedded Ray, shared by a module's tests."""
    from tellwhy.engine.cluster import connect

    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=os.pathsep)
        with connect(workers=2):
            yield


@pytest.fixture(scope="session")
def loans(tmp_path_factory):
    """A folder with task.yaml and rows.jsonl, whose label follows income alone."""
    folder, chance = tmp_path_factory.mktemp("loans"), random.Random(0)
    rows = [
        {
            "income": (income := chance.randrange(100)),
            "debt": chance.randrange(100),
            "region": chance.choice(["north", "south"]),
            "decision": "approve" if income > 50 else "decline",
        }
        for _ in range(53)
    ]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "task.yaml").write_text(LOANS)
    return folder


@pytest.fixture
def tellwhy_command(monkeypatch, capsys):
    """Runs the command line in this process, and returns its exit code, stdout and stderr."""
    from tellwhy import cli

    for name in ("handlers", "propagate", "level"):
        monkeypatch.setattr(cli.logger, name, getattr(cli.logger, name))
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tellwhy", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        return stop.value.code, *capsys.readouterr()

    return run
