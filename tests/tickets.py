"""Made-up tickets of three kinds, and a tiny encoder for which texts are alike by their words."""

import json
import random

import torch
from transformers import BertConfig, BertModel

from tests import tiny

# Only a kind's first three words are in its description: the pool must teach the others.
_WORDS = {
    "billing": "invoice charge payment refund receipt tariff discount debit",
    "delivery": "parcel courier shipment tracking depot van doorstep postcode",
    "login": "password account locked username reset passcode browser token",
}
_FILLER = "hello please help today my the again soon thanks about urgent need"
WORDS, FILLER = {label: words.split() for label, words in _WORDS.items()}, _FILLER.split()
TASK = {"labels": {label: " ".join(words[:3]) for label, words in WORDS.items()}}


def rows(count, seed=0, labels=tuple(WORDS), first_word=0):
    chance = random.Random(seed)

    def text(label):
        words = chance.sample(WORDS[label][first_word:], 3) + chance.sample(FILLER, 2)
        return " ".join(chance.sample(words, len(words)))

    chosen = (labels[at % len(labels)] for at in range(count))
    return [{"id": at, "text": text(label), "label": label} for at, label in enumerate(chosen)]


def write(path, listed):
    path.write_text("".join(json.dumps(row) + "\n" for row in listed))
    return path


def accuracy(model, listed):
    given = model.predict([row["text"] for row in listed])
    return sum(label == row["label"] for label, row in zip(given, listed, strict=True)) / len(given)


def encoder(folder):
    """Each word has an axis of its own, and the layer adds nothing."""
    words = tiny.tokenizer(" ".join([_FILLER, *_WORDS, *_WORDS.values(), "zebra"]))
    size = len(words)
    config = BertConfig(
        vocab_size=size,
        hidden_size=size,
        num_hidden_layers=1,
        num_attention_heads=1,
        intermediate_size=4,
    )
    model = BertModel(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if "LayerNorm" not in name:
                parameter.zero_()
        axes = torch.eye(size)
        axes[: len(tiny.SPECIAL)] = 0
        model.embeddings.word_embeddings.weight.copy_(axes)
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)
