"""The files in cluster/. KubeRay's own schema is in no package, so only its pods are validated."""

import json
from importlib.metadata import version
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
import ray
import yaml
from ray.runtime_env import RuntimeEnv

from tests.cluster.harness import ROOT


def read(name):
    return yaml.safe_load((ROOT / "cluster" / name).read_text())


def test_the_vm_cluster_fits_rays_schema_and_exposes_no_dashboard():
    cluster = read("aws.yaml")
    schema = Path(ray.__file__).with_name("autoscaler") / "ray-schema.json"
    jsonschema.validate(cluster, json.loads(schema.read_text()))
    assert "--dashboard-host=127.0.0.1" in cluster["head_start_ray_commands"][-1]
    assert cluster["auth_mode"] == "token"


@pytest.mark.parametrize("name", ["raycluster.yaml", "rayjob.yaml"])
def test_the_kuberay_pods_fit_the_kubernetes_schema_and_need_a_token(name):
    spec = read(name)["spec"]
    spec = spec.get("rayClusterSpec", spec)
    assert spec["authOptions"] == {"mode": "token"} and spec["rayVersion"] == version("ray")
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP"
    for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)


def test_the_runtime_environment_has_only_keys_that_ray_knows():
    content = read("runtime-env.yaml")
    assert set(RuntimeEnv(**content)) == set(content) <= RuntimeEnv.known_fields


def test_the_image_copies_only_files_that_exist():
    lines = (ROOT / "cluster/Dockerfile").read_text().splitlines()
    copied = [name for line in lines if line.startswith("COPY") for name in line.split()[1:-1]]
    assert copied and all((ROOT / name).exists() for name in copied)
