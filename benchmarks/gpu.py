"""Training, labelling and search on a GPU, through the product's own paths.

python -m benchmarks.gpu [--rows N] [--tiny]

It needs one model, all-MiniLM-L6-v2, whose weights may be random. The card's peak is measured, as
its rate on one large bf16 matrix product. `--tiny` takes tiny sizes, to try the script on a CPU.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import yaml
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertForSequenceClassification

import tellwhy
from benchmarks.common import print_table
from benchmarks.scale import pools
from benchmarks.speed.overhead import training_beside_bare_loop
from benchmarks.speed.timing import HEADER, Line, line
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.io.reading import open_source
from tellwhy.loader.opening import open_model
from tellwhy.models.elv.network import gpu_of
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.precision import uses_bf16
from tellwhy.models.pretrained import default_device, load_tokenizer, save_pretrained
from tellwhy.models.text.embedder import unit
from tellwhy.pipelines.predict.predicting import predict_to
from tellwhy.retrieval.index import EXACT_UP_TO, VectorIndex
from tests import tickets, tiny

DEVICE = default_device()
BATCH_SIZES = (32, 256, 1024)  # sentence-transformers gets its best
MOST_ROWS = 190_000  # with more, `predict` would start actors, and load the model again
WIDTH = 384


def seconds(work: Callable[[], object]) -> float:
    """Of the second time, as the first loads and warms up."""
    for _ in range(2):
        torch.get_device_module(DEVICE).synchronize()
        start = time.perf_counter()
        work()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - start


def labelling(encoder: str, rows: pa.Table, folder: Path) -> Line:
    """Ours reads the file, labels it and writes the labels. Theirs only reads and embeds it."""
    (folder / "task.yaml").write_text(yaml.safe_dump(tickets.TASK))
    run = {
        "method": "elv",
        "recipe": "quick",
        "task": folder / "task.yaml",
        "train": tickets.write(folder / "train.jsonl", tickets.rows(60)),
        "retrieval": {"model": encoder},
        "predictor": {"entailment": False},
    }
    tellwhy.train(run, folder / "model")
    pq.write_table(rows.select(["text"]), file := folder / "pool.parquet")
    opened, output = open_model(folder / "model", None, None), str(folder / "labelled.parquet")
    ours = seconds(lambda: predict_to(opened, open_source(file), output))

    dtype = torch.bfloat16 if uses_bf16(DEVICE) else torch.float32
    library = SentenceTransformer(encoder, device=str(DEVICE), model_kwargs={"dtype": dtype})

    def embed(size: int) -> None:
        library.encode(pq.read_table(file)["text"].to_pylist(), batch_size=size)

    theirs = min(seconds(partial(embed, size)) for size in BATCH_SIZES)
    beside = f"sentence-transformers in {dtype}"
    return line("Labelling text from a file", len(rows) / ours, beside, len(rows) / theirs, "")


def search(vectors: int, queries: int) -> Line:
    """Exact search for ten neighbours, as in a bank of explanations."""
    random = np.random.default_rng(0)
    bank, asked = (unit(random.standard_normal((n, WIDTH), np.float32)) for n in (vectors, queries))
    ours, on_cpu = VectorIndex(WIDTH, gpu_of(DEVICE)), VectorIndex(WIDTH)
    rates, found = [], []
    for index in (ours, on_cpu):
        index.add(bank)
        rates.append(queries / seconds(partial(index.search, asked, 10)))
        found.append(index.search(asked[:1000], 10)[1])
    name = f"FAISS on the {'GPU' if ours.searches_on_gpu else 'CPU'}, {vectors:,} vectors"
    same = f"{(found[0] == found[1]).mean():.1%} the same neighbours"
    return line(name, rates[0], "FAISS on the CPU", rates[1], same)


def encoder_beside_peak(model: str, rows: pa.Table, shape: dict[str, int], folder: Path) -> str:
    """A random encoder of BERT-base's size, from texts to scores. Padding counts as no work."""
    tokenizer = load_tokenizer(model)
    outputs = dict(enumerate(tiny.NLI_LABELS))
    config = BertConfig(vocab_size=len(tokenizer), id2label=outputs, **shape)
    save_pretrained(BertForSequenceClassification(config), tokenizer, folder)
    encoder = LazyEncoder(str(folder), 512)
    pairs = list(zip(*rows.to_pydict().values(), strict=True))
    took = seconds(lambda: encoder.score(pairs))

    # Past its attention, the last layer runs for the first token alone.
    width, layers = config.hidden_size, config.num_hidden_layers
    weights = (layers - 1) * (4 * width + 2 * config.intermediate_size) * width + 3 * width**2
    rate = 2 * weights * int(encoder.load().tokenize(pairs).lengths.sum()) / took
    side = 8192 if DEVICE.type == "cuda" else 256
    square = torch.randn(side, side, dtype=torch.bfloat16, device=DEVICE)
    peak = 20 * 2 * side**3 / seconds(lambda: [square @ square for _ in range(20)])
    return f"The encoder: {rate / 1e12:.4f} TFLOP/s, {rate / peak:.1%} of {peak / 1e12:.3f}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, help=f"at most {MOST_ROWS:,}")
    parser.add_argument("--tiny", action="store_true")
    arguments = parser.parse_args()
    rows = pools.reviews(min(arguments.rows or (200 if arguments.tiny else 50_000), MOST_ROWS))
    print(torch.cuda.get_device_name() if DEVICE.type == "cuda" else "No GPU", end="\n\n")
    with tempfile.TemporaryDirectory() as scratch:
        folder, encoder, shape, sizes = Path(scratch), SENTENCE_BERT, {}, (EXACT_UP_TO, 10_000)
        if arguments.tiny:
            encoder, sizes = tiny.encoder(folder / "encoder"), (500, 50)
            shape = {"hidden_size": 24, "intermediate_size": 48, "num_hidden_layers": 2}
        parts = (
            partial(training_beside_bare_loop, encoder, rows),
            partial(labelling, encoder, rows, folder),
            partial(search, *sizes),
        )
        for part in parts:  # each at once, so that a time limit loses only the later ones
            print_table(HEADER, [part()])
        print(encoder_beside_peak(encoder, rows, shape, folder / "base"))


if __name__ == "__main__":
    main()
