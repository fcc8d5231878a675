"""Keeping what a command writes apart from what it reads, and from its other outputs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError


@dataclass
class _Command:
    inputs: dict[Place, str] = field(default_factory=dict)  # with the names that the user gave
    outputs: dict[str, Place] = field(default_factory=dict)  # by option and name


_command: ContextVar[_Command | None] = ContextVar("command", default=None)


@contextmanager
def guarded() -> Iterator[None]:
    """Within the block, noting a file as an output and as anything else is an error."""
    token = _command.set(_command.get() or _Command())
    try:
        yield
    finally:
        _command.reset(token)


def note_input(location: str | Path | Place, name: str | None = None) -> None:
    if command := _command.get():
        place, name = Place.at(location), name or str(location)
        command.inputs[place] = name
        for output, written in command.outputs.items():
            refuse_overwriting(output, written, name, place)


def note_output(option: str, location: str | Path) -> None:
    if command := _command.get():
        output, written = f"{option} {location}", Place.at(location)
        for place, name in command.inputs.items():
            refuse_overwriting(output, written, name, place)
        for other, place in command.outputs.items():
            if other.split()[0] != option and (_covers(written, place) or _covers(place, written)):
                raise TellwhyError(
                    f"{output} and {other} would overwrite each other. Give each its own path."
                )
        command.outputs[output] = written


def refuse_overwriting(output: str, written: Place, name: str, read: Place) -> None:
    if _covers(written, read):
        raise TellwhyError(f"{output} would overwrite the input {name}. Choose another path.")


def _covers(written: Place, other: Place) -> bool:
    """Whether `other` is `written` or lies in it."""
    if written.is_local and other.is_local:
        with suppress(OSError):  # two spellings of one file, on a disk that ignores letter case
            if Path(written.path).samefile(other.path):
                return True
        return Path(other.path).resolve().is_relative_to(written.path)
    same_store = written.scheme.partition(":")[0] == other.scheme.partition(":")[0]
    return same_store and PurePosixPath(other.path).is_relative_to(written.path)
