from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from tellwhy.data.task.definition import load_task
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.network import PairEncoder
from tests import tiny

ENDS = {"pad_token_id": 0, "eos_token_id": 1}
SIZES = {
    "bart": {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "init_std": 0.3}
    | {"encoder_ffn_dim": 32, "decoder_ffn_dim": 32, "decoder_start_token_id": 1, **ENDS},
    "t5": {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2}
    | {"decoder_start_token_id": 0, **ENDS},
    "deberta-v2": {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 32}
    | {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.3}
    | {"relative_attention": True, "position_buckets": 64, "pos_att_type": "p2c|c2p"},
}


def saved(kind, folder, **more):
    words = tiny.tokenizer()
    names = dict(enumerate(tiny.NLI_LABELS))
    config = AutoConfig.for_model(
        kind, id2label=names, vocab_size=len(words), **SIZES[kind], **more
    )
    torch.manual_seed(0)
    model = AutoModelForSequenceClassification.from_config(config).eval()
    model.save_pretrained(folder)
    words.save_pretrained(folder)
    return model


@pytest.mark.parametrize("kind", ["bart", "t5"])
def test_pairs_with_unequal_numbers_of_end_tokens_score_as_they_do_alone(kind, tmp_path):
    whole = saved(kind, tmp_path)
    pairs = [
        ("income | 10 [SEP] region | north [SEP] debt | 3", "income above 5"),
        ("income | 70", "if debt above 5"),
        ("income | 20 [SEP] debt | 4", "north [SEP] south"),
    ]
    encoder = PairEncoder(tmp_path, 128)
    with torch.no_grad():
        alone = [whole(**encoder.pad(encoder.tokenize([pair]))).logits[0] for pair in pairs]
    np.testing.assert_allclose(encoder.score(pairs)[:, :3], torch.stack(alone), atol=1e-5)


def test_threads_that_share_a_deberta_encoder_load_it_once_and_get_their_own_scores(tmp_path):
    saved("deberta-v2", tmp_path)
    jobs = [[("north " * length, "income above 5")] for length in [1, 40, 7, 25] * 10]
    shared = LazyEncoder(str(tmp_path), 128)
    with ThreadPoolExecutor(4) as threads:
        assert len({id(each) for each in threads.map(lambda _: shared.load(), range(4))}) == 1
        together = list(threads.map(shared.score, jobs))
    np.testing.assert_allclose(together, [shared.score(job) for job in jobs], atol=1e-6)
    layers = shared.load().backbone.base_model.encoder.layer
    assert [layer.attention.self.pos_ebd_size for layer in layers] == [64, 64]


def test_a_task_sets_the_length_and_the_order_of_the_outputs(tiny_nli, tmp_path):
    unnamed = tiny.nli(tmp_path, labels=["LABEL_0", "LABEL_1", "LABEL_2"])
    task = load_task({"labels": ["a", "b"], "max_length": 16, "nli_labels": tiny.NLI_LABELS})
    pairs = [("north " * 30, "income above 5")]
    scores = LazyEncoder(unnamed, 128).for_task(task).score(pairs)
    np.testing.assert_allclose(scores, LazyEncoder(tiny_nli, 16).score(pairs), atol=1e-6)
    assert not np.allclose(scores, LazyEncoder(tiny_nli, 128).score(pairs), atol=1e-3)


def test_a_length_beyond_the_models_positions_is_cut_to_them(tmp_path):
    saved("bart", tmp_path, max_position_embeddings=32)
    encoder = PairEncoder(tmp_path, 400)
    assert np.isfinite(encoder.score([("north " * 100, "if")])).all()
    assert (encoder.max_length, encoder.cut_pairs) == (32, 1)
