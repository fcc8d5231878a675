"""A search's trials, each a training run with a record beside it.

The records are the search's whole state. A resumed search tells Tune the recorded scores again, so
it depends on no pickle of Ray's, and a trial that was cut off resumes as any run does.
"""

import csv
import io
import logging
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

from tellwhy.config.loading import load_run
from tellwhy.data.storage.places import Place
from tellwhy.engine.cluster import connect, logs_to
from tellwhy.engine.events import ShouldContinue, Stopped
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError, last_line
from tellwhy.models.saved import MANIFEST
from tellwhy.pipelines.running import folder_for, job_for

logger = logging.getLogger(__name__)

AGREEMENT = "agreement with the teacher"


@dataclass
class Trial:
    number: int
    settings: dict[str, Any]
    status: Literal["unfinished", "finished", "stopped", "failed"] = "unfinished"
    score: float | None = None
    milestones: dict[str, float] = field(default_factory=dict)
    error: str | None = None
    scored_by: str | None = None  # "teacher" if no person's labels scored it; known once finished

    @property
    def is_settled(self) -> bool:
        return self.status in ("finished", "stopped")


def trials_in(search: Place) -> list[Trial]:
    places = (search / "trials").children()
    return [Trial(**place.read_json()) for place in places if place.name.endswith(".json")]


def is_scored_by_teacher(trials: list[Trial]) -> bool:
    return any(trial.scored_by == "teacher" for trial in trials)


@dataclass(frozen=True)
class TrialRecords:
    search: RunFolder
    base: dict[str, Any]  # the run that each trial's settings change
    layout: Layout = field(default=Layout(1, 1, use_gpu=False))

    def trials(self) -> list[Trial]:
        return trials_in(self.search.model)

    def ranked(self) -> list[Trial]:
        """Finished trials first, as a stopped one's score is from part of the way."""
        return sorted(self.trials(), key=lambda t: (t.status != "finished", -(t.score or 0)))

    def begin(self, number: int, settings: dict[str, Any]) -> None:
        if not self._record(number).exists():
            self._save(Trial(number, settings))
        if not self._trial(number).is_settled:
            logger.info("Trial %d: %s", number, as_overrides(settings))

    def run(self, number: int, should_continue: ShouldContinue) -> float:
        trial = self._trial(number)

        def recording(milestone: str, score: float) -> bool:
            if milestone in trial.milestones:
                return True
            trial.milestones[milestone] = trial.score = score
            self._save(trial)
            return should_continue(milestone, score)

        try:
            if not all(should_continue(*reached) for reached in trial.milestones.items()):
                raise Stopped
            if not trial.is_settled:
                trial.score = self._train(trial, recording)
                trial.status, trial.error = "finished", None
        except Stopped:
            trial.status = "finished" if trial.status == "finished" else "stopped"
            raise
        except Exception as error:
            trial.status, trial.error = "failed", str(error).partition("\n")[0] or last_line(error)
            raise
        finally:
            self._save(trial)
        assert trial.score is not None
        return trial.score

    def _train(self, trial: Trial, should_continue: ShouldContinue) -> float:
        run, place = load_run(self.base, trial.settings), self._folder(trial.number)
        job = job_for(run, place)
        folder = replace(folder_for(job, run, place), shared=self.search.work)
        if not folder.is_finished:
            if folder.is_of_earlier_release:  # it starts afresh
                trial.milestones.clear()
            with folder.claim(), connect(), logs_to(folder.path / "ray.log"):
                job.train(self.layout, folder, should_continue)
        metrics = (folder.path / "metrics.json").read_json()
        if metrics["score"] is None:
            raise TellwhyError("There are no validation rows to score a trial by. Add some.")
        trial.scored_by = metrics.get("scored_by")
        return metrics["score"]

    def end(self, number: int) -> None:
        trial = self._trial(number)
        if trial.status == "failed":
            logger.warning("Trial %d failed: %s", number, trial.error)
        elif trial.score is not None:
            how = "finished" if trial.status == "finished" else "stopped early"
            measure = self._measure()
            logger.info("Trial %d %s, with %s of %.1f%%.", number, how, measure, 100 * trial.score)
        self.settle()

    def _measure(self) -> str:
        """Only a trial that has finished says what the search is scored by."""
        if is_scored_by_teacher(trials := self.trials()):
            return f"an {AGREEMENT}"
        return "a validation score" if any(t.status == "finished" for t in trials) else "a score"

    def settle(self) -> None:
        """Bring the leaderboard and `best` up to date, and drop the weights that are not needed."""
        ranked = self.ranked()
        (self.search.model / "leaderboard.csv").write(_leaderboard(ranked))
        best = self.search.model / "best"
        for trial in (trial for trial in ranked if trial.is_settled):
            folder = self._folder(trial.number)
            manifest = folder / MANIFEST
            if trial is ranked[0] and manifest.exists():
                (best / MANIFEST).remove()
                best.remove()
                for item in folder.children():
                    if not item.is_file():
                        item.copy_to(best / item.name)
                for item in sorted(folder.children(), key=lambda item: item == manifest):
                    if item.is_file():
                        (best / item.name).write(item.read())
            for item in [manifest, folder / "run/work", *folder.children()]:
                if item.name != "run":
                    item.remove()

    def _folder(self, number: int) -> Place:
        return self.search.model / f"trials/{number:03d}"

    def _record(self, number: int) -> Place:
        return self.search.model / f"trials/{number:03d}.json"

    def _trial(self, number: int) -> Trial:
        return Trial(**self._record(number).read_json())

    def _save(self, trial: Trial) -> None:
        self._record(trial.number).write_json(asdict(trial))


def as_overrides(settings: dict[str, Any]) -> str:
    return " ".join(
        f"{key}={value:.3g}" if isinstance(value, float) else f"{key}={value}"
        for key, value in settings.items()
    )


def _leaderboard(trials: list[Trial]) -> bytes:
    keys = list(trials[0].settings)
    text = io.StringIO()
    table = csv.writer(text, lineterminator="\n")
    measure = {"measure": AGREEMENT} if is_scored_by_teacher(trials) else {}
    table.writerow(["trial", "status", "score", *keys, *measure, "error"])
    table.writerows(
        [t.number, t.status, t.score, *(t.settings[k] for k in keys), *measure.values(), t.error]
        for t in trials
    )
    return text.getvalue().encode()
