"""All that a task says of a text, added up: rules, likeness to its statements, and entailment."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from tellwhy.data.storage.places import Place
from tellwhy.data.task.answers import Floats, Mask
from tellwhy.data.task.definition import Task
from tellwhy.data.task.texts import Text, select_columns
from tellwhy.errors import TellwhyError
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.labeller import Report
from tellwhy.models.quexent.table_task import clause_pairs, clause_truth
from tellwhy.models.text import entailment
from tellwhy.models.text.embedder import Embedder, Windows
from tellwhy.models.text.entailment import Nli
from tellwhy.models.text.passages import MOST_WINDOWS, cut_warning, read_texts, word_windows
from tellwhy.models.text.similarity import Similarity
from tellwhy.models.text.statements import (
    Statement,
    hypotheses,
    leftover_labels,
    name_of,
    statements_of,
)

_SIMILARITY_FILE = "evidence/similarity.safetensors"
_WIDEST_GAP = 5.0  # between labels by meaning alone, so that an unhedged rule still decides
_RULED_TAG = 1.0  # how far meaning may speak against a tag that a rule gives or denies


@dataclass(frozen=True)
class Weighed:
    """A batch of rows. The logits are [rows, labels]."""

    texts: list[Text]
    windows: Windows | None
    held: Mask  # [rows, rules]
    similarity: Floats
    entailment: Floats
    rules: Floats
    doubts: Counter[str]

    @property
    def logits(self) -> Floats:
        return self.similarity + self.entailment + self.rules


@dataclass(frozen=True)
class Evidence:
    """With an embedder the NLI model sees a shortlist of labels; without one, all of them."""

    rules: TextRules
    text_columns: list[str]  # the text's own, or a table's prose; then any that go with it
    window: int
    embedder: Embedder | None
    nli: Nli | None
    similarity: Similarity | None = field(default=None, repr=False)
    entails: bool = True  # else the NLI model is only given clauses of rules
    biases: list[float] | None = None  # of entailment without an embedder

    @classmethod
    def of(
        cls,
        rules: TextRules,
        text_columns: list[str],
        window: int,
        embeddings: str | None,
        nli: Nli | None,
    ) -> Self:
        """With nothing taken from any row but how the rules read."""
        statements = statements_of(rules)
        if not (embeddings and statements):
            return cls(rules, text_columns, window, None, nli)
        embedder = Embedder(embeddings, window, MOST_WINDOWS)
        similarity = Similarity.of(statements, leftover_labels(rules), embedder)
        return cls(rules, text_columns, window, embedder, nli, similarity)

    @classmethod
    def load(cls, folder: Place, content: dict[str, Any], embeddings: str, nli: Nli | None) -> Self:
        window, embedder, similarity = content["window"], None, None
        if content["embeds"]:
            embedder = Embedder(embeddings, window, MOST_WINDOWS)
            try:
                similarity = Similarity.from_bytes((folder / _SIMILARITY_FILE).read())
            except Exception as error:
                raise TellwhyError(f"{folder / _SIMILARITY_FILE} is damaged: {error}") from None
        rules = TextRules.from_json(content["rules"])
        columns, entails, biases = (content[key] for key in ("text_columns", "entails", "biases"))
        return cls(rules, columns, window, embedder, nli, similarity, entails, biases)

    def save(self, folder: Place) -> dict[str, Any]:
        """Writes its arrays but not its models, and returns the rest of what `load` needs."""
        if self.similarity:
            (folder / _SIMILARITY_FILE).write(self.similarity.to_bytes())
        own = {key: getattr(self, key) for key in ("text_columns", "window", "entails", "biases")}
        return {**own, "embeds": bool(self.similarity), "rules": self.rules.to_json()}

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @property
    def task(self) -> Task:
        return self.rules.task

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.text_columns, *self.rules.columns]))

    @cached_property
    def statements(self) -> list[Statement]:
        return statements_of(self.rules)

    @cached_property
    def nli_clauses(self) -> list[int]:
        """The rulebook's clauses that the NLI model gets: embeddings take the guidelines."""
        book = self.rules.rulebook
        whole = {statement.text for statement in self.statements if statement.rule is not None}
        return [
            at
            for at, clause in enumerate(book.clauses)
            if self.nli and not (self.similarity and clause.text in whole)
        ]

    @property
    def is_centred(self) -> bool:
        """Whether it has taken anything from rows."""
        return bool(self.biases) or bool(self.similarity and self.similarity.is_centred)

    @property
    def uses_nli(self) -> bool:
        return bool(self.nli and (self.entails or self.nli_clauses))

    @property
    def passes_per_row(self) -> int:
        labels = entailment.SHORTLIST - 1 if self.similarity else len(hypotheses(self.task))
        return bool(self.similarity) + len(self.nli_clauses) + labels * self.uses_nli * self.entails

    def weigh(self, table: pa.Table, report: Report | None = None) -> Weighed:
        """The table must have a row."""
        doubts: Counter[str] = Counter()
        texts = read_texts(select_columns(table, self.text_columns), self.task, doubts)
        held = self.held(table, doubts)
        windows = self.embedder.read([t.text for t in texts], report) if self.embedder else None
        return self.weighed(texts, windows, held, doubts, None if windows else report)

    def held(self, table: pa.Table, doubts: Counter[str]) -> Mask:
        clauses = self.rules.rulebook.clauses
        neural = np.zeros((len(table), len(clauses)), np.float32)
        if self.nli and self.nli_clauses:
            pairs = clause_pairs(table, [clauses[at] for at in self.nli_clauses])
            truths = [clause_truth(self.nli.score(own)) for own in pairs]
            neural[:, self.nli_clauses] = np.transpose(truths)
        return self.rules.held(table, neural, doubts)

    def weighed(
        self,
        texts: list[Text],
        windows: Windows | None,
        held: Mask,
        doubts: Counter[str],
        report: Report | None = None,
    ) -> Weighed:
        task, rules = self.task, self.rules.logits(held)
        similarity, entailed = np.zeros((2, *rules.shape))
        if self.similarity and windows:
            likeness = self.similarity.of_windows(windows, task.multi_label)
            similarity = self.similarity.logits(windows.best(likeness), task.multi_label)
            if self.nli and self.entails:
                listed = entailment.shortlist(task, similarity + rules)
                entailed = self.of_shortlist(self.nli, listed, texts, windows, likeness)
            similarity = similarity + self.similarity.nearness(windows.text_vectors)
            doubts[cut_warning(self.window)] += int(windows.was_cut.sum())
        elif self.nli and self.entails:
            entailed = self._of_all_labels(self.nli, texts, doubts, report)
        meaning = similarity + entailed
        if task.multi_label:
            bounded = np.where(rules > 0, meaning.clip(-_RULED_TAG), meaning)
            rules = rules + np.where(rules < 0, bounded.clip(max=_RULED_TAG), bounded) - meaning
        else:
            floor = meaning.max(-1, keepdims=True) - _WIDEST_GAP
            rules = rules + np.where(rules > 0, (floor - meaning).clip(0), 0)
        return Weighed(texts, windows, held, similarity, entailed, rules, +doubts)

    @cached_property
    def shortlist_hypotheses(self) -> dict[int, str]:
        assert self.similarity
        return {
            at: description or f"This text is about {name}."
            for at, (label, description) in enumerate(self.task.labels.items())
            if ((name := name_of(label)) or description) and not self.similarity.is_leftover[at]
        }

    def of_shortlist(
        self, nli: Nli, listed: Mask, texts: list[Text], windows: Windows, likeness: Floats
    ) -> Floats:
        def premise(row: int, label: int) -> str:
            """Of a long text, the window that is most like the label."""
            first, end = windows.firsts[row : row + 2]
            if end - first == 1 and not windows.was_cut[row]:
                return texts[row].text
            assert self.embedder
            best = first + likeness[first:end, label].argmax()
            tokens = windows.tokens[slice(*windows.bounds[best : best + 2])]
            return self.embedder.tokenizer.decode(tokens.tolist())

        return entailment.of_shortlist(self.task, listed, self.shortlist_hypotheses, premise, nli)

    def _of_all_labels(
        self, nli: Nli, texts: list[Text], doubts: Counter[str], report: Report | None
    ) -> Floats:
        premises = [word_windows(text, self.window) for text in texts]
        doubts[cut_warning(self.window)] += sum(len(own) > MOST_WINDOWS for own in premises)
        owners = [row for row, own in enumerate(premises) for _ in own[:MOST_WINDOWS]]
        evidence = entailment.against_neutral(
            self.task,
            nli,
            [premise for own in premises for premise in own[:MOST_WINDOWS]],
            [texts[row].fields for row in owners],
            report,
        )
        firsts = np.searchsorted(owners, np.arange(len(texts)))
        logits = np.maximum.reduceat(entailment.mirrored(self.task, evidence), firsts)
        return logits + (self.biases or 0)
