"""Whether this process runs its models in bf16.

A GPU that has it does. So does a CPU that has it, in a training run. Labelling on a CPU stays in
fp32 unless asked, as bf16 lets a probability's second decimal depend on the rows beside it.
"""

import copy
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import torch
from torch import nn

VARIABLE = "TELLWHY_BF16"

Model = TypeVar("Model", bound=nn.Module)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware has bf16. Emulated, it is slower than fp32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def choose_bf16(wanted: bool) -> None:
    """Sets whether models run in bf16, for the rest of this process."""
    os.environ[VARIABLE] = str(int(wanted))


def uses_bf16(device: torch.device) -> bool:
    if chosen := os.environ.get(VARIABLE):
        return chosen != "0"
    return device.type == "cuda" and has_bf16(device)


def avoid_cudnn_attention(device: torch.device) -> None:
    """cuDNN plans anew for each shape, and batches by length keep making new shapes."""
    if device.type == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)


def for_labelling(model: Model) -> Model:
    """On a GPU, a copy whose transformer has bf16 weights. Do not train or save it."""
    device = next(model.parameters()).device
    return in_bf16(model) if device.type != "cpu" and uses_bf16(device) else model


def in_bf16(model: Model) -> Model:
    """Returns a bf16 copy, to run within `scoring`. Buffers and heads stay in fp32."""
    weights = _transformer_in(model).parameters()
    model = copy.deepcopy(
        model, {id(w): nn.Parameter(w.detach().bfloat16(), False) for w in weights}
    )
    # Autocast would take each normalisation to fp32 and back.
    backbone = _transformer_in(model)
    backbone.register_forward_pre_hook(lambda module, _: _set_autocast(module, False))
    backbone.register_forward_hook(lambda module, *_: _set_autocast(module, True), always_call=True)
    return model


def _transformer_in(model: nn.Module) -> nn.Module:
    from transformers import PreTrainedModel

    return next(module for module in model.modules() if isinstance(module, PreTrainedModel))


def _set_autocast(module: Any, enabled: bool) -> None:
    torch.set_autocast_enabled(module.device.type, enabled)


@contextmanager
def scoring(device: torch.device) -> Iterator[None]:
    """No gradients. Not inference mode, under which autocast converts the weights at every call."""
    avoid_cudnn_attention(device)
    with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=uses_bf16(device)):
        yield
