"""One run under review, and what the page shows of it as a whole."""

import hashlib
import json
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

from tellwhy.answers.runs import CACHE
from tellwhy.answers.store import damaged_lines, login_name
from tellwhy.apps.review.answering import Answering
from tellwhy.apps.review.models import Models
from tellwhy.apps.review.project import Project, Snapshot
from tellwhy.apps.review.proposals import Proposals
from tellwhy.apps.review.results import TrainingResults
from tellwhy.apps.review.retraining import stand_in
from tellwhy.apps.review.rows import Rows
from tellwhy.apps.review.shown import ShownGuesses
from tellwhy.config.elv import ElvRun
from tellwhy.errors import TellwhyError

Json = dict[str, Any]

_MISTAKES_SHOWN = 5


class Review:
    def __init__(self, run_file: Path, name: str | None = None) -> None:
        """`name` is of the person who labels. Each has models of their own."""
        self.run_file, self.project = run_file, Project(run_file)
        own = f"{run_file.stem}@{quote(name, safe='')}" if name else run_file.stem
        self.home = run_file.absolute().parent / CACHE / "review" / own
        self.name = self.project.now().store.spelt(name or login_name())
        self.models = Models(run_file.absolute(), self.home)
        self.rows = Rows(self.models, ShownGuesses(self.home / "shown.txt"), self.name)
        self.answering = Answering(self.project, self.rows, self.name)
        self.proposals = Proposals(self.project, self.models, self.home / "dismissed.json")

    @property
    def is_text(self) -> bool:
        return isinstance(self.project.run, ElvRun)

    def warm_up(self) -> None:
        """Does the slow first steps while the user reads the first row."""
        with suppress(TellwhyError):  # the page tells of it when it is asked
            now = self.project.now()
            now.previews.of_explanations(now.task, [])
        self.models.warm_up(self.is_text)

    def state(self) -> Json:
        """What every view needs. Tabs ask for it often, and so learn of each other's work."""
        now, task_file = self.project.now(check_pool=True), self.project.task_file
        store, teacher, basis = now.store, self.project.run.teacher, _basis(now)
        self.models.follow(now)
        latest, job = self.models.latest(now), self.models.job
        return {
            "run": self.run_file.name,
            "name": self.name,
            "task_file": task_file.path.name,
            "problems": self._problems(now),
            "task_version": basis["task"],
            "pool_version": basis["pool"],
            "labels": [
                {"name": str(label), "description": text or ""}
                for label, text in now.task.labels.items()
            ],
            "multi_label": now.task.multi_label,
            "is_text": self.is_text,
            "text_columns": now.pool.text_columns or now.task.text_columns,
            "columns": now.rows.table.column_names,
            "pool": now.pool.name,
            "rows": now.pool.source.num_rows,
            "distinct_rows": len(now.pool),
            "rows_held": len(now.rows),
            "answers_file": store.log.path.name,
            "answers_version": basis["answers"],
            "answered": len(store.persons) - len(store.outside),
            "can_undo": bool(self.answering.recent()),
            "outside": len(store.outside),
            "random": len(store.drawn),
            "disputed": len(store.disputed),
            "second_look": len(store.outdated),
            "agreements": store.agreements(),
            "model_labelled": len(store.teachers),
            "teacher": self.is_text and teacher and _described(teacher),
            "job": job and job.to_json(),
            "model": latest
            and {
                "id": latest.folder.name,
                "accuracy": (_estimate(latest, basis)[0] or {}).get("accuracy"),
                "columns": None if self.is_text else latest.record["columns"],
                "predicted": int(latest.is_known.sum()),
                "new_answers": basis["answered"] - latest.record["answered"],
                "is_stale": any(latest.record[k] != basis[k] for k in ("task", "answers", "pool")),
                "is_stand_in": bool(stand_in(self.project.run)),
            },
        }

    def train(self) -> None:
        now = self.project.now(check_pool=True)
        self.models.train(now, _basis(now))

    def results(self) -> Json | None:
        now = self.project.now()
        if (latest := self.models.latest(now)) is None:
            return None
        estimate, why_none = _estimate(latest, _basis(now))
        changed = stand_in(self.project.run).items()
        settings = (
            f"{key}={value if key == 'recipe' else json.dumps(value)}" for key, value in changed
        )
        return {
            "estimate": estimate,
            "why_none": why_none,
            "shares": self.rows.shares(now),
            "warnings": latest.record["warnings"],
            "mistakes": self.rows.listing(now, "mistakes", "", None, 0, _MISTAKES_SHOWN),
            "moved": self.rows.moves(now),
            "command": shlex.join(
                ["tellwhy", "train", str(self.run_file), "-o", "model", *settings]
            ),
        }

    def _problems(self, now: Snapshot) -> list[str]:
        store, broken = now.store, self.project.task_file.problem
        problems = [
            broken and f"{broken} Until then, the last good task is shown.",
            self.project.problem,
            store.unknown_labels(),
            store.damaged and damaged_lines(store.log.path, store.damaged),
        ]
        return [each for each in problems if isinstance(each, str)]


def _basis(now: Snapshot) -> Json:
    """What a training that started now would learn from."""
    return {
        "task": hashlib.sha256(repr(now.task.to_json()).encode()).hexdigest()[:12],
        "labels": list(map(str, now.task.classes)),
        "pool": now.rows.version,
        "answers": now.store.changes,
        "answered": len(now.store.persons),
    }


def _estimate(results: TrainingResults, basis: Json) -> tuple[Json | None, str | None]:
    """A model's estimate for as long as it holds, or else the reason why there is none."""
    for key, what in {"pool": "the pool has", "labels": "the labels have"}.items():
        if results.record[key] != basis[key]:
            return (
                None,
                f"{what} changed since the last training. Retrain for a new estimate.",
            )
    if (estimate := results.metrics.get("estimate")) is None:
        return None, (results.metrics.get("audit") or {}).get("why_none")
    labels = [each | {"label": str(each["label"])} for each in estimate["labels"]]
    return estimate | {"labels": labels}, None


def _described(teacher: Any) -> str:
    host = urlsplit(teacher.url).hostname
    return f"Training sends up to {teacher.rows:,} rows to {teacher.model} at {host}."
