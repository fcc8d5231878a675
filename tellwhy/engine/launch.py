"""Starting one Ray Train worker group, with the rows sharded over it by Ray Data."""

import pickle
import uuid
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import ray.data
from ray.train import DataConfig, FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
from ray.train.torch import TorchTrainer

from tellwhy.config.common import Run
from tellwhy.engine import events, sharding
from tellwhy.engine.cluster import Layout
from tellwhy.engine.rendezvous import NodeBoundTorch
from tellwhy.engine.run_folder import RunFolder
from tellwhy.errors import WorkerError, last_line

if TYPE_CHECKING:
    from tellwhy.engine.worker import Worker


class _ByLane(DataConfig):
    def __init__(self, sizes: Mapping[str, tuple[int, int]]) -> None:
        super().__init__()
        self._sizes = sizes

    def configure(
        self, datasets: dict[str, Any], world_size: int, *_: Any, **__: Any
    ) -> list[dict[str, Any]]:
        shards: list[dict[str, Any]] = [{} for _ in range(world_size)]
        for name, dataset in datasets.items():
            cuts = sharding.boundaries(*self._sizes[name], world_size)
            parts = dataset.split_at_indices(cuts) if cuts else [dataset]
            for shard, part in zip(shards, parts, strict=True):
                shard[name] = part.iterator()
        return shards


def launch(
    work: "Callable[[Worker], None]",
    tables: Mapping[str, tuple[pa.Table, int]],
    run: Run,
    layout: Layout,
    folder: RunFolder,
) -> None:
    """Run `work` on every worker. `tables` holds each set of rows, with its number of lanes."""
    trainer = TorchTrainer(
        _work_on_this_worker,
        # As bytes, so that Ray's controller need not import transformers to pass it along.
        train_loop_config={"job": pickle.dumps((work, run, layout, folder))},
        datasets={
            name: ray.data.from_arrow(sharding.deal(table, lanes, run.seed))
            for name, (table, lanes) in tables.items()
        },
        dataset_config=_ByLane(
            {name: (table.num_rows, lanes) for name, (table, lanes) in tables.items()}
        ),
        scaling_config=ScalingConfig(num_workers=layout.workers, use_gpu=layout.use_gpu),
        torch_config=NodeBoundTorch(backend="nccl" if layout.use_gpu else "gloo"),
        run_config=RunConfig(
            # We resume from our own checkpoints, so Ray must never take this for an earlier run.
            name=uuid.uuid4().hex,
            storage_path=str(folder.work / "ray"),
            failure_config=FailureConfig(max_failures=1),
        ),
    )
    try:
        with events.follow(folder.events):
            trainer.fit()
    except TrainingFailedError as error:
        report = folder.path / "error.log"
        report.write_text(str(error), encoding="utf-8")
        raise WorkerError(
            f"Training failed: {last_line(error)}\n"
            f"The details are in {report}. Run the same command again to resume."
        ) from None


def _work_on_this_worker(config: dict[str, bytes]) -> None:
    from tellwhy.engine.worker import Worker

    work, run, layout, folder = pickle.loads(config["job"])
    work(Worker.of_ray_train(run, layout, folder))
