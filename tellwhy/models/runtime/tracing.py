"""Tracing a torch module to an ONNX graph, and proving that the graph computes the same."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer
from torch import Tensor, nn

from tellwhy.data.storage.places import Place
from tellwhy.models.runtime.graph import Graph

Forward = Callable[[dict[str, Tensor]], Tensor]

_MOST_WEIGHTS = 500_000_000  # an ONNX file holds 2 GB
_LONGEST_TRIAL = 600


class _Traced(nn.Module):
    """The exporter wants a module that holds the weights, and takes its tensors in order."""

    def __init__(self, weights: nn.Module, function: Forward, inputs: Sequence[str]) -> None:
        super().__init__()
        self.weights, self.inputs, self.function = weights, inputs, function

    def forward(self, *tensors: Tensor) -> Tensor:
        return self.function(dict(zip(self.inputs, tensors, strict=True)))


def trace(
    weights: nn.Module,
    forward: Forward,
    inputs: Sequence[str],
    file: Path,
    tokenizer: Tokenizer,
    longest: int,
) -> None:
    """Writes `forward`, which takes `inputs` of [rows, tokens], as a graph that gives `logits`."""
    if sum(parameter.numel() for parameter in weights.parameters()) > _MOST_WEIGHTS:
        raise ValueError("it is too large for one ONNX file")
    for module in weights.modules():
        if attend_by := getattr(module, "set_attn_implementation", None):
            attend_by("eager")  # which traces to plain products
    traced, chance = _Traced(weights, forward, inputs).eval(), np.random.default_rng(0)

    def sample(*shape: int) -> dict[str, Any]:
        given = {
            "input_ids": chance.integers(tokenizer.get_vocab_size(False), size=shape),
            "attention_mask": np.ones(shape, np.int64),
            "token_type_ids": np.zeros(shape, np.int64),
        }
        return {name: given[name] for name in inputs}

    first = sample(2, min(7, longest))
    if "attention_mask" in first:
        first["attention_mask"][0, -1] = 0  # a full mask would be traced as none
    with warnings.catch_warnings(), torch.no_grad(), torch.autocast("cpu", enabled=False):
        warnings.simplefilter("ignore")  # of branches that may be frozen, which the trials find
        torch.onnx.export(
            traced,
            tuple(map(torch.from_numpy, first.values())),
            file,
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in inputs}
            | {"logits": {0: "rows"}},
            opset_version=20,
            dynamo=False,  # the other exporter needs one more package
        )
        graph = Graph(Place.at(file))
        for given in (sample(3, min(3, longest)), sample(1, min(longest, _LONGEST_TRIAL))):
            expected = traced(*map(torch.from_numpy, given.values())).numpy()
            if not np.allclose(graph.run(given), expected, rtol=1e-3, atol=1e-3):
                raise ValueError("its graph gives other results")
