import hashlib
import re

import faiss
import numpy as np
import pytest
import torch

from tellwhy.models.text.passages import text_digests
from tellwhy.retrieval.bank import Bank, Entry
from tellwhy.retrieval.index import VectorIndex


def unit_vectors(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 16)).astype(np.float32)
    faiss.normalize_L2(vectors)
    return vectors


def bank_of(vectors, sentences):
    bank = Bank(VectorIndex(16))
    bank.add([Entry(f"e{i}", ["cue"], 0, s) for i, s in enumerate(sentences)], vectors)
    return bank


def names(neighbours):
    return [neighbour.entry.explanation for neighbour in neighbours]


def test_neighbours_come_in_order_of_cosine():
    vectors, query = unit_vectors(30), unit_vectors(1, seed=1)
    [found] = bank_of(vectors, map(str, range(30))).search(query, ["other"], 10).lists()
    cosines = vectors @ query[0]
    assert names(found) == [f"e{i}" for i in np.argsort(-cosines)[:10]]
    assert found[0].similarity == pytest.approx(cosines.max())


def test_a_row_never_retrieves_an_explanation_of_its_own_sentence():
    vectors = unit_vectors(60)
    vectors[:40] = vectors[0]  # far more of them than the first search reaches
    bank = bank_of(vectors, ["own"] * 40 + [str(i) for i in range(20)])
    [found] = bank.search(vectors[:1], ["own"], 5).lists()
    assert len(found) == 5 and all(neighbour.entry.sentence != "own" for neighbour in found)


def test_more_neighbours_than_the_bank_holds():
    vectors = unit_vectors(3)
    [found] = bank_of(vectors, "abc").search(vectors[:1], ["a"], 10).lists()
    assert sorted(names(found)) == ["e1", "e2"]


def test_a_saved_bank_grows_without_its_old_vectors(tmp_path):
    vectors = unit_vectors(6)
    bank_of(vectors[:5], "abcde").save(tmp_path)
    bank = Bank.load(tmp_path)
    bank.add([Entry("new", [], 1, "f", round=1)], vectors[5:])
    assert list(map(names, bank.search(vectors[[2, 5]], ["x", "x"], 1).lists())) == [
        ["e2"],
        ["new"],
    ]


def test_a_large_index_turns_approximate_and_keeps_its_recall(tmp_path):
    vectors, queries = unit_vectors(20_000), unit_vectors(200, seed=1)
    index = VectorIndex(16, exact_up_to=10_000)
    index.add(vectors[:10_000])
    assert index.is_exact
    index.add(vectors[10_000:])
    index.save(tmp_path / "index")
    loaded = VectorIndex.load(tmp_path / "index")
    truth = np.argsort(-queries @ vectors.T)[:, :10]
    assert not loaded.is_exact
    assert (truth[:, :, None] == loaded.search(queries, 10)[1][:, None]).any(-1).mean() >= 0.95


def test_ties_do_not_make_an_approximate_index_search_every_list(tmp_path):
    bags_of_words = np.random.default_rng(0).multinomial(6, [1 / 16] * 16, 20_000).astype("float32")
    faiss.normalize_L2(bags_of_words)
    index = VectorIndex(16, exact_up_to=10_000)
    index.add(bags_of_words)
    index.save(tmp_path / "index")
    stored = faiss.read_index(str(tmp_path / "index"))
    assert stored.nprobe < stored.nlist / 4


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_faiss_on_a_gpu_finds_what_it_finds_on_a_cpu():
    indexes = VectorIndex(16), VectorIndex(16, gpu=0)
    for index in indexes:
        index.add(unit_vectors(1000))
    assert [index.searches_on_gpu for index in indexes] == [False, True]
    np.testing.assert_array_equal(*(i.search(unit_vectors(20, 1), 10)[1] for i in indexes))


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")
def test_falling_back_to_the_cpu_is_said(caplog):
    assert not VectorIndex(16, gpu=0).searches_on_gpu
    assert "searches on the CPU" in caplog.text


def test_a_sentence_has_the_digest_that_stored_banks_hold():
    every_character = "".join(f"A{chr(code)}b " for code in range(128))
    for text in ("", "It's  GREAT_1!", "Caf\u00e9 Stra\u00dfe", every_character):
        words = " ".join(re.findall(r"\w+", text.casefold()))
        assert text_digests([text]) == [hashlib.sha256(words.encode()).hexdigest()[:16]]
