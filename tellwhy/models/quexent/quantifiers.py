"""Quantifier values as parameters."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn


class QuantifierValues(nn.Module):
    """One probability for each key. `stated` holds their values on the task's scale."""

    order: Tensor

    def __init__(self, stated: Mapping[str, float], start: Mapping[str, float]) -> None:
        """A key that `start` lacks begins at random."""
        super().__init__()
        self.keys = list(stated)
        self.register_buffer("order", torch.tensor(list(stated.values())), persistent=False)
        logits = 0.5 * torch.randn(len(self.keys) + 1)  # one spare: ZeRO cannot hold an empty one
        for index, key in enumerate(self.keys):
            if key in start:
                logits[index] = torch.tensor(start[key]).logit(eps=1e-4)
        self.logits = nn.Parameter(logits)

    def forward(self) -> Tensor:
        """[quantifiers]"""
        return self.logits.sigmoid()[:-1]
