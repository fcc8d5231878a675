"""Labelling and training on a GPU, through the product's own paths.

python -m benchmarks.gpu [--rows N] [--tiny]

`--tiny` takes tiny models, to try the script on a CPU. The card's peak is measured, as its rate on
one large bf16 matrix product. The models are ELV's defaults, trained for two steps.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import AutoTokenizer, BertConfig, BertForSequenceClassification

import tellwhy
from benchmarks.common import print_table
from benchmarks.scale import pools
from benchmarks.speed.overhead import training_beside_bare_loop
from benchmarks.speed.timing import HEADER, Line, line
from tellwhy.config.common import SENTENCE_BERT
from tellwhy.data.io.reading import open_source
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.precision import uses_bf16
from tellwhy.models.pretrained import default_device, save_pretrained
from tellwhy.pipelines.labelling.opening import open_model
from tellwhy.pipelines.labelling.predicting import predict_to
from tests import tiny

DEVICE = default_device()
BATCH_SIZES = (32, 256, 1024)  # sentence-transformers gets its best
ROWS_PER_FILE = 49_000  # with more, `predict` would start actors, and load the models again


def seconds(work: Callable[[], object]) -> float:
    """Of the second time, as the first loads and warms up."""
    for _ in range(2):
        torch.get_device_module(DEVICE).synchronize()
        start = time.perf_counter()
        work()
    torch.get_device_module(DEVICE).synchronize()
    return time.perf_counter() - start


def trained(folder: Path, models: dict[str, Any]) -> Path:
    data = {key: str(pools.REVIEWS / f"{key}.jsonl") for key in ("explained", "validation")}
    run = {"method": "elv", "task": str(pools.REVIEWS / "task.yaml"), **data}
    brief = {"generator.initial_steps": 2, "generator.max_new_tokens": 4, "em.iterations": 1}
    tellwhy.train(run, folder / "elv", brief | models)
    return folder / "elv"


def labelling(model: Path, rows: pa.Table) -> Line:
    pq.write_table(rows, file := model.with_name("pool.parquet"))
    opened, output = open_model(model, None, None), str(model.with_name("labelled.parquet"))
    ours = seconds(lambda: predict_to(opened, open_source(file), output))

    dtype = torch.bfloat16 if uses_bf16(DEVICE) else torch.float32
    options = {"device": str(DEVICE), "model_kwargs": {"dtype": dtype}}
    nli = CrossEncoder(str(model / "nli"), **options)
    retriever, predictor = (
        SentenceTransformer(str(model / name), **options) for name in ("retriever", "predictor")
    )

    def the_same_models(size: int) -> None:
        given = list(zip(*pq.read_table(file).to_pydict().values(), strict=True))
        pairs = [(text, f"The {of} is {word}.") for text, of in given for word in ("bad", "good")]
        nli.predict(pairs, batch_size=size)
        # ELV retrieves by the ten words around the aspect.
        retriever.encode([" ".join(text.split()[:10]) for text, _ in given], batch_size=size)
        predictor.encode([f"{text} {aspect}" for text, aspect in given], batch_size=size)

    theirs = min(seconds(lambda size=size: the_same_models(size)) for size in BATCH_SIZES)
    beside = f"sentence-transformers in {dtype}"
    return line("ELV labelling from a file", len(rows) / ours, beside, len(rows) / theirs, "")


def encoder_beside_peak(model: Path, rows: pa.Table, shape: dict[str, int]) -> str:
    """A random encoder of BERT-base's size, from texts to scores. Padding counts as no work."""
    tokenizer = AutoTokenizer.from_pretrained(model / "predictor")
    outputs = dict(enumerate(tiny.NLI_LABELS))
    config = BertConfig(vocab_size=len(tokenizer), id2label=outputs, **shape)
    save_pretrained(BertForSequenceClassification(config), tokenizer, model.with_name("base"))
    encoder = LazyEncoder(str(model.with_name("base")), 512)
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
    parser.add_argument("--rows", type=int, default=ROWS_PER_FILE)
    parser.add_argument("--tiny", action="store_true")
    arguments = parser.parse_args()
    rows = pools.reviews(min(arguments.rows, ROWS_PER_FILE))
    with tempfile.TemporaryDirectory() as scratch:
        folder, models, shape = Path(scratch), {}, {}
        if arguments.tiny:
            encoder = tiny.encoder(folder / "encoder")
            models = dict.fromkeys(["predictor.model", "retrieval.model"], encoder)
            models["predictor.nli_model"] = tiny.nli(folder / "nli")
            models["generator.model"] = tiny.seq2seq(folder / "generator")
            shape = {"hidden_size": 24, "intermediate_size": 48, "num_hidden_layers": 2}
        model = trained(folder, models)
        training = training_beside_bare_loop(models.get("predictor.model", SENTENCE_BERT), rows)
        print(torch.cuda.get_device_name() if DEVICE.type == "cuda" else "No GPU", end="\n\n")
        print_table(HEADER, [labelling(model, rows), training])
        print(encoder_beside_peak(model, rows, shape))


if __name__ == "__main__":
    main()
