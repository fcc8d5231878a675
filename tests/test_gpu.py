"""The paths that need a card. They download no model."""

import pytest
import torch

import tellwhy
from tellwhy.models.batching import score_by_length, to_device
from tests.gpu_paths import PATHS, Models, walk

pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"),
]


def test_bf16_scores_on_the_gpu_are_near_the_cpus(monkeypatch):
    monkeypatch.delenv("TELLWHY_BF16", raising=False)
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(64, 3), torch.randn(500, 64)
    expected, device = layer(rows).detach(), torch.device("cuda")
    lengths = torch.randint(100, 500, (500,)).tolist()
    found = score_by_length(lengths, lambda at: to_device(rows[at], device), layer.cuda(), device)
    torch.testing.assert_close(found, expected, atol=0.05, rtol=0)
    assert not torch.equal(found, expected)


@pytest.mark.parametrize("name", PATHS)
def test_a_path_trains_and_labels_on_the_card(name, tmp_path, monkeypatch):
    """Each training starts and ends its own Ray, so that this process is then free to label."""
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    walk(name, Models.made_in(tmp_path), tmp_path, tolerance=0.1)  # bf16 beside fp32


@pytest.mark.parametrize("stage", [0, 1, 2, 3])
def test_zero_in_bf16_trains_as_the_cpu_does(stage, loans, tiny_nli, tmp_path):
    run = {
        "method": "quexent",
        "model": tiny_nli,
        "reading": "neural",
        "task": loans / "task.yaml",
        "train": loans / "rows.jsonl",
        "training": {"steps": 8, "learning_rate": 0.001},
    }
    settings = {"zero_stage": stage, "bf16": True, "offload": stage == 3}
    on_gpu = tellwhy.train(run, tmp_path / "gpu", deepspeed=settings)
    on_cpu = tellwhy.train(run, tmp_path / "cpu", gpus=0, deepspeed={"bf16": False})
    found, expected = (model.predict_proba(run["train"]) for model in (on_gpu, on_cpu))
    assert found == pytest.approx(expected, abs=0.05)
