"""From a file, folder, glob or URI to the files that it stands for."""

import glob
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

import pyarrow as pa
from pyarrow import fs

from tellwhy.errors import TellwhyError, nearest

logger = logging.getLogger(__name__)

TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx", ".xlsm")
TEXT_ENDING = ".txt"
_DOCUMENT_ENDINGS = (TEXT_ENDING, ".md", ".eml")

_URI = re.compile(r"[A-Za-z][\w+.-]+://")
_WILDCARD = re.compile(r"[*?[]")


@dataclass(frozen=True)
class InputFile:
    name: str  # as the user would write it
    path: str  # as `filesystem` knows it
    filesystem: fs.FileSystem
    size: int

    @property
    def ending(self) -> str:
        return _ending(self.path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """The file's bytes, seekable, and unpacked if they are gzipped."""
        try:
            with self._open_stored() as stored:
                gzipped = stored.read(2) == b"\x1f\x8b"
                stored.seek(0)
                yield cast(BinaryIO, gzip.GzipFile(fileobj=stored)) if gzipped else stored
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise TellwhyError(
                f"{self.name} is damaged or cut short. Copy or compress it again."
            ) from None
        except OSError as error:
            raise TellwhyError(f"Cannot read {self.name}: {error.strerror or error}.") from None

    def _open_stored(self) -> BinaryIO:
        if isinstance(self.filesystem, fs.LocalFileSystem):
            return Path(self.path).open("rb")
        return io.BufferedReader(self.filesystem.open_input_file(self.path), 1 << 22)


def is_uri(location: str | Path) -> bool:
    return bool(_URI.match(str(location)))


def resolve(location: str | Path) -> tuple[fs.FileSystem, str]:
    """The file system that holds a path or URI, and the absolute path within it."""
    if not is_uri(location):
        return fs.LocalFileSystem(), str(Path(location).expanduser().resolve())
    if str(location).startswith(("http://", "https://")):
        raise TellwhyError(f"{location} is a web address. Use a file, or a URI such as s3://.")
    try:
        filesystem, path = fs.FileSystem.from_uri(str(location))
    except (pa.ArrowException, OSError, ValueError, ImportError) as error:
        raise TellwhyError(f"Cannot reach {location}: {error}. Check the URI.") from None
    return resolve(path) if isinstance(filesystem, fs.LocalFileSystem) else (filesystem, path)


def find_files(location: str | Path, documents: bool = False) -> list[InputFile]:
    """The files at a location, in the order that a person would count them."""
    if not str(location).strip():
        raise TellwhyError("The input's path is empty. Give a file, folder, glob or URI.")
    try:
        files = (_find_remote if is_uri(location) else _find_local)(str(location), documents)
    except OSError as error:
        raise TellwhyError(f"Cannot read {location}: {error.strerror or error}.") from None
    if not files:
        raise TellwhyError(
            f"{location} holds no file that can be read. "
            f"The endings read are {', '.join(TABLE_ENDINGS)} and {TEXT_ENDING}, gzipped or not. "
            "With --whole-files, each .txt, .md or .eml file is one text."
        )
    return sorted(files, key=lambda file: _natural_order(file.name))


def _find_local(location: str, documents: bool) -> list[InputFile]:
    path = Path(location).expanduser()
    if path.is_file():
        return [_local_file(path)]
    if path.is_dir():
        found = (item for item in path.rglob("*") if _is_visible(str(item.relative_to(path))))
        return _data_files([_local_file(item) for item in found if item.is_file()], documents)
    if path.exists():
        raise TellwhyError(f"{location} is a pipe or a device. Save its rows to a file first.")
    if _WILDCARD.search(location):
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = [_local_file(item) for item in matches if item.is_file() and _is_visible(item.name)]
        if not files:
            raise TellwhyError(f"No file matches {location}. Check the pattern.")
        return files
    siblings = [item.name for item in path.parent.iterdir()] if path.parent.is_dir() else []
    match = nearest(path.name, siblings[:1000])
    mend = f"Did you mean '{path.with_name(match)}'?" if match else "Check the path."
    raise TellwhyError(f"{location} does not exist. {mend}")


def _local_file(path: Path) -> InputFile:
    return InputFile(str(path), str(path.absolute()), fs.LocalFileSystem(), path.stat().st_size)


def _find_remote(uri: str, documents: bool) -> list[InputFile]:
    filesystem, path = resolve(uri)
    if isinstance(filesystem, fs.LocalFileSystem):
        return _find_local(path, documents)
    scheme = uri.partition("://")[0]
    info = filesystem.get_file_info(path)
    if info.is_file:
        return [InputFile(f"{scheme}://{path}", path, filesystem, info.size)]
    wildcard = _WILDCARD.search(path)
    if not wildcard and info.type == fs.FileType.NotFound:
        raise TellwhyError(f"{uri} does not exist. Check the URI.")
    folder = path[: wildcard.start()].rpartition("/")[0] if wildcard else path.rstrip("/")
    files = [
        InputFile(f"{scheme}://{item.path}", item.path, filesystem, item.size)
        for item in filesystem.get_file_info(fs.FileSelector(folder, recursive=True))
        if item.is_file and _is_visible(item.path.removeprefix(folder))
    ]
    if wildcard:
        return [file for file in files if _matches(file.path, path)]
    return _data_files(files, documents)


def _matches(path: str, pattern: str) -> bool:
    if "**" in pattern:
        return fnmatchcase(path, pattern.replace("**/", "*"))
    return path.count("/") == pattern.count("/") and fnmatchcase(path, pattern)


def _data_files(files: list[InputFile], documents: bool) -> list[InputFile]:
    """A folder's tables, or else its texts: a .txt file beside tables is a note about them."""
    if documents and (found := [file for file in files if file.ending in _DOCUMENT_ENDINGS]):
        return found
    tables = [file for file in files if file.ending in TABLE_ENDINGS]
    texts = [file for file in files if file.ending == TEXT_ENDING]
    if tables and texts:
        logger.warning(
            "Left out %d text file(s) that lie beside tables, such as %s. "
            "To read them, give a glob that ends in *.txt.",
            len(texts),
            texts[0].name,
        )
    return tables or texts


def _is_visible(relative_path: str) -> bool:
    """Hidden files, markers such as _SUCCESS, and Excel's lock files hold no rows."""
    return not any(part.startswith((".", "_", "~$")) for part in PurePosixPath(relative_path).parts)


def _ending(path: str) -> str:
    return PurePosixPath(path.casefold().removesuffix(".gz")).suffix


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
