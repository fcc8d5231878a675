"""The counts behind `tellwhy check`: where each rule holds, and what the rows get."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from tellwhy.apps.check.outcomes import RuleResultsOf
from tellwhy.data.io.columns import find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices, Mask, label_space
from tellwhy.data.task.targets import label_reader, without_target
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import HasText, leaves

LISTED_ROWS = 20
LISTED_WORDS = 8  # for each keyword
_MOST_ROWS = 65536


class NumberedRows(NamedTuple):
    table: pa.Table  # without its target
    positions: NDArray[np.integer]  # in the source
    truth: Choices


def numbered(source: Source, task: Task, rows_at_once: int = _MOST_ROWS) -> Iterator[NumberedRows]:
    first = 0
    space, target = label_space(task), find_column(source.schema, task.target)
    unanswered = space.encode([None], source.name)
    read = label_reader(source, task, target) if target else None
    for batch in source.batches(min(rows_at_once, _MOST_ROWS)):
        truth = read(batch, first + 1) if read else unanswered.repeat(len(batch), axis=0)
        yield NumberedRows(without_target(batch, task), first + np.arange(len(batch)), truth)
        first += len(batch)


def only(chosen: NDArray[np.integer], batches: Iterable[NumberedRows]) -> Iterator[NumberedRows]:
    for table, positions, truth in batches:
        if len(kept := np.flatnonzero(np.isin(positions, chosen))):
            yield NumberedRows(table.take(kept), positions[kept], truth[kept])


class Tally:
    def __init__(
        self, book: Rulebook, outcome_of: RuleResultsOf, batches: Iterable[NumberedRows]
    ) -> None:
        self._book = book
        self._space = label_space(book.task)
        _, one_of_each_side = np.unique(book.sides.ids, return_index=True)
        self._disagreeing = [book.sides.disagreeing(at) for at in one_of_each_side]
        self.rows = self.labelled = self.right = self.uncovered = self.undecided = self.tied = 0
        self.uncovered_rows: list[int] = []
        self.uncovered_examples: list[dict[str, Any]] = []
        self.row_warnings: Counter[str] = Counter()
        self._met: dict[int, dict[str, Counter[str]]] = {
            at: {}
            for at, condition in enumerate(book.conditions)
            if any(isinstance(leaf, HasText) and leaf.is_keyword for leaf in leaves(condition))
        }
        counts = np.zeros((5, len(book.active)))
        self._held, self._opposed, self._overruled, self._tested, self._borne_out = counts
        for batch in batches:
            outcome = outcome_of(batch.table)
            self._count_rules(outcome.holds, outcome.stands, batch.truth)
            self._count_words(outcome.cells, outcome.holds)
            self._count_uncovered(batch, np.flatnonzero(~outcome.holds.any(axis=0)))
            self.row_warnings.update(outcome.row_warnings)
            known = self._space.answered(batch.truth)
            self.rows += len(known)
            self.undecided += int((~outcome.covered).sum())
            self.tied += outcome.tied
            self.labelled += int(known.sum())
            self.right += int((known & self._space.same(batch.truth, outcome.choices)).sum())

    def _count_rules(self, holds: Mask, stands: Mask, truth: Choices) -> None:
        """The masks are [rules, rows]."""
        sides, packed = self._book.sides, np.packbits(holds, axis=1)
        self._held += np.count_nonzero(holds, axis=1)
        self._overruled += np.count_nonzero(holds & ~stands, axis=1)
        for side, disagreeing in enumerate(self._disagreeing):
            own, opposed = sides.ids == side, np.bitwise_or.reduce(packed[disagreeing], axis=0)
            self._opposed[own] += np.bitwise_count(packed[own] & opposed).sum(axis=1)
        if (known := self._space.answered(truth)).any():
            members = self._space.members(truth)
            for at, own in enumerate(holds):
                has_label = members[np.ix_(own & known, sides.named[at])].any(axis=1)
                self._tested[at] += has_label.size
                self._borne_out[at] += np.count_nonzero(has_label == sides.is_for[at])

    def _count_words(self, table: pa.Table, holds: Mask) -> None:
        """The words that met each keyword, in the rows for which its rule holds."""
        for at, met in self._met.items():
            for keyword, words in self._book.words_met(table.filter(holds[at]), at).items():
                met.setdefault(keyword, Counter()).update(words)

    def _count_uncovered(self, batch: NumberedRows, uncovered: NDArray[np.integer]) -> None:
        self.uncovered += len(uncovered)
        listed = uncovered[: LISTED_ROWS - len(self.uncovered_rows)]
        self.uncovered_rows += (batch.positions[listed] + 1).tolist()
        self.uncovered_examples += batch.table.take(listed).to_pylist()

    def figures(self, at: int) -> dict[str, Any]:
        rows = max(self.rows, 1)
        return {
            "weight": round(float(self._book.weights[at]), 4),
            "rows": self.rows,
            "words_met": {
                keyword: dict(words.most_common(LISTED_WORDS))
                for keyword, words in self._met.get(at, {}).items()
                if words
            },
            "coverage": float(self._held[at] / rows),
            "conflicts": float(self._opposed[at] / rows),
            "overruled": float(self._overruled[at] / rows),
            "accuracy": float(self._borne_out[at] / self._tested[at]) if self._tested[at] else None,
        }
