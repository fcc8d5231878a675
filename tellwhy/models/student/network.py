"""A student in torch: an encoder, means of its vectors around the row's anchors, and a head."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from transformers import AutoModel

from tellwhy.data.task.label_space import Floats, LabelSpace, label_space
from tellwhy.models.batching import score_by_length, to_device
from tellwhy.models.model import OnProgress
from tellwhy.models.pretrained import load_pretrained, loading, save_pretrained
from tellwhy.models.student.inputs import Passage, StudentInput, whole_tokenizer
from tellwhy.models.trainable import Batch, Trainable

_HEAD_FILE = "head.safetensors"
_TEMPERATURE = 2.0  # so that it also learns how sure the teacher is of the easy rows
_NO_ROW = Passage(text="none", subject="", span=[])


def softened(rows: Sequence[Mapping[str, Any]], space: LabelSpace, device: torch.device) -> Tensor:
    """The rows' targets, at the temperature. With no rows it makes one."""
    given = np.array([row["target"] for row in rows] or [[0.5] * len(space.task.classes)])
    targets = space.probabilities(space.logits(given) / _TEMPERATURE)
    return to_device(torch.from_numpy(targets).float(), device)


def distillation_loss(logits: Tensor, targets: Tensor, space: LabelSpace) -> Tensor:
    return space.loss(logits.float() / _TEMPERATURE, targets, _TEMPERATURE**2, torch)


class StudentEncoder(Trainable):
    """The student. It trains on passages, with the teacher's probabilities as `target`."""

    def __init__(self, name: str | Path, given: StudentInput) -> None:
        super().__init__()
        self.backbone, self.tokenizer = load_pretrained(AutoModel, name)
        if getattr(self.backbone, "pooler", None) is not None:
            self.backbone.pooler = None  # unused, and ZeRO wants a gradient for every parameter
        self.input, self.space = given, label_space(given.task)
        self.words = whole_tokenizer(self.tokenizer.backend_tokenizer.to_str())
        self.takes_types = getattr(self.backbone.config, "type_vocab_size", 0) > 1
        width = given.pools * self.backbone.config.hidden_size
        self.head = nn.Linear(width, len(given.task.classes))
        for parameter in self.head.parameters():
            nn.init.zeros_(parameter)
        if (saved := Path(name, _HEAD_FILE)).exists():
            with loading(name):
                self.head.load_state_dict(load_file(saved))
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0  # the teacher's labels are for the text as it is
        self.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.backbone, self.tokenizer, folder)
        save_file(self.head.state_dict(), folder / _HEAD_FILE)

    @torch.no_grad()
    def start_at(self, logits: Floats) -> None:
        """Begin with these logits for every row: a bias takes many steps to get far by itself."""
        self.head.bias.copy_(torch.from_numpy(logits))

    def length(self, row: Mapping[str, Any]) -> int:
        return len(row["text"]) + len(row["subject"]) * (not row["span"])

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        inputs = self._encode(cast(Sequence[Passage], rows) or [_NO_ROW])
        return Batch(len(rows), (inputs, softened(rows, self.space, self.device)))

    def loss(self, batch: Batch) -> Tensor:
        inputs, targets = batch.content
        return distillation_loss(self(inputs), targets, self.space) * bool(batch.count)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        """Logits: [rows, labels]."""
        names = ["input_ids", "attention_mask", *["token_type_ids"] * self.takes_types]
        states = self.backbone(**{name: inputs[name] for name in names}).last_hidden_state
        return self.head((inputs["sides"].to(states.dtype) @ states).flatten(1))

    def score(
        self, passages: Sequence[Passage], report: OnProgress | None = None
    ) -> NDArray[np.float32]:
        """Logits: [rows, labels]."""
        return score_by_length(
            [self.length(passage) // 4 + 4 for passage in passages],
            lambda batch: self._encode([passages[index] for index in batch]),
            self,
            self.device,
            report,
        ).numpy()

    def _encode(self, passages: Sequence[Passage]) -> dict[str, Tensor]:
        inputs = self.input.padded(passages, self.words, self.tokenizer.pad_token_id or 0)
        tensors = {name: torch.from_numpy(values) for name, values in inputs.items()}
        return to_device(tensors, self.device)
