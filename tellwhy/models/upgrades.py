"""Bringing a stored model's manifest up to today's format, as it is opened."""

from typing import Any

from tellwhy.data.task.definition import load_task
from tellwhy.data.task.texts import described_columns


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    number, method = manifest["format"], manifest.get("method")
    if number < 2 and method == "student":
        manifest = manifest | {"pooling": "sides"}
    if method in ("quexent", "rules") and (number < 3 or manifest.get("nli") == "released"):
        rulebook = manifest.get("rulebook") and manifest["rulebook"] | {"is_plain_vote": True}
        manifest = manifest | {"nli": "format2", "rulebook": rulebook}
    if number < 4 and method == "text":
        weights = dict.fromkeys(("similarity", "shortlisted entailment", "rules"), 1.0)
        biases = [0.0] * len(manifest["task"]["labels"])
        manifest = manifest | {"combiner": {"weights": weights, "biases": biases}}
    if number < 4 and method in ("elv", "elv-est"):
        manifest = {"embeds": bool(manifest["form"]["neighbours"]), "evidence": None} | manifest
        manifest |= {"reader": reader_of(manifest["task"], manifest["columns"])}
    return manifest


def reader_of(task: dict[str, Any], columns: list[str]) -> dict[str, Any]:
    """Until format 4 one list held the text's columns, and then those that go with it."""
    loaded = load_task(task)
    texts = [name for name in columns if name not in described_columns(loaded)]
    texts = [loaded.text_column] if loaded.text_column in columns else texts
    return {"text_columns": texts, "field_columns": [c for c in columns if c not in texts]}
