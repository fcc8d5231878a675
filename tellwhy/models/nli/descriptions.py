"""Labelling by entailment of the labels' descriptions, for rows of cells rather than texts."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pyarrow as pa

from tellwhy.data.io.columns import find_column
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.texts import describe, described_columns, select_columns
from tellwhy.errors import TellwhyError
from tellwhy.models.arrays import softmax
from tellwhy.models.model import Labelled, OnProgress
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.premises import features_as_text
from tellwhy.models.saved import write_manifest


@dataclass(frozen=True)
class DescriptionModel:
    task: Task
    encoder: LazyEncoder

    rulebook, cpu_only, taken_from_rows = None, False, ()

    def __post_init__(self) -> None:
        if not any(self.task.labels.values()):
            raise TellwhyError(
                "The task has no explanations. Add some under 'explanations:', "
                "or give each label a description."
            )

    def save(self, folder: Place) -> None:
        content = {"task": self.task.to_json(), "rulebook": None}
        write_manifest(folder, "rules", content | self.encoder.save(folder, is_needed=True))

    @property
    def columns(self) -> list[str]:
        """The columns that it needs. It also reads any others that a row has."""
        return described_columns(self.task)

    @property
    def passes_per_row(self) -> int:
        return sum(map(bool, self.task.labels.values()))

    def label(self, table: pa.Table, explain: bool, report: OnProgress | None = None) -> Labelled:
        if column := find_column(table.schema, self.task.text_column):
            premises = [str(cell or "").strip() for cell in table[column].to_pylist()]
        else:
            premises = features_as_text(table, table.column_names, paper=False)
        needed = described_columns(self.task)
        cells = select_columns(table, needed).to_pylist() if needed else [{}] * table.num_rows
        statements = [
            [text and describe(text, fields) for text in self.task.labels.values()]
            for fields in cells
        ]
        pairs = [
            (premise, statement)
            for premise, own in zip(premises, statements, strict=True)
            for statement in own
            if statement
        ]
        scores = softmax(self.encoder.score(pairs, report)[:, :3].astype(np.float64))
        entailed = scores[:, 0].reshape(table.num_rows, -1).clip(1e-6, 1 - 1e-6)
        # Log-odds, so that a label with no description wins where none is more likely than not.
        logits = np.zeros((table.num_rows, len(self.task.classes)))
        logits[:, [bool(text) for text in self.task.labels.values()]] = np.log(
            entailed / (1 - entailed)
        )
        covered = np.array([bool(premise) for premise in premises])
        space = label_space(self.task)
        probabilities, choices = space.choose(space.probabilities(logits), covered)
        given = space.members(choices) & covered[:, None]
        reasons = [
            " | ".join(filter(None, compress(own, labels))) or None
            for own, labels in zip(statements, given, strict=True)
        ]
        shown = {"explanation": pa.array(reasons, pa.string())} if explain else {}
        return Labelled(probabilities, choices, shown)
