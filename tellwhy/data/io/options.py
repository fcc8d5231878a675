"""What a user can say about how an input was saved."""

import codecs
from pathlib import Path
from typing import Self

from pydantic import field_validator, model_validator

from tellwhy.data.io.yaml_files import Settings
from tellwhy.errors import TellwhyError

_SEPARATOR_NAMES = {
    "\\t": "\t",
    "tab": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}


class ReadOptions(Settings):
    """Whatever is left out is worked out from the file."""

    separator: str | None = None
    encoding: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None
    header_line: int | None = None
    sheet: str | int | None = None
    whole_files: bool | None = None
    rejects: str | Path | None = None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given.casefold(), given)
        if separator is not None and (len(separator) != 1 or separator in '"\r\n'):
            raise TellwhyError(
                f"--separator takes one character, such as ';', or the word tab, not {given!r}."
            )
        return separator

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.encoding is not None:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                raise TellwhyError(
                    f"--encoding {self.encoding!r} is not an encoding. "
                    "Give one such as utf-8, utf-16, windows-1252 or shift-jis."
                ) from None
        if self.decimal not in (None, ",", "."):
            raise TellwhyError(f"--decimal takes ',' or '.', not {self.decimal!r}.")
        if self.header_line is not None and self.header_line < 1:
            raise TellwhyError(f"--header-line counts from 1, so {self.header_line} is too small.")
        return self
