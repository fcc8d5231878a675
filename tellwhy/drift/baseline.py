"""The summaries that a model keeps of the rows that it was made from. They hold no row."""

import json
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Choices
from tellwhy.data.task.targets import without_target
from tellwhy.drift.texts import TextSummary, distinct, vectors_at
from tellwhy.drift.traits import Traits, prose_in, watched
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.profile import SAMPLE_ROWS, TableProfile, profile_table
from tellwhy.explanations.table.sampling import Batches, even_sample
from tellwhy.models.arrays import Integers
from tellwhy.models.model import Labelled, Model, ReadTexts
from tellwhy.models.saved import BASELINE
from tellwhy.models.text.plan import plan_for_labelling

FEWEST_ROWS = 30  # that can be compared
MOST_TEXTS = 2000

_DEAR_ROWS = 300  # that are labelled, where each costs several passes
_COMPARED_ROWS = 5000  # of a batch. More would show only changes that are too small to tell of
_NO_COLUMNS = TableProfile({}, 0)

Tally = dict[str, Any]  # of one part of a batch, as JSON


@dataclass(frozen=True)
class Baseline:
    rows: int  # that were counted. To a model for text, repeats are one
    counts: list[int]  # of each trait
    profile: TableProfile
    texts: TextSummary | None

    @classmethod
    def of(cls, model: Model, batches: Batches) -> Self:
        """It labels a sample of the rows."""
        task, passes, book = model.task, model.passes_per_row, model.rulebook
        size = {0: SAMPLE_ROWS, 1: MOST_TEXTS}.get(passes, _DEAR_ROWS)
        if passes and (plan := plan_for_labelling(task, batches)):  # the rows that fitting read
            rows = plan.reader.distinct_sample(batches(), size)
        else:
            rows = even_sample(lambda: (without_target(each, task) for each in batches()), size)
        if not len(rows):
            return cls(0, [], _NO_COLUMNS, None)
        labelled = model.label(rows := without_target(rows, task), False)
        if labelled.read:
            return cls.of_texts(task, book, labelled.read, labelled.choices)
        profile = book.profile if book else profile_table([rows], task)
        profile = watched(profile, book.columns if book else model.columns, rows)
        traits, prose = Traits(task, book, profile), prose_in(rows, profile)
        counts = traits.expected(rows, labelled.choices)
        return cls(len(rows), counts, profile, prose and _summary_of(prose))

    @classmethod
    def of_texts(
        cls,
        task: Task,
        rulebook: Rulebook | None,
        read: ReadTexts,
        choices: Choices,
        summary: TextSummary | None = None,
    ) -> Self:
        """`summary` is that of these very texts, if it is known already."""
        rows = distinct(read)[0][:MOST_TEXTS]
        held = None if read.held is None else read.held[rows]
        counts, _ = Traits(task, rulebook, _NO_COLUMNS).count(None, choices[rows], held)
        return cls(len(rows), counts, _NO_COLUMNS, summary or _summary_of(read))

    def traits(self, model: Model) -> Traits:
        return Traits(model.task, model.rulebook, self.profile)

    def tally(
        self, model: Model, table: pa.Table, labelled: Labelled, first_row: int, total: int
    ) -> Tally:
        """Counts this part's share of a random sample from a batch of `total` rows."""

        def sampled(rows: Integers, most: int) -> Integers:
            count = min(len(rows), -(-len(table) * most // total))
            return np.sort(np.random.default_rng(first_row).choice(rows, count, replace=False))

        read = labelled.read
        rows = sampled(distinct(read)[0] if read else np.arange(len(table)), _COMPARED_ROWS)
        held = read.held[rows] if read and read.held is not None else None
        sample = None if read else table.take(rows)
        counts, new = self.traits(model).count(sample, labelled.choices[rows], held)
        tally = {"rows": len(rows), "counts": counts, "new": new}
        if (
            self.texts
            and not read
            and (read := prose_in(table.take(sampled(rows, MOST_TEXTS)), self.profile))
        ):
            rows = distinct(read)[0]
        if self.texts and read:
            tally |= {"texts": len(rows), "sums": vectors_at(read, rows).sum(0).tolist()}
        return tally

    def save(self, folder: Place) -> None:
        content = {"rows": self.rows, "counts": self.counts, "profile": self.profile.to_json()}
        own = vars(self.texts) if self.texts else {}
        arrays = {name: np.ascontiguousarray(array, np.float32) for name, array in own.items()}
        written = np.frombuffer(json.dumps(content).encode(), np.uint8)
        (folder / BASELINE).write(save(arrays | {"json": written}))

    @classmethod
    def load(cls, folder: Place) -> Self | None:
        if not (file := folder / BASELINE).exists():
            return None
        try:
            arrays = load(file.read())
            content = json.loads(arrays.pop("json").tobytes())
            profile = TableProfile.from_json(content["profile"])
            texts = TextSummary(**arrays) if arrays else None
            return cls(content["rows"], content["counts"], profile, texts)
        except (OSError, SafetensorError, KeyError, TypeError, ValueError):
            raise TellwhyError(
                f"{file} is damaged. Restore it, or delete it to label without a check for drift."
            ) from None


def _summary_of(read: ReadTexts) -> TextSummary | None:
    rows = distinct(read)[0][:MOST_TEXTS]
    return TextSummary.of(vectors_at(read, rows)) if len(rows) >= FEWEST_ROWS else None
