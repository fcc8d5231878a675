"""New topics: each part of a batch finds its own, and the driver joins those that are alike."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import Self

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from tellwhy.data.task.label_space import Floats
from tellwhy.data.task.splits import spread
from tellwhy.drift.texts import TextSummary, distinct, vectors_at
from tellwhy.drift.topics import groups_in
from tellwhy.models.model import ReadTexts
from tellwhy.models.text.passages import words

_MOST_TEXTS = 1000  # of a part
_MOST_TOPICS, _WORDS, _KEPT_WORDS, _EXAMPLES = 10, 8, 30, 3
_ALIKE = 0.5  # the cosine of two directions
# A topic is so many times as strong as any that chance gave among the model's own texts. It takes
# more if the texts' mean has not moved.
_STRONG, _STRONG_ALONE = 2.5, 5


@dataclass(frozen=True)
class Topic:
    rows: float
    strength: float  # times the rows of its parts
    direction: Floats
    words: Counter[str]  # by how telling each is
    examples: list[tuple[float, str]]  # each after how typical it is

    def joined(self, other: Self) -> Self:
        examples = {text: fit for fit, text in sorted(self.examples + other.examples)}
        return type(self)(
            self.rows + other.rows,
            self.strength + other.strength,
            self.direction + other.direction,
            Counter(dict((self.words + other.words).most_common(_KEPT_WORDS))),
            sorted(((fit, text) for text, fit in examples.items()), reverse=True)[:_EXAMPLES],
        )

    def to_json(self) -> dict[str, object]:
        return {
            "rows": round(self.rows),
            "words": [word for word, _ in self.words.most_common(_WORDS)],
            "examples": [text for _, text in self.examples],
        }


def topics_in(known: TextSummary, read: ReadTexts, as_written: Sequence[str]) -> list[Topic]:
    """The topics of one part. `as_written` is its texts before they were cleaned."""
    firsts, repeats = distinct(read)
    chosen = spread(len(firsts), _MOST_TEXTS)
    rows, weights = firsts[chosen], repeats[chosen] * repeats.sum() / repeats[chosen].sum()
    residuals = known.residuals(vectors := vectors_at(read, rows))
    groups = groups_in(vectors, residuals, known.within)
    strong = takewhile(lambda group: group.strength > known.chance[0], groups)
    topics = []
    for members, strength in islice(strong, _MOST_TOPICS):
        own = np.flatnonzero(members)
        likeness = vectors @ vectors[own].mean(0)
        typical = own[np.argsort(-likeness[own])[:_EXAMPLES]]
        examples = [(float(likeness[at]), as_written[rows[at]]) for at in typical]
        inside, outside = ([read.texts[row] for row in rows[side]] for side in (members, ~members))
        size, direction = float(weights[own].sum()), residuals[own].sum(0)
        told = _telling_words(inside, outside)
        topics.append(Topic(size, strength * len(read.texts), direction, told, examples))
    return topics


def with_topics(known: list[Topic], found: list[Topic]) -> list[Topic]:
    """The topics so far, with those of another part."""
    topics = list(known)
    for topic in found:
        cosines = [_cosine(topic.direction, each.direction) for each in topics]
        if cosines and max(cosines) > _ALIKE:
            at = int(np.argmax(cosines))
            topics[at] = topics[at].joined(topic)
        else:
            topics.append(topic)
    return sorted(topics, key=lambda each: -each.strength)[: 5 * _MOST_TOPICS]


def new_among(topics: list[Topic], known: TextSummary, rows: int, has_drifted: bool) -> list[Topic]:
    least = known.chance[0] * (_STRONG if has_drifted else _STRONG_ALONE) * rows
    return [topic for topic in topics if topic.strength > least][:_MOST_TOPICS]


def _cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)))


def _telling_words(inside: list[str], outside: list[str]) -> Counter[str]:
    """Each word's texts in the topic, times the log of how much commoner it is there."""
    own, others = (
        Counter(word for text in texts for word in sorted(set(words(text))))
        for texts in (inside, outside)
    )
    telling = {
        word: round(100 * n * math.log(n / len(inside) * (len(outside) + 2) / (others[word] + 1)))
        for word, n in own.items()
        if n > 1 and len(word) > 1 and not word.isdigit() and word not in ENGLISH_STOP_WORDS
    }
    return Counter(dict((+Counter(telling)).most_common(_KEPT_WORDS)))
