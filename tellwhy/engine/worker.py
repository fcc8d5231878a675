"""What the code on one training worker knows of the run and of the other workers."""

import logging
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import torch
import torch.distributed as dist

from tellwhy.config.common import Run
from tellwhy.data.storage.places import Place
from tellwhy.engine.events import Mailbox, Stopped
from tellwhy.engine.planning import Layout
from tellwhy.engine.run_folder import RunFolder
from tellwhy.engine.sharding import Row, shard_name
from tellwhy.models.precision import choose_bf16

Item = TypeVar("Item")


@dataclass(frozen=True)
class Worker:
    run: Run
    folder: RunFolder
    device: torch.device
    rows: Callable[[str], list[Row]]  # this worker's shard of a named table
    mailbox: Mailbox

    @classmethod
    def of_ray_train(cls, run: Run, layout: Layout, folder: RunFolder, mailbox: Mailbox) -> Self:
        import ray.train.torch

        def rows(name: str) -> list[Row]:
            batches = ray.train.get_dataset_shard(shard_name(name, dist.get_rank())).iter_batches(
                batch_size=None, batch_format="pyarrow", prefetch_batches=0
            )
            return [row for batch in batches for row in batch.to_pylist()]

        torch.set_num_threads(layout.threads)
        device = ray.train.torch.get_device()
        if device.type == "cuda":
            torch.cuda.set_device(device)
        choose_bf16(run.deepspeed.bf16, device)
        return cls(run, folder, device, rows, mailbox)

    @property
    def rank(self) -> int:
        return dist.get_rank()

    @property
    def count(self) -> int:
        return dist.get_world_size()

    @property
    def is_first(self) -> bool:
        return self.rank == 0

    def gather(self, items: Sequence[Item]) -> list[Item]:
        """Every worker's items, in order of rank."""
        parts: list[Any] = [None] * self.count
        dist.all_gather_object(parts, list(items))
        return [item for part in parts for item in part]

    def total(self, value: float) -> float:
        tensor = torch.tensor(value, dtype=torch.float64, device=self.device)
        dist.all_reduce(tensor)
        return tensor.item()

    def on_first(self, action: Callable[[], object]) -> None:
        """One worker acts, after all have arrived and before any goes on."""
        dist.barrier()
        if self.is_first:
            action()
        dist.barrier()

    def seed_for(self, *names: object) -> int:
        """A seed that depends only on the run's seed and `names`, so that resuming repeats it."""
        return zlib.crc32(repr((self.run.seed, *names)).encode())

    def place_for(self, name: str) -> Place:
        readable = re.sub(r"\W+", "-", name)[:60]
        return self.folder.work / f"{readable}-{zlib.crc32(name.encode()):08x}"

    def once(self, name: str, compute: Callable[[], Item]) -> Item:
        """A JSON result that all workers compute together, and that a resumed run reads back."""
        path = self.place_for(name) / "result.json"
        if self.gather([path.exists()])[0]:
            return path.read_json()
        result = compute()
        self.on_first(lambda: path.write_json(result))
        return result

    def progress(self, name: str, done: int, total: int, **figures: float) -> None:
        if self.is_first:
            self.mailbox.post(name=name, done=done, total=total, **figures)

    def reach(self, milestone: str, score: float) -> None:
        """Report a validation score, at which a search may stop the run. All workers call this."""
        if not all(self.gather([not self.is_first or self.mailbox.goes_on(milestone, score)])):
            raise Stopped

    def say(self, message: str, level: int = logging.INFO) -> None:
        if self.is_first:
            self.mailbox.post(message=message, level=level)
