"""The driver's part of ELV and ELV-EST: check, have the rows prepared, launch, and save."""

import json
import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import pyarrow as pa

from tellwhy.config.elv import ElvRun
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.data.task.answers import answers_of
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import require_columns
from tellwhy.engine.events import Judge
from tellwhy.engine.inference import log_doubts
from tellwhy.engine.launch import launch
from tellwhy.engine.mapping import (
    InPrecision,
    check_on_workers,
    map_pieces,
    read_on_worker,
    rows_per_piece,
)
from tellwhy.engine.parts import Part
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import TellwhyError
from tellwhy.explanations.table.sampling import Batches, even_sample
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.elv.features import TextFeatures
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.predictor import Predictor
from tellwhy.models.elv.saved import save_features
from tellwhy.models.saved import write_manifest
from tellwhy.models.text import scope
from tellwhy.models.text.embedder import Embedder
from tellwhy.models.text.fitting import LEAST_ROWS, sample_size
from tellwhy.pipelines.elv.defaults import settled
from tellwhy.pipelines.elv.explanations import ablated_rows, rules_for
from tellwhy.pipelines.elv.history import OUTCOME
from tellwhy.pipelines.elv.inputs import choices_of, pool_rows, read_inputs
from tellwhy.pipelines.elv.preparing import Models, Prepare, PreparePool, screen_for, share_to_read
from tellwhy.pipelines.elv.rounds import Plan
from tellwhy.pipelines.elv.self_training import self_train, train_first_round

logger = logging.getLogger(__name__)

_READING_KEYS = (
    *("task", "rows", "pool", "pool files"),
    *("max_length", "nli_labels", "explanations", "seed"),
)
_LEAST_PIECE = 512
_SAMPLED_BATCHES = 16
_POOL_ROWS_A_LABEL = 5  # with no labels, fewer are too few to learn from


class ElvJob:
    """Making one checks the run's models and data. `started` is the folder's stored identity."""

    def __init__(self, run: ElvRun, started: Mapping[str, Any], is_search: bool = False) -> None:
        inputs = read_inputs(run)
        self.run = run = settled(run, inputs, started, is_search)
        if run.hold_out and len(inputs.labelled) and not run.validation:
            inputs = inputs.held_out(run.seed)
        self.inputs = replace(inputs, labelled=ablated_rows(inputs.labelled, inputs.task, run))
        # Run format 1 knew every pool by its rows, and the driver is not to read a large one.
        self._knows_pool_by_rows = bool(
            started.get("pool", inputs.is_pool_small or not inputs.pool)
        )
        self._frozen = Models(run, self.inputs)
        self.screen = screen_for(run.self_training, inputs.task)
        if inputs.is_pool_small or not inputs.pool:
            self._rules  # noqa: B018
        self._load_models()

    def _load_models(self) -> None:
        run, frozen = self.run, self._frozen
        if not frozen.is_linear:
            Predictor(run.predictor.model, answers_of(self.inputs.task), paper=False)
        if frozen.nli:
            frozen.nli.load()
        if frozen.retriever:
            Embedder(frozen.retriever).encoder  # noqa: B018
        if self._generates:
            Generator(run.generator.model)

    @property
    def _generates(self) -> bool:
        asked = self.run.generator.train
        return self.inputs.is_explained if asked is None else asked

    def identity(self) -> dict[str, Any]:
        inputs, by_rows = self.inputs, self._knows_pool_by_rows
        return {
            **self.run.model_dump(exclude={"explained", "train", "validation", "pool"}),
            "task": json.dumps(inputs.task.to_json()),
            "rows": inputs.rows_digest(),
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
    def _sample(self) -> pa.Table:
        """Of the pool, or else of the labelled rows: what the task is read against."""
        inputs, size = self.inputs, sample_size(self.inputs.task)
        if not inputs.pool:
            rows = inputs.labelled
            return even_sample(lambda: [rows.drop_columns(["_id", "_label", "_explanation"])], size)
        require_columns(inputs.pool.schema, inputs.columns, inputs.pool.name)
        sample = read_on_worker(
            partial(_pool_sample, inputs.task, inputs.columns, size), inputs.pool
        )
        task = inputs.task
        if not len(sample):
            raise TellwhyError(
                f"The pool {inputs.pool.name} has no text in its column '{task.text_column}'."
            )
        least = min(size, max(LEAST_ROWS, _POOL_ROWS_A_LABEL * len(task.classes)))
        if len(sample) < least and not len(inputs.labelled):
            raise TellwhyError(
                f"The pool {inputs.pool.name} is too small to learn from: it has {len(sample)} "
                f"texts, and {len(task.classes)} labels need at least {least}. Add rows, or label "
                "without training: tellwhy predict --task."
            )
        return sample

    @cached_property
    def _rules(self) -> TextRules:
        inputs = self.inputs
        rules = rules_for(inputs.task, self._sample, inputs.labelled, self.run)
        with_rows = None
        if len(inputs.labelled):
            with_rows = answers_of(inputs.task).totals(choices_of(inputs.labelled)) > 0
        if unspoken := scope.unspoken_labels(rules, with_rows):
            if len(unspoken) > 1 and with_rows is None:
                raise TellwhyError(scope.name_unspoken(unspoken))
            logger.warning("%s", scope.name_unspoken(unspoken))
        return rules

    def train(self, layout: Layout, folder: RunFolder, judge: Judge | None = None) -> None:
        if self.inputs.pool:
            check_on_workers(self.inputs.pool)
        plan = self._prepared(layout, folder)
        if folder.shared:
            with folder.step("round-0", self._without_self_training(folder)) as place:
                plan = replace(plan, first_folder=place)
                if not plan.round(0).is_finished:
                    launch(partial(train_first_round, plan), {}, self.run, layout, folder, judge)
        launch(partial(self_train, plan), {}, self.run, layout, folder, judge)
        outcome = (plan.work / OUTCOME).read_json()
        if outcome["failure"]:
            for place in (folder.work, folder.path / "pseudo-labels"):
                place.remove()
            raise TellwhyError(
                f"{outcome['failure']} There is nothing to learn from that, so no model is saved. "
                "Check that the pool has rows of each label, and that the task tells them apart."
            )
        self._save(plan, outcome["metrics"], folder)

    def _without_self_training(self, folder: RunFolder) -> dict[str, Any]:
        return {**folder.identity, "self_training": self._pool_reading}

    @property
    def _pool_reading(self) -> list[Any] | None:
        """What the prepared pool depends on, if it is not the whole pool."""
        pool = self.inputs.pool
        share = share_to_read(self.run.self_training, pool.num_rows) if pool else 1
        return [share, repr(self.screen)] if share < 1 or self.screen else None

    def _prepared(self, layout: Layout, folder: RunFolder) -> Plan:
        """Every row is read once. They stay in storage, as parts."""
        run, inputs, rules = self.run, self.inputs, self._rules
        layout, doubts = layout.sharing_gpus(run.actors_per_gpu), Counter[str]()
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
                doubts.update(part.summary)
            return [part for part in parts if part.num_rows]

        with folder.step("features", depends_on) as place:
            read = InPrecision(self._frozen.features, run.deepspeed.bf16)
            features: TextFeatures = read(rules, self._sample, place)
            own, validation, pool, first = [], [], [], len(inputs.labelled)
            if first:
                rows = Source.from_table(inputs.labelled)
                own = prepare(
                    Prepare(features, 0), rows, place / "own", "reading the labelled rows"
                )
            if len(inputs.validation):
                rows, name = Source.from_table(inputs.validation), "reading the validation rows"
                validation = prepare(Prepare(features, 0), rows, place / "validation", name)
            if inputs.pool:
                share = share_to_read(run.self_training, inputs.pool.num_rows)
                function = PreparePool(features, first, share, self.screen)
                pool = prepare(function, inputs.pool, place / "pool", "reading the pool")
                count = sum(part.num_rows for part in pool)
                if share < 1:
                    logger.info("self_training.cap needs only %s rows from the pool.", f"{count:,}")
                if self.screen:
                    logger.info("%d rows of the pool pass the screen.", count)
        log_doubts(doubts)
        if not (own or pool):
            raise TellwhyError("No row of the pool passes self_training.screen. Leave it out.")
        first_folder = folder.work / "round-0"
        return Plan(
            run, features, inputs.is_explained, own, validation, pool, first_folder, folder.work
        )

    def _save(self, plan: Plan, metrics: dict[str, Any], folder: RunFolder) -> None:
        kept = plan.round(metrics["kept_round"])
        for part in ("predictor", "generator", "bank"):
            (kept.folder / part).copy_to(folder.model / part)
        with folder.model.writing() as path:
            features = save_features(plan.features, path)
        threshold = {"threshold": self.run.self_training.threshold}
        write_manifest(
            folder.model, self.run.method, kept.result["content"] | features | threshold, metrics
        )


def _pool_sample(task: Task, columns: list[str], size: int, batches: Batches) -> pa.Table:
    """From the pool's first million rows or so."""

    def rows() -> Any:
        for batch in islice(batches(), _SAMPLED_BATCHES):
            yield pool_rows(batch, task, columns, 0).drop_columns(["_id", "_row"])

    return even_sample(rows, size)
