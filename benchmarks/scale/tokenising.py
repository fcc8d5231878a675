"""The CPU time of ELV labelling with tiny models, beside tokenising what those models read."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq

ROWS, TURNS = 8192, 3
MODEL = Path(__file__).parents[2] / "tests/formats/bd94995/elv-est"


def beside_labelling(folder: Path, source: Path) -> list[list[str]]:
    from benchmarks.scale import pools

    pq.write_table(pools.reviews(ROWS), folder / "pool.parquet")
    one_thread = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    variables = os.environ | one_thread | {"PYTHONPATH": str(source)}
    printed = subprocess.check_output([sys.executable, "-P", __file__], cwd=folder, env=variables)
    spent = json.loads(printed)
    names = ["ELV labelling", "The tokenizer's call alone", "Its Rust core alone, without offsets"]
    rows = zip(names, spent, strict=True)
    return [
        ["Work", "Rows a CPU second", "Labelling takes this many times as long"],
        *([name, f"{ROWS / took:,.0f}", f"{spent[0] / took:.1f}"] for name, took in rows),
    ]


def _measure() -> list[float]:
    """The least of a few turns each. A row is two NLI pairs, the predictor's pair and a text."""
    from transformers import AutoTokenizer

    import tellwhy

    model, tokenizer = tellwhy.load(MODEL), AutoTokenizer.from_pretrained(MODEL / "predictor")
    texts, aspects = pq.read_table("pool.parquet").to_pydict().values()
    statements = [[f"The {aspect} is {word}." for aspect in aspects] for word in ("bad", "good")]

    def tokenise() -> None:
        for seconds in (*statements, aspects, None):
            tokenizer(texts, seconds)

    def tokenise_in_rust() -> None:
        for seconds in (*statements, aspects, None):
            given = list(zip(texts, seconds, strict=True)) if seconds else texts
            tokenizer.backend_tokenizer.encode_batch_fast(given)

    works = lambda: model.predict("pool.parquet"), tokenise, tokenise_in_rust
    spent: list[list[float]] = [[] for _ in works]
    for _ in range(TURNS):
        for work, own in zip(works, spent, strict=True):
            start = time.process_time()
            work()
            own.append(time.process_time() - start)
    return list(map(min, spent))


if __name__ == "__main__":
    print(json.dumps(_measure()))
