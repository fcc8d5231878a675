"""The saved-model format: a folder whose versioned manifest is written last. No pickle."""

import json
import os
from pathlib import Path
from typing import Any

from tellwhy.errors import TellwhyError

MANIFEST = "tellwhy.json"
MODEL_FORMAT = 1


def write_json(path: Path, content: Any) -> None:
    """Replace the file in one step, so that it is never seen half written."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=1, ensure_ascii=False)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def write_manifest(folder: Path, method: str, content: dict[str, Any]) -> None:
    write_json(folder / MANIFEST, {"format": MODEL_FORMAT, "method": method, **content})


def is_saved_model(folder: str | Path) -> bool:
    return Path(folder, MANIFEST).exists() or Path(folder, "run", "run.json").exists()


def read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.exists():
        raise TellwhyError(
            f"{folder} holds an unfinished run. Run the same `tellwhy train` again to finish it."
        )
    try:
        manifest: dict[str, Any] = json.loads(path.read_text(encoding="utf-8"))
        is_later = manifest["format"] > MODEL_FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        raise TellwhyError(f"{path} is damaged. Restore it, or train again.") from None
    if is_later:
        raise TellwhyError(
            f"{folder} has model format {manifest['format']}, and this tellwhy reads up to "
            f"{MODEL_FORMAT}. Upgrade tellwhy."
        )
    return manifest
