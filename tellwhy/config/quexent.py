"""The keys of a QuExEnt run file."""

from typing import Literal, Self

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from tellwhy.config.common import (
    DEFAULT_NLI_MODEL,
    Answered,
    Location,
    ModelName,
    Read,
    Run,
    Training,
)
from tellwhy.data.datasets.synthetic import SyntheticSettings
from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.task.definition import Tag


class Form(Settings):
    """How a model turns a row and explanations into label scores. Saved with the model."""

    variant: Literal["quexent", "exent", "no-explanations", "concatenated"] = "quexent"
    reading: Literal["exact", "neural"] = "exact"
    pairs: Literal["focused", "paper"] = "focused"
    aggregation: Literal["attention", "mean"] = "attention"
    scale: Literal["everyday", "clues"] | None = None

    @property
    def is_exact(self) -> bool:
        return self.variant == "quexent" and self.reading == "exact"

    @property
    def entails(self) -> bool:
        return self.variant in ("quexent", "exent")

    @property
    def attends(self) -> bool:
        return self.variant == "quexent" and not self.is_exact and self.aggregation == "attention"


class Quantifiers(Settings):
    values: Literal["fixed", "predefined", "scratch", "ordinal"] = "predefined"
    learning_rate: PositiveFloat = 0.02
    ranking_weight: NonNegativeFloat = 0.1


class Stage(Settings):
    name: str | None = None
    task: Location | None = None
    train: Location | None = None
    validation: Location | None = None
    tasks: list[Location] = []  # noqa: RUF012
    where: dict[Tag, Tag | list[Tag]] = {}  # noqa: RUF012
    synthetic: SyntheticSettings | None = None
    rows_per_task: PositiveInt | None = None
    freeze_quantifiers: bool = False
    training: Training = Training()

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        if (self.task is None) != (self.train is None) or (self.validation and not self.task):
            raise ValueError("'task' and 'train' go together. Give both.")
        if not (self.task or self.tasks or self.synthetic):
            raise ValueError("give it rows with 'task' and 'train', 'tasks' or 'synthetic'.")
        return self


class QuexentRun(Run, Form, Answered):
    method: Literal["quexent"]
    recipe: Literal["quick", "thorough"] = "thorough"
    model: ModelName = DEFAULT_NLI_MODEL
    quantifiers: Quantifiers = Quantifiers()
    training: Training = Training()
    validation_rows: PositiveInt = 200
    task: Location | None = None
    train: Location | None = None
    validation: Location | None = None
    read: Read = Read()
    stages: list[Stage] = []  # noqa: RUF012

    @model_validator(mode="after")
    def _check_data(self) -> Self:
        if (self.train or self.validation) and not self.task:
            raise ValueError("'task' and 'train' go together. Give both.")
        if self.task and not (self.train or self.pool):
            raise ValueError(
                "'task' and 'train' go together. Give both, or a 'pool' whose rows you answer."
            )
        if self.pool and not self.task:
            raise ValueError("'pool' holds rows of the run's own task. Give 'task' too.")
        if self.recipe == "quick" and self.stages:
            raise ValueError("the 'quick' recipe only weighs one task's rules. Leave out 'stages'.")
        if not (self.task or self.stages):
            raise ValueError("there is nothing to train on. Give 'task' and 'train', or 'stages'.")
        return self

    @property
    def form(self) -> Form:
        return Form(**self.model_dump(include=set(Form.model_fields)))

    @property
    def curriculum(self) -> list[Stage]:
        """The stages, then the run's own task; each with its name and whole training settings."""
        stages = list(self.stages)
        if self.task:  # unlike another stage, it may have answers in place of `train`
            own = self.model_dump(include={"task", "train", "validation"})
            stages.append(Stage.model_construct(**own))
        return [
            stage.model_copy(
                update={
                    "name": stage.name or f"stage {number}",
                    "training": self.training.model_copy(
                        update=stage.training.model_dump(exclude_unset=True)
                    ),
                }
            )
            for number, stage in enumerate(stages, 1)
        ]
