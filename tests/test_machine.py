import pytest

from tellwhy.machine import cores, may_use_gpu, without_gpu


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
