"""The GPU paths, on a pretend card. `pytest -m gpu` walks the same ones on a real card."""

import json
import subprocess
import sys

import pytest

from tellwhy.models.elv.generator import Generator
from tellwhy.models.text.evidence.evidence import _KINDS
from tellwhy.models.trainable import Trainable
from tellwhy.retrieval.encoder import SentenceEncoder
from tests.cluster.harness import ROOT
from tests.gpu_paths import PATHS


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    report = tmp_path_factory.mktemp("card") / "report.json"
    subprocess.run([sys.executable, "-m", "tests.pretend_card", report], cwd=ROOT, check=True)
    return json.loads(report.read_text())


@pytest.mark.long
@pytest.mark.parametrize("name", PATHS)
def test_a_path_keeps_to_the_card_and_labels_as_the_cpu_does(outcomes, name):
    assert not outcomes[name]["error"], outcomes[name]["error"]
    assert outcomes[name]["used the card"]


@pytest.mark.long
def test_the_paths_train_every_model_and_score_with_every_source(outcomes):
    import tellwhy.pipelines.distill.distilling
    import tellwhy.pipelines.elv.job
    import tellwhy.pipelines.quexent.job  # noqa: F401

    def kinds_of(kind):
        below = [own for own in kind.__subclasses__() if own.__module__.startswith("tellwhy.")]
        return {name for own in below for name in kinds_of(own)} or {kind.__name__}

    walked = {kind for name in PATHS for kind in outcomes[name]["kinds"]}
    assert walked == kinds_of(Trainable) | {source.__name__ for source in _KINDS.values()}


@pytest.mark.long
def test_the_card_catches_a_tensor_that_was_left_on_the_cpu(outcomes):
    assert "on the same device" in outcomes["planted mismatch"]["error"]


@pytest.mark.long
def test_a_lone_process_labels_on_the_card_unless_told_not_to(outcomes):
    asked_for_nothing, asked_for_none = outcomes["predict"], outcomes["predict --gpus 0"]
    assert not asked_for_nothing["error"] and not asked_for_none["error"]
    assert asked_for_nothing["used the card"] and not asked_for_none["used the card"]


@pytest.mark.long
def test_a_runs_driver_leaves_the_card_to_its_workers(outcomes):
    assert not outcomes["driver"]["error"] and not outcomes["driver"]["used the card"]


def test_no_model_would_fetch_compiled_layers_from_the_hub(tiny_encoder, tiny_seq2seq):
    modules = [
        *Generator(tiny_seq2seq).modules(),
        *SentenceEncoder(tiny_encoder, "cpu").model.modules(),
    ]
    assert {module.use_kernels for module in modules if hasattr(module, "use_kernels")} == {False}
