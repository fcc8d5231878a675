import json
from importlib.metadata import version
from pathlib import Path

import httpx2
import kubernetes_validate
import pytest
import yaml

import tellwhy
from tellwhy.apps.serve.access import TOKEN_VARIABLE
from tellwhy.engine.cluster import connect
from tests.cluster.harness import free_port

MANIFEST = Path(__file__).parents[2] / "cluster/rayservice.yaml"


@pytest.mark.long
def test_replicas_on_ray_serve_answer_as_predict_would(loans, tmp_path, monkeypatch):
    from ray import serve

    rows = [json.loads(line) for line in (loans / "rows.jsonl").read_text().splitlines()]
    model = tellwhy.load(task=loans / "task.yaml").fit(rows)
    model.save(tmp_path / "model")
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    monkeypatch.setenv(TOKEN_VARIABLE, "secret")
    port = free_port()
    client = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)
    with connect(), client:
        try:
            serve.start(http_options={"host": "127.0.0.1", "port": port})
            serve.run(tellwhy.deployment({"model": tmp_path / "model", "max_rows": len(rows)}))
            assert client.get("/health").json()["status"] == "ok"
            assert "/predict" in client.get("/openapi.json").json()["paths"]
            assert client.post("/predict", json={"rows": rows}).status_code == 401
            client.headers["Authorization"] = "Bearer secret"
            reply = client.post("/predict", json={"rows": rows, "explain": True})
            assert reply.json() == {"results": model.explain(rows)}
            assert client.post("/predict", json={"rows": rows * 2}).status_code == 413
            assert client.post("/predict", json={"rows": [{}]}).status_code == 422
        finally:
            serve.shutdown()


@pytest.mark.long
def test_the_manifest_fits_the_schemas_of_ray_serve_and_kubernetes():
    from ray._common.utils import import_attr
    from ray.serve import Application
    from ray.serve.schema import ServeDeploySchema

    spec = yaml.safe_load(MANIFEST.read_text())["spec"]
    [app] = ServeDeploySchema(**yaml.safe_load(spec["serveConfigV2"])).applications
    assert isinstance(import_attr(app.import_path)(app.args), Application)
    cluster = spec["rayClusterConfig"]
    assert cluster["authOptions"] == {"mode": "token"} and cluster["rayVersion"] == version("ray")
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, **group["template"]}
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)


@pytest.mark.parametrize(
    ("args", "message"), [({}, "'model' or a 'task'"), ({"model": "m", "replica": 2}, "replicas")]
)
def test_a_mistake_in_the_args_is_told(args, message):
    with pytest.raises(tellwhy.TellwhyError, match=message):
        tellwhy.deployment(args)
