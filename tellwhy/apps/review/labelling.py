"""Labelling with the page's latest model, which runs in a child process."""

import json
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.apps.review.pool import keys_of, open_pool
from tellwhy.config.loading import load_run
from tellwhy.data.io.writing import append_columns, open_output
from tellwhy.data.task.answer_log import AnswerLog
from tellwhy.data.task.answered import truth_of, usable
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.loader.opening import open_model
from tellwhy.models.model import Model
from tellwhy.models.results import result_columns

_ROWS_AT_ONCE = 1024


@lru_cache(maxsize=1)
def _model_in(folder: Path, columns: pa.Schema) -> Model:
    return open_model(folder, None, None).model_for(lambda: [columns.empty_table()])


def guess(folder: Path, row: pa.Table) -> dict[str, Any]:
    """The prediction, confidence and explanation for one row."""
    model = _model_in(folder, row.schema.remove_metadata())
    return pa.table(result_columns(model.task, model.label(row, True))).to_pylist()[0]


def export(run_file: Path, task: Task, folder: Path | None, output: Path, events: Path) -> None:
    """Writes each row of the pool with its answer, or else its prediction, and says which."""
    run, space = load_run(run_file), label_space(task)
    source = open_pool(run)
    answers = usable(AnswerLog(Path(str(run.answers))).current(), task)
    model = _model_in(folder, source.schema.remove_metadata()) if folder else None
    if model and model.task.classes != task.classes:
        raise TellwhyError("The task's labels have changed since the last training. Retrain first.")
    with open_output(output, inputs=source) as written, events.open("a", buffering=1) as log:
        for batch in source.batches(_ROWS_AT_ONCE):
            event = {"name": "labelling", "done": written.num_rows, "total": source.num_rows}
            print(json.dumps(event), file=log)
            choices, results = space.encode([None] * len(batch), source.name), {}
            if model:
                labelled = model.label(without_target(batch, task), False)
                choices, columns = labelled.choices.copy(), result_columns(task, labelled)
                results = {name: columns[name] for name in ("prediction", "confidence")}
            given = {at: answers[k] for at, k in enumerate(keys_of(batch, task)) if k in answers}
            by = np.where(space.answered(choices), "prediction", np.array(None))
            choices[list(given)] = truth_of(list(given.values()), task)
            by[list(given)] = [answer.by for answer in given.values()]
            own = {task.target: space.to_arrow(choices), "labelled_by": pa.array(by, pa.string())}
            written.write(append_columns(batch, own | results))
