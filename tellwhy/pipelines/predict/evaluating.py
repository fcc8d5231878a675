"""Scoring a model on rows that hold their true labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tellwhy.data.io.reading import Source
from tellwhy.data.task.label_space import Choices, Floats, LabelSpace, label_space
from tellwhy.data.task.targets import true_labels, warn_of_unanswered, with_target
from tellwhy.engine.inference import map_source
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Model
from tellwhy.models.results import choices_in, probabilities_in
from tellwhy.pipelines.predict.predicting import LabelBatch
from tellwhy.pipelines.predict.scores import summary


@dataclass(frozen=True)
class Evaluation:
    """The arrays have an entry for each of the source's rows."""

    model: Model
    source: Source
    truth: Choices
    choices: Choices
    confidence: Floats
    probabilities: Floats | None  # kept only where each label is a decision of its own

    @property
    def space(self) -> LabelSpace:
        return label_space(self.model.task)

    def summary(self) -> dict[str, Any]:
        return summary(self.model.task, self.truth, self.choices)


def evaluate(opened: OpenModel, source: Source, workers: int | None = None) -> dict[str, Any]:
    return examine(opened, source, workers).summary()


def examine(opened: OpenModel, source: Source, workers: int | None = None) -> Evaluation:
    task = opened.task
    source = with_target(source, task)
    truth = true_labels(source, task)
    model = opened.model_for(source.batches)
    choices, confidence, probabilities = [], [], []
    for _, result in map_source(LabelBatch(model, [opened.location]), source, workers):
        choices.append(choices_in(task, result))
        confidence.append(result["confidence"].to_numpy())
        if task.multi_label:
            probabilities.append(probabilities_in(task, result).astype(np.float32))
    warn_of_unanswered(truth, task, source.name, "are not scored")
    return Evaluation(
        model,
        source,
        truth,
        np.concatenate(choices),
        np.concatenate(confidence),
        np.concatenate(probabilities) if probabilities else None,
    )
