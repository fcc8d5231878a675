"""`tellwhy init`: a commented task file and run file, drafted from a user's rows."""

import json
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import Any

from tellwhy.cli.glossary_draft import draft_glossary
from tellwhy.data.io.columns import as_text, find_column
from tellwhy.data.io.locating import is_uri
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.definition import label_key
from tellwhy.data.task.splits import rows_at, spread
from tellwhy.errors import TellwhyError, suggest
from tellwhy.terminal import plain

_SAMPLE = 20_000
_TARGET_NAMES = ("label", "target", "class", "category", "decision", "outcome", "sentiment")
_MOST_LABELS = 50
_WORDS_OF_PROSE = 5
_EXAMPLES = 4

Columns = dict[str, list[str]]  # the cells that are filled in


def draft(source: Source, folder: Path, target: str | None, read: dict[str, Any]) -> list[str]:
    """Write task.yaml and run.yaml, and return what the user should know of the guesses made.

    `read` holds the options that the source was opened with.
    """
    for path in (folder / "task.yaml", folder / "run.yaml"):
        if path.exists():
            raise TellwhyError(f"{path} exists already. Move it, or choose a folder with -o.")
    table = rows_at(source, spread(source.num_rows, _SAMPLE))
    columns = {
        name: [cell.strip() for cell in as_text(column).to_pylist() if cell and cell.strip()]
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    if read.get("whole_files") and 2 <= len(set(columns.get("folder", []))) <= _MOST_LABELS:
        target = target or "folder"
    target = _find_target(columns, target, source.name)
    labels = _labels(cells := columns.pop(target) if target else [])
    if target and not 2 <= len(labels) <= _MOST_LABELS:
        raise TellwhyError(
            f"The column '{target}' has {len(labels)} distinct values, and labels need 2 to "
            f"{_MOST_LABELS}. Name the label column with --target."
        )
    columns.pop(find_column(list(columns), "explanation") or "", None)
    text = _find_text(columns)
    rows = source.name if is_uri(source.name) else os.path.relpath(source.name, folder)
    task = _head(labels, target)
    if text:
        task += _of_text(text) + _shares(labels, cells)
    else:
        task += draft_glossary(table.select(list(columns)), source.name) + _of_table(
            columns, labels
        )
    run = _text_run(rows, bool(target)) if text else _table_run(rows)
    if read:
        run += f"read: {json.dumps(read, default=lambda path: os.path.relpath(path, folder))}\n"
    with writing_to(folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "task.yaml").write_text(task, encoding="utf-8")
        (folder / "run.yaml").write_text(run, encoding="utf-8")
    return [
        f"The labels are in '{target}'."
        if target
        else "No label column was found: list your labels, or start again with --target.",
        f"The text is in '{text}'."
        if text
        else "Write your explanations, then run `tellwhy check`.",
    ]


def _find_target(columns: Columns, stated: str | None, origin: str) -> str | None:
    if stated and not find_column(list(columns), stated):
        raise TellwhyError(f"{origin} has no column '{stated}'. {suggest(stated, columns)}")
    found = (find_column(list(columns), name) for name in ([stated] if stated else _TARGET_NAMES))
    return next((name for name in found if name and (stated or columns[name])), None)


def _labels(cells: list[str]) -> list[str]:
    """The commonest spelling of each."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cells).most_common():
        spellings.setdefault(label_key(cell), cell)
    return sorted(spellings.values())


def _find_text(columns: Columns) -> str | None:
    """A column of prose, if there is little else."""
    lengths = {
        name: fmean(len(c.split()) for c in cells) for name, cells in columns.items() if cells
    }
    longest = max(lengths, key=lengths.__getitem__, default=None)
    if longest and lengths[longest] >= _WORDS_OF_PROSE and lengths[longest] > len(lengths):
        return longest
    return find_column(list(columns), "text")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=not text.isprintable())


def _head(labels: list[str], target: str | None) -> str:
    listed = "".join(f"  {_quoted(label)}:\n" for label in labels or ["first", "second"])
    return (
        "# Each label may have a description after its colon.\n"
        f"labels:{'' if labels else '  # put your own here'}\n{listed}"
        f"target: {_quoted(target or 'label')}  # the label column; never an input\n"
        f"# default: {_quoted((labels or ['first'])[0])}  # for rows that nothing covers\n"
    )


def _of_text(text: str) -> str:
    return (
        f"text: {_quoted(text)}\n"
        '# Describe each label above, as in "The customer wants a refund." With descriptions,\n'
        "# `tellwhy predict ROWS -o labelled.csv --task task.yaml` needs no training.\n"
    )


def _shares(labels: list[str], cells: list[str]) -> str:
    """Commented out, as labelled rows are often not as common as they are in use."""
    counts = Counter(map(label_key, cells))
    shares = {label: counts[label_key(label)] / len(cells) for label in labels} or {"first": 0.05}
    rare = sorted(shares, key=shares.__getitem__)[: max(1, len(shares) - 1)]
    listed = ", ".join(
        f"{_quoted(label)}: {float(f'{shares[label]:.2g}'):f}".rstrip("0") for label in rare
    )
    origin = f"These are of your {len(cells):,} labelled rows." if cells else "This shows the form."
    return (
        f"# How common labels are, if you know. Else it is estimated. {origin}\n"
        f"# shares: {{{listed}}}\n"
    )


def _of_table(columns: Columns, labels: list[str]) -> str:
    labels = labels or ["first", "second"]
    named = (name for name in columns if "id" not in re.split(r"[\W_]", name.casefold()))
    conditions = [f"{name} is {value}" for name in named if (value := _typical(columns[name]))]
    examples = "".join(
        f"  # - {_quoted(f'If {condition}, it is usually {labels[at % len(labels)]}.')}\n"
        for at, condition in enumerate(conditions[:_EXAMPLES])
    )
    return (
        f"# The columns: {plain(', '.join(columns)[:2000]).replace(chr(10), ' ')}\n"
        "# Say why rows belong where they do. These examples only show the form.\n"
        f"explanations:\n{examples}"
    )


def _typical(cells: list[str]) -> str | None:
    counts = Counter(cells)
    with suppress(ValueError, IndexError):
        ordered = sorted(cells, key=lambda cell: float(re.sub(r"[%$€£, ]", "", cell)))
        return f"above {ordered[len(ordered) // 2]}"
    return counts.most_common(1)[0][0][:40] if len(counts) < len(cells) else None


def _table_run(rows: str) -> str:
    return (
        "# Optional: with labelled rows, learn how far to trust each explanation.\n"
        "#   tellwhy train run.yaml -o model\n"
        f"method: quexent\ntask: task.yaml\ntrain: {_quoted(rows)}\n"
        "# validation: validation.csv  # without it, a fifth of the rows is held out\n"
        "training: {epochs: 5}\n"
    )


def _text_run(rows: str, is_labelled: bool) -> str:
    command = "#   tellwhy train run.yaml -o model\n"
    if not is_labelled:
        return f"{command}method: elv-est\ntask: task.yaml\npool: {_quoted(rows)}\n"
    return (
        f"{command}method: elv\ntask: task.yaml\ntrain: {_quoted(rows)}  # labelled rows\n"
        "# pool: unlabelled.csv  # to self-train on, with method: elv-est\n"
    )
