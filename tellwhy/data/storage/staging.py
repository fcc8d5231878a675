"""Writing beside a destination and moving into place, so that a failure leaves nothing behind."""

import fcntl
import os
import shutil
import tempfile
import zlib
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
        prefix = f".tellwhy-{zlib.crc32(os.fsencode(destination.name)):08x}-"
        for abandoned in home.glob(f"{prefix}*"):
            _remove_unless_held(abandoned)
        scratch = Path(tempfile.mkdtemp(prefix=prefix, dir=home))
        holder = os.open(scratch, os.O_RDONLY)
    with suppress(OSError):  # some network disks have no locks
        fcntl.flock(holder, fcntl.LOCK_EX)
    try:
        yield scratch / "new"
        with writing_to(destination):
            if home == destination:
                _swap_contents(destination, scratch / "new", scratch / "old")
            else:
                (scratch / "new").replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os.close(holder)
        with suppress(OSError):  # they hold the output, unless it failed
            for folder in created:
                folder.rmdir()


def _remove_unless_held(scratch: Path) -> None:
    """The draft of a process that was killed while it wrote to the same destination."""
    with suppress(OSError):
        handle = os.open(scratch, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(scratch)
        finally:
            os.close(handle)


def _swap_contents(folder: Path, new: Path, old: Path) -> None:
    """A marker such as _SUCCESS leaves first and arrives last. Hidden files stay."""
    old.mkdir()
    for item in sorted(folder.iterdir(), key=lambda item: not item.name.startswith("_")):
        if not item.name.startswith("."):
            item.rename(old / item.name)
    for item in sorted(new.iterdir(), key=lambda item: item.name.startswith("_")):
        item.replace(folder / item.name)
