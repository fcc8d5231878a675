"""A run's own files, in `run/` inside the model's folder: whose run it is, and what is done."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from tellwhy.errors import TellwhyError
from tellwhy.models.saved import MANIFEST, write_json

RUN_FORMAT = 1


@dataclass(frozen=True)
class RunFolder:
    model: Path
    identity: dict[str, Any]  # every setting and data digest that the weights depend on

    @property
    def path(self) -> Path:
        return self.model / "run"

    @property
    def work(self) -> Path:
        """Checkpoints and staged rows: needed to resume, and removed once the model is saved."""
        return self.path / "work"

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def is_finished(self) -> bool:
        return (self.model / MANIFEST).exists()

    def check(self) -> None:
        """Refuse a folder that holds anything but this very run."""
        record = self.path / "run.json"
        mend = "Choose another folder with -o, or delete this one."
        if self.model.is_file():
            raise TellwhyError(f"{self.model} is a file. Choose a folder with -o.")
        if not record.exists():
            # A run that was killed as it began may have left its lock and half a record.
            found = (path for path in self.model.rglob("*") if path != self.path)
            if any(path.parent != self.path or not path.name.startswith(".") for path in found):
                raise TellwhyError(f"{self.model} is not empty, and holds no run. {mend}")
            return
        try:
            stored = json.loads(record.read_text(encoding="utf-8"))
            version, identity = stored["format"], stored["identity"]
        except (ValueError, KeyError, TypeError):
            raise TellwhyError(f"{record} is damaged. {mend}") from None
        if version > RUN_FORMAT:
            raise TellwhyError(f"{self.model} was started by a later tellwhy. Upgrade tellwhy.")
        if changed := list(_differences(identity, json.loads(json.dumps(self.identity)))):
            raise TellwhyError(
                f"{self.model} holds another run, which differs in: {', '.join(changed[:5])}. "
                + mend
            )

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder for this process alone."""
        lock = FileLock(self.path / ".lock", blocking=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise TellwhyError(
                f"Another run is training in {self.model} now. Wait, or choose another folder."
            ) from None
        except OSError as error:
            raise TellwhyError(f"Cannot write to {self.model}: {error.strerror}.") from None
        try:
            self.check()
            write_json(self.path / "run.json", {"format": RUN_FORMAT, "identity": self.identity})
            self.work.mkdir(exist_ok=True)
            yield
            if self.is_finished:
                shutil.rmtree(self.work)
        finally:
            lock.release()


def _differences(stored: Any, wanted: Any, key: str = "") -> Iterator[str]:
    """Dotted keys whose values differ. A key that a later release added is no difference."""
    if isinstance(stored, list) and isinstance(wanted, list) and len(stored) == len(wanted):
        stored, wanted = dict(enumerate(stored)), dict(enumerate(wanted))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for name, value in stored.items():
            yield from _differences(value, wanted.get(name), f"{key}.{name}".lstrip("."))
    elif stored != wanted:
        yield key
