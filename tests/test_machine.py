from types import SimpleNamespace

import pytest
import torch
from torch.backends import python_native

from tellwhy.config.common import Run
from tellwhy.engine.launch import will_train_on_gpu
from tellwhy.machine import cores, may_use_gpu, without_gpu
from tellwhy.models.gpus import usable_gpus
from tellwhy.models.pretrained import default_device


@pytest.mark.parametrize(("stated", "threads"), [("3", 3), ("5,2", 5), ("0", None), ("all", None)])
def test_omp_num_threads_sets_the_threads(monkeypatch, stated, threads):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    usable = cores()
    monkeypatch.setenv("OMP_NUM_THREADS", stated)
    assert cores() == (threads or usable)


def test_a_lone_process_may_use_a_gpu_and_a_jobs_driver_may_not(monkeypatch):
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    with without_gpu():
        assert not may_use_gpu()
    assert may_use_gpu()
    monkeypatch.setenv("RAY_ADDRESS", "auto")
    assert not may_use_gpu()


@pytest.fixture
def card(monkeypatch):
    """Has torch count one card, as NVML does whatever the driver."""

    def insert(name, major, minor, init=lambda: None):
        properties = SimpleNamespace(name=name, major=major, minor=minor)
        monkeypatch.delenv("RAY_ADDRESS", raising=False)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
        monkeypatch.setattr(torch.cuda, "init", init)
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_100", "compute_120"])
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: properties)

    return insert


def old_driver():
    raise RuntimeError("The NVIDIA driver on your system is too old (found version 11040).")


@pytest.mark.parametrize(
    ("given", "reason"),
    [(("A100", 8, 0, old_driver), "driver on your system is too old"), (("V100", 7, 0), "7.5")],
)
def test_a_card_that_torch_cannot_use_counts_as_none(card, given, reason, caplog):
    card(*given)
    assert not usable_gpus() and not will_train_on_gpu(Run()) and default_device().type == "cpu"
    assert caplog.text.count(reason) == 1


def test_work_on_a_card_needs_no_c_compiler(card):
    card("T4", 7, 5)
    assert will_train_on_gpu(Run()) and default_device().type == "cuda"
    assert not python_native.triton.enabled
