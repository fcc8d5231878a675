"""Neural QuExEnt beside the paper's way: the whole row, every pair, padded to 128 tokens.

Both sides take the same model and precision, which is bf16 if the hardware has it.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.functional import pad

from benchmarks.clues import test_rows
from benchmarks.speed.timing import Line, line, timed
from tellwhy.config.common import DEFAULT_NLI_MODEL, Training
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import Form
from tellwhy.data.datasets.importers.clues import import_clues
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.splits import sample
from tellwhy.engine.cluster import environment
from tellwhy.engine.loop import micro_batches
from tellwhy.loader.opening import OpenModel
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.precision import VARIABLE, has_bf16, scoring
from tellwhy.models.pretrained import default_device
from tellwhy.models.quexent.model import QuexentWeights
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.table_task import Learned
from tellwhy.models.tokens import Tokens
from tellwhy.models.trainable import Trainable
from tellwhy.pipelines.predict.evaluating import evaluate
from tellwhy.pipelines.quexent.curriculum import prepare

ROWS_PER_TASK = 60
STEPS, BATCH = 4, 16


class WholeEncoder(PairEncoder):
    takes_shortcuts = False


class PaddedEncoder(WholeEncoder):
    def pad(self, tokens: Tokens) -> dict[str, torch.Tensor]:
        return {
            name: pad(tensor, (0, 128 - tensor.shape[1]), value=tokens.fillers.get(name, 0))
            for name, tensor in super().pad(tokens).items()
        }

    def score(self, pairs: Sequence[tuple[str, str]], report: Any = None) -> np.ndarray:
        batches = (self.tokenize(pairs[at : at + BATCH]) for at in range(0, len(pairs), BATCH))
        with scoring(self.backbone.device):
            parts = [self(self.pad(tokens)) for tokens in batches]
        return torch.cat(parts).cpu().numpy()


def labelling(data: Path, work: Path) -> list[Line]:
    import_clues(data / "clues", work / "speed/clues")
    tasks = [
        (load_task(folder / "task.yaml"), Source.from_table(test_rows(folder, ROWS_PER_TASK)))
        for folder in sorted((work / "speed/clues/real/development").iterdir())
    ]
    rows, device = sum(source.num_rows for _, source in tasks), default_device()

    def measure(kind: type[PairEncoder], form: Form) -> tuple[float, float]:
        encoder = LazyEncoder(
            DEFAULT_NLI_MODEL, 128, _loaded=kind(DEFAULT_NLI_MODEL, 128).to(device)
        )
        model = QuexentWeights(form, encoder)
        seconds, scores = timed(lambda: [evaluate(OpenModel(model, t), rows) for t, rows in tasks])
        return rows / seconds, float(np.mean([score["accuracy"] for score in scores]))

    with environment({VARIABLE: str(int(has_bf16(device))), "TELLWHY_CACHE": ""}):
        theirs, their_score = measure(PaddedEncoder, Form(reading="neural", pairs="paper"))
        ours, score = measure(PairEncoder, Form(reading="neural"))
    scores = f"Accuracy {100 * score:.1f} and {100 * their_score:.1f}"
    return [line("Neural QuExEnt, six real tasks", ours, "The paper's way", theirs, scores)]


def bare_loop(model: Trainable, steps: Sequence[Sequence[Any]], parts: int) -> tuple[float, float]:
    """Rows a second after the first step, and the mean loss."""
    optimizer = torch.optim.AdamW(model.train().parameter_groups(Training()), fused=True)

    def step(rows: Sequence[Any]) -> float:
        total = 0.0
        for batch in micro_batches(model, rows, parts):
            with torch.autocast(model.device.type, torch.bfloat16, has_bf16(model.device)):
                loss = model.loss(batch) / len(rows)
            loss.backward()
            total += loss.item()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return total

    step(steps[0])
    seconds, losses = timed(lambda: [step(rows) for rows in steps[1:]])
    return sum(map(len, steps[1:])) / seconds, float(np.mean(losses))


def training(data: Path, work: Path) -> list[Line]:
    def measure(kind: type[PairEncoder], pairs: str, parts: int) -> tuple[float, float]:
        stages = [{"synthetic": {"rows": 20}}]
        run = load_run({"method": "quexent", "reading": "neural", "pairs": pairs, "stages": stages})
        curriculum, [table], *_ = prepare(run)
        rows = sample(table, (STEPS + 1) * BATCH, 0).to_pylist()
        model = Quexent(kind(run.model, 128), curriculum.tasks, run.quantifiers, Learned())
        steps = [rows[number :: STEPS + 1] for number in range(STEPS + 1)]
        return bare_loop(model.to(default_device()), steps, parts)

    theirs, their_loss = measure(PaddedEncoder, "paper", 8)
    ours, loss = measure(PairEncoder, "focused", 2)
    scores = f"Loss {loss:.2f} and {their_loss:.2f}"
    return [line("QuExEnt training, all layers", ours, "The paper's way", theirs, scores)]


def encoder_beside_peak(data: Path, work: Path) -> list[Line]:
    """The encoder's and the CPU's GFLOP/s, counting unpadded tokens outside attention."""
    encoder, device = WholeEncoder(DEFAULT_NLI_MODEL, 128), torch.device("cpu")
    pairs = [(f"income is {n}. " * (1 + n % 6), "The income is above 300") for n in range(400)]
    layers = encoder.backbone.base_model.encoder
    weights = sum(p.numel() for p in layers.parameters() if p.ndim == 2)
    operations = 2 * weights * encoder.tokenize(pairs).lengths.sum()
    lines = []
    for dtype in [torch.float32, torch.bfloat16][: 1 + has_bf16(device)]:
        left, right = torch.randn(1536, 768, dtype=dtype), torch.randn(768, 3072, dtype=dtype)
        peak = 2 * 1536 * 768 * 3072 / timed(lambda a=left, b=right: a @ b, 30)[0]
        with environment({VARIABLE: str(int(dtype is torch.bfloat16))}):
            reached = operations / timed(lambda: encoder.score(pairs), 2)[0]
        name = f"The NLI encoder in {str(dtype).removeprefix('torch.')}, in GFLOP/s"
        lines.append(line(name, reached / 1e9, "One matrix product", peak / 1e9, ""))
    return lines
