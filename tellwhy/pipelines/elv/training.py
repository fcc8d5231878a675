"""ELV, then for ELV-EST the rounds of Algorithm 1. Each finished step is kept, for resuming."""

import itertools
import json
import logging
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.config.elv import ElvRun
from tellwhy.data.storage.places import Place
from tellwhy.data.task.splits import digest
from tellwhy.engine.actors import BatchFunction, InPrecision, map_parts, read_part, write_parts
from tellwhy.engine.events import Judge, Stopped
from tellwhy.engine.launch import launch
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.models.elv.features import TextFeatures, suits_entailment
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.predictor import Predictor
from tellwhy.models.elv.saved import NLI_FOLDER, NLI_MAX_LENGTH, RETRIEVER_FOLDER
from tellwhy.models.labeller import label_array
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.saved import write_manifest
from tellwhy.pipelines.elv.inputs import read_inputs
from tellwhy.pipelines.elv.pool import ScorePool, choose, screen_for
from tellwhy.pipelines.elv.rounds import Round, train_round

logger = logging.getLogger(__name__)

_ROWS_PER_PART = 512


class ElvJob:
    """Making one checks the run's models and data."""

    def __init__(self, run: ElvRun) -> None:
        self.run = run
        self.inputs = read_inputs(run)
        task, paper = self.inputs.task, run.predictor.form == "paper"
        entails = run.predictor.entailment
        if entails is None:
            entails = not paper and suits_entailment(task)
        nli = LazyEncoder(run.predictor.nli_model, NLI_MAX_LENGTH, run.nli_labels)
        self.features = TextFeatures(
            task=task,
            columns=self.inputs.columns,
            max_length=run.max_length,
            tokenizer=run.predictor.model,
            retriever=run.retrieval.model if run.explanations.use else None,
            retrieve_by=run.retrieval.by,
            nli=nli if entails else None,
        )
        self.screen = screen_for(run.self_training, task)
        Predictor(run.predictor.model, len(task.classes), paper)
        if entails:
            nli.load()
        if run.explanations.use:
            Generator(run.generator.model)
            self.features.sentence_encoder  # noqa: B018

    def identity(self) -> dict[str, Any]:
        inputs = self.inputs
        return {
            **self.run.model_dump(exclude={"explained", "train", "validation", "pool"}),
            "task": json.dumps(inputs.task.to_json()),
            "rows": digest([inputs.labelled, inputs.validation]),
            "pool": digest(inputs.pool_batches(_ROWS_PER_PART)),
        }

    @property
    def models(self) -> list[str]:
        run = self.run
        return [
            run.predictor.model,
            run.predictor.nli_model,
            run.generator.model,
            run.retrieval.model,
            *filter(None, [run.self_training.screen]),
        ]

    def train(self, layout: Layout, folder: RunFolder, judge: Judge | None = None) -> None:
        rows, validation, pool = self._prepare(layout, folder)
        settings = self.run.self_training

        def complete(current: Round, earlier: Round | None) -> None:
            if not current.is_finished:
                tables = {
                    "train": (rows, self.run.predictor.training.batch_size),
                    "validation": (validation, layout.workers),
                }
                work = partial(train_round, self.run, self.inputs.task, current, earlier)
                launch(work, tables, self.run, layout, folder, judge)

        with folder.step("round-0", {**folder.identity, "self_training": None}) as place:
            complete(best := Round(0, place), None)
        rounds = [best]
        for number in range(1, settings.rounds + 1) if pool else ():
            if judge and not judge(f"round {number - 1}", best.result["score"]):
                raise Stopped
            current = Round(number, folder.work / f"round-{number}")
            joining = self._accept(rounds[-1], current, rows, pool, layout)
            if not joining.num_rows:
                logger.info("Round %d: no row left in the pool passes the threshold.", number)
                break
            logger.info("Round %d: %d rows join from the pool.", number, joining.num_rows)
            new = _in_round(joining.drop_columns(["_id", "_confidence"]), number)
            rows = pa.concat_tables([rows, new], promote_options="default")
            complete(current, rounds[-1])
            rounds.append(current)
            rows = _with_explanations(rows, current)
            self._keep_pseudo_labels(joining, current, folder)
            best = max(rounds, key=lambda earlier: earlier.result["score"])
            if number - best.number == settings.patience and number < settings.rounds:
                logger.info("Stopping: validation has not improved since round %d.", best.number)
                break
        self._save(best, rounds, folder)

    def _prepare(self, layout: Layout, folder: RunFolder) -> tuple[pa.Table, pa.Table, list[Place]]:
        """Embed and entail every row once. The pool stays in storage, as parts."""
        own = [
            [pa.table(batch) for batch in table.combine_chunks().to_batches(_ROWS_PER_PART)]
            for table in (self.inputs.labelled, self.inputs.validation)
        ]
        pool = (batch for batch in self.inputs.pool_batches(_ROWS_PER_PART) if batch.num_rows)
        first, second = len(own[0]), len(own[0]) + len(own[1])
        data = folder.identity["rows"], folder.identity["pool"]
        with folder.step("features", [repr(self.features), repr(self.screen), data]) as place:
            parts = write_parts(_numbered(itertools.chain(*own, pool)), place / "rows")
            if self.screen:
                parts[second:] = self._screened(self.screen, parts[second:], place, layout)
            parts = self._map(self.features, parts, place / "prepared", layout, "reading the rows")
        if cut := sum(pc.sum(read_part(part)["was_cut"]).as_py() for part in parts):
            logger.warning("%d texts were cut to %d tokens.", cut, self.run.max_length)
        rows, validation = (
            pa.concat_tables(map(read_part, some)) for some in (parts[:first], parts[first:second])
        )
        return _in_round(rows.drop_columns("_id"), 0), validation, parts[second:]

    def _screened(
        self, screen: BatchFunction, pool: list[Place], place: Place, layout: Layout
    ) -> list[Place]:
        kept = map_parts(screen, pool, place / "screened", layout, "screening the pool")
        sizes = [read_part(part).num_rows for part in kept]
        logger.info("%d rows of the pool pass the screen.", sum(sizes))
        return list(itertools.compress(kept, sizes))

    def _accept(
        self, earlier: Round, current: Round, rows: pa.Table, pool: list[Place], layout: Layout
    ) -> pa.Table:
        settings = self.run.self_training
        scorer = ScorePool(
            self.inputs.task,
            earlier.folder,
            earlier.result["content"],
            settings.threshold,
            rows["_number"].to_numpy(),
        )
        name = f"scoring the pool for round {current.number}"
        passed = self._map(scorer, pool, current.folder / "passed", layout, name)
        return choose(map(read_part, passed), settings)

    def _map(
        self, function: BatchFunction, parts: list[Place], to: Place, layout: Layout, name: str
    ) -> list[Place]:
        function = InPrecision(function, self.run.deepspeed.bf16)
        return map_parts(function, parts, to, layout.sharing_gpus(self.run.actors_per_gpu), name)

    def _keep_pseudo_labels(self, joining: pa.Table, done: Round, folder: RunFolder) -> None:
        written = done.result["explanations"]
        explanations = [written.get(str(number)) for number in joining["_number"].to_pylist()]
        table = {
            "id": joining["_id"],
            "round": np.full(joining.num_rows, done.number),
            "label": label_array(self.inputs.task).take(joining["_label"]),
            "confidence": joining["_confidence"],
            "explanation": pa.array(explanations, pa.string()),
        }
        with (folder.path / "pseudo-labels").writing() as path:
            pq.write_table(pa.table(table), path / f"round-{done.number}.parquet")

    def _save(self, best: Round, rounds: list[Round], folder: RunFolder) -> None:
        features = self.features
        for part in ("predictor", "generator", "bank"):
            (best.folder / part).copy_to(folder.model / part)
        with folder.model.writing() as path:
            if features.nli:
                features.nli.load().save(path / NLI_FOLDER)
            if features.retriever:
                features.sentence_encoder.save(path / RETRIEVER_FOLDER)
        history = [{"round": r.number, "iterations": r.result["iterations"]} for r in rounds]
        metrics = {"score": best.result["score"], "rounds": history, "kept_round": best.number}
        manifest = {
            **best.result["content"],
            "task": features.task.to_json(),
            "columns": features.columns,
            "max_length": features.max_length,
            "retrieve_by": features.retrieve_by,
            "entailment": features.nli is not None,
            "threshold": self.run.self_training.threshold,
        }
        write_manifest(folder.model, self.run.method, manifest, metrics)


def _numbered(batches: Iterator[pa.Table]) -> Iterator[pa.Table]:
    done = 0
    for batch in batches:
        yield batch.append_column("_number", pa.array(np.arange(done, done + batch.num_rows)))
        done += batch.num_rows


def _in_round(rows: pa.Table, number: int) -> pa.Table:
    return rows.append_column("_round", pa.array(np.full(rows.num_rows, number)))


def _with_explanations(rows: pa.Table, done: Round) -> pa.Table:
    written = done.result["explanations"]
    held = zip(rows["_number"].to_pylist(), rows["_explanation"].to_pylist(), strict=True)
    column = pa.array([written.get(str(number), text) for number, text in held], pa.string())
    return rows.drop_columns("_explanation").append_column("_explanation", column)
