"""Against Ray's real autoscaler, whose "cloud" starts nodes on this machine that claim a GPU."""

import json
from contextlib import suppress

import psutil
import pytest
import ray
from ray.autoscaler._private.fake_multi_node.node_provider import (
    FAKE_HEAD_NODE_ID,
    FakeMultiNodeProvider,
)
from ray.cluster_utils import Cluster

from tellwhy.engine.cluster import connect, environment, quiet_ray
from tellwhy.engine.nodes import gpu_count
from tellwhy.errors import TellwhyError
from tests.cluster.harness import free_port

CONFIG = {
    "cluster_name": "local",
    "max_workers": 2,
    "provider": {
        "type": "external",  # as "fake_multinode" wants a file that Ray's wheel lacks
        "module": f"{FakeMultiNodeProvider.__module__}.FakeMultiNodeProvider",
        "head_node_id": FAKE_HEAD_NODE_ID,
        "launch_multiple": True,
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
    },
    **{f"{kind}setup_commands": [] for kind in ("", "head_", "worker_")},
    "cluster_synced_files": [],
    "upscaling_speed": 1.0,
    "idle_timeout_minutes": 5,
    "head_node_type": "ray.head.default",
    "available_node_types": {
        "ray.head.default": {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 2, "GPU": 1}, "node_config": {}, "max_workers": 2},
    },
}
HEAD = {
    "RAY_FAKE_CLUSTER": "1",
    "RAY_enable_autoscaler_v2": "1",
    "AUTOSCALER_UPDATE_INTERVAL_S": "1",
    "RAY_CLOUD_INSTANCE_ID": FAKE_HEAD_NODE_ID,
    "RAY_OVERRIDE_NODE_ID_FOR_TESTING": FAKE_HEAD_NODE_ID,
}


@pytest.fixture
def without_workers():
    earlier = set(psutil.Process().children(recursive=True))
    with quiet_ray() as home, environment({"HOME": str(home), "RAY_TMPDIR": str(home)}):
        port, config = free_port(), home / "cluster.json"
        provider = CONFIG["provider"] | {"gcs_address": f"127.0.0.1:{port}"}
        config.write_text(json.dumps(CONFIG | {"provider": provider}))
        nodes = Cluster(shutdown_at_exit=False)
        try:
            with environment(HEAD):
                nodes.add_node(
                    num_cpus=0,
                    gcs_server_port=port,
                    include_dashboard=False,
                    autoscaling_config=str(config),
                    no_monitor=False,
                    _system_config={"enable_autoscaler_v2": True},
                )
            ray.init(address=nodes.address, log_to_driver=False)
            with connect() as cluster:
                yield cluster
        finally:
            ray.shutdown()
            started = set(psutil.Process().children(recursive=True)) - earlier
            nodes.shutdown()
            for process in started:  # the autoscaler's nodes would outlive it
                with suppress(psutil.NoSuchProcess):
                    process.kill()


def test_a_job_waits_for_the_gpus_that_can_come_and_is_refused_more(without_workers):
    assert gpu_count() == 0
    assert str(without_workers.for_labelling(None, 1)) == "a GPU" and gpu_count() == 1
    assert without_workers.for_trials(None, None, most=9, wanted=3)[1] == 2
    assert str(without_workers.for_training(None, 2)) == "2 workers, each with a GPU"
    with pytest.raises(TellwhyError, match="gpus=3, but the cluster has 2 GPUs"):
        without_workers.for_training(None, 3)
