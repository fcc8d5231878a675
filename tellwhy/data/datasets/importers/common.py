"""What every importer needs: the published files, read strictly, and our run files."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tellwhy.errors import TellwhyError

_RUNS = Path(__file__).parent / "runs"


def source_folder(source: str | Path) -> Path:
    folder = Path(source).expanduser()
    if not folder.is_dir():
        raise TellwhyError(f"{source} is not a folder. Give the folder that holds the dataset.")
    return folder


@contextmanager
def published_layout(path: Path) -> Iterator[None]:
    """Turns an error from unexpected content into a message that names the file."""
    try:
        yield
    except OSError as error:
        raise TellwhyError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
        raise TellwhyError(
            f"{path} is not laid out as published: {cause}. Download it again."
        ) from None


def read_json(path: Path) -> Any:
    with published_layout(path):
        return json.loads(path.read_bytes())


def read_records(path: Path) -> list[dict[str, Any]]:
    """The objects in a JSON list, or in JSON Lines."""
    with published_layout(path):
        content = path.read_bytes()
        if path.suffix == ".jsonl":
            records = [json.loads(line) for line in content.splitlines() if line.strip()]
        else:
            records = json.loads(content)
        if not isinstance(records, list) or not all(isinstance(r, dict) for r in records):
            raise ValueError("it is not a list of objects")
    return records


def copy_run_files(benchmark: str, folder: Path) -> None:
    for path in (_RUNS / benchmark).glob("*"):
        if path.is_file():
            shutil.copyfile(path, folder / path.name)
