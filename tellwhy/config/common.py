"""The run file's keys that every method shares."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from tellwhy.config.spaces import Space
from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.yaml_files import Settings
from tellwhy.data.task.answer_log import PERSON
from tellwhy.data.task.definition import NliLabels
from tellwhy.machine import is_loopback

DEFAULT_NLI_MODEL = "cross-encoder/nli-MiniLM2-L6-H768"
ZERO_SHOT = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
SENTENCE_BERT = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_SENTENCE_BERT = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def _beside_run_file(location: str, info: ValidationInfo) -> str:
    if "://" in location or not info.context:
        return location
    return str((info.context["folder"] / Path(location).expanduser()).resolve())


def _folder_or_hub_name(name: str, info: ValidationInfo) -> str:
    path = _beside_run_file(name, info)
    return path if Path(path).exists() else name


Location = Annotated[str, Field(min_length=1), AfterValidator(_beside_run_file)]
ModelName = Annotated[str, Field(min_length=1), AfterValidator(_folder_or_hub_name)]
Share = Annotated[float, Field(ge=0, le=1)]


class Training(Settings):
    learning_rate: PositiveFloat = 3e-5
    head_learning_rate: PositiveFloat = 1e-3
    weight_decay: NonNegativeFloat = 0.01
    batch_size: PositiveInt = 16
    accumulation: PositiveInt = 1
    epochs: PositiveInt = 1
    steps: PositiveInt | None = None
    max_steps: PositiveInt | None = None
    warmup: Share = 0.1
    frozen_layers: NonNegativeInt | None = None
    validate_every: PositiveInt | None = None
    patience: PositiveInt | None = None
    checkpoint_every: PositiveInt | None = None

    @classmethod
    def by_default(cls, **values: Any) -> Self:
        """Defaults that count as unset, so that a recipe may still replace them."""
        return cls.model_construct(set(), **values)


class Trained(Settings):
    """Settings with a `training` that has defaults of its own."""

    @field_validator("training", mode="wrap", check_fields=False)
    @classmethod
    def _over_own_defaults(cls, given: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        """Setting one training key must not reset the others to the general defaults."""
        if not isinstance(given, dict):
            return handler(given)
        stated = handler(given).model_dump(exclude_unset=True)
        default = cls.model_fields["training"].default
        if "epochs" in stated and default.steps:  # which would overrule them
            stated.setdefault("steps", None)
        return default.model_copy(update=stated)


class DeepSpeed(Settings):
    zero_stage: Annotated[int, Field(ge=0, le=3)] = 0
    bf16: bool | None = None
    offload: bool = False
    gradient_checkpointing: bool = False

    @model_validator(mode="after")
    def _check_offload(self) -> Self:
        if self.offload and not self.zero_stage:
            raise ValueError("deepspeed.offload needs deepspeed.zero_stage 1, 2 or 3.")
        return self


class Read(ReadOptions):
    rejects: Location | None = None


class Tune(Settings):
    trials: PositiveInt = 12
    space: Space | Location | None = None
    concurrent: PositiveInt | None = None
    grace: PositiveInt = 1


class Teacher(Settings):
    """An LLM behind an OpenAI-style API, which answers rows of the pool."""

    model: Annotated[str, Field(min_length=1)]
    url: str
    rows: PositiveInt = 1000
    concurrency: Annotated[int, Field(ge=1, le=256)] = 8
    options: dict[str, Any] = Field(default_factory=dict)  # they go into each request

    @field_validator("options")
    @classmethod
    def _check_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        if taken := sorted(options.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"tellwhy sets '{taken[0]}' itself. Leave it out.")
        return options

    @field_validator("model")
    @classmethod
    def _check_model(cls, model: str) -> str:
        if model == PERSON:
            raise ValueError(f"'{PERSON}' marks your own answers. Serve it under another name.")
        return model

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        """The messages do not repeat the URL, which may hold a password."""
        if any(mark in url for mark in "@?#"):  # a run's settings are copied into best.yaml
            raise ValueError(
                "it may hold no user, password or query. Put the key in the environment variable "
                "OPENAI_API_KEY."
            )
        if not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?(/\S*)?", url):
            raise ValueError("give the API's address, such as http://127.0.0.1:8080/v1.")
        return url

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def is_on_this_machine(self) -> bool:
        name = urlsplit(self.url).hostname or ""
        return is_loopback(name) or name in ("0.0.0.0", "::")  # as servers print their address


class Answered(Settings):
    """The keys of a run that learns from a person's or a teacher's answers."""

    pool: Location | None = None
    answers: Location | None = None  # by default, the file beside the run file
    teacher: Teacher | None = None


class Run(Settings):
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 42
    workers: PositiveInt | None = None
    gpus: NonNegativeInt | None = None
    restarts: NonNegativeInt = 2
    deepspeed: DeepSpeed = DeepSpeed()
    tune: Tune = Tune()
    max_length: Annotated[int, Field(ge=16)] = 128
    nli_labels: NliLabels | None = None

    @property
    def largest_batch(self) -> int | None:
        """Of any model that the run trains. Workers beyond that many would never get a row."""
        return max((training.batch_size for training in _trainings_in(self)), default=None)


def _trainings_in(settings: object) -> Iterator[Training]:
    if isinstance(settings, Training):
        yield settings
    elif isinstance(settings, Settings | list | tuple):
        for inner in vars(settings).values() if isinstance(settings, Settings) else settings:
            yield from _trainings_in(inner)
