"""Encoders as ONNX graphs: what they give, when they are quantised, and what they import."""

import json
import shutil
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import tellwhy
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.on_cpu import export_nli
from tellwhy.models.runtime import exported, quantising, tracing
from tellwhy.models.runtime.exported import QUANTISED, Exported, labels_hold
from tellwhy.models.runtime.graph import Graph
from tellwhy.models.text.embedder import Embedder, export_embedder
from tests import tickets
from tests.cluster.harness import ROOT

TEXTS = [row["text"] for row in tickets.rows(40)] + ["", "the bed was soft " * 200, "room"]


@pytest.fixture(scope="module")
def trained(word_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    (folder / "task.json").write_text(json.dumps(tickets.TASK))
    run = {
        "method": "elv-est",
        "task": folder / "task.json",
        "pool": tickets.write(folder / "pool.jsonl", tickets.rows(150)),
        "retrieval": {"model": word_encoder},
    }
    tellwhy.train(run, folder / "model")
    return folder / "model"


def graphs_of(folder):
    return json.loads((folder / "tellwhy.json").read_text())["evidence"]["graphs"]


def vectors(name, precision, texts):
    graph = precision and Exported(name, export_embedder, precision)
    return Embedder(name, 32, 4, exported=graph).read(texts).text_vectors


@pytest.mark.parametrize(("precision", "error"), [("fp32", 1e-5), *((p, 0.04) for p in QUANTISED)])
def test_a_graph_gives_torchs_vectors_whatever_the_batch(tiny_encoder, precision, error):
    together = vectors(tiny_encoder, precision, TEXTS)
    np.testing.assert_allclose(together, vectors(tiny_encoder, None, TEXTS), atol=error)
    alone = np.concatenate([vectors(tiny_encoder, precision, [text]) for text in TEXTS])
    np.testing.assert_allclose(together, alone, atol=1e-7)


def test_a_graph_gives_torchs_entailment(tiny_nli):
    pairs = [(text, "the room was dirty") for text in [*TEXTS, "bed [SEP] soft"]]
    on_cpu = LazyEncoder(tiny_nli, 512, exported=Exported(tiny_nli, export_nli))
    np.testing.assert_allclose(
        on_cpu.score(pairs), LazyEncoder(tiny_nli, 512).score(pairs), atol=1e-4
    )


def test_weights_cannot_overflow_a_cpu_without_vnni(tiny_encoder):
    file = Exported(tiny_encoder, export_embedder, "int8").folder / "model.onnx"
    graph = onnx.load(file.path).graph
    names = {node.input[1] for node in graph.node if "Integer" in node.op_type}
    largest = {
        int(abs(numpy_helper.to_array(t)).max()) for t in graph.initializer if t.name in names
    }
    assert largest and 2 * 255 * max(largest) < 2**15


def test_labels_hold_through_ties_but_not_through_clear_changes():
    exact = np.array([[1.0, 0.999, 0]] * 10 + [[0, 0, 1.0]] * 90)
    assert labels_hold(exact, exact[:, [1, 0, 2]])
    assert not labels_hold(exact, np.vstack([exact[:-3], [[1, 0, 0]] * 3]))
    assert not labels_hold(exact, exact * np.nan)


def test_a_model_that_int8_spoils_stays_in_fp32(word_encoder, trained, tmp_path, monkeypatch):
    assert graphs_of(trained) == {"embeddings": "int8"}
    monkeypatch.setattr(exported, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(quantising, "_LEVELS", 0.4)  # which rounds every word's vector to nothing
    model = tellwhy.load(task=tickets.TASK | {"embeddings": word_encoder}).fit(tickets.rows(150))
    model.save(tmp_path / "model")
    assert graphs_of(tmp_path / "model") == {"embeddings": "fp32"}
    assert tickets.accuracy(model, tickets.rows(30, seed=1)) == 1


def test_an_encoder_whose_graph_differs_runs_in_torch(word_encoder, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(exported, "cache_folder", lambda: tmp_path / "cache")
    monkeypatch.setattr(tracing.np, "allclose", lambda *_, **__: False)
    model = tellwhy.load(task=tickets.TASK | {"embeddings": word_encoder}).fit(tickets.rows(150))
    model.save(tmp_path / "model")
    assert "gives other results. So it runs in torch" in caplog.text
    assert not graphs_of(tmp_path / "model")
    assert tickets.accuracy(tellwhy.load(tmp_path / "model"), tickets.rows(30, seed=1)) == 1


def test_fitting_and_labelling_embed_each_text_once(word_encoder, monkeypatch):
    seen, run = [], Graph.run

    def recording(graph, tokens, report=None):
        seen.extend((id(graph), tuple(ids)) for ids in tokens["input_ids"])
        return run(graph, tokens, report)

    monkeypatch.setattr(Graph, "run", recording)
    tellwhy.predict(tickets.rows(150) * 3, tickets.TASK | {"embeddings": word_encoder})
    assert len(seen) == len(set(seen)) > 100


def test_a_saved_model_labels_and_explains_without_torch_or_a_cache(trained, tmp_path):
    program = (
        "import sys, tellwhy, tellwhy.apps.serve.standalone\n"
        f"model = tellwhy.load({str(trained)!r})\n"
        "print(model.predict(['my parcel']), 'faiss' in sys.modules)\n"
        "assert model.explain(['my parcel'])\n"
        "print({'torch', 'transformers', 'sentence_transformers'} & set(sys.modules))"
    )
    environment = {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output([sys.executable, "-c", program], text=True, env=environment)
    assert printed == "['delivery'] False\nset()\n" and not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["model.onnx", "tokenizer.json", "settings.json"])
@pytest.mark.parametrize("content", [None, b"", b"\x08\x09 not a graph"])
def test_a_damaged_or_missing_graph_is_named(trained, tmp_path, name, content):
    file = shutil.copytree(trained, tmp_path / "model") / "graphs/embeddings" / name
    file.unlink() if content is None else file.write_bytes(content)
    with pytest.raises(tellwhy.TellwhyError, match=f"graphs/embeddings/{name}"):
        tellwhy.load(tmp_path / "model").predict(["my parcel"])


def test_all_files_of_a_model_have_the_same_permissions(trained):
    files = (file for file in trained.rglob("*") if file.is_file() and file.name[0] != ".")
    assert len({file.stat().st_mode for file in files}) == 1
