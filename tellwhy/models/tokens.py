"""From texts to a model's tensors in batches, with no Python for each token or row."""

import copy
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from tellwhy.models.batching import padded_width, score_by_length, to_device

Integers = NDArray[np.int64]

_TEXTS_AT_ONCE = 8192  # some ten batches on a GPU, during which the next are tokenised


@dataclass(frozen=True)
class Tokens:
    """The tokens of many texts, end to end."""

    values: dict[str, Integers]  # input_ids, and whatever else there is one of for each token
    lengths: Integers
    fillers: dict[str, int] = field(default_factory=dict)  # what pads each; else 0
    pads_left: bool = False
    cut: int = 0  # how many texts were too long

    @cached_property
    def _starts(self) -> Integers:
        return self.lengths.cumsum() - self.lengths

    def padded(self, device: torch.device, rows: ArrayLike | None = None) -> dict[str, Tensor]:
        """Pads the chosen rows, or all, and adds their `attention_mask`: [rows, tokens]."""
        at = slice(None) if rows is None else np.asarray(rows)
        lengths, starts = self.lengths[at, None], self._starts[at, None]
        width = padded_width(int(lengths.max()), device, most=int(self.lengths.max()))
        steps = np.arange(width) - (width - lengths) * self.pads_left
        present = (steps >= 0) & (steps < lengths)
        arrays = {
            name: np.where(
                present, flat.take(starts + steps, mode="clip"), self.fillers.get(name, 0)
            )
            for name, flat in self.values.items()
        }
        arrays["attention_mask"] = present.astype(np.int64)
        return to_device({name: torch.from_numpy(array) for name, array in arrays.items()}, device)


class BatchTokenizer:
    """Gives what a Hugging Face tokenizer gives, without offsets. Threads may share it.

    With `sides` it adds which text of a pair each token is from: 0, 1, or -1 for neither.
    """

    def __init__(self, tokenizer: Any, max_length: int, sides: bool = False) -> None:
        self._tokenizer, self._max_length = tokenizer, max_length
        self._fields = {"input_ids": "ids"}
        if "token_type_ids" in tokenizer.model_input_names:
            self._fields["token_type_ids"] = "type_ids"
        if sides:
            self._fields["sides"] = "sequence_ids"
        self._fast = copy.deepcopy(getattr(tokenizer, "backend_tokenizer", None))
        if self._fast:
            self._fast.no_padding()
            self._fast.enable_truncation(max_length, direction=tokenizer.truncation_side)
            self._fast.encode_special_tokens = tokenizer.split_special_tokens

    def __call__(self, texts: Sequence[str], seconds: Sequence[str] | None = None) -> Tokens:
        if self._fast:
            given = texts if seconds is None else zip(texts, seconds, strict=True)
            encodings = self._fast.encode_batch_fast(list(given))
            lists = {
                name: list(map(attrgetter(own), encodings)) for name, own in self._fields.items()
            }
        else:  # one that is written in Python
            lists = self._tokenizer(texts, seconds, truncation=True, max_length=self._max_length)
        lengths = np.fromiter(map(len, lists["input_ids"]), np.int64, len(texts))
        full = np.flatnonzero(lengths == self._max_length)
        cut = sum(bool(encodings[row].overflowing) for row in full) if self._fast else len(full)
        values = {name: _flat(lists[name], int(lengths.sum()), name) for name in self._fields}
        fillers = {
            "input_ids": self._tokenizer.pad_token_id or 0,
            "token_type_ids": self._tokenizer.pad_token_type_id,
            "sides": -1,
        }
        return Tokens(values, lengths, fillers, self._tokenizer.padding_side == "left", cut)


def _flat(lists: list[list[int]], count: int, name: str) -> Integers:
    if name == "sides":  # None becomes NaN
        sides = np.array(list(chain.from_iterable(lists)), np.float32)
        return np.nan_to_num(sides, nan=-1).astype(np.int64)
    return np.fromiter(chain.from_iterable(lists), np.int64, count)


def score_texts(
    tokenize: Callable[[list[str], list[str] | None], Tokens],
    texts: Sequence[str],
    seconds: Sequence[str] | None,
    forward: Callable[[dict[str, Tensor]], Tensor],
    device: torch.device,
    report: Callable[[int, int], None] | None = None,
) -> Tensor:
    """`forward` of each text or pair, in their order, on the CPU. There must be at least one.

    They go in runs of like length, and a thread tokenises the next run while the model works.
    """
    columns = [np.array(side, object) for side in (texts, seconds) if side is not None]
    order = np.arange(len(texts))
    if len(texts) > _TEXTS_AT_ONCE:
        sizes = sum(np.fromiter(map(len, side), np.int64) for side in columns)
        order = np.argsort(sizes, kind="stable")
    runs = np.array_split(order, -(-len(order) // _TEXTS_AT_ONCE))

    def tokens_of(run: Integers) -> Tokens:
        first, *second = (side[run].tolist() for side in columns)
        return tokenize(first, second[0] if second else None)

    def scores_of(tokens: Tokens, before: int) -> Tensor:
        return score_by_length(
            tokens.lengths,
            lambda rows: tokens.padded(device, rows),
            forward,
            device,
            (lambda done, _: report(before + done, len(texts))) if report else None,
        )

    results: list[Tensor] = []
    tokens = tokens_of(runs[0])
    with ThreadPoolExecutor(1) as helper:
        for run in runs[1:]:
            coming = helper.submit(tokens_of, run)
            results.append(scores_of(tokens, sum(map(len, results))))
            tokens = coming.result()
    results.append(scores_of(tokens, sum(map(len, results))))
    return torch.cat(results)[torch.from_numpy(order.argsort())]
