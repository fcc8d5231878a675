"""The driver's part of ELV and ELV-EST: check, have the rows prepared, launch, and save."""

import json
import logging
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from tellwhy.answers.audit import Audit
from tellwhy.answers.pool import Pool, name_of
from tellwhy.answers.runs import cache_beside
from tellwhy.config.elv import ElvRun
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.hub import version_of
from tellwhy.data.storage.places import Place
from tellwhy.data.task.estimate import describe
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import digest
from tellwhy.engine.cluster import environment
from tellwhy.engine.events import ShouldContinue, event_log
from tellwhy.engine.inference import log_row_warnings
from tellwhy.engine.launch import launch
from tellwhy.engine.mapping import (
    InPrecision,
    check_on_workers,
    map_pieces,
    read_on_worker,
    rows_per_piece,
)
from tellwhy.engine.parts import Part, write_part
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError
from tellwhy.explanations.table.sampling import Batches
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models import score_cache
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.learners.encoder import EncoderLearner
from tellwhy.models.elv.predictor import ElvForm
from tellwhy.models.elv.trained import TrainedElv
from tellwhy.models.saved import BASELINE
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.fitting import sample_size
from tellwhy.models.text.evidence.method import LEAST_ROWS
from tellwhy.models.text.model import TextModel
from tellwhy.models.text.passages import TextReader
from tellwhy.models.text.statements import name_unspoken, unspoken_labels
from tellwhy.pipelines.elv.explanations import ablated_rows, rules_for
from tellwhy.pipelines.elv.finishing import OUTCOME
from tellwhy.pipelines.elv.inputs import OWN_COLUMNS, choices_of, pool_rows, read_inputs
from tellwhy.pipelines.elv.kept_rounds import kept_rounds
from tellwhy.pipelines.elv.preparing import (
    FrozenModels,
    Prepare,
    PreparePool,
    screen_for,
)
from tellwhy.pipelines.elv.recipe import describe_recipe, with_recipe
from tellwhy.pipelines.elv.rounds import PreparedRun
from tellwhy.pipelines.elv.selection import share_to_read
from tellwhy.pipelines.elv.self_training import self_train, train_first_round
from tellwhy.pipelines.elv.shares import shares_of
from tellwhy.pipelines.elv.task_examples import with_examples
from tellwhy.pipelines.elv.taught import with_teacher_weighed
from tellwhy.pipelines.elv.training_rows import by_teacher

logger = logging.getLogger(__name__)

_READING_KEYS = (
    *("task", "rows", "answered", "pool", "pool files"),
    *("max_length", "nli_labels", "explanations", "seed"),
)
_LEAST_PIECE = 512
_SAMPLED_BATCHES = 16
_POOL_ROWS_A_LABEL = 5  # with no labels, fewer are too few to learn from


class ElvJob:
    """Making one checks the run's models and data."""

    def __init__(self, run: ElvRun, is_search: bool = False) -> None:
        inputs = read_inputs(run)
        self.run = run = with_recipe(run, inputs, is_search)
        if run.hold_out and len(inputs.labelled) and not run.validation:
            inputs = inputs.held_out(run.seed)
        labelled = ablated_rows(inputs.labelled, inputs.plan.reader, run)
        is_explained = inputs.is_explained and labelled["_explanation"].null_count < len(labelled)
        labelled = with_examples(labelled, inputs.plan, inputs.columns)
        self.inputs = replace(inputs, labelled=labelled, is_explained=is_explained)
        self._frozen = FrozenModels(run, self.inputs)
        self.screen = screen_for(run.self_training, inputs.task)
        if inputs.is_pool_small or not inputs.pool:
            self._rules  # noqa: B018
        self._load_models()

    def _load_models(self) -> None:
        run, frozen = self.run, self._frozen
        if not frozen.is_linear:
            EncoderLearner(run.predictor.model, label_space(self.inputs.task), paper=False)
        if frozen.nli and (not frozen.embeddings or run.predictor.entailment):
            frozen.nli.load()
        if frozen.retriever:
            Embedder(frozen.retriever).encoder  # noqa: B018
        if self._generates:
            Generator(run.generator.model)

    @property
    def _generates(self) -> bool:
        asked = self.run.generator.train
        wanted = self.inputs.is_explained if asked is None else asked
        return wanted and not self.inputs.task.multi_label

    def identity(self) -> dict[str, Any]:
        inputs = self.inputs
        # The driver is not to read a large pool, so that is known by its files.
        by_rows = inputs.is_pool_small or not inputs.pool
        return {
            **self.run.model_dump(exclude={"explained", "train", "validation", "pool", "teacher"}),
            "task": json.dumps(inputs.task.to_json()),
            "rows": inputs.rows_digest(),
            "answered": inputs.answered,
            "pool": inputs.pool_digest() if by_rows else None,
            "pool files": None if by_rows or not inputs.pool else inputs.pool.fingerprint(),
        }

    @property
    def models(self) -> list[str]:
        run, frozen = self.run, self._frozen
        names = [
            not frozen.is_linear and run.predictor.model,
            frozen.nli and frozen.nli.name,
            self._generates and run.generator.model,
            frozen.retriever,
            run.self_training.screen,
        ]
        return [name for name in names if isinstance(name, str)]

    @cached_property
    def _sample(self) -> tuple[pa.Table, int]:
        """The task is read against this sample of the pool, or else of the labelled rows.

        Also how many rows it was drawn from.
        """
        inputs, size = self.inputs, sample_size(self.inputs.task)
        task, reader = inputs.task, inputs.plan.reader
        if not inputs.pool:
            rows = inputs.labelled.drop_columns(OWN_COLUMNS)
            return reader.distinct_sample([rows], size), len(rows)
        reader.columns_in(inputs.pool.schema, inputs.pool.name)
        sample, sampled = read_on_worker(partial(_pool_sample, reader, size), inputs.pool)
        if not len(sample):
            raise TellwhyError(
                f"The pool {inputs.pool.name} has no text in its column '{reader.text_columns[0]}'."
            )
        least = min(size, max(LEAST_ROWS, _POOL_ROWS_A_LABEL * len(task.classes)))
        if len(sample) < least and not len(inputs.labelled):
            raise TellwhyError(
                f"The pool {inputs.pool.name} is too small to learn from: it has {len(sample)} "
                f"texts that differ, and {len(task.classes)} labels need at least {least}. "
                "Add rows, or label without training: tellwhy predict --task."
            )
        return sample, sampled

    @cached_property
    def _rules(self) -> TextRules:
        inputs = self.inputs
        rules = rules_for(inputs.plan.reader, self._sample[0], inputs.labelled, self.run)
        with_rows, totals = None, label_space(inputs.task).totals
        if tables := [rows for rows in (inputs.labelled, inputs.audit) if len(rows)]:
            with_rows = np.any([totals(choices_of(rows)) for rows in tables], axis=0)
        if unspoken := unspoken_labels(rules, with_rows):
            if len(unspoken) > 1 and with_rows is None:
                raise TellwhyError(name_unspoken(unspoken))
            logger.warning("%s", name_unspoken(unspoken))
        return rules

    def train(
        self, layout: Layout, folder: RunFolder, should_continue: ShouldContinue | None = None
    ) -> None:
        if self.inputs.pool:
            check_on_workers(self.inputs.pool)
        with self._caching(layout, folder):
            self._train(layout, folder, should_continue)

    def _train(
        self, layout: Layout, folder: RunFolder, should_continue: ShouldContinue | None
    ) -> None:
        prepared = self._prepared(layout, folder)
        if folder.shared:
            with folder.step("round-0", self._without_self_training(folder)) as place:
                prepared = replace(prepared, first_folder=place)
                if not prepared.round(0).is_finished:
                    first_round = partial(train_first_round, prepared)
                    launch(first_round, {}, self.run, layout, folder, should_continue)
        launch(partial(self_train, prepared), {}, self.run, layout, folder, should_continue)
        outcome = (prepared.work / OUTCOME).read_json()
        if outcome["failure"]:
            for place in (folder.work, folder.path / "pseudo-labels"):
                place.remove()
            raise TellwhyError(
                f"{outcome['failure']} There is nothing to learn from that, so no model is saved. "
                "Check that the pool has rows of each label, and that the task tells them apart."
            )
        self._save(prepared.features, outcome, folder)

    @contextmanager
    def _caching(self, layout: Layout, folder: RunFolder) -> Iterator[None]:
        """On one machine, embeddings, NLI scores and the rounds are cached beside the run file."""
        cache = cache_beside(self.run.answers) if layout.in_process else None
        with ExitStack() as stack:
            with suppress(OSError):  # the run file may be in a folder that is read-only
                if cache:
                    cache.mkdir(exist_ok=True)
                    (cache / ".gitignore").write_text("*\n")  # which `ray job submit` obeys too
                    scores = os.environ.get(score_cache.VARIABLE) or str(cache)
                    stack.enter_context(environment({score_cache.VARIABLE: scores}))
                if cache and (depends_on := self._rounds_depend_on(folder)):
                    stack.enter_context(kept_rounds(cache, depends_on, folder))
            yield

    def _rounds_depend_on(self, folder: RunFolder) -> list[Any] | None:
        """None if they are too large to keep, or if the audit has a say in them by a teacher."""
        inputs, is_own = self.inputs, folder.path.is_local and not folder.shared
        is_small = self._frozen.is_linear and inputs.is_pool_small and not self._generates
        if not (is_own and is_small) or by_teacher(inputs.labelled).any():
            return None
        models = list(map(version_of, self.models))
        rows = digest(rows for rows in (inputs.labelled, inputs.validation) if len(rows))
        return [folder.identity | {"answered": rows}, inputs.is_explained, models]

    def _without_self_training(self, folder: RunFolder) -> dict[str, Any]:
        return {**folder.identity, "self_training": self._pool_reading}

    @property
    def _pool_reading(self) -> list[Any] | None:
        """The settings that decide which rows of the pool are prepared; None if all are."""
        pool = self.inputs.pool
        share = share_to_read(self.run.self_training, pool.num_rows) if pool else 1
        return [share, repr(self.screen)] if share < 1 or self.screen else None

    def _prepared(self, layout: Layout, folder: RunFolder) -> PreparedRun:
        """Embeds and scores every row once, and leaves the results in storage."""
        run, inputs, rules = self.run, self.inputs, self._rules
        layout, row_warnings = layout.sharing_gpus(run.actors_per_gpu), Counter[str]()
        models = [
            run.predictor.model_dump(exclude={"training"}),
            run.retrieval.model,
            run.retrieval.by,
        ]
        depends_on = [*map(folder.identity.get, _READING_KEYS), models, self._pool_reading]

        def prepare(function: Prepare, source: Source, to: Place, name: str) -> list[Part]:
            pieces = source.pieces(rows_per_piece(source.num_rows, _LEAST_PIECE))
            parts = map_pieces(InPrecision(function, run.deepspeed.bf16), pieces, to, layout, name)
            for part in parts:
                row_warnings.update(part.summary)
            return [part for part in parts if part.num_rows]

        with folder.step("features", depends_on) as place:
            sample, sampled = self._sample
            features, budget = self._frozen.features(rules, sample, place, layout)
            to_read = budget.rows if budget else None
            self._show_plan(features)

            def labelled(rows: pa.Table, name: str, to_read: int | None = None) -> list[Part]:
                if not len(rows):
                    return []
                source, title = Source.from_table(rows), f"reading the {name} rows"
                to = place / ("own" if name == "labelled" else name)
                return prepare(Prepare(features, 0, to_read), source, to, title)

            own, pool = labelled(inputs.labelled, "labelled", to_read), []
            validation = labelled(inputs.validation, "validation")
            audit = labelled(inputs.audit, "audit")
            learnt = inputs.labelled
            is_taught = by_teacher(learnt).any() and not inputs.task.multi_label
            if is_taught and inputs.answers and (evidence := features.evidence):
                tables = (
                    pa.concat_tables(p.read() for p in each) if each else pa.table({})
                    for each in (own, audit)
                )
                rows, kept = with_teacher_weighed(
                    evidence, next(tables), next(tables), inputs.answers, bool(inputs.pool)
                )
                own = [write_part(rows, place / "weighed")] if len(rows) else []
                learnt = learnt.filter(kept)
            if inputs.pool:
                share = share_to_read(run.self_training, inputs.pool.num_rows)
                known = features.reader.hashes(learnt) if own else np.zeros(0)
                known = known if inputs.plan.is_plain else known[:0]
                if budget:
                    hashes = features.reader.hashes(sample)
                    share = min(share, budget.share(hashes, sampled / inputs.pool.num_rows))
                function = PreparePool(features, len(learnt), None, share, self.screen, known)
                pool = prepare(function, inputs.pool, place / "pool", "reading the pool")
                count = sum(part.num_rows for part in pool)
                if to_read and count < inputs.pool.num_rows:
                    logger.info(
                        "It learns from the %s rows that the zero-shot model read.", f"{count:,}"
                    )
                elif share < 1 and not to_read:
                    logger.info("self_training.cap needs only %s rows from the pool.", f"{count:,}")
                if self.screen:
                    logger.info("%d rows of the pool pass the screen.", count)
        log_row_warnings(row_warnings)
        if not (own or pool):
            raise TellwhyError("No row of the pool passes self_training.screen. Leave it out.")
        parts = own, validation, audit, pool, inputs.pool.num_rows if inputs.pool else 0
        work = folder.work
        places = work / "round-0", work
        answered = inputs.answers.in_pool if inputs.answers else frozenset[str]()
        return PreparedRun(
            run, features, inputs.is_explained, self._generates, *parts, *places, answered
        )

    def _show_plan(self, features: TextFeatures) -> None:
        sources = features.evidence.descriptions if features.evidence else []
        sources += ["an NLI model, which reads it beside each description"] * bool(features.nli)
        passes = features.evidence.nli_passes if features.evidence else 0
        self.inputs.plan.show([*sources, "the trained model"], self._frozen.embeddings, passes)
        logger.info("%s", describe_recipe(self.run))
        if self.run.explanations.quote_rows:
            logger.info("The model will hold rows, and quote them to whoever calls it.")

    def _save(self, features: TextFeatures, outcome: dict[str, Any], folder: RunFolder) -> None:
        content, metrics = outcome["content"], outcome["metrics"]
        form, combiner = ElvForm(**content["form"]), Combiner(**content["combiner"])
        if by_teacher(self.inputs.validation).any():
            metrics["scored_by"] = "teacher"
        metrics |= self._of_the_pool(folder)
        trained = TrainedElv(self.run.method, Place.at(outcome["folder"]), form, combiner, features)
        model = TextModel(features.task, self.inputs.columns, features.evidence, combiner, trained)
        with event_log(folder.path / "events.jsonl", None) as log:
            if lines := describe(metrics):
                log.post(message="\n".join(lines), level=logging.INFO)
        (folder.work / BASELINE).copy_file(folder.model / BASELINE)
        model.save(folder.model, metrics)

    def _of_the_pool(self, folder: RunFolder) -> dict[str, Any]:
        inputs, predictions = self.inputs, folder.path / "pool-predictions.parquet"
        found = {"audit": inputs.answers.audit.to_json()} if inputs.answers else {}
        if inputs.pool and not found:
            found["audit"] = Audit(name_of(inputs.pool), {}).to_json()
        if inputs.pool and inputs.is_pool_small and predictions.exists():
            pool, table = (
                Pool(inputs.pool, inputs.task, True),
                pq.read_table(pa.BufferReader(predictions.read())),
            )
            found["shares"] = shares_of(
                pool, table, inputs.answers.standing if inputs.answers else {}
            )
        return found


def _pool_sample(reader: TextReader, size: int, batches: Batches) -> tuple[pa.Table, int]:
    """Samples distinct texts from the pool's first million rows or so, and counts those rows."""
    counts = []

    def rows() -> Iterator[pa.Table]:
        for batch in islice(batches(), _SAMPLED_BATCHES):
            counts.append(len(batch))
            yield pool_rows(batch, reader, 0).drop_columns(["_id", "_row"])

    return reader.distinct_sample(rows(), size), sum(counts)
