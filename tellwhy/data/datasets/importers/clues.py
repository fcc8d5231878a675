"""CLUES (Menon, Ghosh and Srivastava, ACL 2022), from the `data` folder of its repository."""

import csv
import logging
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tellwhy.data.datasets.folders import new_folder, write_task_folder
from tellwhy.data.datasets.importers.common import (
    copy_run_files,
    published_layout,
    read_json,
    read_records,
    source_folder,
)
from tellwhy.data.datasets.synthetic.complexity import classes_of, complexity_of
from tellwhy.data.io.columns import find_column
from tellwhy.data.io.yaml_files import validate
from tellwhy.data.rows import Row
from tellwhy.data.task.definition import Task, label_key
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)

LAST_SEEN_SYNTHETIC = 96
# CLUES has 20 seen tasks. Six are held out here, to measure zero-shot accuracy while developing.
DEVELOPMENT = (
    "campus-placement",
    "color-luminance",
    "mammographic-mass",
    "mushroom",
    "stroke-prediction",
    "wine",
)
SEEN = (
    "caesarian-section",
    "dry-bean",
    "engineering-placement",
    "internet-firewall",
    "job-change",
    "occupancy-detection",
    "proteinogenic-acid",
    "shill-bidding",
    "somerville-happiness",
    "student-performance",
    "teaching-assistant-evaluation",
    "vertebral-column",
    "water-potability",
    "website-phishing",
)

_SPLIT_FILES = {"train": ("train",), "validation": ("valid", "dev"), "test": ("test",)}
_LABEL, _NOT_A_FEATURE = "lbl", "target_key"

Splits = dict[str, list[Row]]


def import_clues(source: str | Path, out: str | Path) -> int:
    """Writes a folder for each task and the run files, and returns the number of tasks."""
    root = source_folder(source)
    if (root / "data" / "real").is_dir() or (root / "data" / "synthetic").is_dir():
        root /= "data"
    synthetic = sorted(
        path
        for path in root.glob("synthetic/combined_suite/task_*")
        if re.fullmatch(r"task_\d+", path.name)
    )
    real = sorted(path for path in root.glob("real/[!.]*") if path.is_dir())
    if not synthetic and not real:
        raise TellwhyError(
            f"{source} holds neither real/ nor synthetic/combined_suite/. "
            "Give the data folder of the CLUES repository."
        )
    with new_folder(out) as folder:
        for path in synthetic:
            seen = int(path.name.removeprefix("task_")) <= LAST_SEEN_SYNTHETIC
            group = "seen" if seen else "novel"
            write_task_folder(folder / "synthetic" / group / path.name, *_synthetic_task(path))
        written = len(synthetic) + (_import_real(root, real, folder / "real") if real else 0)
        copy_run_files("clues", folder)
    return written


def _synthetic_task(path: Path) -> tuple[Task, Splits]:
    splits = _read_splits(path)
    with published_layout(path):
        with (path / "explanations.csv").open(encoding="utf-8-sig", newline="") as file:
            sentences = [",".join(cells) for cells in csv.reader(file) if cells]
        labels = _read_description(path)["labels"]
        target = list(_all_rows(splits)[0])[-1]
    content = {
        "labels": labels,
        "target": target,
        "guess": True,
        "quantifiers": "clues",
        "explanations": sentences,
        "tags": complexity_of(sentences, labels).tags,
    }
    return validate(Task, content, str(path)), splits


def _import_real(root: Path, paths: list[Path], out: Path) -> int:
    explanations_file = root / "real_explanations.json"
    meanings_file = root / "real_tasks_semantics_remap.json"
    explanations = read_json(explanations_file)
    meanings = read_json(meanings_file) if meanings_file.exists() else {}
    written = 0
    for path in paths:
        name = path.name
        data = path / "processed_data" if (path / "processed_data").is_dir() else path
        with published_layout(explanations_file):
            sentences = [s for s in explanations.get(name, {}).get("all_exps", []) if s.strip()]
        splits = _read_splits(data)
        if not splits or not sentences:
            logger.warning("Left out %s: it has no %s.", path, "explanations" if splits else "rows")
            continue
        with published_layout(data):
            task, splits = _real_task(data, splits, sentences, meanings.get(name, {}))
        group = "seen" if name in SEEN else "development" if name in DEVELOPMENT else "novel"
        write_task_folder(out / group / name, task, splits)
        written += 1
    return written


def _real_task(
    path: Path, splits: Splits, sentences: list[str], meanings: Mapping[str, Any]
) -> tuple[Task, Splits]:
    rows = _all_rows(splits)
    listed = _read_description(path).get("labels") or rows[0].get(_NOT_A_FEATURE)
    labels: dict[str, Any] = {}
    for label in [*(listed if isinstance(listed, list) else []), *(row[_LABEL] for row in rows)]:
        labels.setdefault(label_key(label), label)
    features = {name for row in rows for name in row} - {_LABEL, _NOT_A_FEATURE}
    names = [*_target_names(labels, meanings), rows[0].get(_NOT_A_FEATURE), "label", _LABEL]
    target = next(n.strip() for n in names if isinstance(n, str) and not find_column(features, n))
    content = {
        "labels": list(labels.values()),
        "target": target,
        "guess": True,
        "quantifiers": "everyday",
        "explanations": sentences,
        "tags": {"classes": classes_of(list(labels))},
    }

    def converted(row: Row) -> Row:
        cells = {name: value for name, value in row.items() if name in features}
        return cells | {target: labels[label_key(row[_LABEL])]}

    task = validate(Task, content, str(path))
    return task, {name: [converted(row) for row in split] for name, split in splits.items()}


def _target_names(labels: Iterable[str], meanings: Mapping[str, Any]) -> list[str]:
    """The original columns whose codes stand for the labels, likeliest first.

    A feature may have the same values (yes and no, say), but the target is listed after it.
    """
    keys = set(labels)
    overlaps = {}
    for name, codes in reversed(list(meanings.items())):
        if isinstance(codes, dict):
            values = {label_key(value) for value in codes.values()}
            overlaps[name] = len(keys & values) / len(keys | values)
    likely = [name for name, overlap in overlaps.items() if overlap >= 0.5]
    return sorted(likely, key=lambda name: -overlaps[name])


def _read_splits(folder: Path) -> Splits:
    splits = {}
    for split, stems in _SPLIT_FILES.items():
        for path in (folder / f"{stem}.jsonl" for stem in stems):
            if path.exists() and (rows := read_records(path)):
                splits[split] = rows
    return splits


def _read_description(folder: Path) -> Row:
    path = folder / "description.jsonl"
    return read_json(path) if path.exists() and path.stat().st_size else {}


def _all_rows(splits: Splits) -> list[Row]:
    return [row for rows in splits.values() for row in rows]
