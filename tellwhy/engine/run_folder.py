"""A run's own files, in `run/` inside the model's folder: whose run it is, and what is done."""

import hashlib
import json
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from tellwhy.data.storage.places import Place
from tellwhy.engine.locks import Held, hold
from tellwhy.errors import TellwhyError
from tellwhy.models.saved import MANIFEST

logger = logging.getLogger(__name__)

# Raise it with a release that changes a default, or what a run keeps in order to resume.
RUN_FORMAT = 3
_RECORD = "run/run.json"
_TASK = {"task", "tasks"}


class _Record(NamedTuple):
    format: int
    identity: dict[str, Any]
    defaults: dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    model: Place
    identity: dict[str, Any]  # every setting and data digest that the weights depend on
    shared: Place | None = None  # where the trials of a search keep the work that they share
    defaults: dict[str, Any] = field(default_factory=dict)  # what was chosen for its open settings

    @property
    def path(self) -> Place:
        return self.model / "run"

    @property
    def work(self) -> Place:
        """Checkpoints and staged rows: needed to resume, and removed once the model is saved."""
        return self.path / "work"

    @property
    def is_finished(self) -> bool:
        return (self.model / MANIFEST).exists()

    @property
    def is_of_earlier_release(self) -> bool:
        return (stored := _record_in(self.model)) is not None and stored.format < RUN_FORMAT

    @property
    def is_outdated(self) -> bool:
        """Whether it holds this very run, from before its answers, task or pool changed."""
        stored = _record_in(self.model)
        if stored is None or stored.format > RUN_FORMAT or "answered" not in self.identity:
            return False
        identity = {"answered": None} | stored.identity
        changed = {
            "task" if key == "explanations.quote_rows" else key.partition(".")[0]
            for key in self._differences(stored._replace(identity=identity))
        }
        if changed & _TASK:  # labelled rows are stored as the task reads them
            changed.discard("rows")
        return bool(changed) and changed <= _TASK | {"answered", "pool", "pool files"}

    def check(self) -> None:
        """Refuse a folder that holds anything but this very run."""
        record = self.model / _RECORD
        mend = "Choose another folder with -o, or delete this one."
        try:
            if self.model.is_file():
                raise TellwhyError(f"{self.model} is a file. Choose a folder with -o.")
            if not record.exists():
                # A run that was killed as it began may have left its lock and half a record.
                if any(not name.startswith("run/.") for name in self.model.sizes()):
                    raise TellwhyError(f"{self.model} is not empty, and holds no run. {mend}")
                return
            stored = _read_record(self.model)
        except OSError as error:
            raise TellwhyError(f"Cannot use {self.model}: {error.strerror or error}.") from None
        except (ValueError, KeyError, TypeError):
            raise TellwhyError(f"{record} is damaged. {mend}") from None
        if stored.format > RUN_FORMAT:
            raise TellwhyError(f"{self.model} was started by a later tellwhy. Upgrade tellwhy.")
        if self.is_of_earlier_release and not (
            self.is_finished or (self.model / "trials").exists()
        ):
            return  # it holds nothing to keep
        if changed := self._differences(stored):
            if self.is_of_earlier_release:
                mend = f"An earlier release made it, which may have had other defaults. {mend}"
            raise TellwhyError(
                f"{self.model} holds another run, which differs in: {', '.join(changed[:5])}. "
                + mend
            )

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Hold the folder for this process alone."""
        with ExitStack() as stack:
            try:
                stack.enter_context(hold(self.path))
            except Held:
                raise TellwhyError(
                    f"Another run is training in {self.model} now. Wait, or choose another folder."
                ) from None
            yield

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Hold the folder, and record whose run it is."""
        with ExitStack() as stack:
            try:
                existed, is_new = self.model.exists(), not (self.model / _RECORD).exists()
                stack.enter_context(self.holding())
                self.check()
                if is_new or self.is_of_earlier_release:
                    self._begin()
                elif self.work.exists():
                    logger.info("Going on with the unfinished work in %s.", self.model)
            except OSError as error:
                raise TellwhyError(
                    f"Cannot write to {self.model}: {error.strerror or error}."
                ) from None
            try:
                yield
            except TellwhyError:
                if is_new and not self.work.exists():  # refused before any work: leave no trace
                    stack.close()
                    self.path.remove()
                    if not existed:
                        self.model.remove()
                raise
            if self.is_finished:
                self.work.remove()

    def _begin(self) -> None:
        if self.work.exists():
            logger.warning(
                "An earlier release left unfinished work in %s. That starts afresh.", self.model
            )
            for name in ("work", "pseudo-labels", "events.jsonl"):
                (self.path / name).remove()
        record = _Record(RUN_FORMAT, self.identity, self.defaults)
        (self.model / _RECORD).write_json(record._asdict())

    def _differences(self, stored: _Record) -> list[str]:
        return list(_differences(stored.identity, json.loads(json.dumps(self.identity))))

    @contextmanager
    def step(self, name: str, depends_on: object) -> Iterator[Place]:
        """A step's folder. Trials that agree on `depends_on` get the same one, each in turn."""
        if self.shared is None:
            yield self.work / name
            return
        key = hashlib.sha256(json.dumps(depends_on, sort_keys=True).encode()).hexdigest()[:12]
        with hold(place := self.shared / f"{name}-{key}", wait=True):
            yield place


def stored_defaults(model: Place) -> dict[str, Any]:
    """What the run in that folder chose for its open settings as it began, which then stands."""
    stored = _record_in(model)
    return stored.defaults if stored and stored.format == RUN_FORMAT else {}


def stored_identity(model: Place) -> dict[str, Any]:
    stored = _record_in(model)
    return stored.identity if stored else {}


def _record_in(model: Place) -> _Record | None:
    with suppress(OSError, ValueError, KeyError, TypeError):  # `check` tells of a damaged one
        return _read_record(model)
    return None


def _read_record(model: Place) -> _Record:
    stored = (model / _RECORD).read_json()
    return _Record(int(stored["format"]), dict(stored["identity"]), stored.get("defaults", {}))


def _differences(stored: Any, wanted: Any, key: str = "") -> Iterator[str]:
    """Dotted keys whose values differ. A key that a later release added is no difference."""
    if isinstance(stored, list) and isinstance(wanted, list) and len(stored) == len(wanted):
        stored, wanted = dict(enumerate(stored)), dict(enumerate(wanted))
    if isinstance(stored, dict) and isinstance(wanted, dict):
        for name, value in stored.items():
            if name != "checkpoint_every":  # no weight depends on it
                yield from _differences(value, wanted.get(name), f"{key}.{name}".lstrip("."))
    elif stored != wanted:
        yield key
