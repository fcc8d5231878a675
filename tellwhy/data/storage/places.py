"""A file or folder, on a disk or in S3-style storage, with the few operations that both have.

It rests on Arrow's filesystems, as Ray does. universal_pathlib would take a URI's options and
credentials for a part of its path.
"""

import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
from pyarrow import fs

from tellwhy.errors import TellwhyError

_LOCAL = fs.LocalFileSystem()
_URI = re.compile(r"[A-Za-z][\w+.-]+://")
# Azure's usual forms, whose host is the account. Arrow also takes `account@container`.
_AZURE = re.compile(
    r"(?P<scheme>abfss?)://(?:(?P<container>[^/@]+)@)?"
    r"(?P<account>\w+)\.(?:dfs|blob)\.core\.windows\.net(?P<path>/.*)?"
)


def is_uri(location: str | Path) -> bool:
    return bool(_URI.match(str(location)))


def is_folder(model: str) -> bool:
    """Whether a model is named by where it lies, rather than by its name on the Hub."""
    return is_uri(model) or Path(model).exists()


@dataclass(frozen=True)
class Place:
    path: str  # absolute on a disk, or `bucket/key`
    scheme: str = ""  # `s3://`, with any credentials that follow it
    options: str = ""  # `?endpoint_override=...`

    @classmethod
    def at(cls, location: "str | Path | Place") -> "Place":
        if isinstance(location, Place):
            return location
        if str(location).startswith("file://"):
            location = _open_uri(str(location))[1]
        if not is_uri(location):
            return cls(Path(location).expanduser().resolve().as_posix())
        address, mark, options = str(location).partition("?")
        if azure := _AZURE.fullmatch(address):
            path = f"{azure['container'] or ''}{azure['path'] or ''}".strip("/")
            return cls(path, f"{azure['scheme']}://{azure['account']}@", mark + options)
        scheme, _, path = address.partition("://")
        user, at, path = path.rpartition("@") if "@" in path.partition("/")[0] else ("", "", path)
        return cls(path.rstrip("/"), f"{scheme}://{user}{at}", mark + options)

    def __str__(self) -> str:
        return f"{self.scheme}{self.path}{self.options}"

    def __truediv__(self, name: str) -> "Place":
        return Place(f"{self.path.rstrip('/')}/{name}", self.scheme, self.options)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def parent(self) -> "Place":
        return Place(self.path.rpartition("/")[0] or "/", self.scheme, self.options)

    @property
    def is_local(self) -> bool:
        return not self.scheme

    @property
    def filesystem(self) -> fs.FileSystem:
        if self.is_local:
            return _LOCAL
        return _store(f"{self.scheme}{self.path.partition('/')[0]}{self.options}")

    def exists(self) -> bool:
        return self.filesystem.get_file_info(self.path).type != fs.FileType.NotFound

    def is_file(self) -> bool:
        return self.filesystem.get_file_info(self.path).is_file

    def children(self) -> list["Place"]:
        return [self / name for name in sorted(item.base_name for item in self._list(False))]

    def sizes(self) -> dict[str, int]:
        """Of every file below this folder, by its relative path."""
        files = (item for item in self._list(True) if item.is_file)
        return {item.path.removeprefix(f"{self.path}/"): item.size for item in files}

    def stamp(self) -> str:
        """Changes when any file below this folder does."""
        files = [(item.path, item.size, item.mtime_ns) for item in self._list(True) if item.is_file]
        return hashlib.sha256(repr(sorted(files)).encode()).hexdigest()[:16]

    def _list(self, recursive: bool) -> list[fs.FileInfo]:
        selector = fs.FileSelector(self.path, allow_not_found=True, recursive=recursive)
        return self.filesystem.get_file_info(selector)

    def read(self, final: bool = False) -> bytes:
        """`final` saves a request, for a file that is never replaced."""
        with self._open() as file:
            if self.is_local or final:
                return file.read()
            # Storage tells the size first, and the file may be replaced or removed after that.
            with suppress(OSError):
                content = file.read()
                if file.size() == self.filesystem.get_file_info(self.path).size:
                    return content
        with self._open() as file:
            return file.read()

    def _open(self) -> Any:
        return self.filesystem.open_input_file(self.path)

    def write(self, content: bytes) -> None:
        """In one step, so that the file is never seen half written."""
        if not self.is_local:
            with self.filesystem.open_output_stream(self.path, compression=None) as stream:
                stream.write(content)
            return
        partial = Path(self.path).with_name(f".{self.name}.{os.getpid()}")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(self.path)
        finally:
            partial.unlink(missing_ok=True)

    def read_json(self) -> Any:
        return json.loads(self.read())

    def write_json(self, content: Any) -> None:
        self.write(json.dumps(content, indent=1, ensure_ascii=False).encode())

    def remove(self) -> None:
        with suppress(FileNotFoundError):
            if self.is_file():
                self.filesystem.delete_file(self.path)
            elif self.exists():
                self.filesystem.delete_dir(self.path)

    def link_to(self, other: "Place") -> None:
        """Copies a file within one disk or store. Its bytes do not pass through this process."""
        if self.is_local:
            with suppress(OSError):  # not every disk has hard links
                os.link(self.path, other.path)
                return
        self.filesystem.copy_file(self.path, other.path)

    def copy_to(self, other: "Place", last: tuple[str, ...] = ()) -> None:
        """A folder's files, beside any that `other` has. Those in `last` go last, in that order."""
        for name in [*(name for name in self.sizes() if name not in last), *last]:
            (self / name).copy_file(other / name)

    def copy_file(self, other: "Place") -> None:
        if other.is_local:
            Path(other.path).parent.mkdir(parents=True, exist_ok=True)
        fs.copy_files(
            self.path,
            other.path,
            source_filesystem=self.filesystem,
            destination_filesystem=other.filesystem,
        )

    @contextmanager
    def reading(self) -> Iterator[Path]:
        """This folder on a disk, while the block runs."""
        if self.is_local:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory(prefix="tellwhy-") as scratch:
            self.copy_to(Place.at(scratch))
            yield Path(scratch)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A folder on a disk, whose files are here once the block has ended."""
        if self.is_local:
            Path(self.path).mkdir(parents=True, exist_ok=True)
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory(prefix="tellwhy-") as scratch:
            yield Path(scratch)
            Place.at(scratch).copy_to(self)

    @contextmanager
    def appending(self) -> Iterator[Path]:
        """This file on a disk, for a log. Storage cannot append, so it gets the file at the end."""
        if self.is_local:
            Path(self.parent.path).mkdir(parents=True, exist_ok=True)
            yield Path(self.path)
            return
        with tempfile.NamedTemporaryFile(prefix="tellwhy-") as scratch:
            copy = Path(scratch.name)
            copy.write_bytes(self.read() if self.exists() else b"")
            try:
                yield copy
            finally:
                self.write(copy.read_bytes())

    def fetch(self) -> Path:
        """This folder on a disk for good: its latest version stays in the user's cache."""
        if self.is_local:
            return Path(self.path)
        from filelock import FileLock

        downloads = cache_folder()
        versions = downloads / hashlib.sha256(str(self).encode()).hexdigest()[:16]
        downloads.mkdir(parents=True, exist_ok=True)
        with FileLock(versions.with_suffix(".lock")):
            if not (copy := versions / self.stamp()).exists():
                shutil.rmtree(versions, ignore_errors=True)
                (versions / "partial").mkdir(parents=True)
                self.copy_to(Place.at(versions / "partial"))
                (versions / "partial").rename(copy)
        return copy


def cache_folder() -> Path:
    """This machine's folder for what can be fetched or made again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "tellwhy")


def on_disk(name: str | Path) -> str:
    """A model's folder or hub name as it is, or a copy of the folder that a URI names."""
    return str(Place.at(name).fetch() if is_uri(name) else name)


@cache
def _store(bucket: str) -> fs.FileSystem:
    if bucket.startswith("s3://"):  # a small file then takes one request to write, not three
        return _open_uri(bucket, "allow_delayed_open=true")[0]
    return _open_uri(bucket)[0]


def _open_uri(uri: str, option: str = "") -> tuple[fs.FileSystem, str]:
    if uri.startswith(("http://", "https://")):
        raise TellwhyError(f"{uri} is a web address. Use a file, or a URI such as s3://.")
    try:
        return fs.FileSystem.from_uri(
            f"{uri}{'&' if '?' in uri else '?'}{option}" if option else uri
        )
    except (pa.ArrowException, OSError, ValueError, ImportError) as error:
        raise TellwhyError(f"Cannot reach {uri}: {error}. Check the URI.") from None
