"""The last run's rounds, kept in the project's cache for the next training to resume from.

Answers for rows drawn at random reach no round, so after those only the last step is done again.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from tellwhy.data.storage.staging import staged
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError

_KEPT = ("work", "pseudo-labels")
_AFTER_THE_ROUNDS = shutil.ignore_patterns("audit", "corrected", "outcome.json")


@contextmanager
def kept_rounds(cache: Path, depends_on: object, folder: RunFolder) -> Iterator[None]:
    """A cache that cannot be read or written only costs time."""
    content = json.dumps([version("tellwhy"), depends_on], sort_keys=True, default=str)
    kept = cache / "rounds" / hashlib.sha256(content.encode()).hexdigest()[:16]
    run, lock = Path(folder.path.path), FileLock(cache / "rounds.lock")
    with suppress(OSError, TellwhyError), lock:
        for name in reversed(_KEPT):  # `work` last, as it says that the rounds are done
            if (kept / name).exists() and not (run / name).exists():
                with staged(run / name) as new:
                    shutil.copytree(kept / name, new)
    yield
    with suppress(OSError, TellwhyError), lock:
        if not kept.exists():
            shutil.rmtree(kept.parent, ignore_errors=True)
            with staged(kept) as new:
                for name in (name for name in _KEPT if (run / name).exists()):
                    shutil.copytree(run / name, new / name, ignore=_AFTER_THE_ROUNDS)
