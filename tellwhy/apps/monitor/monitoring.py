"""Comparing a batch with what a model was made from. Only each part's summary comes back."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.apps.monitor.shares import Counts, counts_of, foreign_cells, shares_of
from tellwhy.apps.monitor.topics import Topic, new_among, topics_in, with_topics
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.reading import Source
from tellwhy.data.task.label_space import Choices, label_space
from tellwhy.data.task.targets import label_reader, with_target
from tellwhy.drift.baseline import Baseline, Tally
from tellwhy.drift.findings import TEXTS, Finding, drift_of
from tellwhy.drift.traits import prose_in
from tellwhy.engine.inference import log_row_warnings, planning
from tellwhy.engine.mapping import Rows, stream_results
from tellwhy.errors import TellwhyError
from tellwhy.explanations.table.cells import PLACEHOLDERS, as_keys
from tellwhy.loader.opening import OpenModel
from tellwhy.models.model import ReadTexts
from tellwhy.pipelines.predict.predicting import LabelBatch

logger = logging.getLogger(__name__)

_MOST_FOREIGN_LABELS, _AS_ALIKE_AS_A_SLIP = 20, 0.82
_PLACEHOLDERS = pa.array(sorted(PLACEHOLDERS))


class _Summary(NamedTuple):
    tally: Tally
    counts: Counts
    topics: list[Topic]
    row_warnings: dict[str, int]


@dataclass(frozen=True)
class _Summarise:
    label: LabelBatch
    baseline: Baseline
    total: int
    target: str | None
    read_labels: Callable[[pa.Table, int], Choices] | None

    def __call__(self, rows: Rows) -> _Summary:
        table, labelled = rows.table, self.label.labelled(rows.table, rows.report)
        tally = self.baseline.tally(self.label.model, table, labelled, rows.first_row, self.total)
        topics = []
        if self.baseline.texts and (
            read := labelled.read or prose_in(table, self.baseline.profile)
        ):
            written = self._as_written(table, read) if labelled.read else read.texts
            topics = topics_in(self.baseline.texts, read, written)
        counts = self._counts(rows, labelled.choices)
        return _Summary(tally, counts, topics, dict(labelled.row_warnings))

    def _as_written(self, table: pa.Table, read: ReadTexts) -> list[str]:
        """A text that is joined from several columns has no other form than the one read."""
        column = find_column(table.schema, self.label.model.columns[0])
        if len(self.label.model.task.text_columns) > 1 or not column:
            return list(read.texts)
        cells = table[column].to_pylist()
        return [c if isinstance(c, str) else t for c, t in zip(cells, read.texts, strict=True)]

    def _counts(self, rows: Rows, choices: Choices) -> Counts:
        space, table = label_space(self.label.model.task), rows.table
        none = np.zeros(len(table), bool)
        if not (self.target and self.read_labels):
            return counts_of(space, choices, space.only(choices, none), none, [])
        is_foreign = foreign_cells(space, cells := table[self.target])
        is_blank = is_foreign & pc.is_in(
            as_keys(as_text(cells).combine_chunks()), _PLACEHOLDERS
        ).to_numpy(False)
        foreign = as_text(cells.filter(is_foreign := is_foreign & ~is_blank)).to_pylist()
        if len(set(foreign)) > _MOST_FOREIGN_LABELS:  # it is not a column of labels, so stop
            is_foreign = none
        at = table.column_names.index(self.target)
        table = table.set_column(at, self.target, pc.if_else(is_foreign | is_blank, None, cells))
        truth = self.read_labels(table, rows.first_row + 1)
        return counts_of(space, choices, truth, is_foreign, foreign)


def monitor(opened: OpenModel, source: Source, workers: int | None = None) -> dict[str, Any]:
    """What `tellwhy monitor --json` prints."""
    if (baseline := opened.baseline) is None:
        raise TellwhyError(
            f"{opened.location} has no summaries of its rows to compare a batch with, as a model "
            "from before 0.4 has none. Train it again into a new folder, or give it the rows that "
            f"it was made from: tellwhy fit POOL --model {opened.location} -o NEW_MODEL"
        )
    task, tallies, counts, topics = opened.task, [], [], list[Topic]()
    row_warnings: Counter[str] = Counter()
    with planning(source, workers) as planner:
        planner.source = source = with_target(source, task)
        model = opened.model_for(lambda: [source.schema.empty_table()])
        label, target = (
            LabelBatch(model, [opened.location]),
            find_column(source.schema, task.target),
        )
        read_labels = label_reader(source, task, target) if target else None
        summarise = _Summarise(label, baseline, source.num_rows, target, read_labels)
        pieces = planner.pieces_for(label, layout := planner.layout_for(label))
        for summary in stream_results(summarise, pieces, layout, "monitoring"):
            tallies.append(summary.tally)
            counts.append(summary.counts)
            topics = with_topics(topics, summary.topics)
            row_warnings.update(summary.row_warnings)
    log_row_warnings(row_warnings)
    rows, drift = source.num_rows, drift_of(baseline, model, tallies)
    findings, has_moved = drift.findings, any(each.kind == TEXTS for each in drift.findings)
    known = None if drift.unjudged else baseline.texts
    topics = new_among(topics, known, rows, has_moved) if known else []
    if topics and not has_moved:
        findings = [Finding(TEXTS, "", "some texts are of a new topic"), *findings]
    shares, names = shares_of(label_space(task), rows, counts), list(map(str, task.classes))
    for name in (name for name in shares if name not in names):
        if meant := get_close_matches(name, names, n=1, cutoff=_AS_ALIKE_AS_A_SLIP):
            raise TellwhyError(
                f"{source.name} has the label '{name}'. Did you mean '{meant[0]}'? Mend it, or if "
                "it is a new label, give it a name that is less alike."
            )
        logger.warning(
            "Some rows have the label '%s', which the task lacks, so it gets a share of its own. "
            "Leave a row's cell empty if it is not labelled.",
            name,
        )
    before = (count / baseline.rows for count in baseline.counts)
    predicted = np.sum([part["labels"][0] for part in counts], 0) / rows
    return {
        "rows": rows,
        "drift": bool(findings),
        "unjudged": drift.unjudged,
        "changes": list(map(asdict, findings)),
        "labelled": sum(part["labelled"] for part in counts),
        "shares": shares,
        "predicted_shares": dict(zip(names, predicted.tolist(), strict=True)),
        "baseline_shares": dict(zip(names, before, strict=False)),
        "new_topics": [topic.to_json() for topic in topics],
    }
