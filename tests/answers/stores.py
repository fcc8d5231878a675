"""Opening the answers of a run, as the product does."""

import pyarrow as pa

from tellwhy.answers.pool import Pool
from tellwhy.answers.runs import open_store, pool_of, task_of
from tellwhy.answers.store import AnswerStore
from tellwhy.config.loading import load_run
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import load_task


def store_of(run_file):
    run = load_run(run_file)
    return open_store(run, task_of(run), pool_of(run))


def pool_with(rows, task, is_text=False):
    return Pool(Source.from_table(pa.Table.from_pylist(rows), "pool.csv"), load_task(task), is_text)


def store_with(path, rows, task, is_text=False):
    return AnswerStore(path, pool_with(rows, task, is_text))


def in_drawn_order(rows, is_text=True):
    return [rows[at] for at in pool_with(rows, {"labels": ["a", "b"]}, is_text).positions.values()]


def give(store, key, label, name="first", blind=True, why=""):
    [row] = store.pool.cells([key])
    store.add([store.answer(key, row, label, why, name, blind)])
