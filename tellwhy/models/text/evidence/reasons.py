"""Which of the user's own sentences gave a text its label, and by which words."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.data.task.texts import ASPECT, Text, describe
from tellwhy.explanations.language.function_words import STRUCTURAL
from tellwhy.explanations.language.words import split_words, stem
from tellwhy.explanations.positions import with_aspect
from tellwhy.models.arrays import Integers
from tellwhy.models.text.evidence.evidence import Evidence

_SHORTEST_TELLING_WORD = 3
_MOST_WORDS = 8
_LEAST_LIKENESS = 0.25  # of a text to a guideline, for that to be given as its reason


@dataclass(frozen=True)
class Reason:
    sentence: str  # a rule, a guideline or a description; empty if the label has none
    words: list[str]  # of the text, that met it
    rule: int | None = None  # its place among the active rules
    is_exact: bool = False

    def __str__(self) -> str:
        quoted = ", ".join(f'"{word}"' for word in self.words[:_MOST_WORDS])
        return f"{self.sentence} (met by {quoted})" if quoted else self.sentence


def reasons_for(
    evidence: Evidence,
    table: pa.Table,
    texts: list[Text],
    held: Mask,
    vectors: Floats | None,
    labels: Integers,
) -> list[Reason]:
    """For each row and its label: a rule that holds, else the statement that it is most like."""
    rules, deciding = evidence.rules, evidence.rules.deciding(held, labels)
    nearest = nearest_statements(evidence, vectors, labels)
    reasons = [
        _by_meaning(evidence, text, label, near) if at < 0 else None
        for at, text, label, near in zip(deciding, texts, labels, nearest, strict=True)
    ]
    for at in np.unique(deciding[deciding >= 0]).tolist():
        rows = np.flatnonzero(deciding == at)
        for row, words in zip(rows, rules.words(table.take(rows), at), strict=True):
            sentence = with_aspect(rules.rule(at).text, texts[row].fields.get(ASPECT, ""))
            reasons[row] = Reason(sentence, words, at, not rules.is_guideline[at])
    return list(filter(None, reasons))


def nearest_statements(evidence: Evidence, vectors: Floats | None, labels: Integers) -> Integers:
    """[rows]: among the guidelines and the description of each row's label; -1 if it has none."""
    if evidence.similarity is None or vectors is None:
        return np.full(len(labels), -1)
    owners = np.array([-1 if s.is_name or s.weight <= 0 else s.label for s in evidence.statements])
    likeness = vectors @ evidence.similarity.statement_vectors.T
    is_guideline = np.array([statement.rule is not None for statement in evidence.statements])
    is_own = (owners == labels[:, None]) & ~(is_guideline & (likeness < _LEAST_LIKENESS))
    likeness = np.where(is_own, likeness, -2)
    return np.where(is_own.any(-1), likeness.argmax(-1), -1)


def applying(evidence: Evidence, held: Mask, vectors: Floats, similarity: Floats) -> Mask:
    """[rows, rules]: where a rule holds, or a guideline is what a text is most like."""
    applies = held.copy()
    for row, at in enumerate(nearest_statements(evidence, vectors, similarity.argmax(-1))):
        if at >= 0 and (rule := evidence.statements[at].rule) is not None:
            applies[row, rule] = True
    return applies


def _by_meaning(evidence: Evidence, text: Text, label: int, nearest: int) -> Reason:
    if nearest < 0 or (statement := evidence.statements[nearest]).rule is None:
        name, description = list(evidence.task.labels.items())[label]
        if not description and evidence.similarity and not evidence.is_leftover[label]:
            return Reason(f'It is most like what the task says of "{name}".', [])
        return Reason(describe(description or "", text.fields), [])
    sought = {stem(word.text) for word in split_words(statement.text) if _is_telling(word.text)}
    shared = (word.text for word in split_words(text.text) if stem(word.text) in sought)
    sentence = evidence.rules.rule(statement.rule).text
    return Reason(sentence, list(dict.fromkeys(shared)), statement.rule)


def _is_telling(word: str) -> bool:
    return len(word) >= _SHORTEST_TELLING_WORD and word.lower() not in STRUCTURAL


def joined(rows: Integers, sentences: list[str], count: int) -> pa.Array:
    """A cell for each of `count` rows, from a sentence for each label that a row was given."""
    cells: list[list[str]] = [[] for _ in range(count)]
    for row, sentence in zip(rows.tolist(), sentences, strict=True):
        cells[row] += [sentence] * bool(sentence)
    return pa.array([" | ".join(dict.fromkeys(own)) or None for own in cells], pa.string())
