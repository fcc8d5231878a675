"""The settings of `tellwhy distill`."""

from typing import ClassVar, Literal

from pydantic import NonNegativeInt, PositiveInt

from tellwhy.config.common import SENTENCE_BERT, ModelName, Run, Trained, Training

# Which means of the tokens' vectors a student's head gets. `sides` is that of model format 1.
Pooling = Literal["anchors", "sides"]


class DistillRun(Run, Trained):
    pooling: ClassVar[Pooling] = "anchors"
    model: ModelName = SENTENCE_BERT
    rows: PositiveInt = 200_000
    variants: NonNegativeInt = 4000
    training: Training = Training.by_default(
        learning_rate=1.5e-4,
        head_learning_rate=2e-3,
        batch_size=32,
        accumulation=3,
        epochs=3,
        frozen_layers=0,
    )
