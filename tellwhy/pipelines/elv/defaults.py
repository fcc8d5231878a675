"""The settings that a run leaves open, and that depend on its task and rows."""

from collections.abc import Mapping
from typing import Any, TypeVar

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.config.elv import ElvRun
from tellwhy.data.io.yaml_files import Settings
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.elv.inputs import Inputs

Some = TypeVar("Some", bound=Settings)

_ROWS_TO_SPARE = 1000  # from which a fifth is enough to calibrate on, and is not missed
# Where rows are cheap to train on, or are all there is, each round chooses most of the pool anew.
_BY_SHARE = {
    "threshold": 0.0,
    "share": 0.8,
    "relabel": True,
    "rounds": 5,
    "cap": 50_000,
    "soft": False,
}
_OF_TAGS = {"share": 1.0, "rounds": 2}  # the surest rows would be those with no tag


def settled(run: ElvRun, inputs: Inputs, started: Mapping[str, Any], is_search: bool) -> ElvRun:
    """`started` is the identity of the run that the folder holds, whose choices stand."""
    task, has_rows = inputs.task, bool(len(inputs.labelled))
    searched = run.tune.space if is_search and run.tune.space else {}
    asks_to_fine_tune = {"model", "training"} & run.predictor.model_fields_set or (
        isinstance(searched, str) or any(key.startswith("predictor.") for key in searched)
    )
    form = "linear" if inputs.is_plain and not asks_to_fine_tune else "stacked"
    predictor = _unless_set(run.predictor, form=started.get("predictor", {}).get("form", form))
    holds_out = (
        not run.validation and has_rows and (is_search or len(inputs.labelled) >= _ROWS_TO_SPARE)
    )
    changes: dict[str, Any] = {"predictor": predictor}
    if run.hold_out is None:
        # Until the key existed, rows were always held out.
        changes["hold_out"] = started.get("hold_out", not run.validation) if started else holds_out
    if predictor.form == "linear":
        changes["predictor"] = _unless_set(predictor, nli_model=DEFAULT_NLI_MODEL)
        changes["em"] = _unless_set(run.em, iterations=1)
    if predictor.form == "linear" or not (has_rows or predictor.form == "paper"):
        defaults = _BY_SHARE | (_OF_TAGS if task.multi_label else {})
        changes["self_training"] = _unless_set(run.self_training, **defaults)
    if task.embeddings:
        changes["retrieval"] = _unless_set(run.retrieval, model=task.embeddings)
    own = {key: value for key in ("max_length", "nli_labels") if (value := getattr(task, key))}
    run = _unless_set(run.model_copy(update=changes), **own)
    if is_search and not (run.validation or (run.hold_out and has_rows)):
        raise TellwhyError("A search needs labelled rows to score its trials. Give 'validation'.")
    if run.generator.train and (task.multi_label or not run.explanations.use):
        raise TellwhyError("generator.train needs explanations, and one label a row.")
    return run


def _unless_set(settings: Some, **defaults: Any) -> Some:
    unset = {key: value for key, value in defaults.items() if key not in settings.model_fields_set}
    return settings.model_copy(update=unset)
