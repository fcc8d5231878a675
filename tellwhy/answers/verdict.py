"""What the records of one row come to. Their times decide, and never their order in the file."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tellwhy.answers.tables import Names, names_of
from tellwhy.data.task.answer_log import PERSON, Answer
from tellwhy.data.task.definition import Task


class Labels:
    """Reads the labels of answers as today's task has them."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self._today: dict[Names, Names | None] = {}
        self._added: dict[Names, Names] = {}

    def today(self, answer: Answer) -> Names | None:
        """The labels in the task's spelling and order, or None if it does not allow them."""
        return self.named(names_of(answer.label))

    def named(self, names: Names) -> Names | None:
        if names not in self._today:
            given = set(map(self.task.index_of, names))
            fits = None not in given and (self.task.multi_label or len(given) == 1)
            own = (str(label) for at, label in enumerate(self.task.classes) if at in given)
            self._today[names] = tuple(own) if fits else None
        return self._today[names]

    def added_since(self, answer: Answer) -> Names:
        """The labels that were not on offer when it was given, if it says which were."""
        if answer.among not in self._added:
            offered = set(map(self.task.index_of, answer.among))
            added = (str(label) for at, label in enumerate(self.task.classes) if at not in offered)
            self._added[answer.among] = tuple(added) if offered else ()
        return self._added[answer.among]

    def respelt(self, answer: Answer) -> Answer:
        names = self.today(answer) or ()
        labels = [self.task.classes[self.task.index_of(name) or 0] for name in names]
        label = labels if self.task.multi_label else labels[0]
        return answer if repr(label) == repr(answer.label) else replace(answer, label=label)


@dataclass(frozen=True)
class Verdict:
    voices: tuple[Answer, ...]  # each person's latest answer that nobody has overruled
    opinions: dict[str, Answer]  # by name, what each person said by themselves
    teacher: Answer | None
    blind: Answer | None  # the first answer that was given at random, with no guess in view


def verdict_of(records: Iterable[Answer], labels: Labels) -> Verdict:
    live: list[Answer] = []
    blind = teacher = None
    for record in sorted(records, key=lambda each: each.time):
        if record.skipped:
            continue
        if record.by != PERSON:
            teacher = None if record.label is None else record
        elif record.label is not None:
            live.append(record)
            blind = _blind_after(blind, record, labels)
        elif own := [at for at, each in enumerate(live) if _undoes(record, each)]:
            undone = live.pop(own[-1])
            # Once its guess has been shown, a row's first answer cannot be taken out of the test.
            blind = None if undone is blind and record.random else blind
    voices: dict[str, Answer] = {}
    for answer in live:
        # An answer with no name may be anyone's, so whoever answers next corrects it.
        for name in (*answer.settles, answer.name, ""):
            voices.pop(name, None)
        voices[answer.name] = answer
    opinions = {answer.name: answer for answer in live if answer.name and not answer.settles}
    return Verdict(tuple(voices.values()), opinions, teacher, blind)


def _undoes(undo: Answer, answer: Answer) -> bool:
    return undo.name == answer.name and undo.undoes in ("", answer.time)


def _blind_after(blind: Answer | None, answer: Answer, labels: Labels) -> Answer | None:
    """A second look changes a blind answer only to a label that was not on offer at first."""
    if not answer.random:
        return blind
    if blind is None or labels.today(blind) is None:
        return answer
    if set(labels.added_since(blind)) & set(labels.today(answer) or ()):
        return replace(blind, label=answer.label)
    return blind
