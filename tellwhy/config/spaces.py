"""A search space: for each dotted key of a run file, a range or a list of values."""

from typing import Self

from pydantic import model_validator

from tellwhy.data.io.yaml_files import Settings

Value = bool | int | float | str | None


class Range(Settings):
    """A range to draw a setting from. It gives whole numbers if both ends are whole."""

    low: int | float
    high: int | float
    log: bool = False

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("'low' must be below 'high', and above 0 on a log scale.")
        return self

    def __contains__(self, value: object) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high


Space = dict[str, Range | list[Value]]
