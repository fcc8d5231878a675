"""The model card that is saved with a model, in the Hugging Face Hub's form."""

import hashlib
import html
import json
from collections.abc import Sequence
from typing import Any

from tellwhy.data.storage.hub import is_hub_name, split_revision
from tellwhy.data.storage.places import Place
from tellwhy.models.student_card import agreement_lines, without_tellwhy

CARD = "README.md"

_KINDS = {
    "rules": "Fitted rules. They label a table's rows from explanations in English.",
    "text": "A fitted task. It labels text from descriptions and explanations in English.",
    "quexent": "A QuExEnt model. It labels a table's rows from explanations in English.",
    "elv": "An ELV model. It labels text, and gives an explanation for each label.",
    "elv-est": "An ELV-EST model. It labels text, and gives an explanation for each label.",
    "student": "A distilled model. It copies another model's labels in one pass, without reasons.",
}
_HOLDS = {
    "rules": "It holds its table's column names, and the quantiles and frequent values of those "
    "that the rules read.",
    "text": "It holds its task, a linear head that was fitted on rows, and any sentence that most "
    "of them share.",
    "quexent": "If fine-tuned, it holds its table's column names, quantiles and frequent values.",
    "elv": "It holds the explanations that it was trained on, and the start of their texts.",
    "student": "It holds its task and any sentence that most of the pool shares, but no rows.",
}


def write_card(folder: Place, manifest: dict[str, Any], metrics: dict[str, Any]) -> str:
    """Returns the card's digest, by which `edited_card` tells whether a user has changed it."""
    card = _text(manifest, metrics, _base_models(folder, manifest)).encode()
    (folder / CARD).write(card)
    return hashlib.sha256(card).hexdigest()


def edited_card(folder: Place, manifest: dict[str, Any]) -> bytes | None:
    """The folder's card, unless its digest shows it unchanged."""
    if not (folder / CARD).is_file():
        return None
    card = (folder / CARD).read()
    return None if hashlib.sha256(card).hexdigest() == manifest.get("card") else card


def _base_models(folder: Place, manifest: dict[str, Any]) -> list[str]:
    """The repositories on the Hub that the model was trained from, or that it scores with."""
    method, record = manifest["method"], folder / "run/run.json"
    run = record.read_json()["identity"] if record.exists() else {}
    names = [manifest.get("base_model", run.get("model"))]
    if method == "text":
        names = [manifest["embeddings"], manifest["nli_model"]]
    elif "predictor" in run:
        form = manifest["trained"]["form"]
        names = [run["retrieval" if form["linear"] else "predictor"]["model"]]
        names += [run["generator"]["model"]] if form["neighbours"] and form["generates"] else []
    return [split_revision(name)[0] for name in names if name and is_hub_name(name)]


def _text(manifest: dict[str, Any], metrics: dict[str, Any], base_models: Sequence[str]) -> str:
    method, task = manifest["method"], manifest.get("task")
    facts = []
    if task:
        labels = (label[0] if isinstance(label, list) else label for label in task["labels"])
        facts.append(f"Labels: {html.escape(', '.join(map(str, labels)))}.")
    if method == "student" and metrics:
        facts.append(
            "\n  - ".join(html.escape(line, quote=False) for line in agreement_lines(metrics))
        )
    elif (score := metrics.get("score")) is not None:
        is_taught = metrics.get("scored_by") == "teacher"
        kind = "Agreement with its teacher" if is_taught else "Validation score"
        facts.append(f"{kind}: {score:.1%}. Evaluate it on your own rows before you rely on it.")
    facts.append(_HOLDS[method.removesuffix("-est")])
    facts += ["Its explanations are in English."] * (method != "student")
    if method not in ("rules", "text"):
        facts.append("If it was trained here, run/run.json has its settings and base models.")
    listed = "".join(f"- {fact}\n" for fact in facts)
    options = "--model FOLDER" if task else "--model FOLDER --task TASK"
    bases = f"base_model: {json.dumps(base_models)}\n" if base_models else ""
    is_standard = method == "student" and "reader" in manifest
    return (
        f"---\nlibrary_name: {'transformers' if is_standard else 'tellwhy'}\n"
        "language: en\npipeline_tag: text-classification\n"
        f"{bases}---\n\n"
        f"{_KINDS[method]}\n\n"
        f"```\ntellwhy predict ROWS -o labelled.csv {options}\n```\n\n"
        f"{listed}{without_tellwhy(manifest) if is_standard else ''}"
    )
