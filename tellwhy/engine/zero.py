"""A DeepSpeed engine around a trainable model. The only file that imports DeepSpeed."""

import copy
import logging
import os
import sys
from typing import Any

import torch
from torch import Tensor, nn

from tellwhy.config.common import DeepSpeed, Training
from tellwhy.models.precision import uses_bf16
from tellwhy.models.trainable import Batch, Trainable

_BUCKET = 20_000_000  # elements; DeepSpeed's 5e8 would take 2 GB whatever the model's size


class _Loss(nn.Module):
    def __init__(self, model: Trainable) -> None:
        super().__init__()
        self.model = model

    def forward(self, batch: Batch) -> Tensor:
        return self.model.loss(batch)


class Engine:
    """Trains its own copy of the model.

    The original stays whole on every worker, so scoring and generating need no care for ZeRO's
    partitions, and a later engine finds no hooks of this one on it.
    """

    def __init__(
        self,
        model: Trainable,
        training: Training,
        settings: DeepSpeed,
        device: torch.device,
        workers: int,
    ) -> None:
        self._deepspeed = _import_deepspeed(device)
        self._model = copy.deepcopy(model).train()
        self._model.freeze(training.frozen_layers)
        if settings.gradient_checkpointing:
            self._model.checkpoint_activations()
        groups = self._model.parameter_groups(training)
        # Ours, because an optimiser named in the config is compiled on first use.
        self._optimizer = torch.optim.AdamW(groups, fused=True)
        self._peak_rates = [group["lr"] for group in groups]
        self._engine, *_ = self._deepspeed.initialize(
            model=_Loss(self._model),
            optimizer=self._optimizer,
            config=_config(training, settings, device, workers),
        )
        # A lone worker would copy every gradient to average it with itself.
        self._engine.enable_backward_allreduce = workers > 1 or settings.zero_stage > 0
        self._stage = settings.zero_stage
        self.is_partitioned = settings.zero_stage > 0  # else every worker has the same moments
        self.layout = [workers, settings.zero_stage, settings.offload]

    def set_rate(self, share_of_peak: float) -> None:
        for group, peak in zip(self._engine.optimizer.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * share_of_peak

    def learn(self, batch: Batch, scale: float) -> float:
        """One micro-batch; the last of a step updates the weights. Returns the summed loss."""
        loss = self._engine(batch)
        self._engine.backward(loss * scale)
        self._engine.step()
        return loss.item()

    def weights(self) -> dict[str, Tensor]:
        """The trained parameters, whole, on the CPU. All workers must call this together."""
        weights = {}
        for name, parameter in self._model.named_parameters():
            if parameter.requires_grad:
                with self._deepspeed.zero.GatheredParameters([parameter]):
                    weights[name] = parameter.detach().to("cpu", copy=True)
        return weights

    def moments(self) -> dict[str, Tensor]:
        """This worker's part of the optimiser's state.

        DeepSpeed's own checkpoint is a pickle, and would repeat the weights once or twice.
        """
        return {
            f"{number}.{name}": value
            for number, parameter in enumerate(self._updated())
            for name, value in self._optimizer.state.get(parameter, {}).items()
        }

    def restore(self, moments: dict[str, Tensor]) -> None:
        updated = self._updated()
        for key, value in moments.items():
            number, name = key.split(".")
            parameter = updated[int(number)]
            self._optimizer.state[parameter][name] = value.to(parameter.device, copy=True)

    def _updated(self) -> list[Tensor]:
        """What the optimiser steps: the parameters, or under ZeRO this worker's flat slices."""
        if self._stage == 3:  # which lends them to the optimiser only during a step
            return self._engine.optimizer.fp32_partitioned_groups_flat
        return [each for group in self._optimizer.param_groups for each in group["params"]]

    def close(self) -> None:
        self._engine.destroy()


def accelerator(device: torch.device) -> str:
    """The kind of device that DeepSpeed would use, and its way of communicating."""
    found = _import_deepspeed(device).get_accelerator()
    return f"{found.device_name()}, over {'NCCL' if device.type == 'cuda' else 'gloo'}"


def forget_process_group() -> None:
    """Call this before the group is destroyed: DeepSpeed would go on using it in the next one."""
    if deepspeed := sys.modules.get("deepspeed"):
        deepspeed.comm.comm.cdb = deepspeed.utils.groups._WORLD_GROUP = None


def _import_deepspeed(device: torch.device) -> Any:
    os.environ["DS_ACCELERATOR"] = device.type
    if device.type == "cuda":
        # DeepSpeed takes this for the device's index, and Ray may have given us another.
        os.environ["LOCAL_RANK"] = str(device.index or 0)
    logging.getLogger("DeepSpeed").disabled = True  # it writes to stdout, among our results
    import deepspeed

    # With no op marked compatible, nothing is probed or compiled: users may have no compiler.
    deepspeed.ops.__compatible_ops__ = {}
    return deepspeed


def _config(
    training: Training, settings: DeepSpeed, device: torch.device, workers: int
) -> dict[str, Any]:
    zero: dict[str, Any] = {
        "stage": settings.zero_stage,
        "reduce_bucket_size": _BUCKET,
        "allgather_bucket_size": _BUCKET,
    }
    if settings.offload:
        offload = {"device": "cpu", "pin_memory": device.type == "cuda"}
        zero["offload_optimizer"] = offload
        if settings.zero_stage == 3:
            zero["offload_param"] = offload
    bf16 = uses_bf16(device) if settings.bf16 is None else settings.bf16
    return {
        "train_micro_batch_size_per_gpu": max(
            1, training.batch_size // (workers * training.accumulation)
        ),
        "gradient_accumulation_steps": training.accumulation,
        "gradient_clipping": 1.0,
        "zero_optimization": zero,
        "zero_force_ds_cpu_optimizer": False,
        # Autocast keeps fp32 weights; in bf16 the quantifiers' small updates would vanish.
        "torch_autocast": {"enabled": bf16, "dtype": "bfloat16"},
    }
