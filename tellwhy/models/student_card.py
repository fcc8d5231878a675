"""What is said of a student: how it agrees with its teacher, and how to run it without tellwhy."""

import html
from typing import Any

_ONE_LABEL = "print(labels[str(logits.argmax())])"
_TAGS = "print([labels[str(at)] for at in np.flatnonzero(logits > 0)])"

_USAGE = """
## Without tellwhy

In this folder, with `onnxruntime` and `tokenizers` alone:

```python
import json

import numpy as np
import onnxruntime
from tokenizers import Tokenizer

labels = json.load(open("config.json", encoding="utf-8"))["id2label"]
tokenizer = Tokenizer.from_file("tokenizer.json")
model = onnxruntime.InferenceSession("onnx/model.onnx")

read = tokenizer.encode("A text to label.")
[[logits]] = model.run(None, {{"input_ids": [read.ids], "attention_mask": [read.attention_mask]}})
{decision}
```

Set `ORT_DISABLE_TELEMETRY=1` to keep onnxruntime from recording its use.

Or with `transformers`{note}:

```python
from transformers import pipeline

print(pipeline("text-classification", ".")("A text to label.", truncation=True{options})){reading}
```

Both read the first {max_length} tokens. They leave out what tellwhy does besides, so on texts
that need it their labels may differ from those that were measured:

{left_out}"""


def agreement_lines(metrics: dict[str, Any]) -> list[str]:
    """One for the whole, and then one for each label."""
    whole = f"It agrees with its teacher on {metrics['score']:.1%} of"
    if metrics.get("metric") == "micro-f1":
        whole = f"Its micro-F1 against its teacher is {metrics['score']:.1%}, on"
    lines = [f"{whole} {metrics['held_out_rows']:,} rows that it was not trained on."]
    for each in metrics.get("labels", ()):
        found = "unchecked, as the pool has too few such rows"
        if each["label"] in metrics["lost"]:
            found = "LOST, as it gives this to none of the teacher's rows"
        elif each["rows"]:
            found = f"{each['agreement']:.0%} of the teacher's {each['rows']:,}"
        elif not each["in_pool"]:
            found = "not in the pool, so the student may never give it"
        lines.append(f"{each['label']}: {found}")
    return lines


def without_tellwhy(manifest: dict[str, Any]) -> str:
    reader, has_tags = manifest["reader"], manifest["task"].get("multi_label")
    left_out = []
    if len(columns := reader["text_columns"]) > 1:
        left_out.append(f"It joins the columns {html.escape(', '.join(columns))} with line breaks.")
    if reader["cleans"]:
        left_out.append("It cleans the text of HTML markup, and of an email's quoted thread.")
    if reader["boilerplate"]:
        left_out.append("It removes the sentences listed as `boilerplate` in tellwhy.json.")
    if reader["names_emoji"]:
        left_out.append("It writes each emoji as its English name.")
    default = manifest["task"].get("default")
    otherwise = "no label" if default is None else f"the label {html.escape(str(default))}"
    left_out.append(f"It gives a text without words {otherwise}.")
    if has_tags and default is not None:
        left_out.append(f"It gives {otherwise} to a text that has no other.")
    is_rounded = manifest["precision"] != "fp32"
    return _USAGE.format(
        decision=_TAGS if has_tags else _ONE_LABEL,
        note=", which computes in fp32 and not in int8, so a near tie may go the other way"
        * is_rounded,
        options=", top_k=None" * bool(has_tags),
        reading="  # it has each label that scores over 0.5" * bool(has_tags),
        max_length=manifest["max_length"],
        left_out="".join(f"- {step}\n" for step in left_out),
    )
