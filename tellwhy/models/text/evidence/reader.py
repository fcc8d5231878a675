"""The reader: a zero-shot model that reads a plain text beside what each label means."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.arrays import Integers
from tellwhy.models.text.evidence.method import LEAST_ROWS, METHOD
from tellwhy.models.text.evidence.source import READER, RULES, SIMILARITY, TextBatch
from tellwhy.models.text.passages import both_ends_of
from tellwhy.models.text.statements import reader_hypotheses

SHORTLIST = 6  # labels a row, as each costs a pass

# The trial is Wald's sequential test between two shares of rows on which the reader overrules the
# embeddings: that of topics, and that of judgements.
_OF_TOPICS, _OF_JUDGEMENTS = 0.04, 0.12
_TO_STAY, _TO_GO = np.log(20), -np.log(100)  # to lose it by mistake costs more than to keep it
_TRIAL_SHORTLIST, _TRIAL_STEP, _MOST_TRIAL_ROWS = 4, 8, 160
_OVERRULING = 3.0  # log-odds
# The spread of a pool's cosines across the labels is wide for topics, and narrow for judgements.
_UNTELLING_SPREAD, _SPREAD_OF_TOPICS = 0.06, 0.1


@dataclass(frozen=True)
class Reader:
    """Its scores are log-odds of entailment, and sum to 0 in each row."""

    name: ClassVar[str] = READER
    description: ClassVar[str] = "a zero-shot model, which reads it beside those"

    means: Floats  # [labels], over the rows that it was fitted on

    def fitted(self, batch: TextBatch) -> Self:
        return replace(self, means=self._odds(batch).mean(0))

    def nli_passes(self, rules: TextRules) -> int:
        return min(SHORTLIST, len(reader_hypotheses(rules)))

    def score(self, batch: TextBatch) -> Floats:
        odds = self._odds(batch) - METHOD.centring * self.means
        return (odds - odds.mean(-1, keepdims=True)) * _to_read(batch)[:, None]

    def _odds(self, batch: TextBatch) -> Floats:
        """A label off the shortlist is as low as any on it, and a leftover one is middling."""
        rows, told = np.flatnonzero(_to_read(batch)), np.array([*reader_hypotheses(batch.rules)])
        read = _log_odds(batch, rows, batch.scores[SIMILARITY] + batch.scores[RULES], SHORTLIST)
        odds = np.full((len(batch.texts), len(self.means)), self.means[told].mean())
        read = np.where(np.isnan(read), np.nanmin(read, -1, keepdims=True), read)
        odds[np.ix_(rows, told)] = read[:, told]
        return odds


def is_worth_a_trial(spread: float) -> bool:
    return spread < _SPREAD_OF_TOPICS


def is_worth_its_cost(
    batch: TextBatch, logits: Floats, spread: float, to_fit: int
) -> tuple[bool, str]:
    """Whether the reader adds to a small model with these logits, and why, in a clause.

    Overruling a rule counts against it, as it shows that the reader has not grasped the task.
    If it stays it reads `to_fit` rows anyway, so they all count before it does.
    """
    told, votes = list(reader_hypotheses(batch.rules)), batch.scores[RULES]
    labels, tried, overruled = logits.argmax(-1), 0, 0
    leaning = (_UNTELLING_SPREAD - spread) / (_SPREAD_OF_TOPICS - _UNTELLING_SPREAD)
    evidence = min(-_TO_GO * leaning, _TO_STAY / 2)
    rows = np.flatnonzero(np.isin(labels, told))[:_MOST_TRIAL_ROWS]
    hit, miss = np.log(_OF_JUDGEMENTS / _OF_TOPICS), np.log((1 - _OF_JUDGEMENTS) / (1 - _OF_TOPICS))
    while evidence > _TO_GO and len(some := rows[tried : tried + _TRIAL_STEP]):
        if evidence >= _TO_STAY and tried >= to_fit:
            break
        odds = _log_odds(batch, some, logits, _TRIAL_SHORTLIST)
        lead = np.nanmax(odds, -1) - odds[np.arange(len(some)), labels[some]]
        differs, is_ruled = lead > _OVERRULING, votes[some, labels[some]] > 0
        evidence += np.where(differs, np.where(is_ruled, -hit, hit), miss).sum()
        tried, overruled = tried + len(some), overruled + int((differs & ~is_ruled).sum())
    # Too few rows to tell leave it in, as a slow model does less harm than a wrong one.
    is_kept = evidence > (0 if tried == _MOST_TRIAL_ROWS else _TO_GO)
    return is_kept, f"it overruled the embeddings on {overruled} of {tried} rows"


def rows_within(batch: TextBatch, words: int) -> int:
    """How many of the first rows it can read, if their pairs may have that many words in all."""
    sentences = reader_hypotheses(batch.rules).values()
    beside = np.mean([len(sentence.split()) for sentence in sentences])
    own = [len(both_ends_of(text.text, batch.window).split()) for text in batch.texts]
    costs = np.cumsum(np.add(own, beside)) * min(SHORTLIST, len(sentences))
    return max(LEAST_ROWS, int((costs <= words).sum()))


def _to_read(batch: TextBatch) -> Mask:
    return np.ones(len(batch.texts), bool) if batch.unread is None else ~batch.unread


def _log_odds(batch: TextBatch, rows: Integers, logits: Floats, most: int) -> Floats:
    """[rows, labels]: for the `most` labels of each row with the highest logits, and else NaN."""
    assert batch.nli
    sentences = reader_hypotheses(batch.rules)
    told = np.array(list(sentences))
    listed = told[np.argsort(-logits[np.ix_(rows, told)], axis=-1, kind="stable")[:, :most]]
    premises = (both_ends_of(batch.texts[row].text, batch.window) for row in rows)
    pairs = [
        (text, sentences[at]) for text, own in zip(premises, listed, strict=True) for at in own
    ]
    scores = batch.nli.score(pairs, batch.report)
    odds = np.full((len(rows), logits.shape[1]), np.nan)
    np.put_along_axis(odds, listed, (scores[:, 0] - scores[:, 2]).reshape(listed.shape), -1)
    return odds
