"""The files that a saved model cannot do without.

Model libraries put defaults in place of some missing files, and then predict something else.
"""

import re
from typing import Any

from tellwhy.data.io.guarding import note_input
from tellwhy.data.storage.places import Place

_TRANSFORMER = ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json")
_SENTENCE_ENCODER = (
    "modules.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "1_Pooling/config.json",
)
_SHARD = re.compile(r"-\d{5}-of-\d{5}(?=\.safetensors$)")


def list_files(folder: Place) -> list[str]:
    """Lists the files for the manifest: the ONNX graph, and all subfolders but `run/`."""
    return sorted(
        name
        for name in folder.sizes()
        if ("/" in name or name.endswith(".onnx"))
        and not name.startswith(("run/", "."))
        and "/." not in name
    )


def missing_files(folder: Place, manifest: dict[str, Any]) -> list[str]:
    present = set(folder.sizes())
    if manifest["format"] >= 3:
        needed = manifest.get("files", [])
    else:
        needed = _files_before_format_3(manifest)
        if len(present) == 1:  # a manifest by itself opened then, and fails when weights are needed
            return []
        present = {_SHARD.sub("", name) for name in present}
    for name in needed:
        note_input(folder / name)
    # A listing does not follow every kind of link, so the file itself has the last word.
    return [name for name in needed if name not in present and not (folder / name).exists()]


def _files_before_format_3(manifest: dict[str, Any]) -> list[str]:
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
