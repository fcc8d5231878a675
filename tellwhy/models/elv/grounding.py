"""Constrained decoding: between quotation marks, only a run of the input's own words."""

import re
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

_PIECE = re.compile(r"\w+(?:['-]\w+)*|[^\w\s\"]")


class QuoteFromText:
    """A logits processor for one batch of texts."""

    def __init__(self, tokenizer: Any, texts: Sequence[str]) -> None:
        self._mark = tokenizer(' "', add_special_tokens=False)["input_ids"][-1]
        # A quotation must be opened by the one mark that we watch for.
        self._other_marks = [
            index
            for token, index in tokenizer.get_vocab().items()
            if '"' in token and index != self._mark
        ]
        self._tokens: list[list[int]] = []
        self._boundaries: list[set[int]] = []
        for text in texts:
            tokens: list[int] = []
            boundaries = {0}
            pieces = [f" {piece}" for piece in _PIECE.findall(text)]
            for piece in tokenizer(pieces, add_special_tokens=False)["input_ids"] if pieces else []:
                tokens += [-1] if tokenizer.unk_token_id in piece else piece  # -1 ends a run
                boundaries.add(len(tokens))
            self._tokens.append(tokens)
            self._boundaries.append(boundaries)

    def __call__(self, written: Tensor, scores: Tensor) -> Tensor:
        scores[:, self._other_marks] = -torch.inf
        for row, tokens in enumerate(written.tolist()):
            if tokens.count(self._mark) % 2:
                opened = len(tokens) - tokens[::-1].index(self._mark)
                allowed = self._continuations(row, tokens[opened:])
                kept = scores[row, allowed]
                scores[row] = -torch.inf
                scores[row, allowed] = kept
        return scores

    def _continuations(self, row: int, quoted: list[int]) -> list[int]:
        tokens, boundaries = self._tokens[row], self._boundaries[row]
        allowed = set()
        for start in boundaries:
            end = start + len(quoted)
            if tokens[start:end] == quoted:
                if end < len(tokens) and tokens[end] >= 0:
                    allowed.add(tokens[end])
                if quoted and end in boundaries:
                    allowed.add(self._mark)
        return sorted(allowed) or [self._mark]
