"""The keys of an ELV or ELV-EST run file. A recipe changes some of their defaults."""

from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from tellwhy.config.common import (
    SENTENCE_BERT,
    Answered,
    Location,
    ModelName,
    Read,
    Run,
    Share,
    Trained,
    Training,
)
from tellwhy.data.io.yaml_files import Settings


class Predictor(Trained):
    model: ModelName = SENTENCE_BERT
    form: Literal["stacked", "linear", "paper"] = "stacked"
    entailment: bool | None = None
    nli_model: ModelName = "cross-encoder/nli-deberta-v3-small"
    calibrate: bool = True
    reads_explanations: bool = True
    training: Training = Training.by_default(
        learning_rate=1e-4,
        head_learning_rate=2e-3,
        batch_size=32,
        accumulation=2,
        epochs=2,
        frozen_layers=0,
    )


class Linear(Trained):
    """The predictor in its linear form."""

    penalty: PositiveFloat = 0.06
    words: bool | None = None
    training: Training = Training.by_default(
        head_learning_rate=0.2, weight_decay=0, batch_size=256, steps=120
    )


class GeneratorSettings(Trained):
    train: bool | None = None
    model: ModelName = "google/flan-t5-small"
    initial_steps: PositiveInt = 50
    max_new_tokens: PositiveInt = 48
    grounded: bool = True
    training: Training = Training.by_default(learning_rate=7e-4, batch_size=8, frozen_layers=0)


class Retrieval(Settings):
    model: ModelName = SENTENCE_BERT
    neighbours: Annotated[int, Field(ge=1, le=1024)] = 10
    by: Literal["focus", "text"] = "focus"


class Explanations(Settings):
    use: bool = True
    limit: PositiveInt | None = None
    corrupt: Share = 0.0
    keep_originals: bool = False
    quote_rows: bool = False


class EmSettings(Settings):
    iterations: PositiveInt = 2
    patience: PositiveInt = 1
    e_step: bool = True
    e_step_rows: PositiveInt | None = 128
    prior_temperature: PositiveFloat = 0.1
    drop_generated: Share = 0.7


class SelfTraining(Settings):
    threshold: Share = 0.5
    rounds: PositiveInt = 2
    patience: PositiveInt = 2
    iterations: PositiveInt = 1
    cap: PositiveInt | None = 1200
    share: Annotated[float, Field(gt=0, le=1)] | None = None
    relabel: bool = False
    balance: bool = True
    soft: bool = True
    screen: ModelName | None = None
    screen_margin: Share = 0.15


class ElvRun(Run, Answered):
    method: Literal["elv", "elv-est"]
    recipe: Literal["quick", "thorough", "paper"] = "quick"
    task: Location
    explained: Location | None = None
    train: Location | None = None
    validation: Location | None = None
    hold_out: bool | None = None
    read: Read = Read()
    actors_per_gpu: PositiveInt = 1
    predictor: Predictor = Predictor()
    linear: Linear = Linear()
    generator: GeneratorSettings = GeneratorSettings()
    retrieval: Retrieval = Retrieval()
    explanations: Explanations = Explanations()
    em: EmSettings = EmSettings()
    self_training: SelfTraining = SelfTraining()

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        if self.method == "elv" and not (self.explained or self.train):
            raise ValueError(
                "there is nothing to train on. Give 'explained', 'train' or both, "
                "or use elv-est with a 'pool' of unlabelled rows."
            )
        if self.method == "elv-est" and not self.pool:
            raise ValueError("elv-est needs a 'pool' of unlabelled rows. Add one, or use elv.")
        return self

    @property
    def predictor_training(self) -> Training:
        return (self.linear if self.predictor.form == "linear" else self.predictor).training

    @property
    def largest_batch(self) -> int:
        return max(self.predictor_training.batch_size, self.generator.training.batch_size)
