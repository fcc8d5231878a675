"""What can be checked of the GPU path without a card.

Torch's `meta` device, which computes shapes alone, stands in for one.
"""

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from tellwhy.config.loading import load_run
from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.definition import load_task
from tellwhy.models import tokens
from tellwhy.models.elv import generator
from tellwhy.models.learners import encoder, linear, targets
from tellwhy.models.nli import network
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.table_task import Learned
from tellwhy.pipelines.quexent.curriculum import prepare
from tellwhy.retrieval.encoder import SentenceEncoder


class OneDevice(TorchDispatchMode):
    """As CUDA does, refuses a mixture of devices in all but indexing and copying."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        if operation is torch.ops.aten._local_scalar_dense.default and tensors[0].is_meta:
            return 0
        if "index" not in str(operation) and "copy" not in str(operation):
            assert len({tensor.device for tensor in tensors if tensor.ndim}) <= 1, operation
        return operation(*args, **(kwargs or {}))


@pytest.fixture
def learn_elsewhere(monkeypatch):
    def moved(content, device):
        return tree_map_only(torch.Tensor, lambda tensor: tensor.to(device), content)

    for module in (tokens, encoder, targets, linear):
        monkeypatch.setattr(module, "to_device", moved)
    autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda _, **options: autocast("cpu", **options))

    def learn(model, rows):
        model.to("meta").train()
        with OneDevice():
            losses = [model.loss(model.collate(some)) for some in (rows, [])]
            sum(losses).backward()
        return all(loss.is_meta for loss in losses)

    return learn


@pytest.mark.parametrize(
    "form",
    [{}, {"reading": "neural", "quantifiers.values": "ordinal"}, {"variant": "exent"}],
)
def test_quexent_leaves_no_tensor_on_the_cpu(learn_elsewhere, tiny_nli, form):
    stages = [{"synthetic": {"rows": 20, "structure": "nested", "negation": "both"}}]
    run = load_run({"method": "quexent", "model": tiny_nli, "stages": stages}, form)
    curriculum, [rows], _ = prepare(run)
    model = Quexent(
        network.PairEncoder(tiny_nli, 128), curriculum.tasks, run.quantifiers, Learned()
    )
    assert learn_elsewhere(model, rows.to_pylist()[::5])


def test_elv_leaves_no_tensor_on_the_cpu(learn_elsewhere, tiny_encoder, tiny_seq2seq):
    row = {"text": "a bed", "segments": ["bed"], "target": [1, 0], "weight": 1, "offset": [0, 0]}
    answers = answers_of(load_task({"labels": ["good", "bad"]}))
    for paper in (True, False):
        assert learn_elsewhere(encoder.EncoderLearner(tiny_encoder, answers, paper), [row])
    head = linear.LinearLearner(answers, np.zeros(4), np.arange(3), np.ones(3))
    assert learn_elsewhere(head, [row | {"vector": np.ones(4), "terms": [1], "values": [1.0]}])
    row = {"text": "a bed", "description": "good", "explanation": "bed"}
    assert learn_elsewhere(generator.Generator(tiny_seq2seq), [row])


def test_no_model_would_fetch_compiled_layers_from_the_hub(tiny_encoder, tiny_seq2seq):
    modules = [
        *generator.Generator(tiny_seq2seq).modules(),
        *SentenceEncoder(tiny_encoder, "cpu")._model.modules(),
    ]
    assert {module.use_kernels for module in modules if hasattr(module, "use_kernels")} == {False}
