"""A trained model's baseline for drift, from the rows that the workers have prepared already."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import sample
from tellwhy.drift.baseline import MOST_TEXTS, Baseline
from tellwhy.models.elv.features import texts_of
from tellwhy.models.elv.network import Elv
from tellwhy.models.text.passages import has_words
from tellwhy.pipelines.elv.assessing import scores_of
from tellwhy.pipelines.elv.rounds import PreparedRun, Steps
from tellwhy.pipelines.elv.training_rows import MOST_HELD_ROWS, sample_of


def keep_baseline(steps: Steps, elv: Elv) -> None:
    space, evidence = label_space(elv.task), elv.evidence
    rows = _typical_rows(steps.prepared, MOST_TEXTS // (2 if elv.learner.fine_tunes else 1))
    logits = elv.combiner.logits(scores_of(steps.worker, elv, rows), elv.task)
    read = texts_of(rows)._replace(held=evidence.held_in(rows) if evidence else None)
    _, choices = space.choose(space.probabilities(logits), np.array([*map(has_words, read.texts)]))
    rulebook = evidence.rules.rulebook if evidence else None

    def save() -> None:
        earlier = Baseline.load(work := steps.prepared.work)  # of the run whose rounds were kept
        summary = earlier.texts if earlier else None
        Baseline.of_texts(elv.task, rulebook, read, choices, summary).save(work)

    steps.worker.on_first(save)


def _typical_rows(prepared: PreparedRun, most: int) -> pa.Table:
    """A sample of the pool, with its answered rows. Other labelled rows are seldom a fair draw."""
    answered = sample_of(prepared.own, MOST_HELD_ROWS), sample_of(prepared.audit)
    keys = pa.array(prepared.answered_in_pool, pa.string())
    left_out = answered[: 1 if prepared.pool else 2]  # the pool's parts keep the audit's rows
    own = [rows.filter(pc.is_in(rows["_id"], keys)) for rows in left_out if len(rows)]
    in_parts = sum(part.num_rows for part in prepared.pool)
    if not (total := in_parts + sum(map(len, own))) or not prepared.pool_size:
        return sample(_joined(list(answered)), most, 0)
    share = min(1, most / total)
    pool = sample_of(prepared.pool, max(1, round(share * in_parts)))
    return _joined([pool, *(sample(rows, round(share * len(rows)), 0) for rows in own)])


def _joined(tables: list[pa.Table]) -> pa.Table:
    """With the columns that the model reads."""
    kept = (
        t.select([n for n in t.column_names if not n.startswith("_")]) for t in tables if len(t)
    )
    return pa.concat_tables(kept, promote_options="default")
