"""Variational EM on one worker group: the generator and the predictor, each in turn."""

import copy
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import log_softmax
from torch import nn

from tellwhy.config.elv import ElvRun
from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import Floats, label_space
from tellwhy.engine.loop import fit
from tellwhy.engine.sharding import SHARD, Stream, split_among
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.network import WORDS, Elv, entry_for, posterior
from tellwhy.models.elv.quotes import occurs
from tellwhy.models.text.evidence.fitting import SMOOTHING
from tellwhy.models.text.evidence.source import RULES
from tellwhy.pipelines.elv.assessing import Assessor
from tellwhy.pipelines.elv.inputs import choices_of
from tellwhy.pipelines.elv.training_rows import TrainingRows, by_teacher, joined, row_weights
from tellwhy.retrieval.bank import Neighbour, Retrieved

_FOR_WRITING = [*WORDS, "_number", "_label", "_round", "_explanation", "_cues", "_is_generated"]


@dataclass
class Em:
    worker: Worker
    run: ElvRun
    elv: Elv
    labelled: TrainingRows
    assessor: Assessor

    def initialise(self, prefix: str) -> None:
        """Trains both models on the explained rows alone, by maximum likelihood."""
        training, known = self.run.generator.training, self._known
        steps = max(self.run.generator.initial_steps, -(-len(known) // training.batch_size))
        fit(
            self.worker,
            f"{prefix}generator, on the explained rows",
            self.elv.generator,
            lambda: self._deal(self._known_explanations(None)),
            training.model_copy(update={"steps": steps}),
        )
        name = f"{prefix}predictor, on the explained rows"
        if self.elv.learner.fine_tunes:
            self._m_step(name, known)
        self.assessor.assess(name, self.elv)

    def iterate(self, prefix: str, iterations: int) -> dict[str, Any]:
        """Runs EM and keeps the best iteration. Returns its assessment, and every score."""
        history: list[dict[str, Any]] = []
        trained: list[nn.Module] = [self.elv.learner]
        if has_e_step := self.elv.generates and self.run.em.e_step:
            trained.append(self.elv.generator)
        for number in range(1, iterations + 1):
            name = f"{prefix}iteration {number}"
            if has_e_step:
                self._e_step(f"{name}, E-step")
            self._m_step(f"{name}, M-step", None)
            score = (assessed := self.assessor.assess(name, self.elv))["score"]
            history.append({"iteration": number, "score": score})
            if score is not None:
                measure = f"validation {self.elv.task.metric}"
                if by_teacher(self.assessor.validation).any():
                    measure = "agreement with the teacher"
                self.worker.say(f"{name}: {measure} {score:.1%}.")
                if self.run.method == "elv":  # ELV-EST's milestones are its rounds
                    self.worker.reach(name, score)
            kept = self.assessor.to_keep([each["score"] for each in history])
            if kept == number - 1:
                states = [copy.deepcopy(part.state_dict()) for part in trained]
                best = assessed, self.elv.combiner, states
            elif number - 1 - kept == self.run.em.patience:
                break
        assessed, self.elv.combiner, states = best
        for part, state in zip(trained, states, strict=True):
            part.load_state_dict(state)
        return {"iterations": history, **assessed}

    def _e_step(self, name: str) -> None:
        """Eq. 4: known explanations by likelihood, and the others towards their posterior."""

        def rows() -> list[Row]:
            most = self.run.em.e_step_rows
            latent = self._some(name, self.labelled.rows.filter(~self._is_known), most)
            drawn = self.from_posterior(name, self._own_share(latent))
            return self._deal(self._known_explanations(most, name) + self.worker.gather(drawn))

        fit(self.worker, name, self.elv.generator, rows, self.run.generator.training)

    def from_posterior(self, name: str, table: pa.Table) -> list[Row]:
        """Draws an explanation for each row from the posterior, for the generator to learn."""
        if not (rows := table.select(_FOR_WRITING).to_pylist()):
            return []
        candidates = []
        retrieved, written = self.elv.retrieve(table).lists(), self._generated(name, rows)
        for row, others, own in zip(rows, retrieved, written, strict=True):
            # The generator's own candidate has no row to compare with: it ties with the nearest.
            nearest = max((neighbour.similarity for neighbour in others), default=1.0)
            others = [other for other in others if other.entry.explanation]
            if self.run.generator.grounded:  # else we would teach it to quote absent words
                others = [n for n in others if all(occurs(c, row["text"]) for c in n.entry.cues)]
            candidates.append([Neighbour(entry_for(row, own, row["_label"]), nearest), *others])
        counts = list(map(len, candidates))
        each = Retrieved.of([[option] for options in candidates for option in options])
        logs = log_softmax(
            self.elv.logits(table.take(np.repeat(range(len(rows)), counts)), each), -1
        )
        drawn = []
        for row, options, own_logs in zip(
            rows, candidates, np.split(logs, np.cumsum(counts)), strict=False
        ):
            similarities = np.array([option.similarity for option in options])
            chances = posterior(
                own_logs[:, row["_label"]], similarities, self.run.em.prior_temperature
            )
            [pick] = self._chance(name, row["_number"]).choices(options, chances.tolist())
            drawn.append(self._to_generate(row, pick.entry.explanation))
        return [row for row in drawn if row["explanation"]]

    def _m_step(self, name: str, only: pa.Table | None) -> None:
        """Train the predictor on each row's retrieved explanations, and at times its own."""
        training, worker, labelled = self.run.predictor_training, self.worker, self.labelled

        def streamed(rows: list[pa.Table]) -> list[Row]:
            return self._examples(name, joined(rows).combine_chunks())

        def examples() -> list[Row] | Stream:
            if only is None and not labelled.is_held:
                return Stream(labelled.parts, streamed)
            rows = labelled.rows if only is None else only
            shard = split_among(rows, training.batch_size, worker.count, self.run.seed)[worker.rank]
            places = shard[SHARD].to_pylist()
            each = self._examples(name, shard) if places else []
            return [example | {SHARD: place} for example, place in zip(each, places, strict=True)]

        fit(worker, name, self.elv.learner, examples, training)

    def _examples(self, name: str, rows: pa.Table) -> list[Row]:
        if self._guards_against_noise:
            rows = self._with_keywords_hidden(name, rows)
        found = Retrieved.nothing(len(rows))
        if self.elv.learner_reads_explanations:
            found = self._with_own_explanations(name, rows)
        each = zip(self.elv.learner.examples(rows, found), *self._targets(rows), strict=True)
        return [
            example | {"target": target, "weight": weight, "offset": offset}
            for example, target, weight, offset in each
        ]

    @property
    def _guards_against_noise(self) -> bool:
        """A fine-tuned encoder can learn every mistake of the linear model that teaches it."""
        return self.run.recipe == "thorough" and self.elv.learner.fine_tunes

    def _with_keywords_hidden(self, name: str, rows: pa.Table) -> pa.Table:
        """Hides keywords in half of the pool's rows, so that context is learnt too (ASTRA)."""
        texts = []
        for row in rows.select(["text", "_cues", "_number", "_round"]).to_pylist():
            hides = row["_round"] and self._chance(f"{name}, hiding", row["_number"]).random() < 0.5
            sought = "|".join(map(re.escape, row["_cues"] or ())) if hides else ""
            left = re.sub(rf"\b(?:{sought})\b", "", row["text"]) if sought else ""
            texts.append(left.strip() or row["text"])
        return rows.set_column(rows.column_names.index("text"), "text", pa.array(texts))

    def _with_own_explanations(self, name: str, table: pa.Table) -> Retrieved:
        """A row's own explanation was written knowing its label, and is absent at test time.

        Dropping most of them keeps the predictor from relying on it.
        """
        found = self.elv.retrieve(table)
        if not (self.elv.generates and self.run.em.e_step):
            return found
        given, drop = found.lists(), self.run.em.drop_generated
        numbers = table["_number"].to_pylist()
        kept = [at for at, n in enumerate(numbers) if self._chance(name, n).random() >= drop]
        rows = table.select(_FOR_WRITING).take(np.array(kept, int)).to_pylist()
        for at, row, text in zip(kept, rows, self._generated(name, rows), strict=True):
            given[at].append(Neighbour(entry_for(row, text, row["_label"]), 1.0))
        return Retrieved.of(given)

    def _targets(self, rows: pa.Table) -> tuple[Floats, Floats, Floats]:
        """Returns each row's target, its weight, and the logits that the predictor adds to."""
        task, is_own = self.elv.task, rows["_round"].to_numpy() == 0
        members = label_space(task).members(choices_of(rows))
        targets, weights = members.astype(float), row_weights(rows, self.elv.learner.own_row_weight)
        offsets: Floats = np.zeros(targets.shape)
        if self.elv.form.paper:
            return targets, weights, offsets
        if task.multi_label:
            scores = self.elv.evidence.scores_in(rows) if self.elv.evidence else {}
            offsets = sum((own for name, own in scores.items() if name != RULES), offsets)
        else:
            seen = self._label_weights > 0
            targets = (1 - SMOOTHING) * targets + SMOOTHING * seen / seen.sum()
            weights = weights * (members @ self._label_weights.clip(1)) ** -0.5
        if self.run.self_training.soft and not is_own.all():
            targets[~is_own] = rows["_probabilities"].filter(~is_own).to_pylist()
            if self._guards_against_noise:  # as in COSINE, an unsure pseudo-label counts for less
                weights = weights * np.where(is_own, 1, label_space(task).confidence(targets))
        return targets, weights, offsets

    @cached_property
    def _label_weights(self) -> Floats:
        members = label_space(self.elv.task).members(choices_of(self.labelled.rows))
        return self.labelled.weights(self.elv.learner.own_row_weight) @ members

    def _generated(self, name: str, rows: Sequence[Row]) -> list[str]:
        """Each row's explanation: the one that was given, or a sample of the generator's."""
        is_redrawn = self.elv.form.paper  # else a pseudo-labelled row keeps the one that it got
        lacks = [not r["_explanation"] or (is_redrawn and bool(r["_is_generated"])) for r in rows]
        lacking = [row for row, is_lacking in zip(rows, lacks, strict=True) if is_lacking]
        report = partial(self.worker.progress, f"{name}, writing explanations")
        torch.manual_seed(self.worker.seed_for(name, *(row["_number"] for row in lacking[:1])))
        labels = [row["_label"] for row in lacking]
        fresh = iter(self.elv.generate_explanations(lacking, labels, report, sample=True))
        return [
            next(fresh) if new else r["_explanation"] for r, new in zip(rows, lacks, strict=True)
        ]

    @cached_property
    def _is_known(self) -> np.ndarray:
        """The rows that the user explained; if there are none, those that the task did."""
        labelled = self.labelled
        if (explained := labelled.is_own & labelled.is_explained).any():
            return explained
        return labelled.is_explained & ~labelled.rows["_is_generated"].fill_null(False).to_numpy()

    @property
    def _known(self) -> pa.Table:
        return self.labelled.rows.filter(self._is_known)

    def _known_explanations(self, most: int | None, name: str = "") -> list[Row]:
        rows = self._some(name, self._known, most).select(_FOR_WRITING).to_pylist()
        return [self._to_generate(row, explanation_from_cues(row)) for row in rows]

    def _to_generate(self, row: Row, explanation: str) -> Row:
        prompt = self.elv.prompt(row, row["_label"])
        return {**prompt, "explanation": explanation, "_number": row["_number"]}

    def _chance(self, name: str, number: int) -> random.Random:
        """Returns a row's own random generator, which is the same on any worker."""
        return random.Random(self.worker.seed_for(name, number))

    def _some(self, name: str, rows: pa.Table, most: int | None) -> pa.Table:
        chosen = np.random.default_rng(self.worker.seed_for(name, "sample")).permutation(len(rows))
        return rows.take(np.sort(chosen[:most]))

    def _own_share(self, rows: pa.Table) -> pa.Table:
        return rows.take(np.arange(self.worker.rank, len(rows), self.worker.count))

    def _deal(self, rows: list[Row]) -> list[Row]:
        """This worker's shards of the generator's examples, which every worker has."""
        shards = self.run.generator.training.batch_size
        rows = sorted(rows, key=lambda row: row["_number"])
        random.Random(self.run.seed).shuffle(rows)
        dealt = ({**row, SHARD: position % shards} for position, row in enumerate(rows))
        return [row for row in dealt if row[SHARD] % self.worker.count == self.worker.rank]


def explanation_from_cues(row: Row) -> str:
    """A rule quotes words that the row lacks, so the generator learns only those that met it."""
    if not row["_cues"]:
        return row["_explanation"]
    return "It says " + " and ".join(f'"{cue}"' for cue in row["_cues"])
