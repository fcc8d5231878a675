"""All that a task says of a text: its sources, and the reading of rows that they share."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from safetensors import SafetensorError
from safetensors.numpy import load, save

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import Mask
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.arrays import as_lists, as_matrix
from tellwhy.models.model import OnProgress
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.on_cpu import export_nli
from tellwhy.models.pickling import FieldsOnly
from tellwhy.models.runtime.exported import Exported, Exporter
from tellwhy.models.text.embedder import Embedder, export_embedder
from tellwhy.models.text.evidence.entailment import DescriptionEntailment
from tellwhy.models.text.evidence.head import LinearHead
from tellwhy.models.text.evidence.reader import Reader
from tellwhy.models.text.evidence.similarity import Similarity
from tellwhy.models.text.evidence.source import EvidenceSource, RuleVotes, SourceScores, TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS, TextReader, cut_warning
from tellwhy.models.text.statements import LabelStatement, statements_of

UNREAD = "_unread"  # a column that marks the rows for the reader to skip
_ARRAYS = "evidence/sources.safetensors"
# By the name that each is stored under.
_KINDS: dict[str, Any] = {
    "rules": RuleVotes,
    "similarity": Similarity,
    "description entailment": DescriptionEntailment,
    "reader": Reader,
    "linear head": LinearHead,
}


@dataclass(frozen=True)
class Evidence(FieldsOnly):
    reader: TextReader
    rules: TextRules
    window: int  # tokens
    embedder: Embedder | None
    nli: LazyEncoder | None
    sources: Sequence[EvidenceSource] = (RuleVotes(),)

    @classmethod
    def load(
        cls,
        folder: Place,
        content: dict[str, Any],
        embeddings: str,
        nli: LazyEncoder | None,
        graphs: Place | None = None,
    ) -> Self:
        """Without a folder of `graphs` they are this machine's own."""

        def exported(part: str, name: str, exporter: Exporter) -> Exported | None:
            precision = content["graphs"].get(part)
            return precision and Exported(name, exporter, precision, graphs and graphs / part)

        if nli and (graph := exported("reader", nli.name, export_nli)):
            nli = nli if nli.exported == graph else replace(nli, exported=graph)
        rules = TextRules.from_json(content["rules"])
        arrays = (
            read_arrays(folder / _ARRAYS)
            if len(content["sources"]) > 1 or content["embeds"]
            else {}
        )
        embedder = None
        if content["embeds"]:
            axis, prompt = arrays["axis"], content["prompt"]
            graph = exported("embeddings", embeddings, export_embedder)
            embedder = Embedder(embeddings, content["window"], MOST_WINDOWS, axis, prompt, graph)
        sources = [
            _KINDS[kind](**{k: arrays[f"{kind}.{k}"] for k in _KINDS[kind].__match_args__})
            for kind in content["sources"]
        ]
        reader = TextReader(rules.task, **content["reader"])
        return cls(reader, rules, content["window"], embedder, nli, sources)

    def save(self, folder: Place) -> dict[str, Any]:
        """Writes its arrays but not its models, and returns the rest of what `load` needs."""
        stored_as = {kind: name for name, kind in _KINDS.items()}
        kinds = {stored_as[type(source)]: vars(source) for source in self.sources}
        arrays = {f"{kind}.{key}": a for kind, own in kinds.items() for key, a in own.items()}
        arrays |= {"axis": self.embedder.axis} if self.embedder else {}
        (folder / _ARRAYS).write(save({key: np.ascontiguousarray(a) for key, a in arrays.items()}))
        return {
            "reader": self.reader.to_json(),
            "rules": self.rules.to_json(),
            "window": self.window,
            "embeds": bool(self.embedder),
            "prompt": self.embedder and self.embedder.prompt,
            "sources": list(kinds),
            "graphs": {part: exported.precision for part, exported in self.graphs.items()},
        }

    @property
    def graphs(self) -> dict[str, Exported]:
        """Those of its models that run as graphs on a CPU."""
        models = {"embeddings": self.embedder, "reader": self.nli}
        return {part: own.exported for part, own in models.items() if own and own.exported}

    @property
    def task(self) -> Task:
        return self.rules.task

    @property
    def names(self) -> list[str]:
        return [source.name for source in self.sources]

    @property
    def descriptions(self) -> list[str]:
        """Each source in a phrase, for the message that tells the user the plan."""
        has_rules = bool((~self.rules.is_guideline).any() if self.embedder else self.rules.columns)
        idle = () if has_rules or len(self.sources) == 1 else RuleVotes
        return [source.description for source in self.sources if not isinstance(source, idle)]

    @property
    def similarity(self) -> Similarity | None:
        return next((source for source in self.sources if isinstance(source, Similarity)), None)

    @property
    def goes_by_meaning(self) -> bool:
        """Whether a text that no rule covers has any evidence."""
        return len(self.sources) > 1

    @property
    def is_standardised(self) -> bool:
        """Whether its sources score in standard deviations. Else they give logits."""
        return bool(self.similarity) and not self.task.multi_label

    @property
    def is_leftover(self) -> Mask:
        """[labels]: those that get the texts which are like no other label."""
        nothing = np.zeros(len(self.task.classes), bool)
        return self.similarity.is_leftover if self.similarity else nothing

    @cached_property
    def statements(self) -> list[LabelStatement]:
        return statements_of(self.rules)

    @cached_property
    def nli_clauses(self) -> list[int]:
        """The rulebook's clauses that the NLI model gets: embeddings take the guidelines."""
        whole = {statement.text for statement in self.statements if statement.rule is not None}
        return [
            at
            for at, clause in enumerate(self.rules.rulebook.clauses)
            if self.nli and not (self.similarity and clause.text in whole)
        ]

    @property
    def nli_passes(self) -> int:
        """How many pairs the NLI model reads for each row."""
        return len(self.nli_clauses) + sum(source.nli_passes(self.rules) for source in self.sources)

    def with_source(self, source: EvidenceSource) -> Self:
        """Adds a source, in place of any that has the same name."""
        sources = {own.name: own for own in [*self.sources, source]}
        return replace(self, sources=list(sources.values()))

    def read(self, table: pa.Table, report: OnProgress | None = None) -> TextBatch:
        """Cleans and embeds one row or more, and finds the rules that hold."""
        row_warnings: Counter[str] = Counter()
        texts, windows = self.reader.read(table, row_warnings), None
        if self.embedder:
            windows = self.embedder.read(
                [text.text for text in texts], None if self.nli_passes else report
            )
            row_warnings[cut_warning(self.window)] += int(windows.was_cut.sum())
        held = self._held(self.reader.for_rules(table), row_warnings)
        unread = table[UNREAD].to_numpy() if UNREAD in table.column_names else None
        return TextBatch(
            self.rules, texts, windows, held, self.window, self.nli, row_warnings, report, unread
        )

    def score(self, batch: TextBatch) -> SourceScores:
        for source in self.sources:
            batch.scores[source.name] = source.score(batch)
        return batch.scores

    def as_columns(self, batch: TextBatch) -> dict[str, pa.Array]:
        """Returns the scores and the rules that hold as columns, for `scores_in` and `held_in`."""
        scores = np.stack(list(self.score(batch).values()), -1).astype(np.float32)
        offsets = pa.array(np.append(0, batch.held.sum(-1).cumsum()), pa.int32())
        held = pa.ListArray.from_arrays(offsets, batch.held.nonzero()[1])
        return {"evidence": as_lists(scores), "held": held}

    def scores_in(self, rows: pa.Table) -> SourceScores:
        shape = len(rows), len(self.task.classes), len(self.names)
        scores = as_matrix(rows["evidence"]).reshape(shape) if len(rows) else np.zeros(shape)
        return dict(zip(self.names, np.moveaxis(scores, -1, 0), strict=True))

    def held_in(self, rows: pa.Table) -> Mask:
        """[rows, rules]: where each of the task's rules holds."""
        held = np.zeros((len(rows), len(self.rules.rulebook.active)), bool)
        column = rows["held"].combine_chunks()
        held[pc.list_parent_indices(column).to_numpy(), pc.list_flatten(column).to_numpy()] = True
        return held

    def _held(self, table: pa.Table, row_warnings: Counter[str]) -> Mask:
        clauses = self.rules.rulebook.clauses
        neural = np.zeros((len(table), len(clauses)), np.float32)
        for at in self.nli_clauses:
            assert self.nli
            neural[:, [at]] = self.nli.judge(table, [clauses[at]])
        return self.rules.held(table, neural, row_warnings)


def read_arrays(file: Place) -> dict[str, Any]:
    try:
        return load(file.read())
    except (OSError, SafetensorError) as error:
        raise TellwhyError(f"{file} is damaged: {error}") from None
