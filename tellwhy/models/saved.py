"""The saved-model format: a folder whose versioned manifest is written last. No pickle."""

from pathlib import Path
from typing import Any

from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError
from tellwhy.models.card import model_card

MANIFEST = "tellwhy.json"
MODEL_FORMAT = 2


def write_manifest(
    folder: Place, method: str, content: dict[str, Any], metrics: dict[str, Any]
) -> None:
    (folder / "run/metrics.json").write_json(metrics)
    (folder / "README.md").write(model_card(method, content, metrics["score"]).encode())
    (folder / MANIFEST).write_json({"format": MODEL_FORMAT, "method": method, **content})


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
    except (OSError, ValueError, KeyError, TypeError):
        raise TellwhyError(f"{path} is damaged. Restore it, or train again.") from None
    if is_later:
        raise TellwhyError(
            f"{folder} has model format {manifest['format']}, and this tellwhy reads up to "
            f"{MODEL_FORMAT}. Upgrade tellwhy."
        )
    if manifest["format"] == 1 and manifest.get("method") == "student":
        manifest["pooling"] = "sides"
    return manifest
