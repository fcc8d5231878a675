"""Tiny random models, with a vocabulary of the words that the tests use."""

import re
from pathlib import Path

import torch
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertForSequenceClassification,
    BertModel,
    PreTrainedTokenizerFast,
    T5Config,
    T5ForConditionalGeneration,
)

REVIEWS = Path(__file__).parents[1] / "examples" / "reviews"
NLI_LABELS = ["entailment", "neutral", "contradiction"]
SPECIAL = {"pad_token": "[PAD]", "eos_token": "[SEP]", "unk_token": "[UNK]", "cls_token": "[CLS]"}
TABLE_WORDS = "if income debt region north south above equal to greater lesser than dax wug fem |"


def tokenizer(text=None):
    text = text or " ".join(path.read_text() for path in REVIEWS.glob("*.jsonl")) + TABLE_WORDS
    words = sorted({*re.findall(r"\w+|[^\w\s]", text.lower()), *map(str, range(100))})
    vocabulary = {word: index for index, word in enumerate([*SPECIAL.values(), *words])}
    core = Tokenizer(models.WordLevel(vocabulary, unk_token="[UNK]"))
    core.normalizer = normalizers.Lowercase()
    core.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    core.post_processor = processors.TemplateProcessing(
        single="[CLS] $A [SEP]",
        pair="[CLS] $A [SEP] $B:1 [SEP]:1",
        special_tokens=[("[CLS]", 3), ("[SEP]", 1)],
    )
    return PreTrainedTokenizerFast(
        tokenizer_object=core, sep_token="[SEP]", model_max_length=512, **SPECIAL
    )


def _save(kind, config, folder):
    words = tokenizer()
    config.vocab_size = len(words)
    torch.manual_seed(0)
    kind(config).save_pretrained(folder)
    words.save_pretrained(folder)
    return str(folder)


def _bert(dropout, **more):
    return BertConfig(
        hidden_size=16,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        initializer_range=0.3,
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=dropout,
        **more,
    )


def nli(folder, dropout=0.0, labels=NLI_LABELS):
    config = _bert(dropout, id2label=dict(enumerate(labels)))
    return _save(BertForSequenceClassification, config, folder)


def indifferent_nli(folder):
    """It finds every pair alike."""
    model = BertForSequenceClassification.from_pretrained(nli(folder))
    torch.nn.init.zeros_(model.classifier.weight)
    model.save_pretrained(folder)
    return str(folder)


def encoder(folder):
    return _save(BertModel, _bert(0.0), folder)


def seq2seq(folder):
    config = T5Config(
        d_model=16, d_kv=8, d_ff=32, num_layers=1, num_heads=2, decoder_start_token_id=0
    )
    return _save(T5ForConditionalGeneration, config, folder)
