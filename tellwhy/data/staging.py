"""Writing beside a destination and moving into place, so that a failure leaves nothing behind."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tellwhy.errors import TellwhyError


@contextmanager
def writing_to(name: object) -> Iterator[None]:
    """Turns a full disk or a lack of permission into a message."""
    try:
        yield
    except OSError as error:
        raise TellwhyError(
            f"Cannot write {name}: {error.strerror or error}. Choose another output path."
        ) from None


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """A path for a new file or folder, which replaces `destination` if the block ends well."""
    with writing_to(destination):
        # A folder that exists stays in place: it may be a mount, or somebody's working directory.
        home = destination if destination.is_dir() else destination.parent
        created = [folder for folder in (home, *home.parents) if not folder.exists()]
        home.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".tellwhy-", dir=home))
    try:
        yield scratch / "new"
        with writing_to(destination):
            if home == destination:
                _swap_contents(destination, scratch / "new", scratch / "old")
            else:
                (scratch / "new").replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # they hold the output, unless it failed
            for folder in created:
                folder.rmdir()


def _swap_contents(folder: Path, new: Path, old: Path) -> None:
    """A marker such as _SUCCESS leaves first and arrives last. Hidden files stay."""
    old.mkdir()
    for item in sorted(folder.iterdir(), key=lambda item: not item.name.startswith("_")):
        if not item.name.startswith("."):
            item.rename(old / item.name)
    for item in sorted(new.iterdir(), key=lambda item: item.name.startswith("_")):
        item.replace(folder / item.name)
