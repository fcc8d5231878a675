"""SetFit (Tunstall et al.): an encoder tuned on pairs of seeds, then logistic regression."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression

from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.task import Task
from tellwhy.pipelines.scores import score

Rows = list[dict[str, Any]]

PAIRS, BATCH = 1600, 16


def train_setfit(task: Task, seeds: Rows, validation: Rows) -> Callable[[Rows], np.ndarray]:
    """Like ours, it falls back on the label that the seeds lack, below a fitted confidence."""

    def texts(rows: Rows) -> list[str]:
        return [f"{row['aspect']}: {row['text']}" for row in rows]

    def labels(rows: Rows) -> np.ndarray:
        return np.array(task.encode([row["label"] for row in rows], "the rows"))

    torch.manual_seed(0)
    encoder, chance = SentenceTransformer(SENTENCE_BERT), random.Random(0)
    optimizer = torch.optim.AdamW(encoder.train().parameters(), 2e-5)
    for _ in range(PAIRS // BATCH):
        left = chance.choices(seeds, k=BATCH)
        alike = [position % 2 == 0 for position in range(BATCH)]
        right = [
            chance.choice([seed for seed in seeds if (seed["label"] == row["label"]) == same])
            for row, same in zip(left, alike, strict=True)
        ]
        tokens = encoder.tokenizer(texts(left + right), padding=True, return_tensors="pt")
        vectors = encoder(dict(tokens.to(encoder.device)))["sentence_embedding"]
        cosines = torch.cosine_similarity(*vectors.chunk(2))
        optimizer.zero_grad()
        (cosines - torch.tensor(alike).to(cosines)).square().mean().backward()
        optimizer.step()
    head = LogisticRegression().fit(encoder.encode(texts(seeds)), labels(seeds))
    [fallback] = set(range(len(task.classes))) - set(head.classes_)

    def chances(rows: Rows) -> np.ndarray:
        return head.predict_proba(encoder.encode(texts(rows)))

    def decide(found: np.ndarray, least: float) -> np.ndarray:
        return np.where(found.max(-1) < least, fallback, head.classes_[found.argmax(-1)])

    held, truth = chances(validation), labels(validation)
    cuts = np.quantile(held.max(-1), np.linspace(0, 0.6, 61))
    least = max(cuts, key=lambda cut: score(task, task.metric, truth, decide(held, cut)))
    return lambda rows: decide(chances(rows), least)
