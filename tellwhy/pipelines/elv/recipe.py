"""Filling in the settings that a run leaves open, from its recipe, its task and its rows."""

import logging
from collections import Counter

from tellwhy.config import recipes
from tellwhy.config.common import ZERO_SHOT
from tellwhy.config.elv import ElvRun, Predictor
from tellwhy.config.recipes import with_defaults
from tellwhy.engine.launch import will_train_on_gpu
from tellwhy.errors import TellwhyError
from tellwhy.models.text.language import ENGLISH
from tellwhy.models.text.plan import Plan
from tellwhy.pipelines.elv.inputs import Inputs

logger = logging.getLogger(__name__)

_ROWS_TO_SPARE = 1000  # from which a fifth is enough to calibrate on, and is not missed


def with_recipe(run: ElvRun, inputs: Inputs, is_search: bool) -> ElvRun:
    task, has_rows = inputs.task, bool(len(inputs.labelled))
    if "recipe" not in run.model_fields_set:
        run = run.model_copy(update={"recipe": _default_recipe(run)})
    if run.recipe == "paper":
        run = with_defaults(run, recipes.PAPER)
    if run.recipe == "thorough":
        run = _with_thorough_defaults(run, inputs.plan)
    suits_linear = inputs.plan.is_plain or _has_few_relations(inputs)
    form = "linear" if suits_linear and not _fine_tunes(run, is_search) else "stacked"
    chosen = {"predictor": {"form": form}, "retrieval": {"model": inputs.plan.embeddings}}
    own = {key: value for key in ("max_length", "nli_labels") if (value := getattr(task, key))}
    run = with_defaults(run, chosen | own)
    if run.predictor.form == "linear":
        run = with_defaults(run, recipes.LINEAR)
    has_linear_rounds = run.predictor.form == "linear" or starts_quick(run, inputs.plan.is_plain)
    if inputs.plan.is_plain and not (run.predictor.form == "paper" and has_rows):
        if not (inputs.plan.suits_the_reader or "nli_model" in run.predictor.model_fields_set):
            run = with_defaults(run, {"predictor": {"entailment": False}})
        run = with_defaults(run, {"predictor": {"nli_model": ZERO_SHOT}})
    if has_linear_rounds or not (has_rows or run.predictor.form == "paper"):
        run = with_defaults(run, recipes.BY_SHARE_OF_TAGS if task.multi_label else recipes.BY_SHARE)
    if run.hold_out is None:
        spares = has_rows if is_search else inputs.rows_from_files >= _ROWS_TO_SPARE
        run = run.model_copy(update={"hold_out": spares and not run.validation})
    if is_search and not (run.validation or (run.hold_out and has_rows)):
        raise TellwhyError(
            "A search needs labelled rows to score its trials. Give 'validation', or a 'teacher'."
        )
    if run.generator.train and (task.multi_label or not run.explanations.use):
        raise TellwhyError("generator.train needs explanations, and one label a row.")
    return run


def _has_few_relations(inputs: Inputs) -> bool:
    """Few rows give an encoder too few steps, and the words between two entities say most.

    Answers are not counted, so that a model keeps its form as they come in.
    """
    if not 0 < inputs.rows_from_files < _ROWS_TO_SPARE:
        return False
    texts = inputs.plan.reader.read(inputs.labelled.slice(0, inputs.rows_from_files), Counter())
    return 2 * sum(len(text.anchors) > 1 for text in texts) > len(texts)


def _default_recipe(run: ElvRun) -> str:
    if run.predictor.form != "stacked" or not will_train_on_gpu(run):
        return "quick"
    logger.info("For training on a GPU, the recipe is 'thorough'. 'recipe: quick' is faster.")
    return "thorough"


def _with_thorough_defaults(run: ElvRun, plan: Plan) -> ElvRun:
    if plan.language != ENGLISH:
        run = with_defaults(run, recipes.THOROUGH_IN_OTHER_LANGUAGES)
    run = with_defaults(run, recipes.BASE_ENCODER)
    if not plan.is_plain or run.predictor.form == "linear":
        return run
    # No step would reach more rows than these, so no more of the pool is read.
    training = run.predictor.training
    steps = training.steps or training.max_steps
    run = with_defaults(run, {"self_training": {"cap": steps and steps * training.batch_size}})
    return with_defaults(run, recipes.THOROUGH)


def starts_quick(run: ElvRun, is_plain: bool) -> bool:
    """Whether a linear model is trained first, to label any pool and to vote beside the encoder."""
    fine_tunes = run.predictor.form != "linear"
    return run.recipe == "thorough" and is_plain and fine_tunes


def as_quick(run: ElvRun) -> ElvRun:
    """Returns the settings of the linear rounds that `thorough` starts with."""
    predictor = run.predictor.model_copy(update={"form": "linear"})
    most = recipes.BY_SHARE["self_training"]["cap"]
    own = {"soft": False, "threshold": 0.0, "cap": min(run.self_training.cap or most, most)}
    rounds = run.self_training.model_copy(update=own)
    return run.model_copy(update={"predictor": predictor, "self_training": rounds})


def describe_recipe(run: ElvRun) -> str:
    learner = {
        "linear": "trains a linear model on frozen embeddings",
        "stacked": f"fine-tunes {run.predictor.model}",
        "paper": f"fine-tunes {run.predictor.model}, in the paper's form",
    }
    steps = run.predictor_training.max_steps
    budget = f", for at most {steps:,} steps" if steps else ""
    return f"The recipe is '{run.recipe}'. It {learner[run.predictor.form]}{budget}."


def _fine_tunes(run: ElvRun, is_search: bool) -> bool:
    """Whether the run sets or searches what only a fine-tuned predictor has."""
    searched, default = run.tune.space if is_search and run.tune.space else {}, Predictor()
    if isinstance(searched, str) or any(key.startswith("predictor.") for key in searched):
        return True
    own = {"model", "training"}
    return run.predictor.model_dump(include=own) != default.model_dump(include=own)
