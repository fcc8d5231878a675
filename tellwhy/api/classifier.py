"""`tellwhy.Classifier`, a scikit-learn estimator."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from tellwhy.api.label_encoding import BadInput, LabelEncoding
from tellwhy.api.model import Model, labelled
from tellwhy.api.model_folder import ModelFolder, run_for_texts, train_on
from tellwhy.data.io.containers import as_source, is_pandas
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.data.task.splits import spread
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import OpenModel, TaskLike, open_model

_TIE_BREAK = 1e-9


class Classifier(ClassifierMixin, BaseEstimator):
    """A scikit-learn classifier that labels by a task's explanations, or by a saved model.

    `fit` does what `Model.fit` does, and then weighs each rule by how right it is on the rows that
    have labels. Labelled texts train a model instead, as do any rows with `run`.

    `X` is a DataFrame, an Arrow table, a list of dicts or of texts, one dict, or an array whose
    columns are called x0, x1 and so on. In `y`, -1 or None marks an unlabelled row.

    scikit-learn's metrics need a label for every row. So a row that nothing covers, in a task with
    no default, gets the label that was commonest in `fit`. `model_.predict` gives None there.

    Args:
        task: A task file, or a dict of its keys.
        model: As for `tellwhy.load`.
        reading: As for `tellwhy.load`.
        run: The keys of a run file to train with, as in {"method": "elv"}.
        strict: As for `tellwhy.load`.

    Example:
        >>> import tellwhy
        >>> task = {
        ...     "labels": ["approve", "decline"],
        ...     "explanations": ["Approve if income is above 50,000."],
        ... }
        >>> X, y = [{"income": 80_000}, {"income": 20_000}], ["approve", "decline"]
        >>> tellwhy.Classifier(task).fit(X, y).score(X, y)
        1.0
    """

    def __init__(
        self,
        task: TaskLike | None = None,
        model: str | Path | None = None,
        *,
        reading: str | None = None,
        run: Mapping[str, Any] | None = None,
        strict: bool | None = None,
    ) -> None:
        self.task = task
        self.model = model
        self.reading = reading
        self.run = run
        self.strict = strict

    def fit(self, X: Any, y: Any = None) -> Self:
        if self.run is not None and self.model is not None:
            raise BadInput("Give either model or run. A run names its own models.")
        opened = open_model(self.model, self.task, self.reading, strict=self.strict)
        task = opened.task
        rows, targets = self._rows(X, task, reset=True), LabelEncoding.of(task, y)
        truth = self._truth(targets, y, len(rows))
        self._folder: ModelFolder | None = None
        if run := self.run or run_for_texts(opened, rows, truth):
            self._folder = train_on(task, rows, truth, run)
            opened = open_model(self._folder.path, None, self.reading, strict=self.strict)
        elif self.model is None or not opened.model:
            opened = opened.fitted(Source.from_table(rows).batches)
            if label_space(task).answered(truth).any():
                opened = opened.weighed(rows, truth)
        self._opened, self._targets, self._prior = opened, targets, _prior(opened, rows, truth)
        self.classes_ = targets.classes
        return self

    @property
    def model_(self) -> Model:
        """The fitted model, to `save` or to `predict` with directly."""
        check_is_fitted(self)
        return _ModelInFolder(self._opened, self._folder)

    def predict(self, X: Any) -> NDArray[Any]:
        """A label for each row; or, for a multi-label task, 0 or 1 for each of `classes_`."""
        choices = self._label(X)[1]
        return self._targets.decode(choices)

    def predict_proba(self, X: Any) -> Floats:
        """A column for each of `classes_`."""
        probabilities = self._label(X)[0]
        return probabilities[:, self._targets.positions]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy on the labelled rows."""
        choices = self._label(X)[1]
        space, truth = label_space(self._targets.task), self._truth(self._targets, y, len(choices))
        if not (known := space.answered(truth)).any():
            raise BadInput("y has no labels to score against.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(np.average(space.same(truth, choices)[known], weights=weights))

    def explain(self, X: Any) -> Any:
        """`Model.explain`: for each row, its prediction, probabilities and reason."""
        check_is_fitted(self)
        rows = self._rows(X, self._targets.task, reset=False)
        return self.model_.explain(X if is_pandas(X) else rows)

    def _label(self, X: Any) -> tuple[Floats, Choices]:
        check_is_fitted(self)
        task = self._targets.task
        space = label_space(task)
        probabilities, choices = _decide(self._opened, self._rows(X, task, reset=False))
        if task.multi_label:
            return probabilities, choices
        if (uncovered := ~space.answered(choices)).any():
            probabilities[uncovered] = self._prior
            choices = np.where(uncovered, self._prior.argmax(), choices)
        # So that the likeliest label is the predicted one, also for a default or a tie.
        probabilities = probabilities + _TIE_BREAK * space.members(choices)
        return probabilities / probabilities.sum(-1, keepdims=True), choices

    def _rows(self, X: Any, task: Task, reset: bool) -> pa.Table:
        if reset:
            for name in ("n_features_in_", "feature_names_in_"):
                self.__dict__.pop(name, None)
        if _is_matrix(X):
            cells = validate_data(
                self, _as_objects(X), reset=reset, dtype=None, ensure_all_finite=False
            )
            names = getattr(self, "feature_names_in_", [f"x{at}" for at in range(cells.shape[1])])
            X = [dict(zip(names, row, strict=True)) for row in cells.tolist()]
        elif is_pandas(X) and X.ndim == 2 and reset:  # later, columns are found by name
            validate_data(self, X, skip_check_array=True)
        try:
            return as_source(X, task.text_column).table()
        except TellwhyError as error:
            raise BadInput(str(error)) from None

    @staticmethod
    def _truth(targets: LabelEncoding, y: Any, rows: int) -> Choices:
        truth = targets.encode([None] * rows if y is None else y)
        if len(truth) != rows:
            raise BadInput(
                f"X has {rows} rows and y has {len(truth)}: inconsistent numbers of samples."
            )
        return truth

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if state.get("_folder"):
            del state["_opened"]  # it names the folder, which will be another when it is unpickled
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if folder := state.get("_folder"):
            self._opened = open_model(folder.path, None, self.reading, strict=self.strict)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.dict = True
        tags.classifier_tags.poor_score = True  # it is as good as its explanations
        return tags


class _ModelInFolder(Model):
    """Keeps a trained model's temporary folder for as long as it is in use."""

    def __init__(self, opened: OpenModel, folder: ModelFolder | None) -> None:
        super().__init__(opened)
        self._folder = folder


def _is_matrix(X: Any) -> bool:
    """Whether its columns have no names. An array of texts or dicts is a list of rows."""
    if is_pandas(X):
        return X.ndim == 2 and not any(isinstance(name, str) for name in X.columns)
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], list | tuple | np.ndarray)
    if isinstance(X, np.ndarray):
        return X.ndim != 1 or X.dtype.kind not in "OUT"
    return sparse.issparse(X) or (hasattr(X, "__array__") and not hasattr(X, "__arrow_c_stream__"))


def _as_objects(X: Any) -> Any:
    """Or numpy would turn the numbers in lists that also hold texts into texts."""
    return np.array(X, dtype=object) if isinstance(X, list | tuple) else X


def _decide(opened: OpenModel, rows: pa.Table) -> tuple[Floats, Choices]:
    parts = list(labelled(opened, rows, explain=False))
    probabilities = np.concatenate([part.probabilities for part in parts], dtype=np.float64)
    return probabilities.round(6), np.concatenate([part.choices for part in parts])


def _prior(opened: OpenModel, rows: pa.Table, truth: Choices) -> Floats:
    """The labels' shares in `y`; with no labels, in the predictions for some of the rows."""
    space = label_space(opened.task)
    if not (space.answered(truth).any() or opened.task.multi_label):
        is_costly = opened.model_for(lambda: [rows]).passes_per_row
        truth = _decide(opened, rows.take(spread(len(rows), 32 if is_costly else 10_000)))[1]
    counts = space.totals(truth) + 1
    return counts / counts.sum()
