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
        created = [parent for parent in destination.parents if not parent.exists()]
        destination.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=".tellwhy-", dir=destination.parent))
    try:
        yield scratch / "new"
        with writing_to(destination):
            if destination.is_dir():
                destination.rename(scratch / "old")
            (scratch / "new").replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        if not destination.exists():
            with suppress(OSError):
                for parent in created:
                    parent.rmdir()
