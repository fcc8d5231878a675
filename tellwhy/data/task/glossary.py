"""The `glossary` key of a task: what the user's own words mean for their table."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StringConstraints,
    model_validator,
)

from tellwhy.data.io.yaml_files import Lines, Settings
from tellwhy.errors import TellwhyError

MAX_ENTRIES = 1000

Phrase = Annotated[
    str,
    BeforeValidator(lambda value: str(value) if isinstance(value, bool) else value),
    StringConstraints(strip_whitespace=True, min_length=1),
]


@dataclass(frozen=True)
class _Origin:
    """Where a glossary was written. Two glossaries are equal wherever that was."""

    file: str = field(default="", compare=False)
    lines: Lines = field(default_factory=dict, compare=False)


class Glossary(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    rows: list[Phrase] = Field(default=[], max_length=MAX_ENTRIES)
    words: dict[Phrase, Phrase] = Field(default={}, max_length=MAX_ENTRIES)
    units: dict[Phrase, Phrase] = {}  # noqa: RUF012
    types: dict[Phrase, Literal["number", "date", "text"]] = {}  # noqa: RUF012
    order: dict[Phrase, Annotated[list[Phrase], Field(min_length=2)]] = {}  # noqa: RUF012
    _origin: _Origin = PrivateAttr(_Origin())

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, content: Any) -> Any:
        """A key may have nothing under it yet, and one name for the rows needs no list."""
        if not isinstance(content, dict | None):
            return content
        given = {key: value for key, value in (content or {}).items() if value is not None}
        return given | {"rows": [given["rows"]]} if isinstance(given.get("rows"), str) else given

    def written_in(self, file: str, lines: Lines) -> None:
        """Remembers the lines of the task file, as most mistakes only show beside a table."""
        self._origin = _Origin(file, lines)

    def error(self, section: str, key: str, problem: str) -> TellwhyError:
        """An error that quotes one entry, and gives its line if it came from a file."""
        if section == "rows":
            entry, step = f"rows: {key}", str(self.rows.index(key))
        else:
            value = getattr(self, section)[key]
            shown = value if isinstance(value, str) else f"[{', '.join(value)}]"
            entry, step = f"{key}: {shown}", key
        lines = self._origin.lines
        line = lines.get(("glossary", section, step)) or lines.get(("glossary", section))
        place = f"{self._origin.file}, line {line}, glossary" if line else "Glossary"
        return TellwhyError(f"{place} entry '{entry[:200]}': {problem}")
