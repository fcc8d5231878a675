"""Recall@10 of the approximate index at a million vectors, against exact search.

python -m benchmarks.retrieval ROWS.jsonl

Embedding a million sentences takes hours on a laptop. So each vector is the SentenceBERT embedding
of one of the given texts plus smaller parts of two others; queries are made from held-out texts.
"""

import argparse
import time

import faiss
import numpy as np

from benchmarks.common import print_table
from benchmarks.intervals import over_rows
from tellwhy.config.elv import Retrieval
from tellwhy.data.io.reading import open_source
from tellwhy.retrieval.encoder import SentenceEncoder
from tellwhy.retrieval.index import VectorIndex

VECTORS, QUERIES, NEIGHBOURS = 1_000_000, 500, 10


def blend(main: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    random = np.random.default_rng(count)
    vectors = main[random.integers(len(main), size=count)]
    for weight in (0.6, 0.4):
        vectors += weight * others[random.integers(len(others), size=count)]
    faiss.normalize_L2(vectors)
    return vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows")
    texts = list(dict.fromkeys(open_source(parser.parse_args().rows).table()["text"].to_pylist()))
    embeddings = SentenceEncoder(Retrieval().model, "cpu").encode(texts)
    held, banked = embeddings[:QUERIES], embeddings[QUERIES:]
    vectors, queries = blend(banked, banked, VECTORS), blend(held, banked, QUERIES)

    start = time.monotonic()
    _, truth = faiss.knn(queries, vectors, NEIGHBOURS, faiss.METRIC_INNER_PRODUCT)
    exact_seconds = time.monotonic() - start
    index = VectorIndex(vectors.shape[1])
    index.add(vectors)
    start = time.monotonic()
    _, found = index.search(queries, NEIGHBOURS)
    seconds = time.monotonic() - start
    recalls = (truth[:, :, None] == found[:, None]).any(-1).mean(-1)
    recall = over_rows(lambda rows: recalls[rows].mean(), QUERIES)
    print_table(
        ["Vectors", "Recall@10", "Queries a second", "Exact search"],
        [[f"{VECTORS:,}", recall, f"{QUERIES / seconds:.0f}", f"{QUERIES / exact_seconds:.0f}"]],
    )


if __name__ == "__main__":
    main()
