"""A file that is only added to, on a disk or in S3. Processes may add at the same time."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from tellwhy.data.storage import versions
from tellwhy.data.storage.places import Place, is_uri
from tellwhy.errors import TellwhyError


def growing_file(location: str | Path) -> "DiskFile | StoredFile":
    if not is_uri(location):
        return DiskFile(Path(location))
    place = Place.at(location)
    return DiskFile(Path(place.path)) if place.is_local else StoredFile(place)


class DiskFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    def append(self, content: bytes) -> None:
        with self.path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def read(self, start: int) -> bytes:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(start)
            return file.read()
        return b""

    def stamp(self) -> tuple[int, ...]:
        """Changes when the file does, and is empty if there is none."""
        with suppress(OSError):
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns
        return ()


class StoredFile:
    """Storage cannot append, so the file is written anew, unless another writer came first."""

    def __init__(self, path: Place) -> None:
        if not versions.is_conditional(path):
            raise TellwhyError(
                f"Two writers could overwrite each other in {path}. Use s3://, or a folder that "
                "is mounted."
            )
        self.path = path
        self._waiting: list[bytes] = []
        self._writing = threading.Lock()

    def append(self, content: bytes) -> None:
        """One write takes along what other threads have added since the last."""
        self._waiting.append(content)
        with self._writing:
            if taken := self._waiting[:]:
                self._add(b"".join(taken))
                del self._waiting[: len(taken)]

    def _add(self, content: bytes) -> None:
        while True:
            found, version = versions.read_versioned(self.path) or (b"", None)
            if version and content in found:  # a write went through, and its reply was lost
                return
            if versions.write_if(self.path, found + content, version):
                return

    def read(self, start: int) -> bytes:
        found = versions.read_versioned(self.path)
        return found[0][start:] if found else b""

    def stamp(self) -> tuple[int, ...]:
        found = self.path.filesystem.get_file_info(self.path.path)
        return (found.size, found.mtime_ns) if found.is_file else ()
