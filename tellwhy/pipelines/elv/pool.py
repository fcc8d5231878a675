"""Each worker scores its own parts of the pool, and writes the rows that join from them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, compress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.config.elv import SelfTraining
from tellwhy.data.storage.places import Place
from tellwhy.data.task.label_space import Floats, LabelSpace, label_space
from tellwhy.engine.parts import Part, write_part
from tellwhy.engine.worker import Worker
from tellwhy.models.arrays import as_lists, as_matrix
from tellwhy.models.elv.explaining import Explainer, by_the_task
from tellwhy.models.model import OnProgress
from tellwhy.models.text.evidence.margins import margins
from tellwhy.models.text.evidence.source import RULES
from tellwhy.pipelines.elv.answered import label_column
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.reach import Reach
from tellwhy.pipelines.elv.selection import CANDIDATE, select, within_cap

_MOST_GENERATED = 1200  # a round, where it takes a share of the pool: writing is slow


@dataclass(frozen=True)
class Accepted:
    """The rows that join in a round: prepared rows, with the columns that `_explained` adds."""

    parts: list[Part]  # named as the pool's parts that they came from
    by_label: list[int]
    by_rule: dict[int, int]

    @classmethod
    def from_json(cls, content: dict[str, Any], folder: Place) -> "Accepted":
        parts = [Part(folder / name, rows) for name, rows in sorted(content["parts"])]
        return cls(parts, content["by_label"], dict(content["by_rule"]))

    @property
    def num_rows(self) -> int:
        return sum(part.num_rows for part in self.parts)


@dataclass(frozen=True)
class Pool:
    worker: Worker
    parts: Sequence[Part]
    settings: SelfTraining
    share: float  # of the distinct rows, that a round looks at
    firm: Floats | None = None  # [labels]: the part of each one's rows that may join
    reach: Reach | None = None

    def accept(
        self, explainer: Explainer, number: int, earlier: Sequence[Part], folder: Place
    ) -> dict[str, Any]:
        """Writes the rows that join to `folder`, and sums them up. The `earlier` rows have left."""
        worker, space = self.worker, label_space(explainer.elv.task)
        chosen, total = self._chosen(self._scored(explainer, number, earlier), number)
        every = 1 if self.settings.share is None else -(-total // _MOST_GENERATED)
        written, by_label, by_rule = [], np.zeros(len(space.task.classes), int), Counter[int]()
        bar = f"round {number}, explaining the new rows"
        own = pc.unique(chosen["_part"]).to_pylist() if chosen else []
        for done, at in enumerate(own):
            scores, rows = chosen.filter(pc.equal(chosen["_part"], at)), self.parts[at].read()
            rows = rows.take(pc.index_in(scores["_number"], rows["_number"]))
            report = partial(self._report, bar, done, len(own))
            rows, rules = _explained(explainer, rows, scores, number, every, report)
            by_label += space.totals(choices_of(rows))
            by_rule.update(rules)
            name = self.parts[at].place.name
            written.append((name, write_part(rows, folder / name).num_rows))
        return {
            "parts": worker.gather(written),
            "by_label": np.sum(worker.gather([by_label]), 0).tolist(),
            "by_rule": sorted(sum(worker.gather([by_rule]), Counter()).items()),
        }

    def _chosen(self, scored: Iterator[pa.Table], number: int) -> tuple[pa.Table, int]:
        """Returns this worker's chosen rows, and the number over all workers if that is known."""
        settings = self.settings
        if settings.share is None:  # then a row's fate turns only on the surest of the others
            own = within_cap(scored, settings)
        else:
            own = pa.concat_tables(tables) if (tables := list(scored)) else None
        if settings.share is None and settings.cap is None:
            return own or pa.table({}), 0
        everyone = self.worker.gather([] if own is None else [own.select(CANDIDATE)])
        numbers = select(pa.concat_tables(everyone), settings, number, self.firm)["_number"]
        chosen = own.filter(pc.is_in(own["_number"], numbers)) if own else pa.table({})
        return chosen, len(numbers)

    def _report(self, name: str, part: int, parts: int, done: int, total: int) -> None:
        self.worker.progress(name, 100 * part + 100 * done // total, 100 * parts)

    def _scored(
        self, explainer: Explainer, number: int, earlier: Sequence[Part]
    ) -> Iterator[pa.Table]:
        """This worker's candidates, with their `_part` and `_logits`."""
        elv, space = explainer.elv, label_space(explainer.elv.task)
        own = range(self.worker.rank, len(self.parts), self.worker.count)
        for done, at in enumerate(own):
            rows = self.parts[at].read()
            if self.share < 1:
                rows = rows.filter(pc.less(rows["_hash"], self.share))
            for taken in (p for p in earlier if p.place.name == self.parts[at].place.name):
                rows = rows.filter(pc.invert(pc.is_in(rows["_number"], taken.read()["_number"])))
            logits = elv.logits(rows, elv.retrieve(rows))
            if self.reach:
                logits = logits + self.reach.votes(self.reach.lifts(rows), elv.combiner)
            groups = logits.argmax(-1)
            confidence = space.confidence(space.probabilities(logits))
            by_margin = self.settings.share is not None and not elv.task.multi_label
            certainty = margins(logits) if by_margin else confidence
            passes = (confidence > self.settings.threshold) & (certainty > 0)  # 0 is a tie
            hashes = rows["_hash" if "_hash" in rows.column_names else "_number"]
            is_ruled = np.zeros(len(rows), bool)
            if elv.evidence and elv.evidence.is_standardised:
                is_ruled = elv.evidence.scores_in(rows)[RULES][np.arange(len(rows)), groups] > 0
            columns = rows["_number"], groups, certainty, is_ruled, hashes
            candidates = dict(zip(CANDIDATE, columns, strict=True))
            more = {"_part": np.full(len(rows), at), "_logits": as_lists(logits.astype(np.float32))}
            self.worker.progress(f"round {number}, scoring the pool", done + 1, len(own))
            yield pa.table(candidates | more).filter(passes)


def _explained(
    explainer: Explainer,
    rows: pa.Table,
    scores: pa.Table,
    number: int,
    every: int,
    report: OnProgress,
) -> tuple[pa.Table, list[int]]:
    """The rows with their labels and explanations, and the rules that labelled them.

    Of the rows that no rule explains, the generator explains one in `every`.
    """
    space, groups = label_space(explainer.elv.task), scores["_group"].to_numpy()
    probabilities = space.probabilities(as_matrix(scores["_logits"]))
    choices = space.decide(probabilities)
    reasons = by_the_task(explainer.elv.evidence, rows, groups)
    has_label = space.members(choices).sum(-1) > 0
    numbers = rows["_number"].to_pylist()
    wanted = [at for at, r in enumerate(reasons) if not r.is_exact and numbers[at] % every == 0]
    written = {
        at: text for at, text in explainer.written(rows, groups, wanted, report).items() if text
    }
    columns = {
        "_label": label_column(choices),
        "_confidence": pa.array(space.confidence(probabilities)),
        "_probabilities": pa.array(list(probabilities), pa.list_(pa.float32())),
        "_round": pa.array(np.full(len(rows), number)),
        "_explanation": pa.array(
            [written.get(at, r.sentence if has_label[at] else "") for at, r in enumerate(reasons)],
            pa.string(),
        ),
        "_cues": pa.array(
            [None if at in written else r.words for at, r in enumerate(reasons)],
            pa.list_(pa.string()),
        ),
        "_is_generated": pa.array([at in written for at in range(len(rows))]),
    }
    for name, column in columns.items():
        rows = rows.append_column(name, column)
    return rows, [r.rule for r in compress(reasons, has_label) if r.rule is not None]


def write_pseudo_labels(
    accepted: Accepted, space: LabelSpace, number: int, folder: Place, quote_rows: bool
) -> None:
    def columns(rows: pa.Table) -> pa.Table:
        own = {
            name: rows[f"_{name}"] for name in ("id", "round", "label", "confidence", "explanation")
        }
        if not quote_rows:  # a generated explanation quotes its row
            own["explanation"] = pc.if_else(rows["_is_generated"], "", own["explanation"])
        return pa.table(own | {"label": space.to_arrow(choices_of(rows))})

    tables = (columns(part.read()) for part in accepted.parts)
    first = next(tables)
    with (
        folder.writing() as path,
        pq.ParquetWriter(path / f"round-{number}.parquet", first.schema) as file,
    ):
        for table in chain([first], tables):
            file.write_table(table)
