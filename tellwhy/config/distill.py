"""The settings of `tellwhy distill`."""

from pydantic import NonNegativeInt, PositiveInt

from tellwhy.config.common import SENTENCE_BERT, ModelName, Run, Trained, Training


class DistillRun(Run, Trained):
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
