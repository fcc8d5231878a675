"""One person at the page: the rows that they are offered, and the answers that they give."""

from dataclasses import replace
from heapq import nlargest
from typing import Any, Literal

from tellwhy.apps.review.conflicts import Conflict
from tellwhy.apps.review.project import Project, Snapshot
from tellwhy.apps.review.rows import Rows, version_of
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError

Json = dict[str, Any]
Queue = Literal["random", "second", "disputed"]

_REMEMBERED = 20


class Answering:
    def __init__(self, project: Project, rows: Rows, name: str) -> None:
        self._project, self._rows, self.name = project, rows, name
        store = project.now().store
        times = {key: own.time for key in store.verdicts if (own := store.own_answer(key, name))}
        self._recent = nlargest(_REMEMBERED, reversed(times), key=times.__getitem__)

    def next_row(self, queue: Queue, after: str) -> Json | None:
        """Nothing in it hints at the model's guess. Its `cursor` is the next call's `after`."""
        now = self._project.now()
        if queue == "random":
            cursor = key = now.rows.next_key(after, now.store.is_answered)
        else:
            waiting = ((self._rank(now, key), key) for key in self._waiting(now, queue))
            cursor, key = min((each for each in waiting if each[0] > after), default=(None, None))
        return None if key is None else self.offered(key) | {"cursor": cursor}

    def offered(self, key: str) -> Json:
        now = self._project.now()
        return self._rows.without_guess(now, key) | {"is_blind": self._is_blind(now, key)}

    def _waiting(self, now: Snapshot, queue: Queue) -> list[str]:
        return list(now.store.outdated if queue == "second" else now.store.disputed)

    def _rank(self, now: Snapshot, key: str) -> str:
        """The answers that the model would give a new label come first."""
        answer = now.store.outdated.get(key)
        added = now.store.labels.added_since(answer) if answer else ()
        return f"{int(set(added).isdisjoint(self._rows.predicted(now, key) or ()))}{key}"

    def _is_blind(self, now: Snapshot, key: str) -> bool:
        """Whether an answer for this row, offered in its turn, would be a fair test."""
        if key in now.store.disputed:
            return False
        if key in now.store.outdated:
            is_tested = now.store.verdicts[key].blind is not None
            return is_tested and not self._rows.shown.has(key, now.task)
        return key not in now.store.persons and not self._rows.shown.has(key)

    def answer(self, key: str, labels: list[str], why: str, in_turn: bool, seen: str) -> None:
        """The answer is on the disk when this returns. `seen` is the version that the tab shows."""
        now = self._project.now()
        store, space = now.store, label_space(now.task)
        if not now.task.multi_label and len(labels) != 1:
            raise TellwhyError("This task takes one label a row.")
        [label] = space.decode(
            space.encode([labels if now.task.multi_label else labels[0]], "The answer")
        )
        if label is None:
            raise TellwhyError("The answer has no label.")
        with store.lock:
            self._require_seen(now, key, seen)
            cells, is_blind = self._rows.cells(now, key), in_turn and self._is_blind(now, key)
            answer = store.answer(key, cells, label, why.strip(), self.name, is_blind)
            if any(key in kind for kind in (store.disputed, store.outdated, store.unknown)):
                others = (each.name for each in store.verdicts[key].voices)
                answer = replace(
                    answer, settles=tuple(n for n in others if n not in (self.name, ""))
                )
            store.add([answer])
            self._recent = [key, *(each for each in self._recent if each != key)][:_REMEMBERED]

    def undo(self, key: str, in_turn: bool, seen: str) -> None:
        now = self._project.now()
        with now.store.lock:
            self._require_seen(now, key, seen)
            now.store.undo(key, self.name, blind=in_turn and not self._rows.shown.has(key))

    def recent(self) -> list[str]:
        """The rows that this person has answered, the latest first."""
        store = self._project.now().store
        return [key for key in self._recent if store.own_answer(key, self.name)]

    def _require_seen(self, now: Snapshot, key: str, seen: str) -> None:
        now.store.refresh()
        if version_of(now.store, key) != seen:
            raise Conflict("This row's answer was changed in another tab.")
