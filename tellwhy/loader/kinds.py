"""The one place where a model's kind is chosen: by a saved manifest, or by a task and its rows.

A kind is imported only once it is chosen, as some of them take seconds to import.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.config.quexent import Form
from tellwhy.data.storage.hub import split_revision
from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import Task, load_task
from tellwhy.errors import TellwhyError
from tellwhy.explanations import settling
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.table.profile import TableProfile
from tellwhy.explanations.table.sampling import Batches
from tellwhy.migrations.manifests import migrated
from tellwhy.models.model import Fitter, Model
from tellwhy.models.nli.descriptions import DescriptionModel
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.rules.model import RuleModel
from tellwhy.models.saved import MANIFEST, read_manifest, require_files
from tellwhy.models.succession import current
from tellwhy.models.text.plan import NEEDS_FITTING, is_described, plan_for_labelling

logger = logging.getLogger(__name__)

Manifest = dict[str, Any]


@dataclass(frozen=True)
class Untrained:
    """Fits a task with pretrained models alone."""

    encoder: LazyEncoder
    is_chosen: bool = False  # by the user, so that it reads texts too

    def needs_rows(self, task: Task) -> str | None:
        return NEEDS_FITTING if is_described(task) else settling.needs_rows(task)

    def fit(self, task: Task, batches: Batches) -> Model:
        if plan := plan_for_labelling(task, batches):
            from tellwhy.models.text.fitter import TextFitter

            return TextFitter(self.encoder.name if self.is_chosen else None).fit(
                task, batches, plan
            )
        if not task.explanations:
            return DescriptionModel(task, self.encoder.for_task(task))
        return RuleModel(settling.fit_rulebook(task, batches), self.encoder.for_task(task))


def untrained(encoder: LazyEncoder, reading: str | None, is_chosen: bool) -> Fitter:
    if reading != "neural":
        return Untrained(encoder, is_chosen)
    from tellwhy.models.quexent.model import QuexentWeights

    return QuexentWeights(Form(reading="neural"), encoder, nli="prose")


class Saved(NamedTuple):
    """What a model's folder gives."""

    task: Task | None  # none if it was trained on many
    model: Model | None  # for that task, unless it has to be fitted first
    fitter: Fitter | None  # none if training has tied it to its task


def manifest_of(folder: Place) -> Manifest:
    """A saved model's manifest, in today's format."""
    return migrated(folder, read_manifest(folder))


def open_saved(folder: Place, reading: str | None = None) -> Saved:
    """`reading` overrides how a model for tables reads explanations."""
    try:
        manifest = manifest_of(folder := current(folder))
        require_files(folder, manifest.get("files", []))
        return _OPENERS[manifest["method"]](folder, manifest, reading)
    except (KeyError, TypeError, ValueError, IndexError, AttributeError):
        raise TellwhyError(
            f"{folder / MANIFEST} is damaged. Restore it, or train into a new folder."
        ) from None


def _rules(folder: Place, manifest: Manifest, reading: str | None) -> Saved:
    task, encoder = load_task(manifest["task"]), LazyEncoder.from_manifest(folder, manifest)
    model: Model | None = None
    if reading != "neural" and manifest["rulebook"]:
        model = RuleModel(Rulebook.from_json(manifest["rulebook"], task), encoder.for_task(task))
    elif not task.explanations:
        model = DescriptionModel(task, encoder.for_task(task))
    is_chosen = split_revision(encoder.name)[0] != DEFAULT_NLI_MODEL
    return Saved(task, model, untrained(encoder, reading, is_chosen))


def _quexent(folder: Place, manifest: Manifest, reading: str | None) -> Saved:
    from tellwhy.models.quexent.model import QuexentWeights
    from tellwhy.models.quexent.table_task import TableTask, on_scale

    weights, stored = QuexentWeights.from_manifest(folder, manifest), manifest["rulebook"]
    if reading and reading != weights.form.reading:
        form = weights.form.model_copy(update={"reading": reading})
        weights, stored = replace(weights, form=form), None
    if not manifest["task"]:
        return Saved(None, None, weights)
    task, model = load_task(manifest["task"]), None
    if stored:
        model = weights.model_of(task, Rulebook.from_json(stored, on_scale(task, weights.form)))
    elif weights.form.entails and not task.explanations:
        model = weights.fit(task, tuple)
    elif manifest["profile"]:
        profile = TableProfile.from_json(manifest["profile"])
        model = weights.model_of(
            task, TableTask.read(task, profile, weights.form, weights.nli).rulebook
        )
    return Saved(task, model, weights)


def _text(folder: Place, manifest: Manifest, reading: str | None) -> Saved:
    from tellwhy.migrations.format3_evidence import with_sources
    from tellwhy.migrations.format4_entailment import with_entailment
    from tellwhy.models.text.fitter import TextFitter
    from tellwhy.models.text.model import TextModel, frozen_models

    model = TextModel.from_manifest(folder, manifest)
    embeddings, nli = frozen_models(folder, manifest)
    if model.evidence and (old := manifest["evidence"].get("format 3")):
        model = replace(model, evidence=with_sources(model.evidence, folder, old, embeddings))
    if model.evidence and manifest["evidence"].get("format 4 entailment"):
        model = replace(model, evidence=with_entailment(model.evidence, folder))
    if not manifest["trained"]:
        return Saved(model.task, model, TextFitter(nli.name))
    from tellwhy.models.elv.trained import TrainedElv

    trained = TrainedElv.from_manifest(folder, manifest, model)
    return Saved(model.task, replace(model, trained=trained), None)


def _student(folder: Place, manifest: Manifest, reading: str | None) -> Saved:
    from tellwhy.migrations.format1_student import PairInput
    from tellwhy.models.student.model import Student
    from tellwhy.models.student.text import TextStudent

    if lost := manifest.get("lost"):
        logger.warning("The student in %s has lost %s.", folder, ", ".join(map(repr, lost)))
    if "reader" in manifest:
        of_text = TextStudent.from_manifest(folder, manifest)
        return Saved(of_text.task, of_text, None)
    student = Student.from_manifest(folder, manifest)
    if manifest.get("pooling") == "sides":
        student = replace(student, input=PairInput(**vars(student.input)))
    return Saved(student.task, student, None)


# By a manifest's `method`.
_OPENERS: dict[str, Callable[[Place, Manifest, str | None], Saved]] = {
    "rules": _rules,
    "quexent": _quexent,
    **dict.fromkeys(("text", "elv", "elv-est"), _text),
    "student": _student,
}
