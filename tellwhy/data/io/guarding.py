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
    outputs: dict[str, tuple[Place, str]] = field(default_factory=dict)  # by option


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
        for written, output in command.outputs.values():
            if _is_same(written, place):
                raise _would_overwrite(output, name)


def note_output(option: str, location: str | Path, replaces_folder: bool = False) -> None:
    if command := _command.get():
        written, output = Place.at(location), f"{option} {location}"
        clashes = _holds if replaces_folder else _is_same
        for place, name in command.inputs.items():
            if clashes(written, place):
                raise _would_overwrite(output, name)
        for other, (place, name) in command.outputs.items():
            if other != option and clashes(written, place):
                raise TellwhyError(
                    f"{output} and {name} would overwrite each other. Give each its own path."
                )
        command.outputs[option] = written, output


def _would_overwrite(output: str, name: str) -> TellwhyError:
    return TellwhyError(f"{output} would overwrite the input {name}. Choose another path.")


def _is_same(one: Place, other: Place) -> bool:
    if one.is_local and other.is_local:
        with suppress(OSError):  # links, or two spellings on a disk that ignores letter case
            return Path(one.path).samefile(other.path)
    return (one.path, one.is_local) == (other.path, other.is_local)


def _holds(folder: Place, other: Place) -> bool:
    path = Path(other.path).resolve() if other.is_local else PurePosixPath(other.path)
    is_inside = folder.is_local == other.is_local and path.is_relative_to(folder.path)
    return is_inside or _is_same(folder, other)
