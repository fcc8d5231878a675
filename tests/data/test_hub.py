"""Models that are named on the Hub, against a cache and a server of the test's own."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import yaml
from huggingface_hub import constants

import tellwhy
from tellwhy.data.storage.hub import locate, pinned, split_revision
from tests import tickets, tiny

OLD, NEW = "a" * 40, "b" * 40
ROWS = tickets.rows(6)


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Puts a folder in the cache as the latest commit of a repository. The Hub is out of reach."""
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)

    def publish(name, commit, folder):
        repository = tmp_path / "cache" / f"models--{name.replace('/', '--')}"
        shutil.copytree(folder, repository / "snapshots" / commit)
        (repository / "refs").mkdir(exist_ok=True)
        (repository / "refs/main").write_text(commit)

    return publish


def front_matter(folder):
    return yaml.safe_load((folder / "README.md").read_text().split("---")[1])


def test_only_a_name_on_the_hub_has_a_revision(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models/nli@2").mkdir(parents=True)
    assert split_revision("org/model@refs/pr/1") == ("org/model", "refs/pr/1")
    for name in ("org/model", "models/nli@2", "abfs://box@account/nli"):
        assert split_revision(name) == (name, None)


def test_a_stored_model_keeps_to_the_commits_that_it_was_fitted_with(
    publish, tiny_nli, word_encoder, tiny_encoder, tmp_path
):
    publish("org/nli", OLD, tiny_nli)
    publish("org/words", OLD, word_encoder)
    task, folder = {**tickets.TASK, "embeddings": "org/words"}, tmp_path / "model"
    model = tellwhy.load("org/nli", task).fit(ROWS)
    model.save(folder)
    expected = model.predict_proba(ROWS)
    manifest = json.loads((folder / "tellwhy.json").read_text())
    assert (manifest["nli_model"], manifest["embeddings"]) == (f"org/nli@{OLD}", f"org/words@{OLD}")
    assert front_matter(folder)["base_model"] == ["org/words", "org/nli"]

    publish("org/nli", NEW, tiny.indifferent_nli(tmp_path / "other"))
    publish("org/words", NEW, tiny_encoder)
    assert pinned("org/nli@main") == f"org/nli@{NEW}"
    assert tellwhy.load(folder).predict_proba(ROWS) == pytest.approx(expected)


def test_a_model_of_ours_on_the_hub_opens_at_a_revision(publish, loans, tmp_path):
    for commit, label in ((OLD, "approve"), (NEW, "decline")):
        rule = f"If income is above 0, it is {label}."
        task = {"labels": ["approve", "decline"], "explanations": [rule]}
        tellwhy.load(task=task).fit(loans / "rows.jsonl").save(tmp_path / commit)
        publish("org/loans", commit, tmp_path / commit)
    assert tellwhy.predict([{"income": 9}], model=f"org/loans@{OLD}") == ["approve"]
    assert tellwhy.predict([{"income": 9}], model="org/loans") == ["decline"]


@pytest.mark.long
def test_a_run_starts_from_a_revision_and_its_card_names_the_repository(
    publish, tiny_nli, loans, tmp_path
):
    publish("org/nli", OLD, tiny_nli)
    data = {"task": loans / "task.yaml", "train": loans / "rows.jsonl", "training": {"steps": 1}}
    tellwhy.train({"method": "quexent", "model": "org/nli@main", **data}, tmp_path / "model")
    assert front_matter(tmp_path / "model")["base_model"] == ["org/nli"]
    manifest = json.loads((tmp_path / "model/tellwhy.json").read_text())
    assert manifest["nli_model"] == f"org/nli@{OLD}"


def test_fitting_again_replaces_the_card_unless_the_user_has_edited_it(loans, tmp_path, caplog):
    def fit(*labels):
        task = {"labels": labels, "explanations": [f"If income is above 50, it is {labels[0]}."]}
        tellwhy.load(task=task).fit(loans / "rows.jsonl").save(tmp_path)
        return (tmp_path / "README.md").read_text()

    fit("approve", "decline")
    card = fit("accept", "refuse")
    assert "Labels: accept, refuse." in card
    (tmp_path / "README.md").write_text(edited := f"{card}\nOwned by the risk team.\n")
    assert fit("approve", "decline") == fit("approve", "decline") == edited
    assert "may hold your edits, so it is kept" in caplog.text


@contextmanager
def hub_that_answers(status, headers, monkeypatch):
    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Hub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.parametrize("task", [None, tickets.TASK])
def test_a_gated_model_asks_for_a_token(task, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
    with (
        hub_that_answers(401, {"X-Error-Code": "GatedRepo"}, monkeypatch),
        pytest.raises(tellwhy.TellwhyError, match="HF_TOKEN"),
    ):
        tellwhy.load("org/gated", task)


@pytest.mark.parametrize(("status", "keeps_to_cache"), [(429, True), (503, True), (404, False)])
def test_a_cached_model_does_not_wait_for_a_busy_hub(
    status, keeps_to_cache, publish, tiny_encoder, monkeypatch
):
    publish(name := f"org/answers-{status}", OLD, tiny_encoder)
    with hub_that_answers(status, {}, monkeypatch):
        assert locate(name, "config.json")[1]["local_files_only"] == keeps_to_cache
