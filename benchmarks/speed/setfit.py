"""SetFit (Tunstall et al.): an encoder tuned on pairs of seeds, then logistic regression."""

import copy
import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.task.definition import Task
from tellwhy.data.task.label_space import label_space
from tellwhy.pipelines.predict.scores import score

Rows = list[dict[str, Any]]
Labeller = Callable[[Rows], np.ndarray]

PAIRS_PER_SEED, BATCH = 40, 16  # the paper's R = 20 of each kind
STEPS_BETWEEN_CHECKS, PATIENCE = 20, 3


def train_setfit(task: Task, seeds: Rows, validation: Rows) -> Labeller:
    """Like ours, it keeps its best weights by validation: the seeds' labels are noisy."""
    torch.manual_seed(0)
    encoder, chance = SentenceTransformer(SENTENCE_BERT), random.Random(0)
    optimizer = torch.optim.AdamW(encoder.parameters(), 2e-5)
    by_label = {row["label"]: [s for s in seeds if s["label"] == row["label"]] for row in seeds}
    checks: list[tuple[float, Labeller]] = []
    for step in range(PAIRS_PER_SEED * len(seeds) // BATCH):
        if step % STEPS_BETWEEN_CHECKS == 0:
            checks.append(_with_head(copy.deepcopy(encoder), task, seeds, validation))
            best = max(checks, key=lambda check: check[0])
            if best not in checks[-PATIENCE:]:
                break
        labels = chance.choices(list(by_label), k=2 * BATCH)
        rows = [chance.choice(by_label[label]) for label in labels]
        cosines = torch.cosine_similarity(*_embed(encoder.train(), _texts(rows)).chunk(2))
        alike = torch.tensor(np.equal(labels[:BATCH], labels[BATCH:]))
        optimizer.zero_grad()
        (cosines - alike.to(cosines)).square().mean().backward()
        optimizer.step()
    print("SetFit on validation:", *(f"{100 * own:.1f}" for own, _ in checks), file=sys.stderr)
    return best[1]


def _with_head(
    encoder: SentenceTransformer, task: Task, seeds: Rows, validation: Rows
) -> tuple[float, Labeller]:
    """The score and the model. Like ours, it gives the label that the seeds lack if unsure."""
    taught, truth = (
        label_space(task).encode([row["label"] for row in rows], "the rows")
        for rows in (seeds, validation)
    )
    head = LogisticRegression(class_weight="balanced").fit(encoder.encode(_texts(seeds)), taught)
    [fallback] = set(range(len(task.classes))) - set(head.classes_)

    def chances(rows: Rows) -> np.ndarray:
        return head.predict_proba(encoder.encode(_texts(rows)))

    def decide(found: np.ndarray, least: float) -> np.ndarray:
        return np.where(found.max(-1) < least, fallback, head.classes_[found.argmax(-1)])

    held = chances(validation)
    cuts = np.quantile(held.max(-1), np.linspace(0, 0.6, 61))
    best, least = max((score(task, task.metric, truth, decide(held, cut)), cut) for cut in cuts)
    return best, lambda rows: decide(chances(rows), least)


def _texts(rows: Rows) -> list[str]:
    return [f"{row['aspect']}: {row['text']}" for row in rows]


def _embed(encoder: SentenceTransformer, texts: list[str]) -> torch.Tensor:
    """Embeds texts with gradients. Similar lengths go together, for less padding."""
    order, vectors = torch.tensor(list(map(len, texts))).argsort(), []
    for some in order.chunk(3):
        tokens = encoder.tokenizer([texts[at] for at in some], padding=True, return_tensors="pt")
        vectors.append(encoder(dict(tokens.to(encoder.device)))["sentence_embedding"])
    return torch.cat(vectors)[order.argsort()]
