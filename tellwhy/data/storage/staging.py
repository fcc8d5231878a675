"""Writing beside a destination and moving into place, so that a failure leaves nothing behind."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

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
    lock = FileLock(scratch / "lock")
    with suppress(OSError, NotImplementedError):  # some network disks have no locks
        lock.acquire()
    try:
        yield scratch / "new"
        with writing_to(destination):
            if home == destination:
                _swap_contents(destination, scratch / "new", scratch / "old")
            else:
                (scratch / "new").replace(destination)
    finally:
        lock.release()
        shutil.rmtree(scratch, ignore_errors=True)
        with suppress(OSError):  # they hold the output, unless it failed
            for folder in created:
                folder.rmdir()


def _remove_unless_held(scratch: Path) -> None:
    """The draft of a process that was killed while it wrote to the same destination."""
    with suppress(OSError, NotImplementedError):
        with FileLock(scratch / "lock", blocking=False):
            pass
        shutil.rmtree(scratch)


def _swap_contents(folder: Path, new: Path, old: Path) -> None:
    """A marker such as _SUCCESS leaves first and arrives last. Hidden files stay."""
    old.mkdir()
    for item in sorted(folder.iterdir(), key=lambda item: not item.name.startswith("_")):
        if not item.name.startswith("."):
            item.rename(old / item.name)
    for item in sorted(new.iterdir(), key=lambda item: item.name.startswith("_")):
        item.replace(folder / item.name)
