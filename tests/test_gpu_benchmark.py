import subprocess
import sys

import pytest

from tests.cluster.harness import ROOT


@pytest.mark.long
def test_the_gpu_benchmark_gives_its_four_figures_at_a_tiny_size(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    command = [sys.executable, "-m", "benchmarks.gpu", "--tiny"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    for figure in ("A bare torch loop", "sentence-transformers", "the same neighbours", "TFLOP/s"):
        assert figure in done.stdout
