"""The files in cluster/. KubeRay's own schema is in no package, so only its pods are validated."""

import json
import os
import re
import subprocess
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


def test_only_the_workers_containers_are_given_the_cards():
    docker = read("aws.yaml")["docker"]
    assert "--gpus all" in docker["worker_run_options"]
    assert not any("--gpus" in option for option in docker["run_options"])


def test_every_node_has_a_machine_image_and_a_login_to_the_images_registry():
    cluster = read("aws.yaml")
    assert all(kind["node_config"]["ImageId"] for kind in cluster["available_node_types"].values())
    registry = cluster["docker"]["image"].partition("/")[0]
    assert cluster["initialization_commands"][0].endswith(f"--password-stdin {registry}")


@pytest.mark.parametrize(
    ("nvidia_smi", "code"),
    [("echo 580.65.06; echo 580.65.06", 0), ("echo 535.183.01", 1), ("echo No GPU; exit 9", 0)],
)
def test_a_node_with_an_old_driver_does_not_join(tmp_path, nvidia_smi, code):
    (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}")
    (tmp_path / "nvidia-smi").chmod(0o755)
    command = ["bash", "-c", read("aws.yaml")["initialization_commands"][1]]
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.run(command, env=path, check=False).returncode == code


def test_the_head_may_launch_workers_with_the_role_that_they_are_given():
    nodes, made = read("aws.yaml")["available_node_types"], read("aws-roles.yaml")["Resources"]
    roles = {
        properties["InstanceProfileName"]: properties["Roles"][0]["Ref"]
        for properties in (resource["Properties"] for resource in made.values())
        if "InstanceProfileName" in properties
    }
    head, worker = (
        roles[nodes[kind]["node_config"]["IamInstanceProfile"]["Name"]] for kind in ("head", "gpu")
    )
    [policy] = made[head]["Properties"]["Policies"]
    allowed = {
        action: statement["Resource"]
        for statement in policy["PolicyDocument"]["Statement"]
        for action in statement["Action"]
    }
    assert allowed["iam:PassRole"] == {"Fn::GetAtt": [worker, "Arn"]}
    assert {"ec2:RunInstances", "ssm:GetParameters"} <= allowed.keys()


def test_the_image_has_the_programs_that_the_autoscaler_runs():
    assert {"openssh-client", "rsync"} <= set((ROOT / "cluster/Dockerfile").read_text().split())


@pytest.mark.parametrize("name", ["raycluster.yaml", "rayjob.yaml"])
def test_the_kuberay_pods_fit_the_kubernetes_schema_and_need_a_token(name):
    spec = read(name)["spec"]
    spec = spec.get("rayClusterSpec", spec)
    assert spec["authOptions"] == {"mode": "token"} and spec["rayVersion"] == version("ray")
    assert spec["headGroupSpec"]["serviceType"] == "ClusterIP"
    for group in (spec["headGroupSpec"], *spec["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)


@pytest.mark.parametrize("name", ["raycluster.yaml", "rayjob.yaml", "rayservice.yaml"])
def test_the_autoscaler_and_not_kubernetes_replaces_a_workers_pod(name):
    spec = read(name)["spec"]
    spec = spec.get("rayClusterSpec") or spec.get("rayClusterConfig") or spec
    assert spec["autoscalerOptions"]["version"] == "v2"
    pods = [group["template"]["spec"] for group in spec["workerGroupSpecs"]]
    assert {pod["restartPolicy"] for pod in pods} == {"Never"}


def test_the_images_library_path_is_in_its_own_python():
    text = (ROOT / "cluster/Dockerfile").read_text()
    [python] = re.findall(r"^FROM python:([\d.]+)", text, re.MULTILINE)
    assert f"LD_LIBRARY_PATH=/usr/local/lib/python{python}/site-packages/nvidia/cu13/lib" in text


def test_the_runtime_environment_has_only_keys_that_ray_knows():
    content = read("runtime-env.yaml")
    assert set(RuntimeEnv(**content)) == set(content) <= RuntimeEnv.known_fields


def test_the_image_copies_only_files_that_exist():
    lines = (ROOT / "cluster/Dockerfile").read_text().splitlines()
    copied = [name for line in lines if line.startswith("COPY") for name in line.split()[1:-1]]
    assert copied and all((ROOT / name).exists() for name in copied)
