"""What changed between two versions, as sections for a page or a terminal."""

from collections.abc import Iterator
from typing import Any

from tellwhy.apps.compare.moves import MOVES_SHOWN
from tellwhy.apps.reports.page import Section, percent

_METRICS = {"accuracy": "Accuracy", "macro_f1": "Macro-F1", "micro_f1": "Micro-F1"}
_EXPLANATIONS_SHOWN = 5  # for each move
_EDITS_SHOWN = 20
_LONGEST_ROW = 300


def of_comparison(found: dict[str, Any], brief: bool = False) -> Iterator[Section]:
    """`brief` gives one example of each of the largest moves, for a terminal."""
    moves = found["moves"][:MOVES_SHOWN]
    yield _labels(found)
    if found["scores"]:
        yield _scores(found["scores"])
    if any(found["explanations"].values()) or found["settings"]:
        yield _edits(found["explanations"], found["settings"])
    if moves:
        yield _moves(moves, found["moves"][MOVES_SHOWN:])
        yield _examples(moves[:5], 1) if brief else _examples(moves, None)


def _labels(found: dict[str, Any]) -> Section:
    changed, rows = found["changed"], found["rows"]
    if not changed:
        return Section("Labels", f"None of the {rows:,} rows changed its label.")
    touched = {name: of for name, of in found["labels"].items() if of["gained"] or of["lost"]}
    return Section(
        "Labels",
        f"{changed:,} of {rows:,} rows ({percent(changed / rows)}) changed their label.",
        header=["Label", "Old", "New", "Gained", "Lost"],
        rows=[[name, *(f"{count:,}" for count in of.values())] for name, of in touched.items()],
    )


def _scores(scores: dict[str, Any]) -> Section:
    def row(name: str, of: dict[str, Any]) -> list[str]:
        low, high = of["interval"]
        verdict = "better" if low > 0 else "worse" if high < 0 else "no clear change"
        change = [_points(of["change"]), f"{_points(low)} to {_points(high)}", verdict]
        return [name, percent(of["old"]), percent(of["new"]), *change]

    return Section(
        "Scores",
        f"Of {scores['rows']:,} labelled rows, {scores['fixed']:,} went from wrong to right and "
        f"{scores['broken']:,} from right to wrong. The interval is a paired bootstrap over rows.",
        header=["Metric", "Old", "New", "Change, points", "95% interval", ""],
        rows=[row(name, scores[key]) for key, name in _METRICS.items()],
    )


def _edits(edits: dict[str, list[str]], settings: dict[str, dict[str, Any]]) -> Section:
    counts = ", ".join(f"{len(texts):,} {how}" for how, texts in edits.items())
    rows = [[how, text] for how, texts in edits.items() for text in texts[:_EDITS_SHOWN]]
    for key, values in settings.items():
        old, new = ("(not set)" if value is None else value for value in values.values())
        rows.append([key, f"from {old} to {new}"])
    note = f"Explanations and descriptions: {counts}."
    return Section("Edits to the task", note, header=["Edit", "What"], rows=rows)


def _moves(moves: list[dict[str, Any]], others: list[dict[str, Any]]) -> Section:
    rows = []
    for move in moves:
        start = [_answer(move["from"]), _answer(move["to"]), f"{move['rows']:,}"]
        of = f" of {move['rows_explained']}" * (move["rows_explained"] < move["rows"])
        for each in move["explanations"][:_EXPLANATIONS_SHOWN]:
            texts = (" | ".join(each[side]) or "-" for side in ("old", "new"))
            rows.append([*start, f"{each['rows']:,}{of}", *texts])
            start = [""] * len(start)
        if rest := move["explanations"][_EXPLANATIONS_SHOWN:]:
            rows.append([*start, f"{sum(each['rows'] for each in rest):,}{of}", "others", "others"])
    note = "From what to what, and which explanation decided in each version."
    if any(move["rows_explained"] < move["rows"] for move in moves):
        note += " Reasons were found for an evenly spaced sample."
    if others:
        rest_rows = sum(move["rows"] for move in others)
        note += f" --json also lists {len(others):,} smaller moves, of {rest_rows:,} rows."
    sides = ["Lost", "Gained"] if isinstance(moves[0]["to"], list) else ["From", "To"]
    header = [*sides, "Rows", "Of them", "Old explanation", "New explanation"]
    return Section("Moves", note, header=header, rows=rows)


def _examples(moves: list[dict[str, Any]], each: int | None) -> Section:
    def told(result: dict[str, Any]) -> str:
        return ": ".join(filter(None, [_answer(result["prediction"]), result["explanation"]]))

    def listed(cells: dict[str, Any]) -> str:
        text = "; ".join(f"{name}: {cell}" for name, cell in cells.items() if cell is not None)
        return text if len(text) <= _LONGEST_ROW else f"{text[:_LONGEST_ROW]}…"

    return Section(
        "Examples",
        header=["Row", "Cells", "Old", "New"],
        rows=[
            [example["row"], listed(example["cells"]), told(example["old"]), told(example["new"])]
            for move in moves
            for example in move["examples"][:each]
        ],
    )


def _answer(answer: Any) -> str:
    if answer is None or answer == []:
        return "(no label)"
    return ", ".join(map(str, answer)) if isinstance(answer, list) else str(answer)


def _points(change: float) -> str:
    return f"{100 * change:+.1f}"
