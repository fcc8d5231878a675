"""The space that a run is searched over, checked before any trial starts."""

from functools import reduce
from pathlib import Path
from typing import Any

from tellwhy import tune_spaces
from tellwhy.config.common import Tune
from tellwhy.config.elv import ElvRun
from tellwhy.config.loading import load_run
from tellwhy.config.quexent import QuexentRun
from tellwhy.config.spaces import Space
from tellwhy.data.io.yaml_files import read_mapping, validate
from tellwhy.errors import TellwhyError
from tellwhy.pipelines.running import NO_PART_OF_IDENTITY, Job


def as_written(run: QuexentRun | ElvRun) -> dict[str, Any]:
    """The run file's content, with absolute paths and without the search's own keys."""
    return run.model_dump(mode="json", exclude_unset=True, exclude={"tune"})


def space_of(run: QuexentRun | ElvRun, job: Job | None = None) -> Space:
    """A default space loses the keys that would change nothing. The `job` shows more of those."""
    space = run.tune.space
    if not isinstance(space, dict):
        path = Path(space or Path(tune_spaces.__file__).with_name(f"{_default_space(run)}.yaml"))
        space = validate(Tune, {"space": read_mapping(path)}, str(path)).space
        assert isinstance(space, dict)
        if not run.tune.space:
            space = {key: space[key] for key in space if _has_effect(key, run, job)}
    if not space:
        raise TellwhyError("tune.space is empty. Give it a key, or leave it out.")
    for key, values in space.items():
        if key.partition(".")[0] in (*NO_PART_OF_IDENTITY, "method", "teacher"):
            raise TellwhyError(f"tune.space: '{key}' cannot be searched. Set it in the run.")
        if values == []:
            raise TellwhyError(f"tune.space: '{key}' has no values. Give a list or a range.")
        for value in values if isinstance(values, list) else (values.low, values.high):
            try:
                load_run(as_written(run), {key: value})
            except TellwhyError as error:
                raise TellwhyError(f"tune.space sets {key}={value} in {error}") from None
    return space


def own_settings(run: QuexentRun | ElvRun, space: Space) -> dict[str, Any] | None:
    """The run's values of the space's keys, if they all lie in it."""

    def child(parent: Any, name: str) -> Any:
        return parent[int(name)] if isinstance(parent, list) else (parent or {}).get(name)

    own = {key: reduce(child, key.split("."), run.model_dump()) for key in space}
    return own if all(own[key] in values for key, values in space.items()) else None


def _default_space(run: QuexentRun | ElvRun) -> str:
    if isinstance(run, ElvRun) and run.predictor.form == "linear":
        return "linear"
    return "thorough" if isinstance(run, ElvRun) and run.recipe == "thorough" else run.method


def _has_effect(key: str, run: QuexentRun | ElvRun, job: Job | None) -> bool:
    if isinstance(run, QuexentRun):
        return _has_effect_on_quexent(key, run, job)
    if key.startswith("self_training."):
        return run.method == "elv-est"
    if key.startswith("generator.") and job:
        return run.generator.model in job.models
    return run.explanations.use or not key.startswith(("generator.", "retrieval."))


def _has_effect_on_quexent(key: str, run: QuexentRun, job: Job | None) -> bool:
    section, _, name = key.partition(".")
    if section == "quantifiers":
        values = run.quantifiers.values if run.variant == "quexent" else "fixed"
        if name == "ranking_weight":
            return values == "ordinal"
        # The weights of exact rules are learnt at the quantifiers' rate too.
        return values != "fixed" or (run.form.is_exact and run.aggregation == "attention")
    if not run.task and all(name in stage.training.model_fields_set for stage in run.stages):
        return False
    if name == "learning_rate" and job:
        from tellwhy.pipelines.quexent.job import QuexentJob

        return not isinstance(job, QuexentJob) or any(task.width for task in job.curriculum.tasks)
    return True
