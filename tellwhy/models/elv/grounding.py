"""Constrained decoding: between quotation marks, only a run of the input's own words."""

import re
from collections.abc import Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tellwhy.models.batching import to_device

_PIECE = re.compile(r"\w+(?:['-]\w+)*|[^\w\s\"]")
_NO_TOKEN = -1  # ends a run


class Grounding:
    """Makes a logits processor for each batch of texts."""

    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        self._mark = tokenizer(' "', add_special_tokens=False)["input_ids"][-1]
        # A quotation must be opened by the one mark that we watch for.
        marks = {index for token, index in tokenizer.get_vocab().items() if '"' in token}
        self._other_marks = torch.tensor(sorted(marks - {self._mark}), dtype=torch.int64)

    def __call__(self, texts: Sequence[str], device: torch.device) -> "QuoteFromText":
        pieces = list(map(_PIECE.findall, texts))
        known = self._tokens_of(list(set(chain.from_iterable(pieces))))
        words = [list(map(known.__getitem__, own)) for own in pieces]
        ends = [np.cumsum([0, *map(len, own)]) for own in words]
        tokens = np.full((len(texts), max(own[-1] for own in ends) + 1), _NO_TOKEN)
        boundaries = np.zeros(tokens.shape, bool)
        for row, (own, at) in enumerate(zip(words, ends, strict=True)):
            tokens[row, : at[-1]], boundaries[row, at] = list(chain.from_iterable(own)), True
        tensors = torch.from_numpy(tokens), torch.from_numpy(boundaries), self._other_marks
        return QuoteFromText(self._mark, *to_device(tensors, device))

    def _tokens_of(self, pieces: list[str]) -> dict[str, list[int]]:
        spaced, unknown = [f" {piece}" for piece in pieces], self._tokenizer.unk_token_id
        found = self._tokenizer(spaced, add_special_tokens=False)["input_ids"] if pieces else []
        return {
            piece: [_NO_TOKEN] if unknown in ids else ids
            for piece, ids in zip(pieces, found, strict=True)
        }


class QuoteFromText:
    """Follows one batch a token at a time, on its device, so it suits no beam search.

    `tokens` are the texts', and `boundaries` marks where their words begin and end.
    """

    def __init__(self, mark: int, tokens: Tensor, boundaries: Tensor, other_marks: Tensor) -> None:
        self._mark, self._other_marks = mark, other_marks
        self._tokens, self._boundaries = tokens, boundaries
        self._is_quoting = torch.zeros_like(boundaries[:, :1])
        self._reached = boundaries  # where the open quotation could have got to in the text

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        last, tokens = written[:, -1:], self._tokens
        was_mark = last == self._mark
        self._is_quoting = self._is_quoting ^ was_mark
        advanced = (self._reached & (tokens == last)).roll(1, dims=1)
        self._reached = torch.where(was_mark, self._boundaries, advanced)

        goes_on = self._reached & (tokens != _NO_TOKEN)
        ends_a_word = (self._reached & self._boundaries).any(1, keepdim=True) & ~was_mark
        may_close = ends_a_word | ~goes_on.any(1, keepdim=True)
        # Every place that cannot go on stands for the mark, which is then settled by itself.
        allowed = (~self._is_quoting).expand_as(scores).clone()
        allowed.scatter_(1, torch.where(goes_on, tokens, self._mark), True)
        allowed[:, self._mark, None] = may_close | ~self._is_quoting
        allowed.index_fill_(1, self._other_marks, False)
        return scores.masked_fill(~allowed, -torch.inf)
