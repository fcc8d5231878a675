"""A trained student as an int8 ONNX graph for one row."""

import copy
import logging
import tempfile
import warnings
from pathlib import Path

import torch
from onnxruntime.quantization import QuantType, quantize_dynamic
from torch import Tensor, nn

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


def export_int8(student: StudentEncoder, path: Path) -> None:
    sample = Passage(text="a sample text", subject="its subject", span=[])
    [inputs] = student.input.graph_inputs([sample], student.words)
    model = _OneRow(student).cpu().eval()
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        whole = Path(scratch, "fp32.onnx")
        torch.onnx.export(
            model,
            tuple(map(torch.from_numpy, inputs.values())),
            whole,
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {given.ndim - 1: "tokens"} for name, given in inputs.items()},
            dynamo=False,
        )
        logging.disable(logging.WARNING)  # it advises on the root logger
        try:
            # Seven bits, as CPUs without VNNI overflow with eight.
            quantize_dynamic(
                whole, path, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
            )
        finally:
            logging.disable(logging.NOTSET)
