"""From a task and labelled rows to proposals, each of which changes one sentence."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tellwhy.apps.improve.chance import is_beyond_chance
from tellwhy.apps.improve.changes import Sentence, in_order, policy_with, sentences_of
from tellwhy.apps.improve.features import Features
from tellwhy.apps.improve.policy import LabelledRows, Rules
from tellwhy.apps.improve.search import FOLDS, search
from tellwhy.apps.improve.wording import Writer
from tellwhy.data.task import editing
from tellwhy.data.task.definition import Explanation, Task
from tellwhy.data.task.label_space import Choices, Mask, label_space
from tellwhy.data.task.splits import spread
from tellwhy.data.task.targets import without_target
from tellwhy.errors import TellwhyError
from tellwhy.explanations.settling import read_rulebook, reading_quietly
from tellwhy.explanations.table.profile import profile_table
from tellwhy.loader.opening import open_model
from tellwhy.models.model import Model
from tellwhy.models.rules.model import RuleModel

logger = logging.getLogger(__name__)

LEAST_ROWS = 2 * FOLDS
MOST_ROWS = 10_000


@dataclass(frozen=True)
class Proposal:
    """Its rows are positions in the table, and count on the proposals before it being made."""

    action: str  # such as "Move the cut-off"
    old: Explanation | None  # None if a rule is added
    new: tuple[Explanation, ...]  # none if it is dropped; several if its sentence is taken apart
    above: Explanation | None  # what an added rule goes above, if it does not go last
    fixes: tuple[int, ...]
    breaks: tuple[int, ...]

    def apply(self, text: str) -> str:
        """A task file's text with this change made, and every other line as it was."""
        explanations, anchor = editing.task_of(text).explanations, self.old or self.above
        if anchor is not None and anchor not in explanations:
            raise TellwhyError(f'The task no longer has the explanation "{anchor.text}"')
        at = explanations.index(anchor) if anchor else len(explanations)
        new = list(self.new)
        if self.old and not new:
            return editing.remove_explanation(text, at)
        if self.old:
            text, at = editing.replace_explanation(text, at, new.pop(0)), at + 1
        for position, explanation in enumerate(new, at):
            text = editing.add_explanation(text, explanation, position)
        return text


@dataclass(frozen=True)
class Improvement:
    proposals: list[Proposal]  # in the order in which to make them
    why_none: str = ""  # a sentence for the user, if there are no proposals
    rows: int = 0  # the labelled rows that were used
    accuracy: float = 0.0  # of the task as it is
    held_out_accuracy: float = 0.0  # of the changed task, as cross-validation estimates it
    scores: tuple[float, ...] = ()  # the task's metric: as it is, once changed, and held out


def propose(task: Task, table: pa.Table, truth: Choices) -> Improvement:
    """Changes that make the task label these rows, and others like them, more as `truth` does.

    Rows without a label only settle how the task is read, as they would in `predict`.
    """
    labelled = np.flatnonzero(label_space(task).answered(truth))
    if len(labelled) < LEAST_ROWS:
        return Improvement([], f"It takes at least {LEAST_ROWS} labelled rows.", len(labelled))
    used, table = labelled[spread(len(labelled), MOST_ROWS)], without_target(table, task)
    rows, given = _read(task, table, used, truth[used])
    before, features = rows.policy(given), Features(rows)
    accuracy = float(before.right.mean())
    unchanged = Improvement([], "", len(rows), accuracy, accuracy)
    if before.right.all():
        return replace(unchanged, why_none="The task labels all of these rows rightly.")
    if not is_beyond_chance(before, features):
        why = "The labels go with the rules and the columns no better than shuffled ones do."
        return replace(unchanged, why_none=why)
    found = search(rows, features, given)
    proposals = list(_proposals(rows, sentences_of(given, found.rules), used))
    if proposals and rows.by_meaning is not None:
        proposals = _counted_again(proposals, rows, table, used)
    if not proposals:
        return replace(unchanged, why_none="No change did better on rows that were held out.")
    held_out = rows.space.score("accuracy", rows.truth, found.held_out)
    outcomes = (before.choices, rows.policy(found.rules).choices, found.held_out)
    scores = tuple(rows.space.score(task.metric, rows.truth, each) for each in outcomes)
    return replace(unchanged, proposals=proposals, held_out_accuracy=held_out, scores=scores)


def model_for(task: Task, table: pa.Table) -> Model:
    """What `predict --task` would label these rows with."""
    return open_model(None, task.to_json(), None).model_for(lambda: [table])


def _read(task: Task, table: pa.Table, used: Choices, truth: Choices) -> tuple[LabelledRows, Rules]:
    """The labelled rows, and the rules that may be changed: for described texts, none."""
    is_blank = not task.explanations and not any(task.labels.values())
    model = None if is_blank else model_for(task, table)
    with reading_quietly():
        book = read_rulebook(task, profile_table([table], task))
    if model is not None and not isinstance(model, RuleModel):
        by_meaning = model.label(table.take(used), explain=False)
        return LabelledRows(book, table.take(used), truth, by_meaning), ()
    if book.clauses:
        logger.warning(
            "Explanations that need the NLI model are left as they are, and what it would say "
            "is not counted."
        )
    rules = tuple(replace(rule, further=()) for rule in book.active)
    return LabelledRows(book, table.take(used), truth), rules


def _proposals(rows: LabelledRows, sentences: list[Sentence], used: Choices) -> Iterator[Proposal]:
    writer, stated = Writer(rows.given), rows.task.explanations
    # Each sentence as the task has it, once the proposals so far are made.
    written = {s: tuple(stated[rule.index] for rule in s.old[:1]) for s in sentences}
    made: list[Sentence] = []
    for sentence in in_order(rows, sentences):
        before = policy_with(rows, sentences, made).right
        made.append(sentence)
        after = policy_with(rows, sentences, made).right
        old = next(iter(written[sentence]), None)
        written[sentence] = writer.write(sentence)
        below = (told for s in sentences[sentences.index(sentence) + 1 :] for told in written[s])
        above = None if old else next(below, None)
        yield Proposal(
            sentence.action, old, written[sentence], above, *_turned(before, after, used)
        )


def _turned(before: Mask, after: Mask, used: Choices) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The rows that were fixed, and those that were broken."""
    return tuple(used[after & ~before].tolist()), tuple(used[before & ~after].tolist())


def _counted_again(
    proposals: list[Proposal], rows: LabelledRows, table: pa.Table, used: Choices
) -> list[Proposal]:
    """The keyword rules that the text model bears out when it is given them all, once.

    A row counts for the first rule that holds for it.
    """
    new = [told for proposal in proposals for told in proposal.new]
    task = rows.task.model_copy(update={"explanations": [*rows.task.explanations, *new]})
    with reading_quietly():
        choices = model_for(task, table).label(rows.table, explain=False).choices
        book = read_rulebook(task.model_copy(update={"explanations": new}), rows.given.profile)
    before, final, kept = rows.policy(()).right, rows.space.same(choices, rows.truth), []
    for proposal, condition in zip(proposals, book.conditions, strict=True):
        after = np.where(rows.holds(condition), final, before)
        fixes, breaks = _turned(before, after, used)
        if len(fixes) > len(breaks):
            kept.append(replace(proposal, above=None, fixes=fixes, breaks=breaks))
            before = after
    return kept
