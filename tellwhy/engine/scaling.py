"""Wider steps for more workers, as a batch that fills one card leaves eight waiting."""

import math

from tellwhy.config.common import Training

_LEAST_STEPS = 1000  # a fit learns less from fewer, and is soon done anyway


def steps_of(training: Training, steps_per_epoch: int) -> int:
    steps = training.steps or training.epochs * steps_per_epoch
    return min(steps, training.max_steps or steps)


def batches_per_step(training: Training, batches: int, workers: int) -> int:
    """One for each worker, unless the run sets the batch or the steps. An epoch has `batches`."""
    if training.steps or "batch_size" in training.model_fields_set:
        return 1
    return max(1, min(workers, training.batch_size, steps_of(training, batches) // _LEAST_STEPS))


def scaled(training: Training, batches: int) -> Training:
    """The same rows in fewer steps. With Adam the rates follow the root of the batch size."""
    rates = {"learning_rate", "head_learning_rate"}
    counts = {"max_steps", "validate_every"}
    return training.model_copy(
        update={"batch_size": training.batch_size * batches}
        | {key: getattr(training, key) * math.sqrt(batches) for key in rates}
        | {key: -(-steps // batches) for key in counts if (steps := getattr(training, key))}
    )
