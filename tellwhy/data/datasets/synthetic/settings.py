"""Which synthetic tasks to make, and how large."""

import math
from typing import Annotated, Any, Self

from pydantic import Field, field_validator, model_validator

from tellwhy.data.datasets.synthetic.complexity import (
    CLASSES,
    COMPLEXITIES,
    NEGATIONS,
    STRUCTURES,
    Classes,
    Complexity,
    Negation,
    Structure,
)
from tellwhy.data.io.yaml_files import Settings

Share = Annotated[float, Field(ge=0, le=1)]


class SyntheticSettings(Settings):
    seed: int = Field(default=0, ge=0)
    tasks: int = Field(default=1, ge=1)  # of each complexity
    rows: int = Field(default=200, ge=10, le=1_000_000)  # in each task
    coverage: tuple[Share, Share] = (0.5, 0.6)  # share of rows for which some condition holds
    classes: tuple[Classes, ...] = CLASSES
    negation: tuple[Negation, ...] = NEGATIONS
    structure: tuple[Structure, ...] = STRUCTURES
    quantified: tuple[bool, ...] = (False, True)

    @field_validator("classes", "negation", "structure", "quantified", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return [value]
        if not value:
            raise ValueError("an empty list selects no task. Leave the key out to have all.")
        return value

    @field_validator("coverage", mode="before")
    @classmethod
    def _share_or_range(cls, value: Any) -> Any:
        return (value, value) if isinstance(value, int | float) else value

    @model_validator(mode="after")
    def _check_coverage(self) -> Self:
        low, high = self.coverage
        if low > high:
            raise ValueError(f"coverage goes from low to high: write [{high}, {low}].")
        if not self.covered_rows:
            raise ValueError(
                f"no number of {self.rows} rows gives a coverage from {low} to {high}. "
                "Widen the range, or ask for more rows."
            )
        return self

    @property
    def covered_rows(self) -> range:
        """The numbers of covered rows that land in the range asked for."""
        low, high = (round(share * self.rows, 6) for share in self.coverage)
        return range(math.ceil(low), math.floor(high) + 1)

    @property
    def complexities(self) -> list[Complexity]:
        return [
            complexity
            for complexity in COMPLEXITIES
            if complexity.classes in self.classes
            and complexity.negation in self.negation
            and complexity.structure in self.structure
            and complexity.quantified in self.quantified
        ]
