"""The page's last two models, and the one job at a time that trains or uses them."""

import json
import shutil
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellwhy.apps.review import labelling, retraining
from tellwhy.apps.review.child import Child
from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.pool import ReviewPool
from tellwhy.apps.review.results import RECORD, TrainingResults
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError, WorkerError


@dataclass
class BackgroundJob:
    kind: str  # training, export or search
    folder: Path
    state: str = "running"  # then done, failed or stopped
    error: str | None = None
    result: Any = None

    def to_json(self) -> dict[str, Any]:
        shown = {"id": self.folder.name, "kind": self.kind, "state": self.state}
        return shown | {"error": self.error, "progress": self._progress()}

    def _progress(self) -> dict[str, Any] | None:
        if self.state == "running":
            with suppress(OSError):  # the file is not there at first
                for line in reversed(
                    (self.folder / retraining.EVENTS).read_bytes().split(b"\n")[:-1]
                ):
                    if "done" in (event := json.loads(line)):
                        return event
        return None


class Models:
    def __init__(self, run_file: Path, home: Path, pool: ReviewPool) -> None:
        self._run_file, self._home, self._pool = run_file, home, pool
        self._lock = threading.Lock()
        # Guesses have a process of their own, so that they do not wait for a training.
        self.worker, self._guesser = Child(), Child()
        self.job: BackgroundJob | None = None
        self.trained: list[TrainingResults] = []  # the latest first
        for record in sorted(home.glob(f"training-*/{RECORD}"))[-2:]:
            with suppress(OSError, ValueError):  # a damaged cache only costs a training
                results = TrainingResults(record.parents[1], pool)
                if results.record["pool"] == self._rows:
                    self.trained.insert(0, results)

    @property
    def latest(self) -> TrainingResults | None:
        return self.trained[0] if self.trained else None

    @property
    def _rows(self) -> str | None:
        return self._pool.source.fingerprint()

    def warm_up(self, is_text: bool) -> None:
        with suppress(WorkerError):  # it was stopped meanwhile
            for child in (self.worker, self._guesser):
                child.call(retraining.warm_up, is_text)

    def close(self) -> None:
        self.stop()
        self.worker.close()
        self._guesser.close()

    def train(self, trained_on: dict[str, Any]) -> None:
        def work(folder: Path) -> None:
            warnings = self.worker.call(retraining.retrain, self._run_file, folder)
            record = trained_on | {"pool": self._rows, "warnings": warnings}
            Place.at(folder / RECORD).write_json(record)
            self.trained = [TrainingResults(folder, self._pool), *self.trained[:1]]

        self._pool.source.check_unchanged()  # predictions are matched with rows by position
        self.start("training", work)

    def export(self, task: Task, ending: str) -> None:
        def work(folder: Path) -> Path:
            output, events = folder / f"labelled.{ending}", folder / retraining.EVENTS
            events.parent.mkdir(parents=True)
            model = self.latest and self.latest.folder
            self.worker.call(labelling.export, self._run_file, task, model, output, events)
            return output

        self.start("export", work)

    def guess(self, place: int) -> dict[str, Any] | None:
        row = self._pool.rows([place])
        return self._guesser.call(labelling.guess, self.latest.folder, row) if self.latest else None

    def start(self, kind: str, work: Callable[[Path], Any]) -> None:
        """Runs `work` in the background, with a folder that does not exist yet."""
        with self._lock:
            if self.job and self.job.state == "running":
                raise Conflict(f"Wait for the {self.job.kind} to finish, or stop it.")
            kept = [results.folder for results in self.trained]
            for folder in set(self._home.glob("*-*")).difference(kept):
                shutil.rmtree(folder, ignore_errors=True)
            self.job = BackgroundJob(kind, self._home / f"{kind}-{time.time_ns()}")
            threading.Thread(target=_run, args=[self.job, work], daemon=True).start()

    def stop(self) -> None:
        with self._lock:
            if self.job and self.job.state == "running":
                self.job.state = "stopped"
                self.worker.stop()


def _run(job: BackgroundJob, work: Callable[[Path], Any]) -> None:
    try:
        job.result = work(job.folder)
        job.state = "done"
    except Exception as error:
        if not isinstance(error, TellwhyError | WorkerError | OSError):
            traceback.print_exc()
        if job.state != "stopped":
            job.error, job.state = str(error), "failed"
