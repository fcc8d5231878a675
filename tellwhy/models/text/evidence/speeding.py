"""Giving a task's frozen models the fastest graphs with which the pool's labels hold."""

from collections.abc import Sequence
from dataclasses import replace

from tellwhy.data.task.label_space import Floats
from tellwhy.explanations.text_rules import TextRules
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.on_cpu import export_nli
from tellwhy.models.runtime.exported import QUANTISED, Exported
from tellwhy.models.score_cache import Memory
from tellwhy.models.text.embedder import Embedder, export_embedder
from tellwhy.models.text.evidence.reader import Reader
from tellwhy.models.text.evidence.similarity import Similarity
from tellwhy.models.text.evidence.source import TextBatch
from tellwhy.models.text.passages import MOST_WINDOWS
from tellwhy.models.text.statements import statements_of


def fast_embedder(name: str, window: int, rules: TextRules, texts: Sequence[str]) -> Embedder:
    """It is checked by the label that each text is most like. With no texts it stays in fp32."""
    exported, made = Exported.if_possible(name, export_embedder), {}

    def embedder(graph: Exported | None) -> Embedder:
        if graph not in made:
            new = Embedder(name, window, MOST_WINDOWS, exported=graph, memory=Memory.for_fitting())
            made[graph] = new.on_common_scale()
        return made[graph]

    def likeness(graph: Exported) -> Floats:
        own = embedder(graph)
        return own.read(texts).text_vectors @ Similarity.of(rules, own).label_vectors.T

    if exported and texts and statements_of(rules):
        exported = exported.quantised(QUANTISED, likeness, likeness(exported))
    return replace(embedder(exported))  # a copy, as the check has tied that one to the CPU


def fast_reader(batch: TextBatch, reader: Reader) -> LazyEncoder:
    """It is checked by the label that it gives each of these rows, which its trial has read."""
    nli = batch.nli
    assert nli
    exact = reader.score(batch)
    nli.unload()  # exporting takes several times the weights' memory
    if not (exported := Exported.if_possible(nli.name, export_nli)):
        return nli
    made = {}

    def scores(graph: Exported) -> Floats:
        made[graph] = replace(nli, exported=graph, memory=Memory.for_fitting())
        return reader.score(replace(batch, nli=made[graph]))

    chosen = exported.quantised(["partly int8"], scores, exact)
    return made.get(chosen) or replace(nli, exported=chosen)
