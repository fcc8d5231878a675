"""The fast paths to a model's tensors, beside the plain ones."""

import random
from pathlib import Path

import numpy as np
import pytest
import torch

import tellwhy
from tellwhy.models import batching, precision, tokens
from tellwhy.models.elv import network
from tellwhy.models.elv.generator import Generator
from tellwhy.models.elv.grounding import Grounding
from tellwhy.models.elv.quotes import occurs
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.precision import in_bf16
from tellwhy.models.tokens import BatchTokenizer
from tests import tiny

CPU, GPU = torch.device("cpu"), torch.device("cuda")
TEXTS = ["The bed was soft.", "", "the gym [SEP] opens at six " * 5, "Zzyzx coffee, coffee!"]
SECONDS = ["good", "the bed is bad", "", "coffee " * 30]


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("seconds", [None, SECONDS])
def test_batches_equal_the_tokenizers_own(side, seconds):
    plain = tiny.tokenizer()
    plain.padding_side, plain.model_input_names = side, ["input_ids", "token_type_ids"]
    options = {"padding": True, "truncation": True, "return_attention_mask": True}
    expected = plain(TEXTS, seconds, max_length=16, **options)
    expected["sides"] = [
        [-1 if s is None else s for s in e.sequence_ids] for e in expected.encodings
    ]
    found = BatchTokenizer(plain, 16, sides=True)(TEXTS, seconds)
    assert {name: value.tolist() for name, value in found.padded(CPU).items()} == dict(expected)
    assert found.cut == (2 if seconds else 1)


def test_a_gpus_batches_have_few_widths_and_little_padding():
    lengths = np.random.default_rng(0).integers(12, 128, 50_000)
    batches = list(batching.by_length(lengths, GPU))
    widths = [batching.padded_width(lengths[batch].max(), GPU, 128) for batch in batches]
    sizes = np.multiply(widths, list(map(len, batches)))
    assert sorted(np.concatenate(batches)) == list(range(len(lengths)))
    assert len(set(widths)) <= 128 // 8 and sizes.max() <= 32768
    assert sizes.sum() < 1.1 * lengths.sum()


def test_scores_do_not_depend_on_runs_or_on_padding_as_for_a_gpu(tiny_nli, monkeypatch):
    encoder = PairEncoder(tiny_nli, 64)
    pairs = [(text, second) for text in TEXTS for second in SECONDS]
    alone = np.concatenate([encoder.score([pair]) for pair in pairs])
    monkeypatch.setattr(tokens, "_TEXTS_AT_ONCE", 5)
    monkeypatch.setattr(
        tokens, "padded_width", lambda n, _, most: batching.padded_width(n, GPU, 64)
    )
    ahead, reports = batching._one_ahead, []
    monkeypatch.setattr(batching, "_one_ahead", lambda *given: ahead(*given[:2], GPU))
    monkeypatch.setattr(batching, "_CPU_TOKENS_PER_BATCH", 64)
    found = encoder.score(pairs, lambda *report: reports.append(report))
    np.testing.assert_allclose(found, alone, atol=1e-5)
    assert reports == sorted(reports) and reports[-1] == (16, 16)


def test_a_copy_with_bf16_weights_scores_nearly_alike(tiny_nli, tiny_seq2seq, monkeypatch):
    encoder, pairs = PairEncoder(tiny_nli, 64), list(zip(TEXTS, SECONDS, strict=True))
    exact = encoder.score(pairs)
    monkeypatch.setenv("TELLWHY_BF16", "1")
    halved = in_bf16(encoder)
    assert {weights.dtype for weights in halved.backbone.parameters()} == {torch.bfloat16}
    assert {weights.dtype for weights in encoder.parameters()} == {torch.float32}
    np.testing.assert_allclose(halved.score(pairs), exact, atol=0.15)
    assert not torch.is_autocast_enabled("cpu")
    rows = [{"text": text, "description": "good"} for text in TEXTS]
    assert len(in_bf16(Generator(tiny_seq2seq)).write(rows, 4, grounded=True)) == len(rows)


def test_whatever_the_scores_a_quotation_is_a_run_of_its_own_text():
    words, chance = tiny.tokenizer(), random.Random(0)
    mark = words.convert_tokens_to_ids('"')
    texts = [" ".join(chance.choices(["bed", "soft", "the", "zzyzx"], k=n)) for n in range(12)]
    processor = Grounding(words)(texts, CPU)
    torch.manual_seed(0)
    written = torch.zeros(len(texts), 1, dtype=torch.int64)
    for _ in range(60):
        scores = torch.rand(len(texts), len(words))
        scores[:, mark] = torch.rand(len(texts)) * 1.5
        written = torch.cat([written, processor(written, scores).argmax(-1, keepdim=True)], 1)
    quotes = [[q.strip() for q in words.decode(row).split('"')[1::2]] for row in written]
    for text, own in zip(texts, quotes, strict=True):
        assert all(occurs(quote, text) for quote in own if quote)
        assert all(own[:-1]) == bool(set(text.split()) - {"zzyzx"})
    assert max(len(quote.split()) for own in quotes for quote in own) > 1


def test_sampling_follows_the_seed(tiny_seq2seq):
    generator, rows = Generator(tiny_seq2seq), [{"text": "the bed", "description": "good"}] * 3

    def sampled(seed):
        torch.manual_seed(seed)
        return generator.write(rows, 6, grounded=True, sample=True)

    assert sampled(0) == sampled(0) != sampled(1) and len(set(sampled(0))) > 1


def test_a_stored_elv_model_labels_nearly_alike_with_the_gpus_bf16_copies(monkeypatch):
    release = Path(__file__).parents[1] / "formats/bd94995"
    exact = tellwhy.load(release / "elv-est").predict_proba(release / "reviews.jsonl")
    monkeypatch.setenv("TELLWHY_BF16", "1")
    for module in (precision, network):
        monkeypatch.setattr(module, "for_labelling", in_bf16)
    model = tellwhy.load(release / "elv-est")
    found = model.predict_proba(release / "reviews.jsonl")
    assert 0 < np.median(np.abs(found - exact)) < 0.02
    assert len(model.explain([{"text": "The bed was soft.", "aspect": "bed"}])) == 1
