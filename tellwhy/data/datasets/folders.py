"""Folders of tasks and rows, as the importers and the generator write them."""

import json
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tellwhy.data.rows import Row
from tellwhy.data.storage.places import is_uri
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.data.task.definition import Task, save_task
from tellwhy.errors import TellwhyError

SPLITS = ("train", "validation", "test")

# What was written, with checksums: only that, and only unchanged, may be replaced.
_RECORD = ".tellwhy"


@contextmanager
def new_folder(out: str | Path) -> Iterator[Path]:
    """A folder to fill, which becomes `out` once the block ends well."""
    if is_uri(out):
        raise TellwhyError(f"Cannot write tasks to {out}. Give a local folder, and copy it there.")
    destination = Path(out).expanduser().resolve()
    with writing_to(out):
        _check_replaceable(destination, str(out))
    with staged(destination) as draft, writing_to(out):
        draft.mkdir()
        yield draft
        checksums = {name: _checksum(path) for name, path in _files(draft)}
        (draft / _RECORD).write_text(json.dumps(checksums), encoding="utf-8")


def write_task_folder(folder: Path, task: Task, splits: Mapping[str, Iterable[Row]]) -> None:
    """task.yaml, and a JSON Lines file for each split."""
    folder.mkdir(parents=True, exist_ok=True)
    save_task(task, folder / "task.yaml")
    for name, rows in splits.items():
        with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _check_replaceable(folder: Path, name: str) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise TellwhyError(f"{name} exists and is not a folder. Choose another output path.")
    try:
        written = dict(json.loads((folder / _RECORD).read_bytes()))
    except (FileNotFoundError, IsADirectoryError, ValueError, TypeError):
        written = {}
    for relative, path in _files(folder):
        if relative not in written or written[relative] != _checksum(path):
            state = "has been edited" if relative in written else "tellwhy did not write there"
            raise TellwhyError(
                f"{name} already holds {relative}, which {state}. Choose a new or empty folder."
            )


def _files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in folder.rglob("*"):
        relative = path.relative_to(folder).as_posix()
        if not relative.startswith(".") and (path.is_symlink() or not path.is_dir()):
            yield relative, path


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())
