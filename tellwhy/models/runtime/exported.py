"""A frozen encoder's graph and tokenizer: in a saved model, or else in this machine's cache."""

import hashlib
import json
import logging
import shutil
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from filelock import FileLock
from tokenizers import Tokenizer

from tellwhy.data.storage.hub import pinned, version_of
from tellwhy.data.storage.places import Place, cache_folder
from tellwhy.data.storage.staging import staged
from tellwhy.data.task.label_space import Floats
from tellwhy.errors import TellwhyError, last_line
from tellwhy.machine import has_nvidia_driver, may_use_gpu, without_gpu
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.graph import Graph

logger = logging.getLogger(__name__)

Precision = Literal["fp32", "partly int8", "int8"]
# Writes a model's graph to a file, and returns its tokenizer and whatever else its user needs.
Exporter = Callable[[str, Path], tuple[Tokenizer, dict[str, Any]]]

QUANTISED: list[Precision] = ["int8", "partly int8"]  # the fastest first
CHECKED_ROWS = 100
_GRAPH, _TOKENIZER, _SETTINGS = _FILES = "model.onnx", "tokenizer.json", "settings.json"
_CACHE_VERSION = 1
_MOST_LOST = 0.01  # of the spread of a row's scores, on average
_LOADING = threading.Lock()


@dataclass(frozen=True)
class Exported(FieldsOnly):
    name: str  # of the model that it is made from
    exporter: Exporter
    precision: Precision = "fp32"
    saved: Place | None = None

    @classmethod
    def if_possible(cls, name: str, exporter: Exporter) -> Self | None:
        exported = cls(name, exporter)
        try:
            exported.folder  # noqa: B018
        except CannotExport as error:
            logger.warning("%s So it runs in torch, which is slower on a CPU.", error)
            return None
        return exported

    def quantised(
        self, precisions: Sequence[Precision], scores: Callable[[Self], Floats], exact: Floats
    ) -> Self:
        """In the first of the precisions with which the labels hold, and else as it is.

        `scores` and `exact` are [rows, labels], for some rows of the pool.
        """
        for precision in precisions:
            with without_gpu():
                found = scores(quantised := replace(self, precision=precision))
            if labels_hold(exact, found):
                return quantised
        logger.info("%s stays in fp32, as int8 would change the pool's labels.", self.name)
        return self

    def save(self, to: Place) -> None:
        for name in _FILES:
            (self.folder / name).copy_file(to / name)

    @cached_property
    def graph(self) -> Graph:
        with _LOADING:  # a folder may be written again, so it is known by its files
            return _graph(self.folder / _GRAPH, self._remedy, self.folder.stamp())

    @cached_property
    def settings(self) -> dict[str, Any]:
        return self._read(_SETTINGS, json.loads)

    def tokenizer(self) -> Tokenizer:
        return self._read(_TOKENIZER, Tokenizer.from_buffer)

    def fingerprint(self) -> str:
        """Equal for graphs that give equal outputs."""
        return repr((self.settings["fingerprint"], self.precision))

    @cached_property
    def folder(self) -> Place:
        """Each machine of a cluster exports for itself, as they share no cache."""
        if self.saved:
            return self.saved
        name = pinned(self.name, ask_hub=True)
        key = repr((version_of(name), self.exporter.__name__, _CACHE_VERSION))
        folder = cache_folder() / "graphs" / hashlib.sha256(key.encode()).hexdigest()[:16]
        if not (folder / self.precision).exists():
            try:
                folder.mkdir(parents=True, exist_ok=True)
                with FileLock(folder / "lock"):
                    self._make(name, folder)
            except TellwhyError:  # the model itself cannot be loaded
                raise
            except Exception as error:  # tracing may fail in any way
                cause = last_line(error).rstrip(".")
                raise CannotExport(f"'{self.name}' cannot be exported to ONNX: {cause}.") from None
        return Place.at(folder / self.precision)

    def _make(self, name: str, folder: Path) -> None:
        if not (whole := folder / "fp32").exists():
            logger.info("Exporting %s for the CPU, which is done once on a machine.", self.name)
            with staged(whole) as new:
                new.mkdir()
                tokenizer, settings = self.exporter(name, new / _GRAPH)
                (new / _TOKENIZER).write_text(tokenizer.to_str(), "utf-8")
                (new / _SETTINGS).write_text(json.dumps(settings))
        if not (folder / self.precision).exists():
            from tellwhy.models.runtime.quantising import quantise

            with staged(folder / self.precision) as new:
                shutil.copytree(whole, new, ignore=shutil.ignore_patterns(_GRAPH))
                quantise(whole / _GRAPH, new / _GRAPH, partly=self.precision != "int8")

    @property
    def _remedy(self) -> str:
        if self.saved:
            return "Copy the whole model's folder again, or train into a new one."
        return f"Delete {self.folder.parent}, and it is made again."

    def _read(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        try:
            return parse((self.folder / name).read())
        except (OSError, ValueError):
            raise TellwhyError(f"{self.folder / name} is damaged. {self._remedy}") from None


class CannotExport(TellwhyError):
    pass


def labels_hold(exact: Floats, found: Floats) -> bool:
    """Whether the labels that `found` picks are as good, by the exact scores. Ties cost nothing."""
    picked = np.take_along_axis(exact, found.argmax(-1, keepdims=True), -1)
    lost = (exact.max(-1, keepdims=True) - picked).mean()
    return bool(np.isfinite(found).all() and lost <= _MOST_LOST * exact.std(-1).mean())


def has_gpu() -> bool:
    """Whether models run on a card here, and so in torch. With no driver, torch is not imported."""
    if not (has_nvidia_driver() and may_use_gpu()):
        return False
    from tellwhy.models.pretrained import default_device

    return default_device().type != "cpu"


@lru_cache(2)
def _graph(file: Place, remedy: str, stamp: str) -> Graph:
    return Graph(file, remedy)
