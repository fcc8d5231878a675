"""A student as it is trained: ELV's one-pass predictor, pooled around the row's anchors."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from tellwhy.models.batching import to_device
from tellwhy.models.elv.predictor import Predictor, Row
from tellwhy.models.student.inputs import POOLS, Passage, StudentInput, whole_tokenizer
from tellwhy.models.trainable import Batch

_TEMPERATURE = 2.0  # so that it also learns how sure the teacher is of the easy rows
_NO_ROW = {"text": "none", "subject": "", "span": []}


class StudentEncoder(Predictor):
    """Its rows are passages, each with the teacher's probabilities as `target`."""

    def __init__(self, name: str | Path, given: StudentInput) -> None:
        super().__init__(name, len(given.task.classes), paper=False, pools=POOLS[given.pooling])
        self.input = given
        self.words = whole_tokenizer(self.tokenizer.backend_tokenizer.to_str())
        self.takes_types = getattr(self.backbone.config, "type_vocab_size", 0) > 1
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0  # the teacher's labels are for the text as it is

    def length(self, row: Row) -> int:
        return len(row["text"])

    def collate(self, rows: Sequence[Row]) -> Batch:
        softened = torch.tensor([row["target"] for row in rows]) ** (1 / _TEMPERATURE)
        targets = softened / softened.sum(-1, keepdim=True) if rows else torch.zeros(1, self.labels)
        return Batch(len(rows), (self._encode(rows or [_NO_ROW]), to_device(targets, self.device)))

    def loss(self, batch: Batch) -> Tensor:
        encoded, targets = batch.content
        logs = (self(*encoded).float() / _TEMPERATURE).log_softmax(-1)
        return -(targets * logs).sum() * _TEMPERATURE**2

    def _encode(self, rows: Sequence[Row]) -> tuple[dict[str, Tensor], Tensor, Tensor]:
        each = [self.input.graph_inputs(cast(Passage, row), self.words) for row in rows]

        def padded(name: str, value: int = 0) -> Tensor:
            return pad_sequence([torch.from_numpy(one[name][0].T) for one in each], True, value)

        lengths = torch.tensor([one["input_ids"].shape[1] for one in each])
        tokens = {
            "input_ids": padded("input_ids", self.tokenizer.pad_token_id or 0),
            "attention_mask": (torch.arange(int(lengths.max())) < lengths[:, None]).long(),
        }
        if self.takes_types:
            tokens["token_type_ids"] = padded("token_type_ids")
        return to_device((tokens, padded("sides").mT, torch.eye(len(rows))), self.device)
