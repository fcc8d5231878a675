"""The one store of answers, which training, `suggest`, the teacher and the page all use."""

import getpass
import logging
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import NamedTuple

from tellwhy.answers.index import HashedRows, by_columns, keys_outside
from tellwhy.answers.pool import Pool
from tellwhy.answers.tables import Names, names_of
from tellwhy.answers.verdict import Labels, Verdict, verdict_of
from tellwhy.data.io.yaml_files import as_yaml
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answer_log import PERSON, Answer, AnswerLog, Cells, time_after
from tellwhy.data.task.definition import Label, Task
from tellwhy.errors import TellwhyError, nearest

logger = logging.getLogger(__name__)

_SPENT = "a rule was proposed from the answers so far"
_MOST_EXPORTS = 20  # among which a row that has left the pool is recognised


class Agreement(NamedTuple):
    names: tuple[str, str]
    agreed: int
    rows: int  # that both have answered


def login_name() -> str:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return getpass.getuser()
    return PERSON


class AnswerStore:
    """Its mappings are by row key, and `refresh` brings them up to date with the file.

    An answer whose row has left the pool, or has changed, gets a key of its own and still trains.
    """

    def __init__(self, path: str | Path, pool: Pool) -> None:
        self.log, self.pool, self.labels = AnswerLog(path), pool, Labels(pool.task)
        self.lock = threading.RLock()
        self._forget()
        self.refresh()

    def _forget(self) -> None:
        self.records: dict[str, list[Answer]] = {}
        self.verdicts: dict[str, Verdict] = {}
        self.persons: dict[str, Answer] = {}  # the answers that stand, in today's labels
        self.teachers: dict[str, Answer] = {}  # those of rows that no person has answered
        self.disputed: dict[str, tuple[Answer, ...]] = {}
        self.unknown: dict[str, Answer] = {}  # those with a label that the task lacks
        self.outdated: dict[str, Answer] = {}  # those given before a label was added
        self.outside: set[str] = set()  # the keys of `persons` that the pool lacks
        self.drawn: set[str] = set()  # those in the pool that were answered blind, and not spent
        self._shared: set[str] = set()  # those that several people have answered
        self.damaged: list[int] = []
        self.spent_until = ""  # the answers up to this time are no test of the task
        self.changes = 0  # how many records people have added
        self._read = bytearray()
        self._lines = 1
        self._stamp: object = None
        self._departed: list[tuple[HashedRows, list[str]]] = []

    @property
    def task(self) -> Task:
        return self.pool.task

    @property
    def standing(self) -> dict[str, Answer]:
        return self.teachers | self.persons

    def is_answered(self, key: str) -> bool:
        return key in self.persons or key in self.disputed

    def refresh(self, is_own: bool = False) -> None:
        """Reads what was added. `is_own` says that the file was only added to just now."""
        with self.lock:
            if (stamp := self.log.stamp()) == self._stamp:
                return
            if is_own:
                added = self.log.content(len(self._read))
            else:  # git or an editor may have written it anew
                if not (content := self.log.content()).startswith(self._read):
                    self._forget()
                added = content[len(self._read) :]
            answers, damaged = self.log.parse(added, self._lines)
            if damaged and damaged[-1] == self._lines + added.count(b"\n"):
                added = added[: max(added.rfind(b"\n"), 0)]  # another may still be writing it
            self._take(answers)
            self.damaged = sorted({*(n for n in self.damaged if n <= self._lines), *damaged})
            self._read += added
            self._lines += added.count(b"\n")
            self._stamp = stamp

    def _take(self, answers: list[Answer]) -> None:
        spent = [each.time for each in answers if each.skipped == _SPENT]
        self.spent_until = max([self.spent_until, *spent])
        self.changes += sum(each.by == PERSON for each in answers)
        answers = [each for each in answers if each.skipped != _SPENT]
        keys = self._keys_of([each.row for each in answers])
        for key, answer in zip(keys, answers, strict=True):
            own = self.records.setdefault(key, [])
            if not (answer.time and any(vars(each) == vars(answer) for each in own)):
                own.append(answer)  # a merge may have repeated a line
        for key in self.records if spent else dict.fromkeys(keys):
            self._judge(key)

    def _keys_of(self, rows: list[Cells]) -> list[str]:
        keys = self.pool.keys_of(rows)
        lacking = [at for at, key in enumerate(keys) if key is None]
        for group, hashed in (
            by_columns([rows[at] for at in lacking], self.pool.reads) if lacking else ()
        ):
            known = zip(self._departed_keys(hashed), keys_outside(hashed), strict=True)
            own = [earlier or new for earlier, new in known]
            self._departed.append((hashed, own))
            for at, key in zip(group, own, strict=True):
                keys[lacking[at]] = key
        return list(map(str, keys))

    def keys_for(self, rows: list[Cells]) -> list[str | None]:
        """The keys that other rows, such as those of a labelled file, have in this store."""
        keys = self.pool.keys_of(rows)
        for group, hashed in by_columns(rows, self.pool.reads) if self._departed else ():
            for at, key in zip(group, self._departed_keys(hashed), strict=True):
                keys[at] = keys[at] or key
        return keys

    def _departed_keys(self, rows: HashedRows) -> list[str | None]:
        keys: list[str | None] = [None] * rows.count
        for others, their_keys in self._departed[:_MOST_EXPORTS]:
            for at, position in enumerate(others.find(rows).tolist()):
                keys[at] = keys[at] or (their_keys[position] if position >= 0 else None)
        return keys

    def _judge(self, key: str) -> None:
        self.verdicts[key] = verdict = verdict_of(self.records[key], self.labels)
        for kind in (self.persons, self.teachers, self.disputed, self.unknown, self.outdated):
            kind.pop(key, None)
        self.outside.discard(key)
        self.drawn.discard(key)
        if len(verdict.opinions) > 1:
            self._shared.add(key)
        given = verdict.voices or [verdict.teacher] * bool(verdict.teacher)
        said = {self.labels.today(answer): answer for answer in given if answer}
        if None in said:
            self.unknown[key] = said[None]
        elif len(said) > 1:
            self.disputed[key] = verdict.voices
        elif verdict.voices:
            answer = self.labels.respelt(verdict.voices[-1])
            agreeing = (a for a in verdict.opinions.values() if self.labels.today(a) in said)
            reasons = [each.explanation for each in agreeing if each.explanation]
            if reasons and not answer.explanation:
                answer = replace(answer, explanation=reasons[-1])
            self.persons[key] = answer
            if self.labels.added_since(answer):
                self.outdated[key] = answer
            if key not in self.pool.positions:
                self.outside.add(key)
            elif verdict.blind and (not self.spent_until or verdict.blind.time > self.spent_until):
                self.drawn.add(key)
        elif verdict.teacher:
            self.teachers[key] = self.labels.respelt(verdict.teacher)

    def add(self, records: Iterable[Answer]) -> None:
        """They are kept when this returns."""
        with self.lock:
            self.refresh()  # nothing is added to a file that cannot be read
            self.log.add(records)
            self.refresh(is_own=True)

    def answer(
        self, key: str, row: Cells, label: Label | list[Label], why: str, name: str, blind: bool
    ) -> Answer:
        """A person's answer as of now, for `add`."""
        return Answer(
            row,
            label,
            why,
            random=blind,
            name=name,
            time=self._time_for(key),
            among=tuple(map(str, self.task.classes)),
            pool=self.pool.digest,
            pool_rows=len(self.pool),
        )

    def own_answer(self, key: str, name: str) -> Answer | None:
        """The answer that this person may take back: their own, or one with no name."""
        voices = self.verdicts[key].voices if key in self.verdicts else ()
        return next((each for each in voices if each.name in (name, "")), None)

    def undo(self, key: str, name: str, blind: bool) -> None:
        if (own := self.own_answer(key, name)) is None:
            raise TellwhyError("You have no answer for this row to undo.")
        time = self._time_for(key)
        self.add([Answer(own.row, None, random=blind, name=own.name, time=time, undoes=own.time)])

    def spend(self) -> None:
        """Takes the answers so far out of the estimate, as the task is being fitted to them."""
        latest = max((each.time for own in self.records.values() for each in own), default="")
        self.add([Answer({}, None, skipped=_SPENT, time=time_after(latest))])

    def _time_for(self, key: str) -> str:
        times = (each.time for each in self.records.get(key, ()))
        return time_after(max([self.spent_until, *times]))

    def agreements(self) -> list[Agreement]:
        counts: dict[tuple[str, str], Counter[bool]] = defaultdict(Counter)
        for verdict in [self.verdicts[key] for key in list(self._shared)]:
            for pair in combinations(sorted(verdict.opinions), 2):
                one, other = (self.labels.today(verdict.opinions[name]) for name in pair)
                counts[pair][one == other] += 1
        return [Agreement(pair, own[True], own.total()) for pair, own in sorted(counts.items())]

    @property
    def checked(self) -> dict[str, Answer]:
        """A teacher's answers for the rows that people have answered too."""
        taught = ((key, self.verdicts[key].teacher) for key in self.persons)
        return {
            key: self.labels.respelt(answer)
            for key, answer in taught
            if answer and self.labels.today(answer) is not None
        }

    def disagreements(self) -> list[str]:
        """A line for each label that people gave, and on which the teacher differs."""
        said: dict[Names, Counter[Names]] = defaultdict(Counter)
        for key, answer in self.checked.items():
            said[names_of(self.persons[key].label)][names_of(answer.label)] += 1
        lines = []
        for own, counts in sorted(
            said.items(), key=lambda pair: pair[1][pair[0]] - pair[1].total()
        ):
            others = [
                f"{_listed(names)} for {n}" for names, n in counts.most_common() if names != own
            ]
            if others:
                lines.append(
                    f"  {_listed(own)}, {counts.total()} rows: it says {', '.join(others)}"
                )
        return lines

    def unknown_labels(self) -> str | None:
        """What to tell the user, if any answer has a label that the task does not allow."""
        if not (answers := list(self.unknown.values())):
            return None
        given = (name for answer in answers for name in names_of(answer.label))
        gone = list(dict.fromkeys(name for name in given if self.task.index_of(name) is None))
        start = f"{len(answers):,} answers in {self.log.path.name} have"
        if not gone:
            return (
                f"{start} several labels or none, and the task takes one a row. Add "
                "'multi_label: true' to it, or answer those rows again with `tellwhy review`."
            )
        offered = next((each.among for each in answers if each.among), ())
        names = list(map(str, self.task.classes))
        # A label that is renamed by hand keeps its place in the list.
        placed = dict(zip(offered, names, strict=True)) if len(offered) == len(names) else {}
        renamed = self.task.renamed | {name: self._successor(name, placed) for name in gone}
        reused = (
            f"If '{placed[name]}' no longer means what it did, give it a name that is new, and "
            "list the old one too: an answer knows its label only by name.\n"
            for name in gone
            if placed.get(name) in offered
        )
        return (
            f"{start} a label that the task lacks: {', '.join(gone)}. {''.join(reused)}Say what "
            f"each is called now, with a line such as this in the task:\n"
            f"renamed: {as_yaml(renamed, default_flow_style=True).strip()}"
        )

    def _successor(self, gone: str, placed: dict[str, str]) -> str:
        """A guess among the labels that no answer has: by its spelling, or else by its place."""
        used = {name for answer in self.standing.values() for name in names_of(answer.label)}
        unused = [name for name in map(str, self.task.classes) if name not in used]
        likely = [name for name in unused if placed.get(gone, name) == name]
        return nearest(gone, unused) or (likely[0] if len(likely) == 1 else "LABEL")

    def spelt(self, name: str) -> str:
        """A person's name as the answers have it already, whatever its case."""
        known = (each.name for own in self.records.values() for each in own)
        return next((each for each in known if each.casefold() == name.casefold()), name)

    def for_training(self) -> dict[str, Answer]:
        """The answers that stand. It stops rather than train without some."""
        if problem := self.unknown_labels():
            raise TellwhyError(problem)
        self.report()
        return self.standing

    def report(self) -> None:
        if self.damaged:
            logger.warning("%s", damaged_lines(self.log.path, self.damaged))
        for (one, other), agreed, rows in self.agreements():
            logger.info("%s and %s agree on %d of %d rows.", one, other, agreed, rows)
        if checked := self.checked:
            agreed = sum(each.label == self.persons[key].label for key, each in checked.items())
            told = f"The teacher and people agree on {agreed} of {len(checked)} rows."
            logger.info("%s", "\n".join([told, *self.disagreements()]))
        if self.disputed:
            logger.warning(
                "Disputed rows do not train: %d. Settle them with `tellwhy review`.",
                len(self.disputed),
            )
        if self.outdated:
            logger.warning(
                "%d answers were given before a label was added. `tellwhy review` offers them "
                "for a second look.",
                len(self.outdated),
            )


def damaged_lines(path: Path | Place, lines: Sequence[int]) -> str:
    listed = ", ".join(map(str, lines[:10]))
    return f"{path.name}, line {listed} is damaged, and is left out. Mend or delete it."


def _listed(names: Names) -> str:
    return " + ".join(names) or "no label"
