"""Changes to the task that the person's answers bear out, for the page to offer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tellwhy.apps.improve.proposals import Improvement, Proposal, propose
from tellwhy.apps.review.answering import answer_json
from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.models import Models
from tellwhy.apps.review.pool import ReviewPool
from tellwhy.apps.review.task_file import TaskFile
from tellwhy.data.task.answer_log import Answer
from tellwhy.data.task.answered import with_unanswered
from tellwhy.data.task.definition import Task

_EXAMPLES = 3


@dataclass(frozen=True)
class _Search:
    name: str
    task: Task
    answers: list[Answer]
    improvement: Improvement


class Proposals:
    def __init__(self, task_file: TaskFile, pool: ReviewPool, models: Models) -> None:
        self._task_file, self._pool, self._models = task_file, pool, models
        self._last: _Search | None = None

    def search(self, answers: list[Answer]) -> None:
        task, sample = self._task_file.task, self._pool.sample

        def work(folder: Path) -> None:
            rows, truth = with_unanswered(answers, sample, task)
            improvement = self._models.worker.call(propose, task, rows, truth)
            self._last = _Search(folder.name, task, answers, improvement)

        self._models.start("search", work)

    def to_json(self) -> dict[str, Any] | None:
        """The last search's proposals, for as long as the task is the one that they are for."""
        if (last := self._last) is None or last.task != self._task_file.task:
            return None
        found = last.improvement
        return {
            "search": last.name,
            "why_none": found.why_none,
            "proposals": [_shown(each, last.answers) for each in found.proposals],
        }

    def accept(self, search: str, number: int) -> None:
        last = self._last

        def edit(text: str, task: Task) -> str:
            is_current = last and last.name == search and last.task == task
            if not (last and is_current and number in range(len(last.improvement.proposals))):
                raise Conflict("The task has changed since this was proposed. Look again.")
            return last.improvement.proposals[number].apply(text)

        self._task_file.edit(edit)


def _shown(proposal: Proposal, answers: list[Answer]) -> dict[str, Any]:
    def rows(positions: tuple[int, ...]) -> dict[str, Any]:
        examples = [answer_json(answers[at]) for at in positions[:_EXAMPLES]]
        return {"count": len(positions), "examples": examples}

    return {
        "action": proposal.action,
        "old": proposal.old and proposal.old.text,
        "new": [each.text for each in proposal.new],
        "fixes": rows(proposal.fixes),
        "breaks": rows(proposal.breaks),
    }
