"""Feeding a model batches of like length."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tellwhy.models.precision import scoring

Content = TypeVar("Content")

_CPU_TOKENS_PER_BATCH = 768
_GPU_TOKENS_PER_BATCH = 32768
_GPU_WIDTH_STEP = 8  # suits tensor cores, and leaves few shapes to choose kernels for


def padded_width(length: int, device: torch.device, most: int) -> int:
    """How many tokens to pad a batch to. `most` is a length that the model is known to take."""
    step = _GPU_WIDTH_STEP if device.type != "cpu" else 1
    return max(length, min(most, -(-length // step) * step))


def by_length(lengths: ArrayLike, device: torch.device) -> Iterator[list[int]]:
    """Positions in batches of like length, each padding to a bounded number of tokens."""
    budget, order = _CPU_TOKENS_PER_BATCH, np.argsort(lengths, kind="stable")
    widths = np.asarray(lengths)[order]
    if device.type != "cpu":
        budget, widths = _GPU_TOKENS_PER_BATCH, -(-widths // _GPU_WIDTH_STEP) * _GPU_WIDTH_STEP
    start = 0
    while start < len(order):
        coming = widths[start : start + budget // max(1, widths[start])]
        count = max(1, int((np.arange(1, len(coming) + 1) * coming <= budget).sum()))
        yield order[start : start + count].tolist()
        start += count


def to_device(content: Content, device: torch.device) -> Content:
    """Every tensor in it. From pinned memory, the copy overlaps with what the GPU is doing."""
    if device.type == "cpu":
        return content
    # A new thread starts on GPU 0, and would take memory there.
    with torch.get_device_module(device).device(device):
        return tree_map_only(
            Tensor, lambda tensor: tensor.pin_memory().to(device, non_blocking=True), content
        )


def score_by_length(
    lengths: ArrayLike,
    prepare: Callable[[list[int]], Any],
    forward: Callable[[Any], Tensor],
    device: torch.device,
    report: Callable[[int, int], None] | None = None,
) -> Tensor:
    """`forward` of each item, in their order, on the CPU. There must be at least one.

    For a GPU, a thread prepares the next batch meanwhile. Results stay on the device until the
    end, as fetching each would make the CPU wait for it.
    """
    batches = list(by_length(lengths, device))
    order = np.concatenate(batches)
    results, done = [], 0
    with scoring(device):
        for batch, content in zip(batches, _one_ahead(prepare, batches, device), strict=True):
            results.append(forward(content).float())
            done += len(batch)
            if report:
                report(done, len(order))
    return torch.cat(results).cpu()[torch.from_numpy(order.argsort())]


def _one_ahead(
    prepare: Callable[[list[int]], Content], batches: list[list[int]], device: torch.device
) -> Iterator[Content]:
    if device.type == "cpu":  # the model has the cores, and a thread would only take turns
        yield from map(prepare, batches)
        return
    with ThreadPoolExecutor(1) as helper:
        content = prepare(batches[0])
        for batch in batches[1:]:
            coming = helper.submit(prepare, batch)
            yield content
            content = coming.result()
        yield content
