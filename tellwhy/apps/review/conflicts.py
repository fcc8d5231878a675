"""How the page notices a change that another tab or program has made."""

from pathlib import Path

from tellwhy.errors import TellwhyError


class Conflict(TellwhyError):
    """What a tab wants to change is no longer as that tab last saw it."""


def stamp(path: Path) -> tuple[int, int] | None:
    """A value that differs once the file has been written to."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
