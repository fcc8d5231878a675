"""Fitting a task on unlabelled texts, with no training run."""

import logging
from dataclasses import dataclass

from tellwhy.config.common import DEFAULT_NLI_MODEL, ZERO_SHOT
from tellwhy.data.storage.places import is_folder
from tellwhy.data.task.definition import Task
from tellwhy.data.task.targets import without_target
from tellwhy.explanations.table.sampling import Batches
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.text import plan as planning
from tellwhy.models.text.evidence.fitting import fit_evidence, sample_size, self_taught
from tellwhy.models.text.model import TextModel
from tellwhy.models.text.passages import WINDOW
from tellwhy.models.text.plan import Plan
from tellwhy.models.text.statements import name_unspoken, unspoken_labels

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TextFitter:
    nli_model: str | None  # by default, the one that suits the texts

    def needs_rows(self, task: Task) -> str:
        return planning.NEEDS_FITTING

    def fit(self, task: Task, batches: Batches, plan: Plan | None = None) -> TextModel:
        plan = plan or planning.plan_for_training(task, next(iter(batches())), "The input")
        rules = TextRules.fit(task, batches)
        by_meaning = planning.is_described(task) or planning.has_telling_names(task)
        if by_meaning and (unspoken := unspoken_labels(rules)):
            logger.warning("%s", name_unspoken(unspoken))
        embeddings = self._embeddings(plan) if by_meaning else None
        name = self.nli_model or (ZERO_SHOT if embeddings else DEFAULT_NLI_MODEL)
        nli = LazyEncoder.for_fitting(name, task.nli_labels)
        features = (without_target(batch, task) for batch in batches())
        sample = plan.reader.distinct_sample(features, sample_size(task))
        may_read = by_meaning and (self.nli_model or plan.suits_the_reader or not embeddings)
        window, entails = task.max_length or WINDOW, None if may_read else False
        fitting = fit_evidence(plan.reader, rules, sample, window, embeddings, nli, entails)
        columns = list(dict.fromkeys([*plan.reader.columns_in(sample.schema), *rules.columns]))
        taken = ["Each text's scores are measured against these rows."] * bool(fitting.batch)
        plan.show(fitting.evidence.descriptions, embeddings, fitting.evidence.nli_passes)
        return TextModel(task, columns, *self_taught(fitting), taken_from_rows=taken)

    def _embeddings(self, plan: Plan) -> str | None:
        """Whoever gives an NLI model's folder may have no way to download another model."""
        stated, is_local = plan.reader.task.embeddings, self.nli_model and is_folder(self.nli_model)
        if stated is False or not plan.is_plain or (stated is None and is_local):
            return None
        return plan.embeddings
