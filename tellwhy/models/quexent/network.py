"""QuExEnt and its baselines, as one trainable model over many tasks."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tellwhy.config.common import Training
from tellwhy.config.quexent import Quantifiers
from tellwhy.data.rows import Row
from tellwhy.data.task.label_space import Choices, LabelSpace, label_space
from tellwhy.models.nli.network import PairEncoder, distinct_pairs
from tellwhy.models.quexent.equations import ranking_loss, total_loss
from tellwhy.models.quexent.quantifiers import QuantifierValues
from tellwhy.models.quexent.table_task import Learned, TableTask, gain_key, quantifier_key
from tellwhy.models.trainable import Batch, Trainable


class Quexent(Trainable):
    """All pairs of a batch are encoded together, then each task's rows are scored on their own.

    So tasks may differ in their numbers of labels and explanations, and none of those is padded.
    A row holds `task` (its position), `pairs` [width][2], `exact` [exact parts], and its answer
    as `label`, or as `labels` if its task takes several.
    """

    def __init__(
        self,
        encoder: PairEncoder,
        tasks: Sequence[TableTask],
        settings: Quantifiers,
        start: Learned,
    ) -> None:
        super().__init__()
        self.encoder, self.tasks, self.settings, self.start = encoder, tasks, settings, start
        form = tasks[0].form
        readings = [reading for task in tasks for reading in task.rulebook.active]
        stated = {key: r.strength for r in readings if (key := quantifier_key(r))}
        self.learns_quantifiers = form.variant == "quexent" and settings.values != "fixed"
        stated = dict(sorted(stated.items())) if self.learns_quantifiers else {}
        known = stated if settings.values == "predefined" else {}
        self.quantifiers = QuantifierValues(stated, {**known, **start.quantifiers})
        # An exactly read explanation has no [CLS] vector to attend by, so it gets its own weight.
        weighed = form.is_exact and form.aggregation == "attention"
        keys = sorted(set(map(gain_key, readings))) if weighed else []
        self._gain_places = {key: index for index, key in enumerate(keys)}
        gains = [start.gains.get(key, 1.0) for key in keys]
        self.log_gains = nn.Parameter(torch.tensor([*gains, 1.0]).log())
        self.encodes = any(task.width for task in tasks)
        self.encoder.requires_grad_(self.encodes)
        self.eval()

    @property
    def backbone(self) -> Any:
        return self.encoder.backbone

    def learning_rate(self, name: str, training: Training) -> float:
        if name.startswith("encoder."):
            return super().learning_rate(name.removeprefix("encoder."), training)
        return self.settings.learning_rate

    def freeze_quantifiers(self, frozen: bool) -> None:
        self.quantifiers.requires_grad_(not frozen)

    @torch.no_grad()
    def learned(self) -> Learned:
        quantifiers = zip(self.quantifiers.keys, self.quantifiers().tolist(), strict=True)
        gains = zip(self._gain_places, self.log_gains.exp()[:-1].tolist(), strict=True)
        return Learned(
            {**self.start.quantifiers, **dict(quantifiers)}, {**self.start.gains, **dict(gains)}
        )

    def length(self, row: Mapping[str, Any]) -> int:
        return max(
            (len(premise) + len(hypothesis) for premise, hypothesis in row["pairs"]), default=0
        )

    def collate(self, rows: Sequence[Mapping[str, Any]]) -> Batch:
        rows = sorted(rows, key=lambda row: row["task"])
        distinct, positions = distinct_pairs([tuple(p) for row in rows for p in row["pairs"]])
        tokens = self.encoder.pad(self.encoder.tokenize(distinct or [("none", "none")]))
        return Batch(len(rows), (rows, tokens, positions))

    def loss(self, batch: Batch) -> Tensor:
        rows, tokens, positions = batch.content
        scores = self.encoder(tokens) if self.encodes else torch.zeros(1, 4, device=self.device)
        values, gains = self.quantifiers(), self.log_gains.exp()
        # Every parameter gets a gradient, if only zero: ZeRO needs that of every worker alike.
        total = 0 * (scores.sum() + values.sum() + gains.sum())
        for group, logits in self._logits(rows, scores[positions], values, gains):
            space, truth = self._truth(group)
            targets = torch.from_numpy(space.members(truth)).to(logits)
            total = total + space.loss(logits, targets, xp=torch)
        if self.settings.values == "ordinal":  # once for each row, as the loop takes their mean
            ranking = ranking_loss(values, self.quantifiers.order, torch)
            total = total_loss(total, ranking, len(rows) * self.settings.ranking_weight)
        return total

    @torch.no_grad()
    def assess(self, rows: Sequence[Row]) -> list[tuple[int, bool, float]]:
        """Each row's task, whether it is labelled rightly, and its loss."""
        rows = sorted(rows, key=lambda row: row["task"])
        scores = self.encoder.score([tuple(pair) for row in rows for pair in row["pairs"]])
        parts = torch.from_numpy(scores).to(self.device), self.quantifiers(), self.log_gains.exp()
        outcomes: list[tuple[int, bool, float]] = []
        for group, on_device in self._logits(rows, *parts):
            (space, truth), logits = self._truth(group), on_device.cpu().numpy()
            rights = space.same(truth, space.decide(space.probabilities(logits))).tolist()
            losses = space.losses(logits, space.members(truth)).tolist()
            outcomes += zip((row["task"] for row in group), rights, losses, strict=True)
        return outcomes

    def _truth(self, rows: Sequence[Row]) -> tuple[LabelSpace, Choices]:
        """The kind of answer and the true answers of rows that belong to one task."""
        space = label_space(self.tasks[rows[0]["task"]].task)
        return space, np.array(
            [row["labels" if space.task.multi_label else "label"] for row in rows]
        )

    def _logits(
        self, rows: Sequence[Row], scores: Tensor, values: Tensor, gains: Tensor
    ) -> list[tuple[list[Row], Tensor]]:
        """Each task's rows with their logits. `rows` are sorted by task; `scores` is [pairs, 4]."""
        places = {key: index for index, key in enumerate(self.quantifiers.keys)}
        results, start = [], 0
        for index, grouped in itertools.groupby(rows, key=lambda row: row["task"]):
            task, group = self.tasks[index], list(grouped)
            end = start + len(group) * task.width
            strengths, weights = (
                torch.from_numpy(fixed).to(self.device) for fixed in task.learned_values(self.start)
            )
            for position, reading in enumerate(task.rulebook.active):
                if (key := quantifier_key(reading)) in places:
                    strengths[position] = values[places[key]]
                if (key := gain_key(reading)) in self._gain_places:
                    weights[position] = gains[self._gain_places[key]]
            exact = torch.tensor([row["exact"] for row in group], device=self.device).float()
            own = scores[start:end].reshape(len(group), task.width, 4)
            with torch.autocast(self.device.type, enabled=False):
                results.append((group, task.combine(exact, own, strengths, weights, torch).logits))
            start = end
        return results
