"""ELV-EST's Algorithm 1, as every worker runs it."""

from tellwhy.engine.parts import Part
from tellwhy.engine.worker import Worker
from tellwhy.pipelines.elv.finishing import finish
from tellwhy.pipelines.elv.history import History
from tellwhy.pipelines.elv.pool import Accepted
from tellwhy.pipelines.elv.rounds import PreparedRun, Steps


def self_train(prepared: PreparedRun, worker: Worker) -> None:
    first_rounds = prepared.for_first_rounds()
    steps, history = Steps(first_rounds, worker), History(first_rounds, worker)
    settings = prepared.run.self_training
    model = steps.train(0, [], start=None)  # with no labelled rows, the task's own evidence
    history.add(model)
    pseudo_labelled: list[Part] = []
    for number in range(1, settings.rounds + 1) if prepared.pool else ():
        history.report_to_tuner()
        if settings.relabel:
            pseudo_labelled = []
        accepted = steps.accept(number, by=model, earlier=pseudo_labelled)
        if history.cannot_learn_from(accepted, number):
            break
        pseudo_labelled = pseudo_labelled + accepted.parts
        model = steps.train(number, pseudo_labelled, start=model)
        history.add(model, accepted)
        if history.should_stop():
            break
    quick = None
    if first_rounds is not prepared and not history.has_collapsed:
        steps, quick, number = Steps(prepared, worker), history.kept, len(history.rounds)
        accepted = Accepted([], [], {})
        if prepared.pool:
            accepted = steps.accept(number, by=quick, earlier=[])
        worker.say(f"Round {number} fine-tunes, with {accepted.num_rows:,} rows from the pool.")
        history.add(steps.train(number, accepted.parts, start=quick), accepted)
    finish(steps, history, quick)


def train_first_round(prepared: PreparedRun, worker: Worker) -> None:
    """Trains round 0 alone, for the trials of a search to share."""
    Steps(prepared.for_first_rounds(), worker).train(0, [], start=None)
