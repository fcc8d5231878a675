"""ELV's variational EM, as its paper states it.

A text x has a label y and an explanation e, which most rows lack. The generator q(e | x, y) and the
predictor p(y | x, e) are trained in turn, and retrieval gives the prior p(e | x).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from scipy.special import log_softmax, softmax

from tellwhy.config.elv import ElvRun
from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import Floats
from tellwhy.models.elv.network import Elv, entry_for
from tellwhy.models.elv.predictor import WORDS
from tellwhy.models.elv.quotes import occurs
from tellwhy.pipelines.elv.assessing import Assessor, BestIteration
from tellwhy.pipelines.elv.examples import PredictorExamples, explanation_from_cues
from tellwhy.pipelines.elv.sharded import Sharded
from tellwhy.pipelines.elv.training_rows import TrainingRows
from tellwhy.retrieval.bank import Neighbour, Retrieved

_FOR_WRITING = [*WORDS, "_number", "_label", "_round", "_explanation", "_cues", "_is_generated"]


def posterior(log_likelihoods: Floats, similarities: Floats, temperature: float) -> Floats:
    """Eq. 3 over one row's candidates: p(e | x, y) is proportional to p(y | x, e) p(e | x)."""
    return softmax(log_likelihoods + log_softmax(similarities / temperature))


@dataclass
class Em:
    """Each step has a `name`, under which it is checkpointed and its random draws are seeded."""

    run: ElvRun
    elv: Elv
    labelled: TrainingRows
    assessor: Assessor
    sharded: Sharded

    def initialise(self, prefix: str) -> None:
        """Trains both models on the explained rows alone, by maximum likelihood."""
        settings, known = self.run.generator, self.labelled.known
        steps = max(settings.initial_steps, -(-len(known) // settings.training.batch_size))
        self.sharded.fit_generator(
            f"{prefix}generator, on the explained rows",
            self.elv.generator,
            partial(self._as_explained, known),
            settings.training.model_copy(update={"steps": steps}),
        )
        name = f"{prefix}predictor, on the explained rows"
        if self.elv.learner.fine_tunes:
            self.m_step(name, known)
        self.assessor.assess(name, self.elv)

    def iterate(self, prefix: str, iterations: int) -> dict[str, Any]:
        """Alternates the two steps, and keeps the best iteration. Returns how each one scored."""
        best = BestIteration(self.assessor, self.run, self.elv, self._has_e_step)
        for number in range(1, iterations + 1):
            name = f"{prefix}iteration {number}"
            if self._has_e_step:
                self.e_step(f"{name}, E-step")
            self.m_step(f"{name}, M-step")
            if not best.is_worth_going_on(name):
                break
        return best.restore()

    def e_step(self, name: str) -> None:
        """Eq. 4: the generator learns the known explanations, and draws from the posterior."""

        def examples() -> list[Row]:
            sample = partial(self.sharded.sample, name, most=self.run.em.e_step_rows)
            drawn = self.sharded.map(
                partial(self.from_posterior, name), sample(self.labelled.latent)
            )
            return self._as_explained(sample(self.labelled.known)) + drawn

        self.sharded.fit_generator(name, self.elv.generator, examples, self.run.generator.training)

    def m_step(self, name: str, only: pa.Table | None = None) -> None:
        """The predictor learns each row's label from its retrieved and generated explanations."""
        examples = PredictorExamples(self.run, self.elv, self.assessor.summary.totals, self.sharded)
        self.sharded.fit_predictor(
            name,
            self.elv.learner,
            self.labelled if only is None else only,
            lambda rows: examples.of(name, rows, partial(self._explanations, name)),
            self.run.predictor_training,
        )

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
            [pick] = self.sharded.chance(name, row["_number"]).choices(options, chances.tolist())
            drawn.append(self._to_generate(row, pick.entry.explanation))
        return [row for row in drawn if row["explanation"]]

    @property
    def _has_e_step(self) -> bool:
        return self.elv.generates and self.run.em.e_step

    def _explanations(self, name: str, table: pa.Table) -> Retrieved:
        """Each row's retrieved explanations, and at times the one that was generated for it.

        That one was written knowing the label, and is absent at test time. Dropping most of them
        keeps the predictor from relying on it.
        """
        found = self.elv.retrieve(table)
        if not self._has_e_step:
            return found
        given, drop = found.lists(), self.run.em.drop_generated
        numbers = table["_number"].to_pylist()
        kept = [at for at, n in enumerate(numbers) if self.sharded.chance(name, n).random() >= drop]
        rows = table.select(_FOR_WRITING).take(np.array(kept, int)).to_pylist()
        for at, row, text in zip(kept, rows, self._generated(name, rows), strict=True):
            given[at].append(Neighbour(entry_for(row, text, row["_label"]), 1.0))
        return Retrieved.of(given)

    def _generated(self, name: str, rows: Sequence[Row]) -> list[str]:
        """Each row's explanation: the one that was given, or a sample of the generator's."""
        is_redrawn = self.elv.form.paper  # else a pseudo-labelled row keeps the one that it got
        lacks = [not r["_explanation"] or (is_redrawn and bool(r["_is_generated"])) for r in rows]
        lacking = [row for row, is_lacking in zip(rows, lacks, strict=True) if is_lacking]
        report = partial(self.sharded.worker.progress, f"{name}, writing explanations")
        torch.manual_seed(
            self.sharded.worker.seed_for(name, *(row["_number"] for row in lacking[:1]))
        )
        labels = [row["_label"] for row in lacking]
        fresh = iter(self.elv.generate_explanations(lacking, labels, report, sample=True))
        return [
            next(fresh) if new else r["_explanation"] for r, new in zip(rows, lacks, strict=True)
        ]

    def _as_explained(self, rows: pa.Table) -> list[Row]:
        listed = rows.select(_FOR_WRITING).to_pylist()
        return [self._to_generate(row, explanation_from_cues(row)) for row in listed]

    def _to_generate(self, row: Row, explanation: str) -> Row:
        prompt = self.elv.prompt(row, row["_label"])
        return {**prompt, "explanation": explanation, "_number": row["_number"]}
