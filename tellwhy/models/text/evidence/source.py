"""What a source of evidence is, and what it is given."""

from collections import Counter
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.data.task.texts import Text
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.model import OnProgress
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text.embedder import Windows

SourceScores = dict[str, Floats]  # by a source's name: [rows, labels]

RULES, SIMILARITY, LINEAR_HEAD = "rules", "similarity", "linear head"
READER, NLI = "reader", "nli"


@dataclass(frozen=True)
class TextBatch:
    """Some rows, read once for all sources. `scores` fills up as each source has its turn."""

    rules: TextRules
    texts: list[Text]
    windows: Windows | None  # their embeddings, if there is an embedder
    held: Mask  # [rows, rules]
    window: int  # tokens
    nli: LazyEncoder | None
    row_warnings: Counter[str]
    report: OnProgress | None = None
    unread: Mask | None = None  # labelled rows that the reader has no time for
    scores: SourceScores = field(default_factory=dict)


class EvidenceSource(Protocol):
    """A dataclass whose fields are all arrays, which is how it is saved."""

    name: ClassVar[str]
    description: ClassVar[str]  # completes "It is scored by ..."

    def nli_passes(self, rules: TextRules) -> int:
        """How many pairs it has the NLI model read for each row."""

    def score(self, batch: TextBatch) -> Floats:
        """[rows, labels]: higher speaks for the label."""


@dataclass(frozen=True)
class RuleVotes:
    name: ClassVar[str] = RULES
    description: ClassVar[str] = "the rules that hold"

    def nli_passes(self, rules: TextRules) -> int:
        return 0

    def score(self, batch: TextBatch) -> Floats:
        return batch.rules.logits(batch.held)
