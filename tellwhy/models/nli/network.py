"""An encoder of (premise, hypothesis) pairs: an NLI model, or any encoder with one new output."""

import hashlib
import itertools
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from torch import Tensor, nn
from transformers import AutoModelForSequenceClassification

from tellwhy.models.model import OnProgress
from tellwhy.models.nli.lazy_encoder import Pair
from tellwhy.models.nli.outputs import IMPOSSIBLE, output_order
from tellwhy.models.nli.shortcuts import skip_unread_work
from tellwhy.models.precision import uses_bf16
from tellwhy.models.pretrained import load_pretrained, loading, save_pretrained
from tellwhy.models.runtime.tracing import trace
from tellwhy.models.tokens import BatchTokenizer, Tokens, score_texts

_ATTENTION_FILE = "attention.safetensors"
_ATTENTION_WIDTH = 64


class PairEncoder(nn.Module):
    """Gives each pair four scores: entailment, neutral, contradiction and attention."""

    takes_shortcuts = True

    def __init__(
        self,
        name: str | Path,
        max_length: int,
        nli_labels: Sequence[str] | None = None,
        entails: bool = True,
    ) -> None:
        super().__init__()
        new_head = {} if entails else {"num_labels": 1, "ignore_mismatched_sizes": True}
        self.backbone, self.tokenizer = load_pretrained(
            AutoModelForSequenceClassification, name, **new_head
        )
        config = self.backbone.config
        self.max_length = min(max_length, longest_input(config, self.tokenizer))
        self._outputs = (
            output_order(_labels(config), nli_labels, name) if entails else [0, None, None]
        )
        if entails and nli_labels:  # saved with the model, so the order need not be stated again
            config.id2label = dict(enumerate(nli_labels))
            config.label2id = {label: index for index, label in enumerate(nli_labels)}
        hidden = nn.Linear(config.hidden_size, _ATTENTION_WIDTH)
        output = nn.Linear(_ATTENTION_WIDTH, 1, bias=False)
        nn.init.zeros_(output.weight)  # so that attention starts out as the mean
        self.attention = nn.Sequential(hidden, nn.Tanh(), output)
        if (saved := Path(name, _ATTENTION_FILE)).exists():
            with loading(name):
                self.attention.load_state_dict(load_file(saved))
        self.cut_pairs = 0
        if self.takes_shortcuts:
            skip_unread_work(self.backbone)
        self.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.backbone, self.tokenizer, folder)
        save_file(self.attention.state_dict(), folder / _ATTENTION_FILE)

    def fingerprint(self) -> str:
        """Equal for encoders that give equal scores, wherever they were loaded from."""
        settings = self.max_length, self._outputs, uses_bf16(self.backbone.device)
        # Attention that was never trained ends in zeros, and its random first layer has no effect.
        trained = self if self.attention.get_parameter("2.weight").any() else self.backbone
        return _digest(settings, trained)

    def tokenize(self, pairs: Sequence[Pair]) -> Tokens:
        return self._tokens(*zip(*pairs, strict=True))

    def pad(self, tokens: Tokens) -> dict[str, Tensor]:
        return tokens.padded(self.backbone.device)

    def _tokens(self, premises: Sequence[str], hypotheses: Sequence[str] | None) -> Tokens:
        separator = _separator(self.tokenizer)
        if separator != "[SEP]":
            premises = [premise.replace("[SEP]", separator) for premise in premises]
        tokens = self._in_batches(premises, hypotheses)
        self.cut_pairs += tokens.cut
        return tokens

    @cached_property
    def _in_batches(self) -> BatchTokenizer:
        return BatchTokenizer(self.tokenizer, self.max_length)

    def forward(self, tokens: dict[str, Tensor]) -> Tensor:
        """[pairs, 4]"""
        if self.backbone.config.is_encoder_decoder:
            logits, summary = _classify_at_last_end_token(self.backbone, tokens)
        else:
            output = self.backbone(**tokens, output_hidden_states=True)
            logits, summary = output.logits, output.hidden_states[-1][:, 0]
        logits = logits.float()
        absent = torch.full_like(logits[:, 0], IMPOSSIBLE)
        scores = [absent if index is None else logits[:, index] for index in self._outputs]
        return torch.stack([*scores, self.attention(summary)[:, 0].float()], dim=-1)

    def score(self, pairs: Sequence[Pair], report: OnProgress | None = None) -> NDArray[np.float32]:
        """[pairs, 4]. Each distinct pair is encoded once."""
        if not pairs:
            return np.zeros((0, 4), np.float32)
        distinct, positions = distinct_pairs(pairs)
        premises, hypotheses = zip(*distinct, strict=True)
        device = self.backbone.device
        scores = score_texts(self._tokens, premises, hypotheses, self, device, report)
        return scores.numpy()[positions]


def export(name: str, file: Path, max_length: int) -> tuple[Tokenizer, dict[str, Any]]:
    """Writes a graph of the model's own logits. Returns its tokenizer, and how to use the two."""
    model, words = load_pretrained(AutoModelForSequenceClassification, name)
    if model.config.is_encoder_decoder:
        raise ValueError("it has a decoder")
    skip_unread_work(model)
    longest = min(max_length, longest_input(model.config, words))
    tokenizer = words.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(longest, direction=words.truncation_side)
    inputs = [name for name in words.model_input_names if name != "attention_mask"]
    trace(model, lambda tokens: model(**tokens).logits, inputs, file, tokenizer, longest)
    settings = {"labels": _labels(model.config), "separator": _separator(words)}
    return tokenizer, settings | {"fingerprint": _digest(longest, model)}


def _labels(config: Any) -> list[str]:
    return [config.id2label[index] for index in range(config.num_labels)]


def _separator(tokenizer: Any) -> str:
    return tokenizer.sep_token or tokenizer.eos_token or ";"


def _digest(settings: object, weights: nn.Module) -> str:
    state = hashlib.sha256(repr(settings).encode())
    for parameter in weights.parameters():
        state.update(parameter.detach().flatten()[::97].cpu().numpy().tobytes())
    return state.hexdigest()


def _classify_at_last_end_token(
    classifier: Any, tokens: dict[str, Tensor]
) -> tuple[Tensor, Tensor]:
    """The logits of a BART or T5 classifier, and its encoder's first state.

    Their own `forward` refuses a batch whose pairs hold unequal numbers of end tokens, and the end
    token is also their separator.
    """
    ids = tokens["input_ids"]
    shift = getattr(classifier, "_shift_right", None)  # BART does this by itself
    output = classifier.base_model(
        input_ids=ids,
        attention_mask=tokens["attention_mask"],
        decoder_input_ids=shift(ids) if shift else None,
        use_cache=False,
    )
    last = (ids == classifier.config.eos_token_id).cumsum(1).argmax(1)
    states = output.last_hidden_state[torch.arange(len(ids), device=ids.device), last]
    return classifier.classification_head(states), output.encoder_last_hidden_state[:, 0]


def longest_input(config: Any, tokenizer: Any) -> int:
    """The most tokens that the model takes. Some tokenizers are saved without that limit."""
    positions = getattr(config, "max_position_embeddings", None)
    if positions is None or not getattr(config, "position_biased_input", True):
        return tokenizer.model_max_length
    if tokenizer.model_max_length <= positions:
        return tokenizer.model_max_length
    return positions - 2 if "roberta" in config.model_type else positions  # it reserves two


def distinct_pairs(pairs: Sequence[Pair]) -> tuple[list[Pair], list[int]]:
    """The distinct pairs, and where each given pair is among them."""
    places = dict(zip(dict.fromkeys(pairs), itertools.count()))
    return list(places), list(map(places.__getitem__, pairs))
