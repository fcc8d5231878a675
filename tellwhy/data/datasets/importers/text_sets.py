"""What the text importers share: the ELV paper's row files coming in, and ours going out."""

import re
from collections.abc import Mapping
from pathlib import Path

from tellwhy.data.datasets.folders import new_folder, write_task_folder
from tellwhy.data.datasets.importers.common import copy_run_files, published_layout, read_records
from tellwhy.data.datasets.importers.relations import relation_text
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task, label_key
from tellwhy.errors import TellwhyError

# Negative is -1, except in *_labeled.json, where it is 2.
_SENTIMENTS = {"-1": "negative", "2": "negative", "0": "neutral", "1": "positive"}
_BARE_MARK = re.compile(r"(?<![\w&-])T(?![\w&-])")  # not the T of AT&T or T-bone


def find_file(folder: Path, suffix: str) -> Path | None:
    """The one file of a dataset whose name ends so, whatever its prefix."""
    paths = sorted(folder.glob(f"[!.]*_{suffix}.json"))
    if len(paths) > 1:
        raise TellwhyError(
            f"{folder} holds both {paths[0].name} and {paths[1].name}. "
            "Keep each dataset in a folder of its own."
        )
    return paths[0] if paths else None


def read_rows(path: Path, labelled: bool = True) -> list[Row]:
    """Rows with a `term` are about an aspect; all others are about a relation."""
    rows = []
    with published_layout(path):
        for record in read_records(path):
            is_aspect = "term" in record
            if is_aspect:
                term = record["term"]
                row = {"text": _unmasked(record["sent"], term).strip(), "aspect": term.strip()}
            else:
                row = {"text": relation_text(record["sent"])}
            if labelled:
                row["label"] = _sentiment(record["label"]) if is_aspect else record["rel"].strip()
            if labelled and record.get("exp"):
                row["explanation"] = record["exp"].replace("$T$", "T").strip()
            rows.append(row)
    return rows


def write_text_set(out: str | Path, task: Task, files: Mapping[str, list[Row]]) -> dict[str, int]:
    """Writes the task, its rows and the run files. Returns the number of rows in each file."""
    numbered = {
        name: [{"id": f"{name}-{number}", **row} for number, row in enumerate(rows, 1)]
        for name, rows in files.items()
    }
    with new_folder(out) as folder:
        write_task_folder(folder, task, numbered)
        copy_run_files("elv", folder)
    return {name: len(rows) for name, rows in files.items()}


def _unmasked(sentence: str, term: str) -> str:
    if "$T$" in sentence:
        return sentence.replace("$T$", term)
    mark = _BARE_MARK.search(sentence) or re.search(r"\bT\b", sentence)
    return sentence[: mark.start()] + term + sentence[mark.end() :] if mark else sentence


def _sentiment(code: object) -> str:
    key = label_key(code)
    if key not in _SENTIMENTS and key not in _SENTIMENTS.values():
        raise ValueError(f"{code!r} is not a sentiment (-1, 0, 1 or 2)")
    return _SENTIMENTS.get(key, key)
