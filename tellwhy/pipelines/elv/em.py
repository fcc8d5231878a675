"""Variational EM on one worker group: the generator and the predictor, each in turn."""

import copy
import random
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from tellwhy.config.elv import ElvRun
from tellwhy.engine.loop import fit
from tellwhy.engine.sharding import SHARD, Row
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.calibration import Calibration
from tellwhy.models.elv.network import Elv, entry_for, posterior
from tellwhy.models.elv.quotes import occurs
from tellwhy.pipelines.scores import score
from tellwhy.retrieval.bank import Neighbour

_SMOOTHING = 0.1  # seeds are noisy


@dataclass
class Em:
    """`rows` and `validation` are this worker's shards.

    Rows carry `_number` (unique), `_label`, `_explanation`, `_round` (0 for the user's own rows)
    and, if pseudo-labelled, `_probabilities`.
    """

    worker: Worker
    run: ElvRun
    elv: Elv
    rows: list[Row]
    validation: list[Row]

    def __post_init__(self) -> None:
        labels = self.worker.gather([row["_label"] for row in self.rows])
        self._counts = np.bincount(labels, minlength=len(self.elv.task.classes))
        self._explained = [row for row in self.rows if row["_explanation"] and not row["_round"]]
        self.elv.calibration = replace(self.elv.calibration, seen=(self._counts > 0).tolist())

    def initialise(self) -> None:
        """Maximum likelihood on the explained rows alone."""
        training = self.run.generator.training
        explained = int(self.worker.total(len(self._explained)))
        steps = max(self.run.generator.initial_steps, -(-explained // training.batch_size))
        fit(
            self.worker,
            "generator, on the explained rows",
            self.elv.generator,
            lambda: self._deal(self._known_explanations(), training.batch_size),
            training.model_copy(update={"steps": steps}),
        )
        name = "predictor, on the explained rows"
        self._m_step(name, self._explained)
        self._assess(name)

    def iterate(self, prefix: str, iterations: int) -> list[dict[str, Any]]:
        """Leaves the best iteration's weights in the model, and returns every iteration's score."""
        history: list[dict[str, Any]] = []
        best, waited = None, 0
        trained: list[nn.Module] = [self.elv.predictor]
        if has_e_step := self.elv.bank is not None and self.run.em.e_step:
            trained.append(self.elv.generator)
        for number in range(1, iterations + 1):
            name = f"{prefix}iteration {number}"
            if has_e_step:
                self._e_step(f"{name}, E-step")
            self._m_step(f"{name}, M-step", self.rows)
            result = self._assess(name)
            self.worker.say(f"{name}: validation {self.elv.task.metric} {result:.1%}.")
            if self.run.method == "elv":  # ELV-EST's milestones are its rounds
                self.worker.reach(name, result)
            waited += 1
            if best is None or result > max(earlier["score"] for earlier in history):
                best = self.elv.calibration, [copy.deepcopy(part.state_dict()) for part in trained]
                waited = 0
            history.append({"iteration": number, "score": result})
            if waited == self.run.em.patience:
                break
        assert best
        self.elv.calibration, states = best
        for part, state in zip(trained, states, strict=True):
            part.load_state_dict(state)
        return history

    def _e_step(self, name: str) -> None:
        """Eq. 4: known explanations by likelihood, and the others towards their posterior."""

        def rows() -> list[Row]:
            latent = [row for row in self.rows if row["_round"] or not row["_explanation"]]
            known, drawn = self._known_explanations(), self._from_posterior(name, latent)
            most = self.run.em.e_step_rows
            chosen = self._some(name, known, most) + drawn
            return self._deal(chosen, self.run.generator.training.batch_size)

        fit(self.worker, name, self.elv.generator, rows, self.run.generator.training)

    def _from_posterior(self, name: str, latent: list[Row]) -> list[Row]:
        """One draw a row: raising their likelihood moves the generator towards the posterior."""
        rows = self._some(name, latent, self.run.em.e_step_rows)
        if not rows:
            return []
        candidates = []
        written = self._generated(name, rows)
        for row, retrieved, own in zip(rows, self.elv.retrieve(rows), written, strict=True):
            # The generator's own candidate has no row to compare with: it ties with the nearest.
            nearest = max((neighbour.similarity for neighbour in retrieved), default=1.0)
            if self.run.generator.grounded:  # else we would teach it to quote absent words
                retrieved = [
                    n for n in retrieved if all(occurs(c, row["text"]) for c in n.entry.cues)
                ]
            candidates.append([Neighbour(entry_for(row, own, row["_label"]), nearest), *retrieved])
        each = [(row, option) for row, own in zip(rows, candidates, strict=True) for option in own]
        logs = self.elv.log_probabilities([row for row, _ in each], [[one] for _, one in each])
        drawn = []
        ends = np.cumsum([len(options) for options in candidates])
        for row, options, end in zip(rows, candidates, ends, strict=True):
            chances = posterior(
                logs[end - len(options) : end, row["_label"]],
                np.array([option.similarity for option in options]),
                self.run.em.prior_temperature,
            )
            [pick] = self._chance(name, row).choices(options, chances.tolist())
            drawn.append(self._to_generate(row, pick.entry.explanation))
        return drawn

    def _m_step(self, name: str, rows: list[Row]) -> None:
        """Train the predictor on each row's retrieved explanations, and at times its own."""

        def examples() -> list[Row]:
            given = [[found.entry for found in retrieved] for retrieved in self.elv.retrieve(rows)]
            if self.elv.bank is not None and self.run.em.e_step:
                # A row's own explanation was written knowing its label, and is absent at test
                # time. Dropping most of them keeps the predictor from relying on it.
                drop = self.run.em.drop_generated
                kept = [i for i, row in enumerate(rows) if self._chance(name, row).random() >= drop]
                own = self._generated(name, [rows[index] for index in kept])
                for index, text in zip(kept, own, strict=True):
                    given[index].append(entry_for(rows[index], text, rows[index]["_label"]))
            paired = [
                {**row, **self.elv.paired(row, entries), **self._target(row)}
                for row, entries in zip(rows, given, strict=True)
            ]
            lanes = self.run.predictor.training.batch_size
            return paired if rows is self.rows else self._deal(paired, lanes)

        fit(self.worker, name, self.elv.predictor, examples, self.run.predictor.training)

    def _assess(self, name: str) -> float:
        """Calibrate on the validation rows, and score them."""

        def compute() -> dict[str, Any]:
            rows, task = self.validation, self.elv.task
            own = list(self.elv.channels(rows, self.elv.retrieve(rows))) if rows else []
            channels = np.stack(self.worker.gather(own))
            labels = np.array(self.worker.gather([row["_label"] for row in rows]))
            calibration = self.elv.calibration
            if self.run.predictor.calibrate:
                calibration = Calibration.fit(channels, labels, calibration.seen, task)
            choices = calibration.log_probabilities(channels).argmax(-1)
            return {
                "calibration": asdict(calibration),
                "score": score(task, task.metric, labels, choices),
            }

        result = self.worker.once(f"{name}, validation", compute)
        self.elv.calibration = Calibration(**result["calibration"])
        return result["score"]

    def _target(self, row: Row) -> Row:
        """What the predictor should say of a row, and how much the row counts."""
        target = np.eye(len(self._counts))[row["_label"]]
        if self.elv.form.paper:
            return {"target": target.tolist(), "weight": 1.0}
        if row["_round"] and self.run.self_training.soft:
            target = np.array(row["_probabilities"])
        else:
            seen = self._counts > 0
            target = (1 - _SMOOTHING) * target + _SMOOTHING * seen / seen.sum()
        return {"target": target.tolist(), "weight": float(self._counts[row["_label"]] ** -0.5)}

    def _generated(self, name: str, rows: Sequence[Row]) -> list[str]:
        """Each row's explanation: the one that it has, or a new one."""
        lacking = [row for row in rows if not row["_explanation"]]
        report = partial(self.worker.progress, f"{name}, writing explanations")
        fresh = iter(self.elv.write(lacking, [row["_label"] for row in lacking], report))
        return [row["_explanation"] or next(fresh) for row in rows]

    def _known_explanations(self) -> list[Row]:
        return [self._to_generate(row, row["_explanation"]) for row in self._explained]

    def _to_generate(self, row: Row, explanation: str) -> Row:
        prompt = self.elv.prompt(row, row["_label"])
        return {**prompt, "explanation": explanation, "_number": row["_number"]}

    def _chance(self, name: str, row: Row) -> random.Random:
        """The same for a row whichever worker holds it."""
        return random.Random(self.worker.seed_for(name, row["_number"]))

    def _some(self, name: str, rows: list[Row], most: int | None) -> list[Row]:
        """This worker's part of a random choice of `most` rows from all workers'."""
        draws = [self._chance(f"{name} sample", row).random() for row in rows]
        cutoff = max(sorted(self.worker.gather(draws))[:most], default=0)
        return [row for row, draw in zip(rows, draws, strict=True) if draw <= cutoff]

    def _deal(self, rows: list[Row], lanes: int) -> list[Row]:
        """Shard again a few short rows, which the lanes of the whole set would spread unevenly."""
        everyone = sorted(self.worker.gather(rows), key=lambda row: row["_number"])
        random.Random(self.run.seed).shuffle(everyone)
        dealt = ({**row, SHARD: position % lanes} for position, row in enumerate(everyone))
        return [row for row in dealt if row[SHARD] % self.worker.count == self.worker.rank]
