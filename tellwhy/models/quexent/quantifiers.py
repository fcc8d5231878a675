"""Quantifier values as parameters, and the loss that keeps them in order."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus


def ranking_loss(values: Tensor, order: Tensor) -> Tensor:
    """Eq. 3, over each pair of quantifiers once. Both arguments are [quantifiers].

    The paper prints the first case with its sign reversed, which would rank them backwards.
    """
    gaps = values[:, None] - values[None, :]
    stronger = order[:, None] > order[None, :]
    equal = (order[:, None] == order[None, :]).triu(1)
    return (softplus(-gaps) * stronger).sum() + (gaps.square() * equal).sum()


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
