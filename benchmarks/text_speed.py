"""A model for plain text beside the embedding that it is built on. Run it on a quiet machine.

python -m benchmarks.text_speed TEXT_FOLDER WORK_FOLDER [PART ...]

sentence-transformers' ONNX back end needs an older transformers. For the part `backend`, set
BACKEND_PYTHON to the Python of another environment, which has `sentence-transformers[onnx]`.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import torch
from sentence_transformers import SentenceTransformer
from transformers import pipeline

import tellwhy
from benchmarks.common import print_table, start
from benchmarks.text import lines_of
from tellwhy.config.common import SENTENCE_BERT, ZERO_SHOT
from tellwhy.data.task.answer_log import Answer, AnswerLog, answers_beside
from tellwhy.data.task.definition import load_task
from tellwhy.machine import cores
from tellwhy.models.runtime.quantising import quantise
from tellwhy.models.text.embedder import Embedder

TASK, OTHER_POOLS = "clinc-work", ("banking77", "trec")  # which only add rows
SMALL, RETRAINED, LARGE = 1500, 5000, 15_000
ANSWERS, TURNS = 100, 3
JUDGEMENTS, JUDGED = ("offensive", "emotion"), 100
MINILM_WEIGHTS = 6 * 12 * 384**2  # that each token is multiplied by

COLD_ENCODE = f"""
from sentence_transformers import SentenceTransformer
SentenceTransformer({SENTENCE_BERT!r}, device="cpu").encode(["what is my routing number"])
"""
BACKEND = f"""
import json, sys, time
import onnxruntime
from sentence_transformers import SentenceTransformer, export_dynamic_quantized_onnx_model
folder, texts = sys.argv[1], json.load(sys.stdin)
anew = {{"export": True}}
model = SentenceTransformer({SENTENCE_BERT!r}, device="cpu", backend="onnx", model_kwargs=anew)
model.save(folder)
export_dynamic_quantized_onnx_model(model, "avx2", folder, file_suffix="int8")
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = {cores()}
chosen = {{"file_name": "onnx/model_int8.onnx", "session_options": options}}
model, times = SentenceTransformer(folder, device="cpu", backend="onnx", model_kwargs=chosen), []
for size in (16, 32, 64):
    began = time.perf_counter()
    model.encode(texts, batch_size=size)
    times.append(time.perf_counter() - began)
print(min(times))
"""

Figure = tuple[str, float, float]


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def best_in_turns(*actions: Callable[[], object]) -> list[float]:
    turns = [list(map(seconds, actions)) for _ in range(TURNS)]
    return list(map(min, zip(*turns, strict=True)))


def whole_process(*arguments: object) -> tuple[float, float]:
    """Seconds and peak megabytes. GNU time starts it, as a child inherits its parent's peak."""
    command = ["/usr/bin/time", "-f", "%e %M", sys.executable, *map(str, arguments)]
    took, kilobytes = subprocess.run(command, capture_output=True, check=True).stderr.split()[-2:]
    return float(took), int(kilobytes) / 1000


class Speed:
    def __init__(self, data: Path, work: Path) -> None:
        self.data, self.work = data, work
        pools = (lines_of(data / name / "pool.jsonl") for name in (TASK, *OTHER_POOLS))
        self.texts = [row["text"] for pool in pools for row in pool]
        self.some = list(dict.fromkeys(self.texts[SMALL : 2 * SMALL]))
        self.encoder = SentenceTransformer(SENTENCE_BERT, device="cpu")
        self.training(run := self.run_of(SMALL, "first-"))  # which also pays for the imports
        self.folder = run.with_name("model")
        self.label = partial(tellwhy.load(self.folder).predict, self.some)

    def run_of(self, rows: int, name: str = "") -> Path:
        (folder := self.work / f"{name}{rows}").mkdir(parents=True)
        pool = "".join(json.dumps({"text": text}) + "\n" for text in self.texts[:rows])
        (folder / "pool.jsonl").write_text(pool)
        task = str((self.data / TASK / "task.yaml").resolve())
        run = folder / "run.yaml"
        run.write_text(json.dumps({"method": "elv-est", "task": task, "pool": "pool.jsonl"}))
        return run

    def training(self, run: Path) -> float:
        return seconds(lambda: tellwhy.train(run, run.with_name("model")))

    def labelling(self) -> Iterator[Figure]:
        ours, theirs = best_in_turns(self.label, partial(self.encoder.encode, self.some))
        yield f"Labelling {len(self.some):,} texts, beside `encode`", ours, theirs

    def backend(self) -> Iterator[Figure]:
        if python := os.environ.get("BACKEND_PYTHON"):
            command = [python, "-c", BACKEND, str(self.work / "backend")]
            printed = subprocess.check_output(command, input=json.dumps(self.some), text=True)
            [ours] = best_in_turns(self.label)
            yield "The same, beside its ONNX back end in int8", ours, float(printed.split()[-1])

    def start(self) -> Iterator[Figure]:
        (row := self.work / "row.jsonl").write_text('{"text": "what is my routing number"}\n')
        predict = "-m", "tellwhy", "predict", row, "--model", self.folder, "-o", f"{row}.csv"
        turns = [(whole_process(*predict), whole_process("-c", COLD_ENCODE)) for _ in range(TURNS)]
        (ours, our_peak), (theirs, their_peak) = map(min, zip(*turns, strict=True))
        yield "One row from a cold start, beside loading and calling `encode`", ours, theirs
        yield "Its peak in MB", our_peak, their_peak

    def peak(self) -> Iterator[Figure]:
        """The peak is that of the runtime's own int8 product, large and alone, on one core."""
        words = Embedder(SENTENCE_BERT).tokenizer
        tokenising = partial(words.encode_batch_fast, self.some)
        ours, tokenised = best_in_turns(self.label, tokenising)
        rate = 2 * MINILM_WEIGHTS * sum(map(len, tokenising())) / ours / cores()
        yield "Billions of int8 operations a core second, beside the peak", rate / 1e9, self._peak()
        yield "Tokenising, beside labelling", tokenised, ours
        ids = np.array([each.ids[:8] + each.ids[-4:] for each in tokenising() if len(each) > 11])
        spent = self._profile(self.folder / "graphs/embeddings/model.onnx", {"input_ids": ids[:32]})
        shares = (f"{kind} {took / spent.total():.0%}" for kind, took in spent.most_common(10))
        print("The graph's time:", ", ".join(shares))

    def _peak(self, side: int = 1536) -> float:
        helper, floats = onnx.helper, onnx.TensorProto.FLOAT
        square = np.random.default_rng(0).standard_normal((side, side), np.float32)
        graph = helper.make_graph(
            [helper.make_node("MatMul", ["x", "w"], ["y"])],
            "peak",
            *([helper.make_tensor_value_info(name, floats, square.shape)] for name in "xy"),
            [onnx.numpy_helper.from_array(square, "w")],
        )
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
        onnx.save(model, file := self.work / "peak.onnx")
        quantise(file, file)
        return 20 * 2 * side**3 / self._profile(file, {"x": square})["MatMulIntegerToFloat"] / 1e3

    def _profile(self, file: Path, inputs: dict[str, np.ndarray]) -> Counter[str]:
        """Microseconds for each kind of operator, over 20 runs."""
        import onnxruntime  # by now tellwhy has switched its telemetry off

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.enable_profiling = 1, True
        options.profile_file_prefix = str(self.work / "profile")
        session, spent = onnxruntime.InferenceSession(file, options), Counter[str]()
        for _ in range(20):
            session.run(None, inputs)
        for event in json.loads(Path(session.end_profiling()).read_text()):
            if event["cat"] == "Node":
                spent[event["args"]["op_name"]] += event["dur"]
        return spent

    def growth(self) -> Iterator[Figure]:
        growth = self.training(self.run_of(LARGE)) - self.training(self.run_of(SMALL))
        embedding = seconds(lambda: self.encoder.encode(self.texts[SMALL:LARGE]))
        yield f"Training's growth to {LARGE:,} rows, beside `encode`", growth, embedding

    def retraining(self) -> Iterator[Figure]:
        before = self.training(run := self.run_of(RETRAINED))
        labels = [row["label"] for row in lines_of(self.data / TASK / "pool-labels.jsonl")]
        for first, kind in ((0, "random"), (ANSWERS, "chosen")):
            AnswerLog(answers_beside(run)).add(
                Answer({"text": self.texts[at]}, labels[at], random=kind == "random")
                for at in range(first, first + ANSWERS)
            )
            title = (
                f"Training on {RETRAINED:,} rows after {ANSWERS} {kind} answers, beside the first"
            )
            yield title, self.training(run), before

    def judgements(self) -> Iterator[Figure]:
        """A model that keeps the reader, beside transformers' pipeline with that same reader."""
        theirs = pipeline("zero-shot-classification", ZERO_SHOT, device="cpu", dtype=torch.float32)
        for folder in (self.data / name for name in JUDGEMENTS):
            model = tellwhy.load(task=folder / "task.yaml").fit(folder / "pool.jsonl")
            told = [text for text in load_task(folder / "task.yaml").labels.values() if text]
            some = [row["text"] for row in lines_of(folder / "test.jsonl")[:JUDGED]]
            ours = seconds(partial(model.predict, some))
            title = f"Labelling {JUDGED} texts of {folder.name}, beside the zero-shot pipeline"
            yield title, ours, seconds(partial(theirs, some, told, hypothesis_template="{}"))


def main() -> None:
    every = "labelling", "backend", "start", "peak", "retraining", "growth", "judgements"
    data, work, parts = start(__doc__, every)
    os.environ.pop("TELLWHY_CACHE", None)
    shutil.rmtree(work := work / "speed", ignore_errors=True)
    speed = Speed(data, work)
    figures = (figure for part in parts for figure in getattr(speed, part)())
    rows = [[name, f"{a:.2f}", f"{b:.2f}", f"{a / b:.2f}"] for name, a, b in figures]
    print_table(["", "Ours", "Beside", "Ratio"], rows)


if __name__ == "__main__":
    main()
