"""What the training loop asks of a model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from tellwhy.config.common import Training


@dataclass(frozen=True)
class Batch:
    count: float  # what the summed loss is a sum over: rows, their weights, or tokens
    content: Any


class Trainable(nn.Module, ABC):
    """A pretrained transformer, in `backbone`, and whatever new parameters sit on top of it."""

    backbone: Any

    @abstractmethod
    def length(self, row: Mapping[str, Any]) -> int:
        """A rough size, by which rows are grouped into micro-batches."""

    @abstractmethod
    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        """A batch. With no rows it must still run every module: ZeRO keeps workers in step."""

    @abstractmethod
    def loss(self, batch: Batch) -> Tensor:
        """The loss, summed over the batch."""

    @property
    def device(self) -> torch.device:
        return self.backbone.device

    def freeze(self, layers: int | None) -> None:
        """Keep the embeddings and that many of the lowest layers as they are."""
        if layers is None:
            return
        self.backbone.get_input_embeddings().requires_grad_(False)
        base = self.backbone.base_model
        getattr(base, "embeddings", nn.Module()).requires_grad_(False)
        # DeBERTa's relative positions feed every layer, and would keep frozen ones in the graph.
        encoder = getattr(base, "encoder", base)
        if layers and hasattr(encoder, "rel_embeddings"):
            encoder.rel_embeddings.requires_grad_(False)
        stack = next(module for module in encoder.modules() if isinstance(module, nn.ModuleList))
        stack[:layers].requires_grad_(False)

    def checkpoint_activations(self) -> None:
        self.backbone.gradient_checkpointing_enable({"use_reentrant": False})

    def learning_rate(self, name: str, training: Training) -> float:
        pretrained = name.startswith("backbone.")
        return training.learning_rate if pretrained else training.head_learning_rate

    def parameter_groups(self, training: Training) -> list[dict[str, Any]]:
        groups: dict[tuple[float, float], list[nn.Parameter]] = {}
        for name, parameter in self.named_parameters():
            if parameter.requires_grad:
                decay = training.weight_decay if parameter.ndim > 1 else 0.0
                groups.setdefault((self.learning_rate(name, training), decay), []).append(parameter)
        return [
            {"params": parameters, "lr": rate, "weight_decay": decay}
            for (rate, decay), parameters in groups.items()
        ]
