"""Work that a sequence classifier does and nothing reads. Leaving it out changes no score."""

import copy
from typing import Any

from torch import Tensor, nn
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

_CLASSIFY_BY_FIRST_TOKEN = ("bert", "deberta-v2", "electra", "roberta", "xlm-roberta")


def skip_unread_work(classifier: Any) -> None:
    config = classifier.config
    if config.model_type not in _CLASSIFY_BY_FIRST_TOKEN or config.num_hidden_layers < 2:
        return
    layers = classifier.base_model.encoder.layer
    layers[-1].attention.output.register_forward_pre_hook(_first_token)
    if config.model_type == "deberta-v2" and getattr(config, "relative_attention", False):
        for layer in layers:
            layer.attention.self.__class__ = _NearAttention


def _first_token(module: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Past its attention, the last layer is needed for the first token alone."""
    return tuple(state[:, :1] for state in states)


class _NearAttention(DisentangledSelfAttention):
    """Scores each token against the distances that its sequence has, not against all 512."""

    def disentangled_attention_bias(
        self, queries: Tensor, keys: Tensor, positions: Tensor, distances: Tensor, scale: int
    ) -> Tensor:
        farthest = self.pos_ebd_size
        length: Any = keys.shape[1]  # a tensor in a trace, where `min` would freeze its choice
        reach = length.clamp(max=farthest) if isinstance(length, Tensor) else min(length, farthest)
        view = copy.copy(self)  # shares the weights; the module itself serves other threads
        view.pos_ebd_size = reach
        near = distances[farthest - reach : farthest + reach]
        return DisentangledSelfAttention.disentangled_attention_bias(
            view, queries, keys, positions, near, scale
        )
