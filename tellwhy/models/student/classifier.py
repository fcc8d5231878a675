"""A student of plain text in torch: a Hugging Face classifier that needs no code of ours."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from transformers import AutoConfig, AutoModelForSequenceClassification

from tellwhy.config.common import Training
from tellwhy.data.storage.hub import locate
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.models.model import OnProgress
from tellwhy.models.nli.network import longest_input
from tellwhy.models.nli.shortcuts import skip_unread_work
from tellwhy.models.pretrained import load_pretrained, loading, save_pretrained
from tellwhy.models.runtime.tracing import trace
from tellwhy.models.student.network import distillation_loss, softened
from tellwhy.models.tokens import BatchTokenizer, score_texts
from tellwhy.models.trainable import Batch, Trainable

_INPUTS = ["input_ids", "attention_mask"]
_GAIN = 100.0  # of the mean, beside the first token's own state


class TextClassifier(Trainable):
    """It trains on rows with a `text`, and the teacher's probabilities as `target`."""

    def __init__(self, name: str | Path, task: Task, max_length: int, **config: Any) -> None:
        super().__init__()
        self.backbone, self.tokenizer = load_pretrained(
            AutoModelForSequenceClassification, name, **config
        )
        self.tokenizer.model_max_length = max_length  # a sentence encoder's may be below its limit
        longest = min(max_length, longest_input(self.backbone.config, self.tokenizer))
        self.tokenizer.model_max_length, self.space = longest, label_space(task)
        self._tokenize = BatchTokenizer(self.tokenizer, longest)
        for module in self.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0  # the teacher's labels are for the text as it is
        skip_unread_work(self.backbone)
        self.eval()

    @classmethod
    def from_encoder(cls, name: str, depth: float, task: Task, max_length: int) -> Self:
        """With that share of the encoder's layers, and a head that is yet to be fitted."""
        with loading(name):
            source, where = locate(name, "config.json")
            layers = round(depth * AutoConfig.from_pretrained(source, **where).num_hidden_layers)
        labels = dict(enumerate(map(str, task.classes)))
        config = {
            "id2label": labels,
            "label2id": {label: at for at, label in labels.items()},
            "problem_type": f"{'multi' if task.multi_label else 'single'}_label_classification",
            "ignore_mismatched_sizes": True,
        }
        student = cls(name, task, max_length, num_hidden_layers=layers + 1, **config)
        if not student._average_in_last_layer():
            student = cls(name, task, max_length, **config)
        student._pass_through_pooler()
        return student

    @property
    def _layers(self) -> nn.ModuleList:
        return next(m for m in self.backbone.base_model.modules() if isinstance(m, nn.ModuleList))

    @property
    def _head(self) -> nn.Linear:
        return _linears(self.backbone)[-1]

    @torch.no_grad()
    def _average_in_last_layer(self) -> bool:
        """Standard heads read the first token, but a sentence encoder's meaning is in the mean.

        A layer that attends evenly puts the mean there. It must be built like BERT's.
        """
        layer = self._layers[-1]
        if len(_linears(layer)) != 6 or len(self._layers) != self.backbone.config.num_hidden_layers:
            return False
        for parameter in layer.parameters():
            parameter.zero_()
        _, _, values, output, _, _ = _linears(layer)
        values.weight.fill_diagonal_(1)
        output.weight.fill_diagonal_(_GAIN)
        for module in layer.modules():
            if isinstance(module, nn.LayerNorm):
                module.weight.fill_(1)
        return True

    @torch.no_grad()
    def _pass_through_pooler(self) -> None:
        """Keeps what lies between the layers and the head where its activation is straight."""
        every = _linears(self.backbone)
        for linear in every[every.index(_linears(self._layers)[-1]) + 1 : -1]:
            linear.weight.zero_().fill_diagonal_(0.1)
            if linear.bias is not None:
                linear.bias.fill_(0.3)

    @torch.no_grad()
    def set_head(self, weights: Floats, biases: Floats) -> None:
        """`weights` are [labels, width], for what `vectors` gives."""
        self._head.weight.copy_(torch.from_numpy(weights))
        self._head.bias.copy_(torch.from_numpy(biases))

    def vectors(self, texts: Sequence[str], report: OnProgress | None) -> NDArray[np.float32]:
        """What its head is given: [texts, width]."""

        def given(tokens: dict[str, Tensor]) -> Tensor:
            self(tokens)
            return seen.pop()

        seen: list[Tensor] = []
        with self._head.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0])):
            return score_texts(self._tokenize, texts, None, given, self.device, report).numpy()

    def score(self, texts: Sequence[str], report: OnProgress | None = None) -> NDArray[np.float32]:
        """Logits: [texts, labels]."""
        return score_texts(self._tokenize, texts, None, self, self.device, report).numpy()

    def forward(self, tokens: dict[str, Tensor]) -> Tensor:
        return self.backbone(**{name: tokens[name] for name in _INPUTS}).logits

    def length(self, row: Mapping[str, Any]) -> int:
        return len(row["text"])

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        tokens = self._tokenize([row["text"] for row in rows] or ["none"]).padded(self.device)
        return Batch(len(rows), (tokens, softened(rows, self.space, self.device)))

    def loss(self, batch: Batch) -> Tensor:
        tokens, targets = batch.content
        return distillation_loss(self(tokens), targets, self.space) * bool(batch.count)

    def learning_rate(self, name: str, training: Training) -> float:
        is_head = any(self.get_parameter(name) is own for own in self._head.parameters())
        return training.head_learning_rate if is_head else training.learning_rate

    def save(self, folder: Path) -> None:
        """Its tokenizer.json cuts and pads by itself, for whoever has no other library."""
        save_pretrained(self.backbone, self.tokenizer, folder)
        words, padding = self.tokenizer.backend_tokenizer, self.tokenizer.pad_token
        words.enable_truncation(self.tokenizer.model_max_length)
        words.enable_padding(pad_id=self.tokenizer.pad_token_id or 0, pad_token=padding or "")
        words.save(str(folder / "tokenizer.json"))

    def export(self, file: Path) -> None:
        words = self.tokenizer.backend_tokenizer
        trace(self, self, _INPUTS, file, words, self.tokenizer.model_max_length)


def _linears(module: nn.Module) -> list[nn.Linear]:
    return [own for own in module.modules() if isinstance(own, nn.Linear)]
