"""A model as Python programs use it."""

from collections import Counter
from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.apps.check import checking
from tellwhy.data.io.containers import as_source, is_pandas, is_ray_dataset
from tellwhy.data.task.definition import Label, Task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.targets import without_target
from tellwhy.engine.inference import log_row_warnings, map_dataset, map_source
from tellwhy.explanations.table.sampling import Batches
from tellwhy.loader.opening import OpenModel, TaskLike, open_model
from tellwhy.models.model import Labelled
from tellwhy.models.results import choices_in, probabilities_in, result_columns
from tellwhy.pipelines.predict import evaluating
from tellwhy.pipelines.predict.predicting import LabelBatch

_ROWS_AT_ONCE = 65536
_PROBABILITIES_AT_ONCE = 4_000_000


class Model:
    """A model for one task. `tellwhy.load` and `tellwhy.train` make one.

    Every method takes `rows` as a list of dicts or of texts, one dict, a pandas or polars frame, an
    Arrow table, a Ray dataset or a path. pandas comes back as pandas with its index, and a Ray
    dataset as a Ray dataset of the input's columns and all result columns.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> rows = [{"income": 80_000}, {"income": 20_000}]
        >>> model = tellwhy.load(task=task).fit(rows)
        >>> model.predict(rows)
        ['approve', 'decline']
        >>> model.predict_proba(rows).shape
        (2, 2)
        >>> model.explain(rows)[0]["explanation"]
        'Approve if income is above 50,000. (income: 80000)'
        >>> model.save("fitted")
        >>> tellwhy.load("fitted").classes_
        ['approve', 'decline']
    """

    def __init__(self, opened: OpenModel) -> None:
        self._opened = opened

    @property
    def classes_(self) -> list[Label]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self._opened.task.classes)

    def fit(self, rows: Any) -> Self:
        """Settles readings, cut-offs and scales on these rows, which need no labels.

        From then on, a row's result depends on that row alone.
        """
        batches = self._batches(rows)
        self._opened = self._opened.fitted(batches).with_baseline(batches)
        return self

    def save(self, folder: str | Path) -> None:
        """Writes a fitted or trained model, for `tellwhy.load(folder)`."""
        self._opened.save(folder)

    def predict(self, rows: Any) -> Any:
        """Each row's label, as a list; None where there is no evidence and no default.

        With `multi_label`, each row has a list of labels.
        """
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=False)
        choices = [part.choices for part in labelled(self._opened, rows, explain=False)]
        labels = label_space(self._opened.task).decode(np.concatenate(choices))
        if is_pandas(rows):
            import pandas

            kind = object if None in labels else None
            return pandas.Series(labels, index=rows.index, name="prediction", dtype=kind)
        return labels

    def predict_proba(self, rows: Any) -> Any:
        """An array with a row for each row and a column for each of `classes_`."""
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=False)
        parts = [part.probabilities for part in labelled(self._opened, rows, explain=False)]
        probabilities = np.concatenate(parts, dtype=np.float64).round(6)  # as in a file
        if not self._opened.task.multi_label:
            probabilities /= probabilities.sum(-1, keepdims=True)
        if is_pandas(rows):
            import pandas

            return pandas.DataFrame(probabilities, index=rows.index, columns=self.classes_)
        return probabilities

    def explain(self, rows: Any) -> Any:
        """A dict for each row, of the columns that `tellwhy predict --explain` adds."""
        if is_ray_dataset(rows):
            return self._label_dataset(rows, explain=True)
        task, parts = self._opened.task, list(labelled(self._opened, rows, explain=True))
        results = pa.concat_tables(pa.table(result_columns(task, part)) for part in parts)
        if is_pandas(rows):
            return results.to_pandas().set_axis(rows.index)
        # As the task typed them, even where Arrow needed one type for all.
        labels = label_space(task).decode(np.concatenate([part.choices for part in parts]))
        records = zip(results.to_pylist(), labels, strict=True)
        return [{**record, "prediction": label} for record, label in records]

    def evaluate(self, rows: Any) -> dict[str, Any]:
        """What `tellwhy evaluate --json` prints, for rows that hold their true labels."""
        return evaluating.evaluate(self._opened, as_source(rows, self._opened.task.text_column))

    def _batches(self, rows: Any) -> Batches:
        if is_ray_dataset(rows):
            return lambda: rows.iter_batches(batch_size=_ROWS_AT_ONCE, batch_format="pyarrow")
        return as_source(rows, self._opened.task.text_column).batches

    def _label_dataset(self, dataset: Any, explain: bool) -> Any:
        model = self._opened.model_for(self._batches(dataset))
        function = LabelBatch(model, [self._opened.location], explain)
        return map_dataset(function, dataset)


def labelled(opened: OpenModel, rows: Any, explain: bool) -> Iterator[Labelled]:
    """The results for each batch of the rows, in order."""
    task = opened.task
    source = as_source(rows, task.text_column)
    model = opened.model_for(source.batches)
    if model.passes_per_row:
        function = LabelBatch(model, [opened.location], explain)
        yield from (_read_back(task, results) for _, results in map_source(function, source))
        return
    # Exact rules need neither workers nor a progress bar.
    row_warnings: Counter[str] = Counter()
    for batch in source.batches(min(_ROWS_AT_ONCE, _PROBABILITIES_AT_ONCE // len(task.labels))):
        part = model.label(without_target(batch, task), explain)
        row_warnings.update(part.row_warnings)
        yield part
    log_row_warnings(row_warnings)


def _read_back(task: Task, results: pa.Table) -> Labelled:
    reasons = results.column_names[2 + len(task.labels) :]  # after the probabilities
    return Labelled(
        probabilities_in(task, results),
        choices_in(task, results),
        {name: results[name].combine_chunks() for name in reasons},
    )


def load(
    model: str | Path | None = None,
    task: TaskLike | None = None,
    *,
    reading: str | None = None,
    strict: bool | None = None,
    today: date | str | None = None,
) -> Model:
    """Opens a saved model, or a task with no training.

    Args:
        model: A saved model's folder or name on the Hub, or an NLI model to use untrained.
        task: A task file, or a dict of its keys. A saved model may have its own.
        reading: "exact" or "neural". It overrides how a model for tables reads explanations.
        strict: Whether an unread explanation is an error. By default it is for a table,
            unless its task has `guess: true`.
        today: The day that "the last 30 days" counts from, if not the task's or the day of use.

    Returns:
        The model. If it is not fitted, each call fits it on the rows of that call.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> tellwhy.load(task=task).classes_
        ['approve', 'decline']
    """
    return Model(open_model(model, task, reading, strict=strict, today=today))


def predict(
    rows: Any,
    task: TaskLike | None = None,
    model: str | Path | None = None,
    *,
    strict: bool | None = None,
) -> Any:
    """Labels rows. It is short for `load(model, task).predict(rows)`.

    Args:
        rows: Any that `Model` takes.
        task: A task file, or a dict of its keys. A saved model may have its own.
        model: A saved model's folder or name on the Hub, or an NLI model to use untrained.
        strict: As for `load`.

    Returns:
        Each row's label, or None where there is no evidence and no default.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> tellwhy.predict([{"income": 80_000}, {"income": 20_000}], task)
        ['approve', 'decline']
    """
    return load(model, task, strict=strict).predict(rows)


def evaluate(
    rows: Any,
    task: TaskLike | None = None,
    model: str | Path | None = None,
    *,
    strict: bool | None = None,
) -> dict[str, Any]:
    """Scores a model. It is short for `load(model, task).evaluate(rows)`.

    Args:
        rows: Any that `Model` takes, with their true labels.
        task: A task file, or a dict of its keys. A saved model may have its own.
        model: A saved model's folder or name on the Hub, or an NLI model to use untrained.
        strict: As for `load`.

    Returns:
        What `tellwhy evaluate --json` prints.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> rows = [{"income": 80_000, "label": "approve"}, {"income": 20_000, "label": "approve"}]
        >>> tellwhy.evaluate(rows, task)["accuracy"]
        0.5
    """
    return load(model, task, strict=strict).evaluate(rows)


def check(rows: Any, task: TaskLike) -> dict[str, Any]:
    """Tells how each explanation was read, and how it fares on the rows.

    Args:
        rows: Any that `Model` takes. Those that have labels give each rule an accuracy.
        task: A task file, or a dict of its keys.

    Returns:
        What `tellwhy check --json` prints.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> [rule] = tellwhy.check([{"income": 80_000}, {"income": 20_000}], task)["explanations"]
        >>> rule["when"], rule["coverage"]
        ('income > 50000', 0.5)
    """
    opened = open_model(None, task, None)
    return checking.check(opened, as_source(rows, opened.task.text_column)).to_json()
