"""One step for each model format, from its manifest to that of the next."""

import json
import logging
import re
from typing import Any

from tellwhy.data.storage.places import Place
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.texts import described_columns

logger = logging.getLogger(__name__)

Manifest = dict[str, Any]

_TABLES, _TRAINED_TEXT = ("rules", "quexent"), ("elv", "elv-est")
_TRANSFORMER = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_SENTENCE_ENCODER = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.safetensors$)")


def migrated(folder: Place, manifest: Manifest) -> Manifest:
    for step in (_from_1, _from_2, _from_3, _from_4)[manifest["format"] - 1 :]:
        manifest = step(folder, manifest)
    return manifest


def _with_fitted_rules(content: Any) -> Any:
    """Each rulebook keeps the day of its fitting, and the probabilities that its votes gave."""
    if not isinstance(content, dict):
        return content
    content = {key: _with_fitted_rules(value) for key, value in content.items()}
    if not isinstance(book := content.get("rulebook"), dict):
        return content
    if '"Today"' in json.dumps(book["readings"]) and not (content["task"] or {}).get("today"):
        logger.warning(
            "This model counts from %s, the day that it was fitted. Give --today, or fit it "
            "again so that it counts from the day of use.",
            book["today"],
        )
    return content | {"rulebook": book | {"is_weighed": True}}


def _from_1(folder: Place, manifest: Manifest) -> Manifest:
    return manifest | {"pooling": "sides"}


def _from_2(folder: Place, manifest: Manifest) -> Manifest:
    """Format 3 lists its files, and keeps a table task's readings beside its sentences."""
    present = list(folder.sizes())
    in_shards = {_SHARD.sub("", name) for name in present if _SHARD.search(name)}
    files = [name for name in _files_of(manifest) if name not in in_shards]
    # Exact rules need no weights, so a manifest may have been copied by itself.
    return manifest | {"files": files if len(present) > 1 else [], "rulebook": None, "nli": "any"}


def _from_3(folder: Place, manifest: Manifest) -> Manifest:
    """Format 4 stores a weight for each source, and tells the text's columns from the others."""
    if manifest["method"] == "text":
        weights = dict.fromkeys(("similarity", "shortlisted entailment", "rules"), 1.0)
        biases = [0.0] * len(manifest["task"]["labels"])
        return manifest | {"combiner": {"weights": weights, "biases": biases}}
    if manifest["method"] in _TRAINED_TEXT:
        added = {"embeds": bool(manifest["form"]["neighbours"]), "evidence": None}
        return added | manifest | {"reader": _reader(manifest["task"], manifest["columns"])}
    return manifest


def _from_4(folder: Place, manifest: Manifest) -> Manifest:
    """Format 5 has one manifest for all text models, and plain rules have no QuExEnt form."""
    method, manifest = manifest["method"], _with_fitted_rules(manifest)
    if method in _TABLES:
        is_plain = method == "rules" and manifest["form"]["reading"] == "exact"
        scope = "prose" if manifest.get("nli") == "prose" else "any"
        own = {"method": "rules" if is_plain else "quexent", "nli": scope}
        return {"nli_model": None, "nli_labels": None, "rulebook": None} | manifest | own
    if method == "text":
        evidence = _evidence(manifest["evidence"]) | {"nli": True}
        nli_labels = load_task(manifest["task"]).nli_labels
        return manifest | {"evidence": evidence, "nli_labels": nli_labels, "trained": None}
    if method in _TRAINED_TEXT:
        trained = ("form", "reader", "max_length", "retrieve_by", "entailment", "embeds")
        return manifest | {
            "evidence": manifest["evidence"] and _evidence(manifest["evidence"]),
            "combiner": manifest["calibration"],
            "nli_model": None,
            "nli_labels": None,
            "embeddings": str(folder / "retriever"),
            "trained": {key: manifest[key] for key in trained} | {"most_passages": 1},
        }
    return {"cpu_only": True} | manifest  # such a student goes on giving int8's probabilities


def _evidence(stored: Manifest) -> Manifest:
    """Leaves out the sources that today's code lacks. The modules beside this one add them.

    A model of format 4 holds format 3's evidence if it was opened from format 3 and saved again.
    """
    stored = stored | {"graphs": {}}  # it runs in torch, and so gives what it gave
    if "sources" in stored:
        kept = [kind for kind in stored["sources"] if kind != "statement entailment"]
        return stored | {"sources": kept, "format 4 entailment": kept != stored["sources"]}
    reader = _reader(stored["rules"]["task"], stored["text_columns"])
    return stored | {"reader": reader, "sources": ["rules"], "embeds": False, "format 3": stored}


def _reader(task: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """One list held the text's columns, and then those that go with it."""
    loaded = load_task(task)
    texts = [name for name in columns if name not in described_columns(loaded)]
    texts = [loaded.text_column] if loaded.text_column in columns else texts
    return {"text_columns": texts, "field_columns": [c for c in columns if c not in texts]}


def _files_of(manifest: Manifest) -> list[str]:
    def transformer(folder: str, *others: str) -> list[str]:
        return [f"{folder}/{name}" for name in (*_TRANSFORMER, *others)]

    if manifest["method"] == "student":
        return ["student.onnx", *transformer("predictor", "head.safetensors")]
    form = manifest["form"]
    if manifest["method"] == "quexent":
        return transformer("encoder", "attention.safetensors")
    files = transformer("predictor", "head.safetensors")
    if manifest["entailment"]:
        files += transformer("nli", "attention.safetensors")
    if form["neighbours"]:
        files += ["bank/entries.parquet", "bank/index.faiss"]
        files += transformer("generator", "generation_config.json")
        files += transformer("retriever", *_SENTENCE_ENCODER)
    return files
