"""The task file, as the page edits it while other tabs and a text editor may do so too.

An edit names the text that it replaces. So edits of different parts never clash.
"""

import shutil
import threading
from collections.abc import Callable
from pathlib import Path

from tellwhy.apps.review.conflicts import Conflict, stamp
from tellwhy.data.io.yaml_files import read_mapping
from tellwhy.data.storage.staging import staged, writing_to
from tellwhy.data.task import editing
from tellwhy.data.task.definition import Explanation, Task, load_task
from tellwhy.errors import TellwhyError


def position_of(explanation: Explanation, task: Task) -> int:
    if explanation not in task.explanations:
        raise Conflict("This explanation was changed or removed in another tab, or in the file.")
    return task.explanations.index(explanation)


class TaskFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.problem: str | None = None  # why the file cannot be read now
        self._lock = threading.RLock()
        self._files = [path]
        self._stamp: object = None
        self._task = self._loaded()

    def _loaded(self) -> Task:
        named = read_mapping(self.path).get("explanations")
        self._files = [self.path, *([self.path.parent / named] if isinstance(named, str) else [])]
        self._stamp = list(map(stamp, self._files))
        return load_task(self.path)

    @property
    def task(self) -> Task:
        """The task as the file last stated it without a mistake."""
        with self._lock:
            if (now := list(map(stamp, self._files))) != self._stamp:
                self._stamp, self.problem = now, None
                try:
                    self._task = self._loaded()
                except TellwhyError as error:
                    self.problem = str(error)
            return self._task

    @property
    def explanations_file(self) -> str | None:
        """The file that the task takes its explanations from, until an edit copies them in."""
        named = None if self.problem else read_mapping(self.path).get("explanations")
        return named if isinstance(named, str) else None

    def describe(self, label: str, before: str, after: str) -> None:
        def edit(text: str, task: Task) -> str:
            edited = editing.set_description(text, label, after)  # refuses an unknown label
            if (list(task.labels.values())[task.index_of(label) or 0] or "") != before:
                raise Conflict("This description was changed in another tab, or in the file.")
            return edited

        self.edit(edit)

    def explain(self, before: Explanation | None, after: Explanation | None, place: int) -> None:
        """Replaces or removes an explanation. With no `before`, it adds one at `place`."""

        def edit(text: str, task: Task) -> str:
            if before is None:
                return editing.add_explanation(text, after, place) if after else text
            if after is None:
                return editing.remove_explanation(text, position_of(before, task))
            return editing.replace_explanation(text, position_of(before, task), after)

        self.edit(edit)

    def edit(self, change: Callable[[str, Task], str]) -> None:
        """Replaces the file in one step with what `change` makes of its present text and task."""
        with self._lock:
            self._stamp = None  # a disk's clock may be too coarse to show the change
            text = editing.editable_text(self.path)
            edited = change(text, editing.task_of(text))
            with staged(self.path.resolve()) as new, writing_to(self.path):
                new.write_text(edited, encoding="utf-8", newline="")
                shutil.copymode(self.path, new)
