"""The datasets of the ELV paper (Zhou et al., NeurIPS 2020), from its repository's `data`."""

from pathlib import Path

from tellwhy.data.datasets.importers.common import source_folder
from tellwhy.data.datasets.importers.relations import relation_task, without_types
from tellwhy.data.datasets.importers.text_sets import Row, find_file, read_rows, write_text_set
from tellwhy.data.task.definition import Task
from tellwhy.errors import TellwhyError

_PUBLISHED_NAMES = {
    "explained": "exp",
    "seeds": "labeled",
    "train": "train_data",
    "pool": "unlabeled",
    "validation": "valid_data",
    "test": "test_data",
}

_ASPECT_TASK = {
    "labels": {
        "negative": "The {aspect} is bad.",
        "neutral": None,
        "positive": "The {aspect} is good.",
    },
    "fallback": "neutral",
    "metric": "macro-f1",
}


def import_elv(source: str | Path, out: str | Path) -> dict[str, int]:
    """Imports one dataset's folder. Returns the number of rows in each file written."""
    folder = source_folder(source)
    # The published pool still holds its true labels, which training must never see.
    files = {
        name: read_rows(_require(folder, suffix), labelled=name != "pool")
        for name, suffix in _PUBLISHED_NAMES.items()
    }
    if not files["train"]:
        raise TellwhyError(f"{_require(folder, 'train_data')} has no rows. Download it again.")
    files["seeds"] += [row for row in files["explained"] if "explanation" not in row]
    files["explained"] = [row for row in files["explained"] if "explanation" in row]
    if "aspect" in files["train"][0]:
        task = Task.model_validate(_ASPECT_TASK)
    else:
        _restore_entity_types(files["seeds"], files["train"])
        task = relation_task(r["label"] for rows in files.values() for r in rows if "label" in r)
    return write_text_set(out, task, files)


def _require(folder: Path, suffix: str) -> Path:
    if path := find_file(folder, suffix):
        return path
    inner = sorted(path.parent for path in folder.glob(f"*/*_{suffix}.json"))
    example = f", such as {inner[0]}" if inner else " of the ELV repository"
    raise TellwhyError(f"{folder} has no *_{suffix}.json. Give one dataset's folder{example}.")


def _restore_entity_types(seeds: list[Row], train: list[Row]) -> None:
    """Seeds are training sentences stripped of their types: give each sentence one spelling."""
    typed = {without_types(row["text"]): row["text"] for row in train}
    for row in seeds:
        row["text"] = typed.get(row["text"], row["text"])
