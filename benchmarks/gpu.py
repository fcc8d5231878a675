"""The labelling path on a GPU, beside the paper's way. Needs only torch and transformers.

python -m benchmarks.gpu [--pairs N]

The model is a randomly initialised RoBERTa-base. The card's peak is measured, as its rate on one
large bf16 matrix product. A row is ten pairs, of 12 to 60 tokens each.
"""

import argparse
import time
from collections.abc import Callable

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForSequenceClassification, RobertaConfig

from tellwhy.models.batching import score_by_length, to_device

PAIRS_PER_ROW, PAPER_LENGTH, PAPER_BATCH = 10, 128, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=50_000)
    count = parser.parse_args().pairs
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    is_gpu = device.type == "cuda"
    torch.manual_seed(0)
    pairs = [torch.randint(5, 50_000, (int(n),)) for n in torch.randint(12, 61, (count,))]
    config = RobertaConfig(num_labels=3, max_position_embeddings=514)
    model = AutoModelForSequenceClassification.from_config(config).to(device).eval()

    def seconds(work: Callable[[int], object], size: int) -> float:
        work(max(1, size // 10))  # warms up
        torch.cuda.synchronize() if is_gpu else None
        start = time.perf_counter()
        work(size)
        torch.cuda.synchronize() if is_gpu else None
        return time.perf_counter() - start

    def padded(positions: list[int], length: int = 0) -> dict[str, torch.Tensor]:
        ids = pad_sequence([pairs[at] for at in positions], True, config.pad_token_id)
        extra = max(0, length - ids.shape[1])
        ids = torch.nn.functional.pad(ids, (0, extra), value=config.pad_token_id)
        return {"input_ids": ids, "attention_mask": ids != config.pad_token_id}

    def ours(size: int) -> None:
        score_by_length(
            [len(pair) for pair in pairs[:size]],
            lambda batch: to_device(padded(batch), device),
            lambda inputs: model(**inputs).logits,
            device,
        )

    @torch.no_grad()
    def paper(size: int) -> None:
        for start in range(0, size, PAPER_BATCH):
            inputs = padded(list(range(start, min(size, start + PAPER_BATCH))), PAPER_LENGTH)
            model(**{key: value.to(device) for key, value in inputs.items()}).logits.cpu()

    side = 8192 if is_gpu else 512
    square = torch.randn(side, side, dtype=torch.bfloat16, device=device)
    peak = 20 * 2 * side**3 / seconds(lambda times: [square @ square for _ in range(times)], 20)
    weights = sum(p.numel() for p in model.base_model.encoder.parameters() if p.ndim == 2)
    operations = 2 * weights * sum(map(len, pairs))
    print(f"{torch.cuda.get_device_name() if is_gpu else 'CPU'}: peak {peak / 1e12:.2f} TFLOP/s")
    for name, work, attention in (("tellwhy", ours, "sdpa"), ("the paper's way", paper, "eager")):
        model.set_attn_implementation(attention)
        took = seconds(work, count)
        share = operations / took / peak
        print(f"{name}: {count / PAIRS_PER_ROW / took:,.1f} rows a second, {share:.1%} of the peak")


if __name__ == "__main__":
    main()
