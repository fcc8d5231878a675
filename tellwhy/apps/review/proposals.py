"""Changes to the task that the answers bear out, for the page to offer."""

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tellwhy.answers.tables import with_unanswered
from tellwhy.apps.improve.proposals import Improvement, Proposal, model_for, propose
from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.models import Models
from tellwhy.apps.review.previews import Answered, answer_json
from tellwhy.apps.review.project import Project
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Explanation, Task
from tellwhy.data.task.editing import task_of
from tellwhy.data.task.label_space import Choices, Mask, label_space
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import reading_quietly

_EXAMPLES = 3


@dataclass(frozen=True)
class _Search:
    name: str
    task: Task
    answers: list[Answered]
    improvement: Improvement


class Proposals:
    def __init__(self, project: Project, models: Models, dismissals: Path) -> None:
        self._project, self._models, self._file = project, models, Place.at(dismissals)
        self._last: _Search | None = None
        self._dismissed: list[str] = []
        with suppress(OSError, ValueError):
            self._dismissed = self._file.read_json()

    def search(self) -> None:
        now = self._project.now()
        answers = list(now.store.persons.items())

        def work(folder: Path) -> None:
            rows, truth = with_unanswered([each for _, each in answers], now.rows.sample, now.task)
            improvement = self._models.worker.call(propose_singly, now.task, rows, truth)
            self._last = _Search(folder.name, now.task, answers, improvement)

        self._models.start("search", work)

    def to_json(self) -> dict[str, Any] | None:
        """The last search's proposals, for as long as the task is the one that they are for."""
        if (last := self._last) is None or last.task != self._project.task_file.task:
            return None
        listed = enumerate(last.improvement.proposals)
        return {
            "search": last.name,
            "why_none": last.improvement.why_none,
            "proposals": [
                _shown(each, last.answers) | {"number": number}
                for number, each in listed
                if _name_of(each) not in self._dismissed
            ],
        }

    def dismiss(self, search: str, number: int) -> None:
        self._dismissed.append(_name_of(self._chosen(search, number, self._project.now().task)))
        self._file.write_json(self._dismissed)

    def accept(self, search: str, number: int) -> None:
        store = self._project.now().store

        def edit(text: str, task: Task) -> str:
            edited = self._chosen(search, number, task).apply(text)
            store.spend()  # first, so that a kill cannot leave the rule with a flattering estimate
            return edited

        self._project.task_file.edit(edit)

    def _chosen(self, search: str, number: int, task: Task) -> Proposal:
        last = self._last
        is_current = last and last.name == search and last.task == task
        if not (last and is_current and number in range(len(last.improvement.proposals))):
            raise Conflict("The task has changed since this was proposed. Look again.")
        return last.improvement.proposals[number]


def propose_singly(task: Task, rows: pa.Table, truth: Choices) -> Improvement:
    """Proposals that each hold, with their counts, whichever of the others are dismissed."""
    found, space = propose(task, rows, truth), label_space(task)
    if len(found.proposals) < 2:
        return found
    known = np.flatnonzero(space.answered(truth))

    def right(of: Task) -> Mask:
        try:
            with reading_quietly():
                choices = model_for(of, rows).label(rows.take(known), False).choices
        except TellwhyError:  # a task with no explanation labels nothing
            return np.zeros(len(known), bool)
        return space.same(choices, truth[known])

    before, single = right(task), list[Proposal]()
    for proposal in found.proposals:
        alone = replace(proposal, above=_in_the_task(proposal.above, found.proposals))
        after = right(task_of(alone.apply(json.dumps(task.to_json(), ensure_ascii=False))))
        fixes, breaks = (tuple(known[each].tolist()) for each in (after & ~before, before & ~after))
        if len(fixes) > len(breaks) or not single:
            single.append(replace(alone, fixes=fixes, breaks=breaks))
    return replace(found, proposals=single)


def _in_the_task(above: Explanation | None, proposals: list[Proposal]) -> Explanation | None:
    """The task's own explanation that stands where a proposed one would."""
    for proposal in reversed(proposals):
        if above in proposal.new:
            above = proposal.old or proposal.above
    return above


def _name_of(proposal: Proposal) -> str:
    return json.dumps([proposal.old and proposal.old.text, [each.text for each in proposal.new]])


def _shown(proposal: Proposal, answers: list[Answered]) -> dict[str, Any]:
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
