"""A run's task, pool and answers, which follow their files while the page is open."""

import threading
from dataclasses import dataclass
from pathlib import Path

from tellwhy.answers.pool import Pool
from tellwhy.answers.runs import answers_of, open_store
from tellwhy.answers.store import AnswerStore
from tellwhy.apps.review.pool import HeldRows, open_pool
from tellwhy.apps.review.previews import Previews
from tellwhy.apps.review.task_file import TaskFile
from tellwhy.config.loading import load_run
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError


@dataclass(frozen=True)
class Snapshot:
    """A task, with the pool and the answers as it reads them."""

    store: AnswerStore
    rows: HeldRows
    previews: Previews

    @property
    def task(self) -> Task:
        return self.store.task

    @property
    def pool(self) -> Pool:
        return self.store.pool


class Project:
    def __init__(self, run_file: Path) -> None:
        self.run = run = load_run(run_file)
        if run.task is None:
            raise TellwhyError(f"{run_file} has no task to review. Add 'task' and 'pool' to it.")
        self.task_file = TaskFile(Path(run.task))
        self.problem: str | None = None  # why the pool or the answers cannot be read now
        self._lock = threading.Lock()
        self._now = self._opened(self.task_file.task)

    def now(self, check_pool: bool = False) -> Snapshot:
        """While a file cannot be read, it is as it last was."""
        with self._lock:
            try:
                task = self.task_file.task
                is_edited = task is not self._now.task
                if (check_pool or is_edited) and self._has_pool_changed():
                    self._now = self._opened(task)
                elif is_edited:
                    self._now = self._edited(task)
                self._now.store.refresh()
                self.problem = None if check_pool else self.problem
            except TellwhyError as error:
                self.problem = str(error)
            return self._now

    def _has_pool_changed(self) -> bool:
        try:
            self._now.pool.source.check_unchanged()
        except TellwhyError:
            return True
        return False

    def _opened(self, task: Task) -> Snapshot:
        store = open_store(self.run, task, open_pool(self.run))
        return Snapshot(store, rows := HeldRows(store.pool), Previews(rows))

    def _edited(self, task: Task) -> Snapshot:
        before, pool = self._now, self._now.pool.for_task(task)
        if pool.rows.keys is not before.pool.rows.keys:
            return self._opened(task)
        return Snapshot(AnswerStore(answers_of(self.run), pool), before.rows, before.previews)
