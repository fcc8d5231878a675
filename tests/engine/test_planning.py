"""Against a real Ray whose second node claims GPUs: Ray only counts them."""

import os
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
import ray
from ray.cluster_utils import Cluster

from tellwhy.config.common import Run
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import connect, environment, quiet_ray
from tellwhy.engine.inference import map_source
from tellwhy.engine.launch import launch, will_train_on_gpu
from tellwhy.engine.mapping import map_pieces, score_on_worker
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError, WorkerError
from tellwhy.machine import may_use_gpu
from tellwhy.models.gpus import usable_gpus
from tellwhy.models.runtime.exported import has_gpu
from tests.cluster.harness import ROOT


class WhereItRuns:
    passes_per_row, values_per_row, can_use_gpu, models = 1, 1, True, ()

    def __call__(self, table, report=None):
        return pa.table({"gpu": [os.environ.get("CUDA_VISIBLE_DEVICES")] * len(table)})


def with_its_process(rows):
    return pa.table({"process": [os.getpid()]})


@pytest.fixture(scope="module")
def given():
    with (
        quiet_ray() as home,
        environment({"HOME": str(home), "RAY_TMPDIR": str(home), "PYTHONPATH": str(ROOT)}),
    ):
        nodes = Cluster(shutdown_at_exit=False)
        try:
            nodes.add_node(num_cpus=4, include_dashboard=False)
            nodes.add_node(num_cpus=8, num_gpus=2)
            ray.init(address=nodes.address, log_to_driver=False)
            with connect() as cluster:
                yield cluster
        finally:
            ray.shutdown()
            nodes.shutdown()


def test_workers_follow_the_gpus_or_else_the_nodes(given):
    assert str(given.for_training(None, None)) == "2 workers, each with a GPU"
    assert str(given.for_training(None, 0)) == "2 workers, each with 4 CPU threads"
    assert given.for_labelling(6, None).gpu_share == pytest.approx(1 / 3)
    assert str(given.for_labelling(None, 1)) == "a GPU"
    assert not given.for_labelling(2, 0).use_gpu


def test_workers_default_to_no_more_than_a_batch_has_rows(given):
    assert given.for_training(None, None, batch_size=1).workers == 1
    assert given.for_training(None, 0, batch_size=1).workers == 1


@pytest.mark.parametrize(("workers", "gpus"), [(None, 3), (3, None), (13, 0), (1, 2)])
def test_what_could_never_be_placed_is_refused(given, workers, gpus):
    with pytest.raises(TellwhyError, match=r"Lower it|Set only one"):
        given.for_training(workers, gpus)


@pytest.mark.parametrize(
    ("workers", "gpus", "wanted", "together"),
    [(None, None, None, 2), (None, 2, 5, 1), (None, 0, None, 3), (5, 0, 9, 2)],
)
def test_no_more_trials_run_at_once_than_can_be_placed(given, workers, gpus, wanted, together):
    assert given.for_trials(workers, gpus, 10, wanted)[1] == together


def test_a_head_without_a_gpu_leaves_even_a_small_job_to_the_gpu_nodes(given):
    results = map_source(WhereItRuns(), Source.from_table(pa.table({"text": ["a"]})))
    assert [result.to_pylist() for _, result in results] in ([[{"gpu": g}]] for g in "01")


def test_a_driver_without_a_gpu_knows_that_its_workers_will_have_one(given):
    assert will_train_on_gpu(Run()) and not will_train_on_gpu(Run(gpus=0))


@pytest.mark.skipif(usable_gpus() > 0, reason="needs a machine without a GPU")
def test_work_that_reserved_a_gpu_and_finds_none_fails_with_the_reason(given, tmp_path):
    layout, told = given.for_training(1, None), r"given a GPU, and torch cannot use it: \w"
    with pytest.raises(TellwhyError, match=told):
        score_on_worker(has_gpu, layout)
    with pytest.raises(WorkerError, match=told):
        launch(print, {}, Run(), layout, RunFolder(Place.at(tmp_path), {}))


def test_the_driver_of_a_cluster_scores_not_even_a_few_rows(given, tmp_path):
    pieces = Source.from_table(pa.table({"text": ["a"]})).pieces(1)
    layout = given.for_training(None, 0)
    [part] = map_pieces(with_its_process, pieces, Place.at(tmp_path), layout, "reading")
    assert part.read()["process"][0].as_py() != os.getpid()


def test_only_work_that_reserved_a_gpu_may_use_one(given):
    class Actor:
        def in_a_thread(self):
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(may_use_gpu).result()

    assert not may_use_gpu()
    for gpus in (0, 0.5):
        options = {"num_cpus": 5, "num_gpus": gpus}  # only the node with GPUs has so many CPUs
        assert ray.get(ray.remote(may_use_gpu).options(**options).remote()) == bool(gpus)
        actor = ray.remote(Actor).options(**options).remote()
        assert ray.get(actor.in_a_thread.remote()) == bool(gpus)
        ray.kill(actor)
