"""One input file, as it was when it was found. Reading it after a change is an error."""

import gzip
import io
import zlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO, Protocol, Self, TypeVar, cast

from pyarrow import fs

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError


@dataclass(frozen=True)
class InputFile:
    name: str  # as the user would write it
    place: Place
    size: int
    modified: int
    gzipped: bool = False  # known once the file's start has been read

    @classmethod
    def on_disk(cls, path: Path) -> Self:
        status = path.stat()
        return cls(str(path), Place(path.absolute().as_posix()), status.st_size, status.st_mtime_ns)

    @classmethod
    def in_store(cls, store: Place, info: fs.FileInfo) -> Self:
        place = replace(store, path=info.path)
        # In whole seconds, as a listing may be more exact than the answer about one file.
        return cls(cls.name_of(place), place, info.size, (info.mtime_ns or 0) // 10**9)

    @staticmethod
    def name_of(place: Place) -> str:
        """A URI without its credentials and options."""
        return f"{place.scheme.partition('://')[0]}://{place.path}"

    @property
    def path(self) -> str:
        return self.place.path

    @property
    def ending(self) -> str:
        return PurePosixPath(self.path.casefold().removesuffix(".gz")).suffix

    def stream(self) -> BinaryIO:
        """Its bytes, unpacked if they are gzipped. Use them within `reading`."""
        if self.place.is_local:
            return cast(BinaryIO, (gzip.open if self.gzipped else open)(self.path, "rb"))
        stored = self.place.filesystem.open_input_file(self.path)
        if self.gzipped:
            return cast(BinaryIO, gzip.GzipFile(fileobj=io.BufferedReader(stored, 1 << 20)))
        return stored

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns failures into messages. A change to the file explains any of them."""
        try:
            yield
        except Exception as error:
            self.check_unchanged()
            if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
                raise TellwhyError(
                    f"{self.name} is damaged or cut short. Copy or compress it again."
                ) from None
            if isinstance(error, OSError):
                raise self._unreadable(error) from None
            raise
        self.check_unchanged()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self.reading(), closing(self.stream()) as stream:
            yield stream

    def check_unchanged(self) -> None:
        try:
            if self.place.is_local:
                now = self.on_disk(Path(self.path))
            else:
                now = self.in_store(self.place, self.place.filesystem.get_file_info(self.path))
            if (now.size, now.modified) == (self.size, self.modified):
                return
        except FileNotFoundError:
            pass
        except OSError as error:
            raise self._unreadable(error) from None
        raise TellwhyError(
            f"{self.name} changed or was removed while it was being read. "
            "Run the command again once nothing else writes to it."
        ) from None

    def _unreadable(self, error: OSError) -> TellwhyError:
        return TellwhyError(f"Cannot read {self.name}: {error.strerror or error}.")


class Cursor(Protocol):
    """Reads a file forwards."""

    position: int

    @property
    def is_spent(self) -> bool:
        """Whether there is nothing to gain by keeping it open."""

    def close(self) -> None: ...


CursorT = TypeVar("CursorT", bound=Cursor)

_left_open: dict[Hashable, Any] = {}


@contextmanager
def resumed(key: Hashable, position: int, new: Callable[[], CursorT]) -> Iterator[CursorT]:
    """The cursor that this process used last, if it is for `key` and is not past `position`.

    A gzip file or a Parquet row group can only be read from its start. This way a process that
    takes its pieces in order unpacks it once.
    """
    cursor = _left_open.pop(key, None)
    if cursor is not None and cursor.position > position:
        cursor.close()
        cursor = None
    cursor = cursor or new()
    try:
        yield cursor
    except BaseException:
        cursor.close()
        raise
    if cursor.is_spent:
        cursor.close()
        return
    for other in list(_left_open):
        if (abandoned := _left_open.pop(other, None)) is not None:
            abandoned.close()
    _left_open[key] = cursor
