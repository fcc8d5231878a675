"""ELV's predictor (eq. 5-6) in a bare torch loop, to tell the method's effects from tellwhy's.

python -m benchmarks.elv_bare DATASET_FOLDER WORK_FOLDER

It learns from the seeds and the explained rows, and is scored on the validation rows.
"""

from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from sklearn.metrics import f1_score
from torch import nn
from transformers import AutoModel, AutoTokenizer

from benchmarks.common import kept, print_table, start
from benchmarks.elv_paper import BUDGET
from benchmarks.text import lines_of
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.datasets.importers.elv import import_elv

MODEL, TRAINING = BUDGET["predictor.model"], BUDGET["predictor.training"]
NEIGHBOURS, BATCH = BUDGET["retrieval.neighbours"], TRAINING["batch_size"]
EPOCHS, SEEDS = 6, (0, 1, 2)  # as in two iterations
GIVEN = ("none", "retrieved")

Row = dict[str, Any]


def pairs_of(rows: list[Row], bank: list[Row], given: str) -> list[list[tuple[str, str]]]:
    if given == "none":
        return [[(row["text"], row["aspect"])] for row in rows]
    texts, banked = (np.array([row["text"] for row in own]) for own in (rows, bank))
    embed = partial(SentenceTransformer(SENTENCE_BERT).encode, normalize_embeddings=True)
    likeness = embed(texts.tolist()) @ embed(banked.tolist()).T
    likeness[texts[:, None] == banked] = -np.inf
    return [
        [(row["text"], f"{row['aspect']} {bank[at]['explanation']}") for at in nearest]
        for row, nearest in zip(rows, (-likeness).argsort()[:, :NEIGHBOURS], strict=True)
    ]


def score(data: Path, given: str, seed: int) -> float:
    torch.manual_seed(seed)
    bank, validation = (lines_of(data / f"{name}.jsonl") for name in ("explained", "validation"))
    rows = bank + lines_of(data / "seeds.jsonl")
    labels = sorted({row["label"] for row in rows})
    tokenizer, encoder = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    width = encoder.config.hidden_size
    head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, len(labels)))

    @torch.autocast("cpu", torch.bfloat16)
    def logits(batch: list[list[tuple[str, str]]]) -> torch.Tensor:
        tokens = tokenizer([p for own in batch for p in own], padding=True, return_tensors="pt")
        first = encoder(**tokens).last_hidden_state[:, 0]
        return head(first.reshape(len(batch), -1, width).mean(1)).float()

    pairs, truth = pairs_of(rows, bank, given), [labels.index(row["label"]) for row in rows]
    optimiser = torch.optim.AdamW(encoder.parameters(), TRAINING["learning_rate"])
    optimiser.add_param_group({"params": head.parameters(), "lr": TRAINING["head_learning_rate"]})
    batches = [own for _ in range(EPOCHS) for own in torch.randperm(len(rows)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.LinearLR(optimiser, 1, 0, len(batches))
    encoder.train()
    for batch in batches:
        found = logits([pairs[at] for at in batch])
        nn.functional.cross_entropy(found, torch.tensor(truth)[batch]).backward()
        optimiser.step()
        schedule.step()
        optimiser.zero_grad()

    encoder.eval()
    pairs = pairs_of(validation, bank, given)
    with torch.inference_mode():
        found = torch.cat([logits(pairs[at : at + BATCH]) for at in range(0, len(pairs), BATCH)])
    choices = [labels[at] for at in found.argmax(-1)]
    return 100 * f1_score([row["label"] for row in validation], choices, average="macro")


def main() -> None:
    source, work, parts = start(__doc__, GIVEN)
    import_elv(source, data := work / "data")

    def cell(given: str) -> str:
        scores = [
            kept(work / f"bare-{given}-{seed}.json", partial(score, data, given, seed))
            for seed in SEEDS
        ]
        return f"{fmean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})"

    print_table(["Explanations", "Macro-F1"], [[given, cell(given)] for given in parts])


if __name__ == "__main__":
    main()
