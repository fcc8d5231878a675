"""The record of self-training's rounds, which says when to stop and which round to keep."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.engine.worker import Worker
from tellwhy.pipelines.elv.assessing import to_keep
from tellwhy.pipelines.elv.diagnosis import RuleAgreement
from tellwhy.pipelines.elv.pool import Accepted
from tellwhy.pipelines.elv.rounds import PreparedRun, Round

_SETTLED_BELOW = 0.005  # the share of the pool's labels that a round changes


@dataclass
class History:
    prepared: PreparedRun
    worker: Worker
    rounds: list[Round] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    stopped: str | None = None
    has_collapsed: bool = False

    def add(self, done: Round, accepted: Accepted | None = None) -> None:
        choices = self.choices_of(done)
        if accepted and self._is_one_label(choices) and not self._was_one_label():
            label = self._task.classes[choices[0]]
            self._collapse(f"Round {done.number} gave every row the label '{label}'.")
            return
        changed = None
        if self.rounds and len(before := self.choices_of(self.rounds[-1])) == len(choices) > 0:
            changed = 1 - float(label_space(self._task).same(before, choices).mean())
        self.rounds.append(done)
        self.records.append(
            {
                "round": done.number,
                "iterations": done.result["iterations"],
                "score": done.result["score"],
                "accepted": accepted.num_rows if accepted else 0,
                "changed": changed,
                "explanations": self._explanations(done, accepted),
            }
        )

    def report_to_tuner(self) -> None:
        if (score := self.rounds[self._kept].result["score"]) is not None:
            self.worker.reach(f"round {self.rounds[-1].number}", score)

    def cannot_learn_from(self, accepted: Accepted, number: int) -> bool:
        task, labels = self._task, np.flatnonzero(accepted.by_label)
        if not accepted.num_rows:
            self.stopped = f"Round {number}: no row left in the pool passes the threshold."
            self.has_collapsed = not self.prepared.own and number == 1
            self.worker.say(self.stopped)
        elif not self.prepared.own and not len(labels):
            self._collapse(f"Round {number} gave no row any label.")
        elif (
            not self.prepared.own and len(labels) == 1 and not task.multi_label and self._is_afresh
        ):
            self._collapse(f"Round {number} gave every row the label '{task.classes[labels[0]]}'.")
        else:
            told = sum(accepted.by_rule.values())
            by = f", {told:,} of them by an explanation" * bool(told)
            self.worker.say(f"Round {number}: {accepted.num_rows:,} rows join from the pool{by}.")
        return self.stopped is not None

    def should_stop(self) -> bool:
        settings, last = self.prepared.run.self_training, self.records[-1]
        if self.stopped or last["round"] == settings.rounds:
            return True
        if last["round"] - self._kept >= settings.patience:
            self.stopped = f"Stopping: validation has not improved since round {self._kept}."
        elif last["round"] > 1 and last["changed"] < _SETTLED_BELOW:
            self.stopped = f"Stopping: round {last['round']} changed hardly any label."
        if self.stopped:
            self.worker.say(self.stopped)
        return self.stopped is not None

    @property
    def kept(self) -> Round:
        return self.rounds[self._kept]

    @property
    def failure(self) -> str | None:
        """Why the run has no model."""
        has_labels = self.prepared.own or self.prepared.audit
        return self.stopped if self.has_collapsed and not (has_labels or self.kept.number) else None

    def metrics(self) -> dict[str, Any]:
        return {
            "score": self.kept.result["score"],
            "rounds": self.records,
            "kept_round": self.kept.number,
            "stopped": self.stopped,
        }

    @property
    def _task(self) -> Task:
        return self.prepared.features.task

    @property
    def _kept(self) -> int:
        rows = sum(part.num_rows for part in self.prepared.validation)
        return to_keep([r.result["score"] for r in self.rounds], rows, self._task)

    @property
    def _is_afresh(self) -> bool:
        return self.prepared.run.self_training.relabel or len(self.rounds) == 1

    def choices_of(self, of: Round) -> np.ndarray:
        """Returns the labels that a round gave the pool's sample, if it recorded any."""
        return np.array(of.result.get("pool", {}).get("choices", []), int)

    def _is_one_label(self, choices: np.ndarray) -> bool:
        return choices.ndim == 1 and len(set(choices.tolist())) == 1

    def _was_one_label(self) -> bool:
        return bool(self.prepared.own) and self._is_one_label(self.choices_of(self.rounds[-1]))

    def _collapse(self, message: str) -> None:
        self.stopped, self.has_collapsed = message, True
        if self.prepared.own or len(self.rounds) > 1:
            self.worker.say(f"{message} It is left out, and self-training stops.", logging.WARNING)

    def _explanations(self, done: Round, accepted: Accepted | None) -> list[dict[str, Any]]:
        evidence, records = self.prepared.features.evidence, []
        for at, counts in enumerate(done.result.get("pool", {}).get("rules", [])):
            assert evidence
            agreement = RuleAgreement(*counts)
            objection = agreement.objection(evidence.task) if done.result["iterations"] else None
            records.append(
                {
                    "explanation": evidence.rules.rule(at).text,
                    "labelled": accepted.by_rule.get(at, 0) if accepted else 0,
                    "applies": agreement.applies,
                    "agreement": agreement.model_agrees / agreement.applies
                    if agreement.applies
                    else None,
                    "disputed": objection is not None,
                    "objection": objection,
                }
            )
        return records

    def disputes(self) -> Iterator[str]:
        for told in self.records[self.kept.number]["explanations"]:
            if told["disputed"]:
                yield f'Check the explanation "{told["explanation"]}": {told["objection"]}.'
