"""The saved-model format: a folder whose versioned manifest is written last. No pickle."""

import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tellwhy.data.io.guarding import note_input
from tellwhy.data.storage.hub import pinned
from tellwhy.data.storage.places import Place, is_folder
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.errors import TellwhyError
from tellwhy.models.card import CARD, edited_card, write_card
from tellwhy.models.succession import MANIFEST as MANIFEST
from tellwhy.models.succession import current, succeed, successor_of

logger = logging.getLogger(__name__)

MODEL_FORMAT = 5
BASELINE = "baseline.safetensors"  # labelling can do without it, so the manifest does not list it

# The manifest's keys that may name a model on the Hub, whose repository can change.
_NAMED_MODELS = ("nli_model", "embeddings")
_OF_A_STUDENT = re.compile(
    r"student\.onnx|model\.safetensors|(config|tokenizer|tokenizer_config)\.json"
)


def write_manifest(
    folder: Place, method: str, content: dict[str, Any], metrics: dict[str, Any] | None = None
) -> None:
    """Call it once the model's other files are in `folder`, as it lists them."""
    if metrics is not None:
        (folder / "run/metrics.json").write_json(metrics)
    manifest = {"format": MODEL_FORMAT, "method": method, **content}
    manifest |= {key: pinned(content[key]) for key in _NAMED_MODELS if content.get(key)}
    manifest["card"] = write_card(folder, manifest, metrics or {})
    _share_permissions(folder)
    (folder / MANIFEST).write_json(manifest | {"files": list_files(folder)})


def _share_permissions(folder: Place) -> None:
    """safetensors writes files for their owner alone. They get the permissions of the card."""
    for name in list_files(folder) if folder.is_local else ():
        shutil.copymode((folder / CARD).path, (folder / name).path)


def promote(folder: Place) -> None:
    """Puts the finished model that waits inside `folder` in the place of its old one."""
    _keep_edited_card(folder, successor_of(folder))
    is_saved = (folder / MANIFEST).exists()
    succeed(folder, [BASELINE, *read_manifest(folder).get("files", [])] if is_saved else [])


def _keep_edited_card(old: Place, new: Place) -> None:
    """If the user has edited the card of the model in `old`, the one in `new` takes it over."""
    if (old / MANIFEST).exists() and (card := edited_card(old, read_manifest(old))):
        (new / CARD).write(card)
        logger.warning(
            "%s may hold your edits, so it is kept. For a new one, delete it and save again.",
            old / CARD,
        )


@contextmanager
def replacing(folder: Place) -> Iterator[Place]:
    """An empty folder for a model, which is at `folder` once the block has ended well."""
    if current(folder) != folder:
        promote(folder)
    require_room(folder)
    with writing_to(folder):
        if not folder.is_local:
            yield folder
            return
        is_saved = (folder / MANIFEST).exists()
        successor_of(folder).remove()
        with staged(Path((successor_of(folder) if is_saved else folder).path)) as new:
            new.mkdir()
            yield Place.at(new)
        if is_saved:
            promote(folder)


def require_room(location: str | Path | Place) -> None:
    """On a disk a model may replace one that `save` wrote, but never a run or other files."""
    with writing_to(folder := Place.at(location)):
        if folder.is_file() or (_visible_files(folder) and not _holds_only_a_model(folder)):
            raise TellwhyError(f"{folder} holds other files. Give a new or empty folder.")


def _visible_files(folder: Place) -> set[str]:
    return {name for name in folder.sizes() if not name.startswith(".") and "/." not in name}


def _holds_only_a_model(folder: Place) -> bool:
    if not (folder.is_local and (folder / MANIFEST).exists()):
        return False
    own = {MANIFEST, CARD, BASELINE, *read_manifest(folder).get("files", [])}
    return _visible_files(folder) <= own


def copy_model(source: Place, to: Place) -> None:
    """Hidden files stay behind: `to` is among them when a model is saved over itself."""
    read_manifest(source)  # it may have been removed since it was opened
    for name in sorted(_visible_files(source), key=lambda name: name == MANIFEST):
        (source / name).copy_file(to / name)


def copied_or_named(name: str, to: Place) -> str | None:
    """A model that has a folder is copied, and one from the Hub is only named."""
    if not is_folder(name):
        return name
    Place.at(name).copy_to(to)
    return None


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
        raise TellwhyError(f"{path} is damaged. Restore it, or train into a new folder.") from None
    if is_later:
        raise TellwhyError(
            f"{folder} has model format {manifest['format']}, and this tellwhy reads up to "
            f"{MODEL_FORMAT}. Upgrade tellwhy."
        )
    return manifest


def require_files(folder: Place, names: list[str]) -> None:
    """Model libraries put defaults in place of some missing files, and then predict otherwise."""
    for name in names:
        note_input(folder / name)
    present = folder.sizes()
    # A listing does not follow every kind of link, so the file itself has the last word.
    if missing := [name for name in names if name not in present and not (folder / name).exists()]:
        raise TellwhyError(
            f"{folder} is damaged: it lacks {', '.join(missing[:5])}. "
            "Copy the whole folder again, or train into a new one."
        )


def list_files(folder: Place) -> list[str]:
    """Lists the files for the manifest: a student's own, and all subfolders but `run/`."""
    return sorted(
        name
        for name in folder.sizes()
        if ("/" in name or _OF_A_STUDENT.fullmatch(name))
        and not name.startswith(("run/", "."))
        and "/." not in name
    )
