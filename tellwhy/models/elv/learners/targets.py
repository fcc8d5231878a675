"""The training targets of a batch. Each example has `target`, `weight` and `offset`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tellwhy.data.task.label_space import LabelSpace
from tellwhy.models.batching import to_device


@dataclass(frozen=True)
class Targets:
    space: LabelSpace
    count: float  # the sum of the weights
    values: Tensor  # [rows, labels]
    weights: Tensor  # [rows]
    offsets: Tensor  # [rows, labels]: logits that other evidence gives, for it to add to

    def loss(self, logits: Tensor) -> Tensor:
        return self.space.loss(logits.float() + self.offsets, self.values, self.weights, torch)


def targets_in(
    rows: Sequence[Mapping[str, Any]], space: LabelSpace, device: torch.device
) -> Targets:
    """Collects the rows' targets. With no rows it makes one of weight 0."""
    nothing = np.zeros(len(space.task.classes))
    given = rows or [{"target": nothing, "weight": 0.0, "offset": nothing}]
    targets, weights, offsets = (
        torch.from_numpy(np.array([row[key] for row in given], np.float32))
        for key in ("target", "weight", "offset")
    )
    count = weights.double().sum().item()
    return Targets(space, count, *to_device((targets, weights, offsets), device))
