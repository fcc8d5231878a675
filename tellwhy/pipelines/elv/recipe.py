"""Filling in the settings that a run leaves open, from its recipe, its task and its rows."""

from collections.abc import Mapping
from typing import Any

from tellwhy.config import recipes
from tellwhy.config.elv import ElvRun, Predictor
from tellwhy.config.recipes import with_defaults
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.elv.inputs import Inputs

_ROWS_TO_SPARE = 1000  # from which a fifth is enough to calibrate on, and is not missed


def with_recipe(run: ElvRun, inputs: Inputs, started: Mapping[str, Any], is_search: bool) -> ElvRun:
    """`started` is the identity of the run that the folder holds, whose choices stand."""
    task, has_rows = inputs.task, bool(len(inputs.labelled))
    if run.recipe == "paper":
        run = with_defaults(run, recipes.PAPER)
    form = "linear" if inputs.plan.is_plain and not _fine_tunes(run, is_search) else "stacked"
    chosen = {"predictor": {"form": form}, "retrieval": {"model": inputs.plan.embeddings}}
    if started:  # by what was the rule when it began
        chosen = {
            "predictor": {"form": started["predictor"]["form"]},
            "retrieval": {"model": task.embeddings or started["retrieval"]["model"]},
            "self_training": {"rounds": started["self_training"]["rounds"]},
        }
    own = {key: value for key in ("max_length", "nli_labels") if (value := getattr(task, key))}
    run = with_defaults(run, chosen | own)
    if run.predictor.form == "linear":
        run = with_defaults(run, recipes.LINEAR)
    if run.predictor.form == "linear" or not (has_rows or run.predictor.form == "paper"):
        run = with_defaults(run, recipes.BY_SHARE_OF_TAGS if task.multi_label else recipes.BY_SHARE)
    if run.hold_out is None:
        spares = has_rows if is_search else inputs.rows_from_files >= _ROWS_TO_SPARE
        # Until the key existed, rows were always held out.
        holds_out = started.get("hold_out", True) if started else spares
        run = run.model_copy(update={"hold_out": holds_out and not run.validation})
    if is_search and not (run.validation or (run.hold_out and has_rows)):
        raise TellwhyError(
            "A search needs labelled rows to score its trials. Give 'validation', or a 'teacher'."
        )
    if run.generator.train and (task.multi_label or not run.explanations.use):
        raise TellwhyError("generator.train needs explanations, and one label a row.")
    return run


def describe_recipe(run: ElvRun) -> str:
    learner = {
        "linear": "trains a linear model on frozen embeddings",
        "stacked": f"fine-tunes {run.predictor.model}",
        "paper": f"fine-tunes {run.predictor.model}, in the paper's form",
    }
    return f"The recipe is '{run.recipe}'. It {learner[run.predictor.form]}."


def _fine_tunes(run: ElvRun, is_search: bool) -> bool:
    """Whether the run sets or searches what only a fine-tuned predictor has."""
    searched, default = run.tune.space if is_search and run.tune.space else {}, Predictor()
    if isinstance(searched, str) or any(key.startswith("predictor.") for key in searched):
        return True
    own = {"model", "training"}
    return run.predictor.model_dump(include=own) != default.model_dump(include=own)
