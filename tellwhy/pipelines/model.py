"""A model as Python programs use it."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.data.task.definition import Label
from tellwhy.engine.actors import map_dataset
from tellwhy.engine.inference import map_source
from tellwhy.models.labeller import choices_in
from tellwhy.pipelines.labelling import evaluating, predicting
from tellwhy.pipelines.labelling.containers import as_source, is_pandas, is_ray_dataset
from tellwhy.pipelines.labelling.opening import Opened, TaskLike, open_model
from tellwhy.pipelines.labelling.predicting import LabelBatch


class Model:
    """Made by `tellwhy.load` or `tellwhy.train`.

    Rows may be a list of dicts, a pandas DataFrame, an Arrow table, a Ray dataset or a path.
    pandas comes back as pandas with its index, and a Ray dataset as a Ray dataset of the input's
    columns and all result columns.
    """

    def __init__(self, opened: Opened) -> None:
        self._opened = opened

    @property
    def classes_(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self._opened.task.classes)

    def predict(self, rows: Any) -> Any:
        """Each row's label, as a list; None where there is no evidence and no default."""
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=False)
        labels = self._labels(self._results(rows, explain=False))
        if is_pandas(rows):
            import pandas

            kind = object if None in labels else None
            return pandas.Series(labels, index=rows.index, name="prediction", dtype=kind)
        return labels

    def predict_proba(self, rows: Any) -> Any:
        """An array with a row for each row and a column for each of `classes_`."""
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=False)
        results = self._results(rows, explain=False)
        columns = [results[f"p_{label}"].to_numpy() for label in self.classes_]
        probabilities = np.stack(columns, axis=-1)
        probabilities /= probabilities.sum(-1, keepdims=True)  # the columns are rounded
        if is_pandas(rows):
            import pandas

            return pandas.DataFrame(probabilities, index=rows.index, columns=self.classes_)
        return probabilities

    def explain(self, rows: Any) -> Any:
        """A dict for each row, of the columns that `tellwhy predict --explain` adds."""
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=True)
        results = self._results(rows, explain=True)
        if is_pandas(rows):
            return results.to_pandas().set_axis(rows.index)
        records = zip(results.to_pylist(), self._labels(results), strict=True)
        return [{**record, "prediction": label} for record, label in records]

    def evaluate(self, rows: Any) -> dict[str, Any]:
        """What `tellwhy evaluate --json` prints, for rows that hold their true labels."""
        return evaluating.evaluate(self._opened, as_source(rows, self._opened.task.text))

    def _results(self, rows: Any, explain: bool) -> pa.Table:
        source = as_source(rows, self._opened.task.text)
        function = LabelBatch(
            self._opened.labeller(source.batches), [self._opened.location], explain
        )
        return pa.concat_tables(results for _, results in map_source(function, source))

    def _labels(self, results: pa.Table) -> list[Label | None]:
        """As the task typed them, even where Arrow needed one type for all."""
        labels = np.array([*self.classes_, None], dtype=object)
        return labels[choices_in(self._opened.task, results)].tolist()

    def _label_dataset(self, dataset: Any, explain: bool) -> Any:
        labeller = self._opened.labeller(
            lambda: dataset.iter_batches(batch_size=65536, batch_format="pyarrow")
        )
        function = LabelBatch(labeller, [self._opened.location], explain)
        return map_dataset(function, dataset)


def load(
    model: str | Path | None = None, task: TaskLike | None = None, *, reading: str | None = None
) -> Model:
    """A saved model's folder, or an NLI model to use untrained (by default, a small one).

    `task` is a task file or a dict of its keys. `reading` is "exact" or "neural", and overrides
    how a QuExEnt model reads explanations.
    """
    return Model(open_model(model, task, reading))


def predict(rows: Any, task: TaskLike | None = None, model: str | Path | None = None) -> Any:
    """Short for `load(model, task).predict(rows)`."""
    return load(model, task).predict(rows)


def evaluate(
    rows: Any, task: TaskLike | None = None, model: str | Path | None = None
) -> dict[str, Any]:
    """Short for `load(model, task).evaluate(rows)`."""
    return load(model, task).evaluate(rows)


def check(rows: Any, task: TaskLike) -> dict[str, Any]:
    """What `tellwhy check --json` prints: how each explanation was read, and how it fares."""
    opened = open_model(None, task, None)
    return predicting.check(opened, as_source(rows, opened.task.text)).to_json()
