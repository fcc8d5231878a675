"""The part of a student's card that says how to run it without tellwhy."""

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

Or with `transformers`{note}:

```python
from transformers import pipeline

print(pipeline("text-classification", ".")("A text to label.", truncation=True{options}))
```

Both read the first {max_length} tokens. They leave out what tellwhy does besides:

{left_out}"""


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
    left_out.append("It gives a text without words no label, or else the task's default.")
    if has_tags and manifest["task"].get("default") is not None:
        left_out.append("It gives the task's default to a text that has no other label.")
    is_rounded = manifest["precision"] != "fp32"
    return _USAGE.format(
        decision=_TAGS if has_tags else _ONE_LABEL,
        note=", which computes in fp32 and not in int8, so a near tie may go the other way"
        * is_rounded,
        options=", top_k=None" * bool(has_tags),
        max_length=manifest["max_length"],
        left_out="".join(f"- {step}\n" for step in left_out),
    )
