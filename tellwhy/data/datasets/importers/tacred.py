"""TACRED (Zhang et al., EMNLP 2017), from the JSON files that its licensees receive."""

import logging
from collections import Counter
from pathlib import Path
from typing import Any

from tellwhy.data.datasets.importers.common import published_layout, read_records, source_folder
from tellwhy.data.datasets.importers.relations import NO_RELATION, relation_task, relation_text
from tellwhy.data.datasets.importers.text_sets import Row, find_file, read_rows, write_text_set
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

SEEDS_PER_RELATION = 10

_PUBLISHED_NAMES = {"train": "train.json", "validation": "dev.json", "test": "test.json"}


def import_tacred(source: str | Path, out: str | Path) -> dict[str, int]:
    """Imports train.json, dev.json and test.json. Returns the number of rows in each file."""
    folder = _json_folder(source_folder(source))
    files = {name: _read_split(folder / file) for name, file in _PUBLISHED_NAMES.items()}
    if explained := find_file(folder, "exp"):
        files["explained"] = [row for row in read_rows(explained) if "explanation" in row]
    seeds = find_file(folder, "labeled")
    files["seeds"] = read_rows(seeds) if seeds else _first_of_each(files["train"])
    labels = {row["label"] for rows in files.values() for row in rows}
    if not labels - {NO_RELATION}:
        raise TellwhyError(f"No row in {folder} has a relation. Give the published files.")
    labelled = {row["text"] for row in files["seeds"] + files.get("explained", [])}
    files["pool"] = [{"text": r["text"]} for r in files["train"] if r["text"] not in labelled]
    counts = write_text_set(out, relation_task(labels), files)
    if not seeds:
        logger.warning(
            "%s has no *_labeled.json, so the seeds are the first training rows of each relation.",
            folder,
        )
    if not explained:
        logger.warning(
            "TACRED comes without explanations, and training needs some. Add %s, a JSON list of "
            '{"sent": "SUBJ-PERSON married OBJ-PERSON", "rel": "per:spouse", "exp": "..."}, and '
            "import again; or write %s, with id, text, label and explanation on each line.",
            folder / "tacred_exp.json",
            Path(out) / "explained.jsonl",
        )
    return counts


def _json_folder(root: Path) -> Path:
    for folder in (root, root / "json", root / "data" / "json"):
        if (folder / "train.json").exists():
            return folder
    raise TellwhyError(
        f"{root} has no train.json. Give TACRED's folder of train.json, dev.json and test.json."
    )


def _read_split(path: Path) -> list[Row]:
    with published_layout(path):
        return [
            {"text": relation_text(_masked(record)), "label": record["relation"].strip()}
            for record in read_records(path)
        ]


def _masked(record: dict[str, Any]) -> str:
    tokens = list(record["token"])
    for role in ("subj", "obj"):
        # Both ends of a span are inclusive.
        for position in range(record[f"{role}_start"], record[f"{role}_end"] + 1):
            tokens[position] = f"{role.upper()}-{record[f'{role}_type']}"
    return " ".join(tokens)


def _first_of_each(train: list[Row]) -> list[Row]:
    """Up to half of each relation's rows, so that even a small set leaves a pool."""
    sizes = Counter(row["label"] for row in train)
    room = {label: min(SEEDS_PER_RELATION, (size + 1) // 2) for label, size in sizes.items()}
    seeds = []
    for row in train:
        if room[row["label"]]:
            room[row["label"]] -= 1
            seeds.append(row)
    return seeds
