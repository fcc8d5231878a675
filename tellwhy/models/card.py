"""The model card that is saved with a model, in the Hugging Face Hub's form."""

import html
from typing import Any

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
    "student": "It holds its task, and no rows.",
}


def model_card(method: str, manifest: dict[str, Any], score: float | None) -> str:
    task = manifest.get("task")
    facts = []
    if task:
        labels = (label[0] if isinstance(label, list) else label for label in task["labels"])
        facts.append(f"Labels: {html.escape(', '.join(map(str, labels)))}.")
    if score is not None:
        kind = "Agreement with its teacher" if method == "student" else "Validation score"
        facts.append(f"{kind}: {score:.1%}. Evaluate it on your own rows before you rely on it.")
    facts.append(_HOLDS[method.removesuffix("-est")])
    facts.append("Its explanations are in English.")
    if method not in ("rules", "text"):
        facts.append("If it was trained here, run/run.json has its settings and base models.")
    listed = "".join(f"- {fact}\n" for fact in facts)
    options = "--model FOLDER" if task else "--model FOLDER --task TASK"
    return (
        "---\nlibrary_name: tellwhy\nlanguage: en\npipeline_tag: text-classification\n---\n\n"
        f"{_KINDS[method]}\n\n"
        f"```\ntellwhy predict ROWS -o labelled.csv {options}\n```\n\n"
        f"{listed}"
    )
