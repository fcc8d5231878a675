"""Whether this process runs its models in bf16.

A GPU that has it does. So does a CPU that has it, in a training run. Labelling on a CPU stays in
fp32 unless asked, as bf16 lets a probability's second decimal depend on the rows beside it.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import torch

VARIABLE = "TELLWHY_BF16"


def has_bf16(device: torch.device) -> bool:
    """In hardware: emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def choose_bf16(wanted: bool) -> None:
    """For the rest of this process."""
    os.environ[VARIABLE] = str(int(wanted))


def uses_bf16(device: torch.device) -> bool:
    if chosen := os.environ.get(VARIABLE):
        return chosen != "0"
    return device.type == "cuda" and has_bf16(device)


@contextmanager
def scoring(device: torch.device) -> Iterator[None]:
    """No gradients. Not inference mode, under which autocast converts the weights at every call."""
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device)):
        yield
