"""A model as the server holds it: checked and loaded before the first request."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache

import pyarrow as pa

from tellwhy.data.io.columns import column_key
from tellwhy.data.rows import Row
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import named
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import Model
from tellwhy.models.text.plan import NEEDS_FITTING, plan_for_labelling

logger = logging.getLogger(__name__)

_NAMES_REMEMBERED = 512
_MOST_WARNINGS_LOGGED = 100
_HOW_TO_FIT = "Run `tellwhy fit ROWS --task TASK -o MODEL`, and serve that with --model."


class Served:
    def __init__(self, opened: OpenModel) -> None:
        self.task = opened.task
        if reason := opened.needs_fitting():
            raise _unfitted(reason)
        if not (opened.model or self.task.explanations):  # it goes by the labels' names
            raise _unfitted(NEEDS_FITTING)
        # Until it is fitted, only a request's rows can tell which columns it reads.
        self._opened, self._columns = opened, opened.model.columns if opened.model else []
        self._keys = frozenset(map(column_key, self._columns))
        self._reads = lru_cache(_NAMES_REMEMBERED)(self._is_read)
        self._logged: set[str] = set()
        self.example: Row = {
            name: "some text" if name == self.task.text_column else ""
            for name in self._columns or [self.task.text_column]
        }
        if opened.model:
            table = pa.Table.from_pylist([self.example])
            self.model_for(table).label(table, False)  # loads the weights
        else:
            logger.warning(
                "The task is not fitted, so it is read again on each request's rows. That is slow, "
                "and a request whose rows lack a value that a sentence names is refused. %s",
                _HOW_TO_FIT,
            )

    @property
    def can_batch(self) -> bool:
        return self._opened.model is not None

    def read_of(self, row: Row) -> list[str]:
        """The row's columns that the model reads; if that is not known, all but the target."""
        return list(filter(self._reads, row))

    def _is_read(self, name: str) -> bool:
        """A nested key may also be sent flat, as `order.total`, and a flat one nested."""
        if (key := column_key(name)) == column_key(self.task.target):
            return False
        return not self._keys or any(
            f"{key}.".startswith(f"{own}.") or own.startswith(f"{key}.") for own in self._keys
        )

    @property
    def why_nothing_is_read(self) -> str:
        listed = ", ".join(f"'{name}'" for name in self._columns[:30])
        return f"it has none of the columns that the model reads{': ' * bool(listed)}{listed}."

    def model_for(self, table: pa.Table) -> Model:
        if self._opened.model:
            return self._opened.model_for(lambda: [table])
        if plan_for_labelling(self.task, lambda: [table]):
            raise _unfitted(NEEDS_FITTING)
        model = replace(self._opened, strict=False).model_for(lambda: [table])
        if (
            self._opened.strict is not False
            and model.rulebook
            and (unread := model.rulebook.unread)
        ):
            raise _unfitted(f"{named(unread[0])} cannot be read on this request's rows alone.")
        for sentence in model.taken_from_rows:
            raise _unfitted(sentence)
        return model

    def log_once(self, row_warnings: Iterable[str]) -> None:
        for text in row_warnings:
            if text not in self._logged and len(self._logged) < _MOST_WARNINGS_LOGGED:
                self._logged.add(text)
                logger.warning("%s", text.replace("{}", "some", 1))


def _unfitted(reason: str) -> TellwhyError:
    return TellwhyError(f"{reason} {_HOW_TO_FIT}")
