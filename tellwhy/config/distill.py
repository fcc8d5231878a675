"""The settings of `tellwhy distill`."""

from pydantic import PositiveInt

from tellwhy.config.common import SENTENCE_BERT, ModelName, Run, Trained, Training


class DistillRun(Run, Trained):
    model: ModelName = SENTENCE_BERT
    rows: PositiveInt = 200_000
    training: Training = Training(
        learning_rate=1e-4, head_learning_rate=2e-3, batch_size=32, epochs=4, frozen_layers=0
    )
