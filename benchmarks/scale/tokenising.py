"""The host's work for a row of a plain-text model, beside the Rust core of its tokenizer.

The models are tiny. The time in them and in FAISS, which a GPU would take over, is shown apart.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

ROWS, POOL_ROWS, TURNS = 16_384, 2000, 3
RECIPES = {"quick": 1, "thorough": 2}  # and how many models tokenise each text


def beside_labelling(folder: Path, source: Path) -> list[list[str]]:
    from benchmarks.scale import pools
    from tests import tickets, tiny

    rows = pools.reviews(ROWS).select(["text"])
    pq.write_table(rows, folder / "rows.parquet")
    pq.write_table(rows.slice(0, POOL_ROWS), folder / "pool.parquet")
    tickets.write(
        folder / "task.yaml", [{"labels": {"bad": "dirty and cold", "good": "a soft bed"}}]
    )
    tiny.encoder(folder / "encoder")
    one_thread = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
    variables = os.environ | one_thread | {"PYTHONPATH": str(source), "TELLWHY_CACHE": ""}
    printed = subprocess.check_output([sys.executable, "-P", __file__], cwd=folder, env=variables)
    table = [["CPU microseconds a row", "The host", "The Rust core", "Ratio", "Models and FAISS"]]
    for recipe, seconds in json.loads(printed).items():
        host, core, device = (1e6 * each / ROWS for each in seconds)
        table.append([recipe, f"{host:.0f}", f"{core:.0f}", f"{host / core:.1f}", f"{device:.0f}"])
    return table


def _measure(recipe: str, on_device: list[float]) -> list[float]:
    """The least of a few turns each."""
    from tokenizers import Tokenizer

    import tellwhy

    run = {"method": "elv-est", "recipe": recipe, "task": "task.yaml", "pool": "pool.parquet"}
    keys: dict[str, Any] = {"retrieval.model": "encoder", "predictor.entailment": False}
    if recipe == "thorough":
        keys |= {"predictor.model": "encoder", "predictor.training.steps": 60}
    model, tokenizer = (
        tellwhy.train(run, recipe, keys),
        Tokenizer.from_file("encoder/tokenizer.json"),
    )
    texts = pq.read_table("rows.parquet")["text"].to_pylist() * RECIPES[recipe]
    turns = []
    for _ in range(TURNS):
        on_device.clear()
        whole = _seconds(lambda: model.predict("rows.parquet"))
        core = _seconds(lambda: tokenizer.encode_batch_fast(texts))
        turns.append([whole - sum(on_device), core, sum(on_device)])
    return list(map(min, *turns))


def _seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def _time_calls(owner: type, name: str, spent: list[float]) -> None:
    method = getattr(owner, name)

    def timed(*arguments: Any, **named: Any) -> Any:
        start = time.thread_time()
        result = method(*arguments, **named)
        spent.append(time.thread_time() - start)
        return result

    setattr(owner, name, timed)


if __name__ == "__main__":
    from tellwhy.models.elv.learners.encoder import EncoderLearner
    from tellwhy.retrieval.encoder import SentenceEncoder
    from tellwhy.retrieval.index import VectorIndex

    spent: list[float] = []
    for call in ((SentenceEncoder, "embed"), (EncoderLearner, "forward"), (VectorIndex, "search")):
        _time_calls(*call, spent)
    print(json.dumps({recipe: _measure(recipe, spent) for recipe in RECIPES}))
