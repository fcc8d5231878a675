"""The saved-model format: a folder whose versioned manifest is written last. No pickle."""

from pathlib import Path
from typing import Any

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError
from tellwhy.models.card import model_card
from tellwhy.models.contents import list_files, missing_files

MANIFEST = "tellwhy.json"
MODEL_FORMAT = 3


def write_manifest(
    folder: Place, method: str, content: dict[str, Any], metrics: dict[str, Any] | None
) -> None:
    """Call it once the model's other files are in `folder`, as it lists them."""
    if metrics is not None:
        (folder / "run/metrics.json").write_json(metrics)
    score = metrics["score"] if metrics else None
    (folder / "README.md").write(model_card(method, content, score).encode())
    (folder / MANIFEST).write_json(
        {"format": MODEL_FORMAT, "method": method, **content, "files": list_files(folder)}
    )


def is_saved_model(location: str | Path) -> bool:
    folder = Place.at(location)
    try:
        return (folder / MANIFEST).exists() or (folder / "run/run.json").exists()
    except OSError as error:
        raise TellwhyError(f"Cannot read {location}: {error.strerror or error}.") from None


def read_manifest(folder: Place) -> dict[str, Any]:
    path = folder / MANIFEST
    if not path.exists():
        if (folder / "trials").exists():
            raise TellwhyError(f"{folder} holds a search. Its model is {folder / 'best'}.")
        raise TellwhyError(
            f"{folder} holds an unfinished run. Run the same command again to finish it."
        )
    try:
        manifest: dict[str, Any] = path.read_json()
        is_later = manifest["format"] > MODEL_FORMAT
        missing = [] if is_later else missing_files(folder, manifest)
    except (OSError, ValueError, KeyError, TypeError):
        raise TellwhyError(f"{path} is damaged. Restore it, or train again.") from None
    if is_later:
        raise TellwhyError(
            f"{folder} has model format {manifest['format']}, and this tellwhy reads up to "
            f"{MODEL_FORMAT}. Upgrade tellwhy."
        )
    if missing:
        raise TellwhyError(
            f"{folder} is damaged: it lacks {', '.join(missing[:5])}. "
            "Copy the whole folder again, or train again."
        )
    if manifest["format"] == 1 and manifest.get("method") == "student":
        manifest["pooling"] = "sides"
    return manifest
