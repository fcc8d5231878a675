"""What the code on one training worker knows of the run and of the other workers."""

import logging
import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import pyarrow as pa
import torch
import torch.distributed as dist

from tellwhy.config.common import Run
from tellwhy.data.rows import Row
from tellwhy.data.storage.places import Place
from tellwhy.engine.events import Reporter, Stopped
from tellwhy.engine.planning import Layout
from tellwhy.engine.rendezvous import wait_for_all
from tellwhy.engine.run_folder import RunFolder
from tellwhy.models.precision import avoid_cudnn_attention, choose_bf16, has_bf16

Item = TypeVar("Item")


@dataclass(frozen=True)
class Worker:
    run: Run
    folder: RunFolder
    device: torch.device
    table: Callable[[str], pa.Table]  # this worker's rows of a named table
    reporter: Reporter

    @classmethod
    def start(
        cls,
        run: Run,
        layout: Layout,
        folder: RunFolder,
        table: Callable[[str], pa.Table],
        reporter: Reporter,
        device: torch.device,
    ) -> Self:
        """Set up a process that has joined the group. All workers call this together."""
        torch.set_num_threads(layout.threads)
        worker = cls(run, folder, device, table, reporter)
        if worker.device.type == "cuda":
            torch.cuda.set_device(worker.device)
        avoid_cudnn_attention(worker.device)
        # DeepSpeed groups gradients by their type, and aborts if the workers' types differ.
        all_have_it = all(worker.gather([has_bf16(worker.device)]))
        choose_bf16(all_have_it if run.deepspeed.bf16 is None else run.deepspeed.bf16)
        return worker

    def rows(self, name: str) -> list[Row]:
        return self.table(name).to_pylist()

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
        wait_for_all()
        parts: list[Any] = [None] * self.count
        dist.all_gather_object(parts, list(items))
        return [item for part in parts for item in part]

    def total(self, value: float, in_step: bool = False) -> float:
        """The sum over the workers. `in_step` saves a meeting where they arrive together."""
        if self.count == 1:
            return value
        if not in_step:
            wait_for_all()
        tensor = torch.tensor(value, dtype=torch.float64, device=self.device)
        dist.all_reduce(tensor)
        return tensor.item()

    def on_first(self, action: Callable[[], object]) -> None:
        """One worker acts, after all have arrived and before any goes on."""
        wait_for_all()
        if self.is_first:
            action()
        wait_for_all()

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
            self.reporter.post(name=name, done=done, total=total, **figures)

    def reach(self, milestone: str, score: float) -> None:
        """Report a validation score, at which a search may stop the run. All workers call this."""
        if not all(self.gather([not self.is_first or self.reporter.goes_on(milestone, score)])):
            raise Stopped

    def say(self, message: str, level: int = logging.INFO) -> None:
        if self.is_first:
            self.reporter.post(message=message, level=level)


# What every worker of a run calls.
TrainFunction = Callable[[Worker], None]
