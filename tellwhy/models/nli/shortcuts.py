"""Work that a sequence classifier does and nothing reads. Leaving it out changes no score."""

from functools import partial
from typing import Any

from torch import Tensor, nn

_CLASSIFY_BY_FIRST_TOKEN = ("bert", "deberta-v2", "electra", "roberta", "xlm-roberta")


def skip_unread_work(classifier: Any) -> None:
    config = classifier.config
    if config.model_type not in _CLASSIFY_BY_FIRST_TOKEN or config.num_hidden_layers < 2:
        return
    layers = classifier.base_model.encoder.layer
    layers[-1].attention.output.register_forward_pre_hook(_first_token)
    if config.model_type == "deberta-v2" and getattr(config, "relative_attention", False):
        for layer in layers:
            hook = partial(_near_distances, layer.attention.self.pos_ebd_size)
            layer.attention.self.register_forward_pre_hook(hook, with_kwargs=True)


def _first_token(module: nn.Module, states: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    """Past its attention, the last layer is needed for the first token alone."""
    return tuple(state[:, :1] for state in states)


def _near_distances(
    farthest: int, attention: Any, given: tuple[Any, ...], named: dict[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """DeBERTa scores each token against 512 distances, however short its sequence is."""
    attention.pos_ebd_size = reach = min(farthest, given[0].shape[1])
    near = named["rel_embeddings"][farthest - reach : farthest + reach]
    return given, named | {"rel_embeddings": near}
