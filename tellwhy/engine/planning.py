"""Fitting workers to the cluster. Ray waits for ever for what it lacks, so we look first."""

import logging
from dataclasses import dataclass, replace

from tellwhy.engine.autoscaling import grow_to
from tellwhy.engine.nodes import alive, gpu_count
from tellwhy.errors import TellwhyError
from tellwhy.machine import cores

logger = logging.getLogger(__name__)

_CPUS_WORTH_A_TRIAL = 4


@dataclass(frozen=True)
class Layout:
    """How many workers there are, and what each one gets."""

    workers: int
    threads: int
    use_gpu: bool
    cpus: int = 1  # Ray's slots
    gpu_share: float = 1
    in_process: bool = False  # one worker, which is this process: Ray need not be running

    def __str__(self) -> str:
        each = "a GPU" if self.use_gpu else f"{self.threads} CPU thread{'s' * (self.threads > 1)}"
        return f"{self.workers} workers, each with {each}" if self.workers > 1 else each

    def sharing_gpus(self, actors: int) -> "Layout":
        """Returns a layout for inference, in which that many actors share each GPU."""
        if not self.use_gpu:
            return self
        threads = max(1, self.threads // actors)
        return replace(self, workers=self.workers * actors, threads=threads, gpu_share=1 / actors)


@dataclass(frozen=True)
class Cluster:
    private: bool  # started by us: it has spare slots, so its CPUs are not the machine's cores

    def for_training(
        self, workers: int | None, gpus: int | None, batch_size: int | None = None
    ) -> Layout:
        """By default one worker for each GPU, or else each node, up to one for each batch row."""
        if gpus and workers and gpus != workers:
            raise TellwhyError(
                f"workers={workers} and gpus={gpus} differ, but each worker takes one GPU. "
                "Set only one of them."
            )
        if gpus != 0:
            grow_to(gpus or workers or 1)
        present = gpu_count()
        require_gpus(gpus, present, "the cluster")
        if use_gpu := bool(present if gpus is None else gpus):
            workers = workers or gpus or min(present, batch_size or present)
            if workers > present:
                raise TellwhyError(
                    f"workers={workers} needs as many GPUs, and there are {present}. "
                    "Lower it, or set gpus=0 to train on CPUs."
                )
        elif not workers and batch_size:
            workers = min(len(self._slots(use_gpu)), batch_size)
        if batch_size and workers and workers > batch_size:
            logger.warning(
                "A batch has %d rows, so only that many of the %d workers get rows to train on. "
                "Raise batch_size, or use fewer workers.",
                batch_size,
                workers,
            )
        return self._spread(workers, use_gpu)

    def for_labelling(self, workers: int | None, gpus: int | None) -> Layout:
        """By default on every GPU that is there. More workers than GPUs share them."""
        if gpus and workers and workers < gpus:
            raise TellwhyError(
                f"workers={workers} would leave some of the {gpus} GPUs idle. Set only one of them."
            )
        if gpus != 0:
            grow_to(gpus or 1)
        require_gpus(gpus, present := gpu_count(), "the cluster")
        gpus = present if gpus is None else gpus
        layout = self._spread(workers or gpus, bool(gpus))
        return replace(layout, gpu_share=1 / -(-layout.workers // gpus)) if gpus else layout

    def for_trials(
        self, workers: int | None, gpus: int | None, most: int, wanted: int | None
    ) -> tuple[Layout, int]:
        """Each trial's layout, and how many run at once: no more than can all be placed."""
        each = self.for_training(workers or gpus or 1, gpus)
        if each.use_gpu and wanted:
            grow_to(each.workers, times=min(wanted, most))
        slots = self._slots(each.use_gpu)
        room = min(sum(slots), gpu_count()) if each.use_gpu else sum(slots)
        if wanted is None and not each.use_gpu:
            wanted = sum(max(1, count // _CPUS_WORTH_A_TRIAL) for count in slots) // each.workers
        together = max(1, min(room // each.workers, wanted or room, most))
        everyone = self._spread(together * each.workers, each.use_gpu)
        return replace(everyone, workers=each.workers), together

    def _slots(self, use_gpu: bool) -> list[int]:
        resources = [node["Resources"] for node in alive()]
        return [int(r["CPU"]) for r in resources if r.get("CPU") and (r.get("GPU") or not use_gpu)]

    def _spread(self, workers: int | None, use_gpu: bool) -> Layout:
        slots = self._slots(use_gpu)
        workers = workers or len(slots) or 1
        if workers > sum(slots):
            raise TellwhyError(
                f"workers={workers} needs as many CPUs, and the cluster has {sum(slots)}. Lower it."
            )
        per_node = -(-workers // len(slots))
        threads = max(1, (cores() if self.private else min(slots)) // per_node)
        # Reserving its threads keeps others off a worker's cores; one is left for Ray Data.
        return Layout(workers, threads, use_gpu, 1 if self.private or use_gpu else threads - 1 or 1)


def require_gpus(wanted: int | None, present: int, place: str) -> None:
    if wanted and wanted > present:
        raise TellwhyError(
            f"gpus={wanted}, but {place} has {present} GPUs. Lower it, or leave it out."
        )
