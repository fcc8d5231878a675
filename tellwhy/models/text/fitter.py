"""Fitting a task on unlabelled texts, with no training run."""

import logging
from dataclasses import dataclass

from tellwhy.config.common import DEFAULT_NLI_MODEL
from tellwhy.data.storage.hub import split_revision
from tellwhy.data.storage.places import is_folder
from tellwhy.data.task.definition import Task
from tellwhy.data.task.targets import without_target
from tellwhy.explanations.table.sampling import Batches
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import RememberingEncoder
from tellwhy.models.text import plan as planning
from tellwhy.models.text.evidence.entailment import NLI_MAX_LENGTH
from tellwhy.models.text.evidence.fitting import (
    NLI_WORDS_TO_FIT,
    fit_combiner,
    fit_evidence,
    sample_size,
)
from tellwhy.models.text.language import ENGLISH
from tellwhy.models.text.model import TextModel
from tellwhy.models.text.passages import WINDOW
from tellwhy.models.text.plan import Plan
from tellwhy.models.text.statements import name_unspoken, unspoken_labels

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextFitter:
    nli_model: str

    def needs_rows(self, task: Task) -> str:
        return planning.NEEDS_FITTING

    def fit(self, task: Task, batches: Batches, plan: Plan | None = None) -> TextModel:
        nli_model = self.nli_model
        plan = plan or planning.plan_for_training(task, next(iter(batches())), "The input")
        rules = TextRules.fit(task, batches)
        nli = RememberingEncoder(nli_model, NLI_MAX_LENGTH, task.nli_labels)
        by_meaning = planning.is_described(task) or planning.has_telling_names(task)
        if by_meaning and (unspoken := unspoken_labels(rules)):
            logger.warning("%s", name_unspoken(unspoken))
        embeddings = _embeddings(plan, nli_model) if by_meaning else None
        is_default = split_revision(nli_model)[0] == DEFAULT_NLI_MODEL
        can_read = plan.language == ENGLISH or not is_default or not embeddings
        features = (without_target(batch, task) for batch in batches())
        sample = plan.reader.distinct_sample(features, sample_size(task))
        window, words = task.max_length or WINDOW, NLI_WORDS_TO_FIT * (by_meaning and can_read)
        evidence, batch = fit_evidence(plan.reader, rules, sample, window, embeddings, nli, words)
        plan.show(evidence.descriptions, embeddings)
        columns = list(dict.fromkeys([*plan.reader.columns_in(sample.schema), *rules.columns]))
        taken = ["Each text's scores are measured against these rows."] * bool(batch)
        return TextModel(task, columns, *fit_combiner(evidence, batch), taken_from_rows=taken)


def _embeddings(plan: Plan, nli_model: str) -> str | None:
    """Whoever gives an NLI model's folder may have no way to download another model."""
    stated = plan.reader.task.embeddings
    if stated is False or not plan.is_plain or (stated is None and is_folder(nli_model)):
        return None
    return plan.embeddings
