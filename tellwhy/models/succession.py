"""Replacing a saved model in one step, on a disk or in storage that cannot rename.

The new model is made in a hidden folder inside the old one. From the moment that it has its
manifest, it is the one that opens. Its files are then put in the old one's place, and it goes.
"""

from contextlib import suppress
from pathlib import Path

from tellwhy.data.storage.places import Place

MANIFEST = "tellwhy.json"

_SUCCESSOR = ".retraining"


def successor_of(folder: Place) -> Place:
    return folder / _SUCCESSOR


def current(folder: Place) -> Place:
    """Where the folder's model is whole, also if its replacement was cut short."""
    return successor_of(folder) if (successor_of(folder) / MANIFEST).exists() else folder


def succeed(folder: Place, old_files: list[str]) -> None:
    """Puts a finished successor in place. Cut short, it can be run again."""
    new = successor_of(folder)
    names = [
        name
        for name in new.sizes()
        if name != MANIFEST and not name.startswith((".", "run/.", "run/work/"))
    ]
    of_the_run = [f"run/{each.name}" for each in (folder / "run").children()]
    for name in (*old_files, *(name for name in of_the_run if not name.startswith("run/."))):
        (folder / name).remove()
        if folder.is_local:  # an empty folder would pass for a part of the model
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    Path(folder.path, parent).rmdir()
    for name in names:
        (target := folder / name).remove()
        if folder.is_local:
            Path(target.parent.path).mkdir(parents=True, exist_ok=True)
        (new / name).link_to(target)
    (folder / MANIFEST).write((new / MANIFEST).read())
    (new / MANIFEST).remove()
    new.remove()
