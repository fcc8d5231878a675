"""Feeding a model batches of like length. Needs nothing but torch."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

from tellwhy.models.precision import scoring

Content = TypeVar("Content")

_CPU_TOKENS_PER_BATCH = 768
_GPU_TOKENS_PER_BATCH = 32768


def by_length(lengths: Sequence[int], device: torch.device) -> Iterator[list[int]]:
    """Positions in batches of like length, each padding to a bounded number of tokens."""
    budget = _GPU_TOKENS_PER_BATCH if device.type == "cuda" else _CPU_TOKENS_PER_BATCH
    batch: list[int] = []
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[position] > budget:
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def to_device(content: Content, device: torch.device) -> Content:
    """Every tensor in it. From pinned memory, the copy overlaps with what the GPU is doing."""
    if device.type != "cuda":
        return content
    with torch.cuda.device(device):  # a new thread starts on GPU 0, and would take memory there
        return tree_map_only(
            Tensor, lambda tensor: tensor.pin_memory().to(device, non_blocking=True), content
        )


def score_by_length(
    lengths: Sequence[int],
    prepare: Callable[[list[int]], Any],
    forward: Callable[[Any], Tensor],
    device: torch.device,
    report: Callable[[int, int], None] | None = None,
) -> Tensor:
    """`forward` of each item, in their order, on the CPU. There must be at least one.

    A thread prepares the next batch meanwhile. Results stay on the device until the end, as
    fetching each would make the CPU wait for it.
    """
    batches = list(by_length(lengths, device))
    results, done = [], 0
    with ThreadPoolExecutor(1) as helper, scoring(device):
        coming = helper.submit(prepare, batches[0])
        for number, batch in enumerate(batches, 1):
            content = coming.result()
            if number < len(batches):
                coming = helper.submit(prepare, batches[number])
            results.append(forward(content).float())
            done += len(batch)
            if report:
                report(done, len(lengths))
    order = torch.tensor([position for batch in batches for position in batch])
    return torch.cat(results).cpu()[order.argsort()]
