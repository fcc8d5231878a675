"""One round on the workers: explain the newly labelled rows, bank them, run EM, keep the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch

from tellwhy.config.elv import ElvRun
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task
from tellwhy.engine.sharding import Row
from tellwhy.engine.worker import Worker
from tellwhy.models.elv.calibration import Calibration
from tellwhy.models.elv.network import Elv, ElvForm, entry_for, gpu_of, vectors_of
from tellwhy.models.elv.predictor import Predictor
from tellwhy.pipelines.elv.em import Em
from tellwhy.retrieval.bank import Bank
from tellwhy.retrieval.index import VectorIndex


@dataclass(frozen=True)
class Round:
    """Round 0 is ELV on the user's rows; each later one adds rows from the pool."""

    number: int
    folder: Place

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()

    @cached_property
    def result(self) -> dict[str, Any]:
        """`content` for `Elv.load`, the `iterations`, the best `score`, and new `explanations`."""
        return (self.folder / "result.json").read_json()


def train_round(
    run: ElvRun, task: Task, current: Round, earlier: Round | None, worker: Worker
) -> None:
    number = current.number
    torch.manual_seed(run.seed)
    rows, validation = worker.rows("train"), worker.rows("validation")
    if earlier:
        elv = Elv.load(earlier.folder, task, earlier.result["content"], worker.device)
    else:
        elv = _untrained(run, task, worker, rows)
    prefix = f"round {number}, " if number else ""
    joining = [row for row in rows if row["_round"] == number]
    written = {}
    if elv.bank is not None:
        if number:
            written = worker.once(
                f"{prefix}explanations", partial(_write, worker, elv, joining, prefix)
            )
            for row in joining:
                row["_explanation"] = written[str(row["_number"])]
        _add_to_bank(worker, elv.bank, [row for row in joining if row["_explanation"]])

    em = Em(worker, run, elv, rows, validation)
    if not number and elv.bank is not None:
        em.initialise()
    history = em.iterate(prefix, run.self_training.iterations if number else run.em.iterations)

    def save() -> None:
        with current.folder.writing() as folder:
            content = elv.save(folder)
        result = {
            "content": content,
            "iterations": history,
            "score": max(iteration["score"] for iteration in history),
            "explanations": written,
        }
        (current.folder / "result.json").write_json(result)

    worker.on_first(save)


def _untrained(run: ElvRun, task: Task, worker: Worker, rows: Sequence[Row]) -> Elv:
    form = ElvForm(
        paper=run.predictor.form == "paper",
        neighbours=run.retrieval.neighbours if run.explanations.use else 0,
        max_new_tokens=run.generator.max_new_tokens,
        grounded=run.generator.grounded,
    )
    predictor = Predictor(run.predictor.model, len(task.classes), form.paper).to(worker.device)
    bank = None
    if run.explanations.use:
        width, *_ = worker.gather([len(row["vector"]) for row in rows[:1]])
        bank = Bank(VectorIndex(width, gpu_of(worker.device)))
    calibration = Calibration.unfitted([True] * len(task.classes))
    return Elv(task, form, predictor, calibration, bank, run.generator.model)


def _write(worker: Worker, elv: Elv, rows: Sequence[Row], prefix: str) -> dict[str, str]:
    report = partial(worker.progress, f"{prefix}explaining the new rows")
    texts = elv.write(rows, [row["_label"] for row in rows], report)
    numbered = [(str(row["_number"]), text) for row, text in zip(rows, texts, strict=True)]
    return dict(worker.gather(numbered))


def _add_to_bank(worker: Worker, bank: Bank, rows: Sequence[Row]) -> None:
    """Every worker keeps the whole bank. The rows were embedded once, before the first round."""
    everyone = sorted(worker.gather(rows), key=lambda row: row["_number"])
    entries = [
        entry_for(row, row["_explanation"], row["_label"], row["_round"]) for row in everyone
    ]
    bank.add(entries, vectors_of(everyone))
