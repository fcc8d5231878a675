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

import numpy as np

from tellwhy.apps.review import labelling, retraining
from tellwhy.apps.review.child import Child
from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.project import Snapshot
from tellwhy.apps.review.results import MODEL, RECORD, TrainingResults, predictions_file
from tellwhy.data.storage.places import Place
from tellwhy.errors import TellwhyError, WorkerError


@dataclass
class BackgroundJob:
    kind: str  # training, labelling, export or search
    folder: Path
    state: str = "running"  # then done, failed or stopped
    error: str | None = None
    result: Any = None

    def to_json(self) -> dict[str, Any]:
        shown = {"id": self.folder.name, "kind": self.kind, "state": self.state}
        return shown | {"error": self.error, "progress": self._progress()}

    def _progress(self) -> dict[str, Any] | None:
        if self.state == "running":
            with suppress(OSError, IndexError):  # the file is not there at first, and then empty
                return json.loads((self.folder / retraining.PROGRESS).read_bytes().split(b"\n")[-2])
        return None


class Models:
    def __init__(self, run_file: Path, home: Path) -> None:
        self._run_file, self._home = run_file, home
        self._lock = threading.RLock()
        # Guesses have a process of their own, so that they do not wait for a training.
        self.worker, self._guesser = Child(), Child()
        self.job: BackgroundJob | None = None
        records = sorted(home.glob(f"training-*/{RECORD}"), reverse=True)
        self._folders = [record.parent for record in records[:2]]  # the latest first
        self._trained: list[TrainingResults] | None = None
        self._followed: str | None = None

    def trained(self, now: Snapshot) -> list[TrainingResults]:
        """The last two trainings, the latest first, with their predictions for today's rows."""
        with self._lock:
            if self._trained is None or any(each.rows is not now.rows for each in self._trained):
                self._trained = []
                with suppress(OSError, ValueError):  # a damaged cache only costs a training
                    self._trained.extend(TrainingResults(each, now.rows) for each in self._folders)
            return self._trained

    def latest(self, now: Snapshot) -> TrainingResults | None:
        return next(iter(self.trained(now)), None)

    def warm_up(self, is_text: bool) -> None:
        with suppress(WorkerError):  # it was stopped meanwhile
            for child in (self.worker, self._guesser):
                child.call(retraining.warm_up, is_text)

    def close(self) -> None:
        self.stop()
        self.worker.close()
        self._guesser.close()

    def train(self, now: Snapshot, basis: dict[str, Any]) -> None:
        earlier = next(iter(self._folders), None)

        def work(folder: Path) -> None:
            warnings = self.worker.call(retraining.retrain, self._run_file, folder, earlier)
            columns = self._predict(now, folder, folder)
            Place.at(folder / RECORD).write_json(basis | {"warnings": warnings, "columns": columns})
            with self._lock:
                self._folders, self._trained = [folder, *self._folders[:1]], None

        self.start("training", work)

    def follow(self, now: Snapshot) -> None:
        """Has the latest model label a pool that has changed, once."""
        latest = self.latest(now)
        if latest is None or latest.is_known.any() or self._followed == now.rows.version:
            return

        def work(job: Path) -> None:
            self._predict(now, latest.folder, job)
            with self._lock:
                self._trained = None

        with suppress(Conflict):  # the next request tries again
            self.start("labelling", work)
            self._followed = now.rows.version

    def _predict(self, now: Snapshot, folder: Path, job: Path) -> list[str]:
        rows = now.rows
        answered = np.array(
            [rows.places[k] for k in list(now.store.verdicts) if k in rows.places], int
        )
        arguments = rows.table, rows.positions, answered, predictions_file(folder, rows), job
        return self.worker.call(labelling.predict, folder / MODEL, *arguments)

    def export(self, now: Snapshot, ending: str) -> None:
        latest = self.latest(now)
        model = latest and latest.folder / MODEL
        shown = latest and predictions_file(latest.folder, now.rows)

        def work(folder: Path) -> Path:
            output = folder / f"labelled.{ending}"
            self.worker.call(labelling.export, self._run_file, now.task, model, shown, output)
            return output

        self.start("export", work)

    def guess(self, of: TrainingResults, place: int) -> dict[str, Any]:
        return self._guesser.call(labelling.guess, of.folder / MODEL, of.rows.table.take([place]))

    def start(self, kind: str, work: Callable[[Path], Any]) -> None:
        """Runs `work` in the background, with a folder that does not exist yet."""
        with self._lock:
            if self.job and self.job.state == "running":
                raise Conflict(f"Wait for the {self.job.kind} to finish, or stop it.")
            for folder in set(self._home.glob("*-*")).difference(self._folders):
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
