"""A model as the server holds it: checked and loaded before the first request."""

import logging

import pyarrow as pa

from tellwhy.data.io.columns import column_key
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.data.task.targets import without_target
from tellwhy.data.task.texts import described_columns
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import named
from tellwhy.models.fitting import Fittable
from tellwhy.models.labeller import Labelled
from tellwhy.models.saved import read_manifest
from tellwhy.pipelines.labelling.opening import Opened

logger = logging.getLogger(__name__)

_HOW_TO_FIT = "Run `tellwhy fit ROWS --task TASK -o MODEL`, and serve that with --model."


class Served:
    def __init__(self, opened: Opened) -> None:
        if reason := opened.needs_fitting():
            raise TellwhyError(f"{reason} {_HOW_TO_FIT}")
        self.task = task = opened.task
        self.example: Row = dict.fromkeys([task.text, *described_columns(task)], "some text")
        if not (opened.is_fitted or task.explanations):  # descriptions take nothing from rows
            opened = opened.fitted(lambda: [pa.Table.from_pylist([self.example])])
        self._opened, self._columns = opened, _columns_read(opened)
        self._keys = frozenset([*self._columns, *map(column_key, self._columns)])
        if self._columns:
            self.example = {name: self.example.get(name, "") for name in self._columns}
        if opened.is_fitted:
            self.label(pa.Table.from_pylist([self.example]), explain=False)  # loads the weights
        else:
            logger.warning(
                "The task is not fitted, so it is read again for each request, and requests are "
                "not batched. %s",
                _HOW_TO_FIT,
            )

    @property
    def can_batch(self) -> bool:
        return self._opened.is_fitted

    def why_unusable(self, row: Row) -> str | None:
        if not self._keys:
            return None if row else "it has no cells."
        if not self._keys.isdisjoint(row):
            return None
        keys = [column_key(name) for name in row]
        if self._keys.isdisjoint([*keys, *(key.partition(".")[0] for key in keys)]):
            listed = ", ".join(f"'{name}'" for name in self._columns[:30])
            return f"it has none of the columns that the model reads: {listed}."
        return None

    def label(self, table: pa.Table, explain: bool) -> Labelled:
        labeller = self._opened.labeller(lambda: [table])
        rulebook = None if self._opened.is_fitted else getattr(labeller, "rulebook", None)
        if rulebook and rulebook.unread:
            rule = named(rulebook.unread[0])
            raise TellwhyError(f"{rule} cannot be read on this request's rows alone. {_HOW_TO_FIT}")
        return labeller.label(without_target(table, self.task), explain)


def _columns_read(opened: Opened) -> list[str]:
    """Empty where only the rows can tell."""
    if not isinstance(opened.core, Fittable):
        return read_manifest(Place.at(opened.location)).get("columns", [])
    return getattr(opened.labeller(tuple), "columns", []) if opened.is_fitted else []
