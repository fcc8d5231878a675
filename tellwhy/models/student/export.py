"""A trained student as an ONNX graph."""

import copy
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats
from tellwhy.models.runtime.exported import QUANTISED, Precision, labels_hold
from tellwhy.models.runtime.graph import Graph
from tellwhy.models.runtime.quantising import quantise
from tellwhy.models.student.inputs import Passage
from tellwhy.models.student.network import StudentEncoder


class _OneRow(nn.Module):
    def __init__(self, student: StudentEncoder) -> None:
        super().__init__()
        self.backbone, self.head = copy.deepcopy(student.backbone), copy.deepcopy(student.head)
        self.backbone.set_attn_implementation("eager")
        self.takes_types = student.takes_types

    def forward(self, input_ids: Tensor, token_type_ids: Tensor, sides: Tensor) -> Tensor:
        types = {"token_type_ids": token_type_ids} if self.takes_types else {}
        states = self.backbone(input_ids=input_ids, **types).last_hidden_state
        return self.head((sides @ states).flatten(1))


def export(student: StudentEncoder, file: Path) -> None:
    sample = Passage(text="a sample text", subject="its subject", span=[])
    [inputs] = student.input.graph_inputs([sample], student.words)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        torch.onnx.export(
            _OneRow(student).cpu().eval(),
            tuple(map(torch.from_numpy, inputs.values())),
            file,
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {given.ndim - 1: "tokens"} for name, given in inputs.items()},
            opset_version=20,
            dynamo=False,
        )


def write_fastest(
    write: Callable[[Path], None], logits: Callable[[Graph], Floats], file: Place
) -> Precision:
    """Writes the graph in int8 if its labels hold for some rows of the pool, and else in fp32."""
    with tempfile.TemporaryDirectory() as scratch:
        write(whole := Path(scratch, "fp32.onnx"))
        exact, quantised = logits(Graph(Place.at(whole))), Path(scratch, "int8.onnx")
        for precision in QUANTISED:
            quantise(whole, quantised, partly=precision != "int8")
            if labels_hold(exact, logits(Graph(Place.at(quantised)))):
                Place.at(quantised).copy_file(file)
                return precision
        Place.at(whole).copy_file(file)
        return "fp32"
