"""One input file, as it was when it was found. Reading it after a change is an error."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import BinaryIO, Self, cast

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

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Its bytes, unpacked if they are gzipped. A change to the file explains any failure."""
        try:
            with closing(self._stream()) as stream:
                yield stream
        except Exception as error:
            self.check_unchanged()
            if isinstance(error, EOFError | zlib.error | gzip.BadGzipFile):
                raise TellwhyError(
                    f"{self.name} is damaged or cut short. Copy or compress it again."
                ) from None
            if isinstance(error, OSError):
                raise self._unreadable(error) from None
            raise

    def _stream(self) -> BinaryIO:
        if self.place.is_local:
            return cast(BinaryIO, (gzip.open if self.gzipped else open)(self.path, "rb"))
        stored = self.place.filesystem.open_input_file(self.path)
        if self.gzipped:
            return cast(BinaryIO, gzip.GzipFile(fileobj=io.BufferedReader(stored, 1 << 20)))
        return stored

    def check_unchanged(self, has_every_row: bool = True) -> None:
        try:
            if self.place.is_local:
                now = self.on_disk(Path(self.path))
            else:
                now = self.in_store(self.place, self.place.filesystem.get_file_info(self.path))
            if has_every_row and (now.size, now.modified) == (self.size, self.modified):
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
