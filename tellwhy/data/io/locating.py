"""From a file, folder, glob or URI to the files that it stands for."""

import glob
import logging
import re
from pathlib import Path, PurePosixPath

from pyarrow import fs

from tellwhy.data.io.files import InputFile
from tellwhy.data.storage.places import Place, is_uri
from tellwhy.errors import TellwhyError, nearest

logger = logging.getLogger(__name__)

TABLE_ENDINGS = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".pq", ".xlsx", ".xlsm")
TEXT_ENDING = ".txt"
MAIL_ENDING = ".eml"
_DOCUMENT_ENDINGS = (TEXT_ENDING, ".md", MAIL_ENDING)

_WILDCARD = re.compile(r"[*?[]")
_MOST_NAMED = 20


def find_files(location: str | Path, documents: bool = False) -> list[InputFile]:
    """The files at a location, in the order that a person would count them."""
    if not str(location).strip():
        raise TellwhyError("The input's path is empty. Give a file, folder, glob or URI.")
    try:
        place = Place.at(location)
        if place.is_local:
            files = _find_local(place.path if is_uri(location) else str(location), documents)
        else:
            files = _find_remote(place, documents)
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
        return [InputFile.on_disk(path)]
    if path.is_dir():
        found = [item for item in path.rglob("*") if not _is_hidden(item.relative_to(path).parts)]
        if linked := [str(item) for item in found if item.is_symlink() and not item.is_file()]:
            _warn_of_left_out(linked)
        files = [InputFile.on_disk(item) for item in found if item.is_file()]
        return _choose(files, path.absolute().as_posix(), documents)
    if path.exists():
        raise TellwhyError(f"{location} is a pipe or a device. Save its rows to a file first.")
    if _WILDCARD.search(location):
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        files = [InputFile.on_disk(item) for item in matches if item.is_file()]
        if not (files := _choose([f for f in files if not _is_hidden((f.place.name,))])):
            raise TellwhyError(f"No file matches {location}. Check the pattern.")
        return files
    siblings = [item.name for item in path.parent.iterdir()] if path.parent.is_dir() else []
    match = nearest(path.name, siblings[:1000])
    mend = f"Did you mean '{path.with_name(match)}'?" if match else "Check the path."
    raise TellwhyError(f"{location} does not exist. {mend}")


def _find_remote(place: Place, documents: bool) -> list[InputFile]:
    info = place.filesystem.get_file_info(place.path)
    if info.is_file:
        return [InputFile.in_store(place, info)]
    wildcard = _WILDCARD.search(place.path)
    if not wildcard and info.type == fs.FileType.NotFound:
        raise TellwhyError(f"{InputFile.name_of(place)} does not exist. Check the URI.")
    folder = place.path[: wildcard.start()].rpartition("/")[0] if wildcard else place.path
    files = [
        InputFile.in_store(place, item)
        for item in place.filesystem.get_file_info(fs.FileSelector(folder, recursive=True))
        if item.is_file and not _is_hidden(PurePosixPath(item.path).relative_to(folder).parts)
    ]
    if not wildcard:
        return _choose(files, folder, documents)
    from fsspec.utils import glob_translate

    pattern = re.compile(glob_translate(re.sub(r"\*\*(?=[^/])", "**/*", place.path)))
    return _choose([file for file in files if pattern.match(file.path)], folder, None)


def _choose(
    files: list[InputFile], folder: str | None = None, documents: bool | None = None
) -> list[InputFile]:
    """A folder's tables, or else its texts; with `documents` None, a glob's files of any kind."""

    def is_private(file: InputFile) -> bool:
        path = PurePosixPath(file.path)
        parts = path.relative_to(folder).parts if folder else (path.name,)
        return any(part.startswith("_") for part in parts)

    chosen = public = [file for file in files if not is_private(file)]
    if documents is not None:
        kinds = [_DOCUMENT_ENDINGS] * documents + [TABLE_ENDINGS, (TEXT_ENDING,)]
        by_kind = ([file for file in public if file.ending in endings] for endings in kinds)
        chosen = next(filter(None, by_kind), [])
    left_out = set(files) - set(chosen)
    # Markers such as _SUCCESS have no ending, and hold no rows.
    names = [file.name for file in left_out if file.ending or not is_private(file)]
    if chosen and names:
        _warn_of_left_out(names)
    return chosen


def _warn_of_left_out(names: list[str]) -> None:
    names = sorted(names, key=_natural_order)
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    logger.warning(
        "Left out %s%s. To read such a file, give its path, or a glob that matches it.",
        ", ".join(names[:_MOST_NAMED]),
        more,
    )


def _is_hidden(parts: tuple[str, ...]) -> bool:
    """Excel's lock files count as hidden too."""
    return any(part.startswith((".", "~$")) for part in parts)


def _natural_order(name: str) -> list[str | int]:
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"([0-9]+)", name))]
