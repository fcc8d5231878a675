"""What the rounds of an ELV or ELV-EST run did."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tellwhy.apps.reports.page import Section, Shaded, percent
from tellwhy.data.storage.places import Place

Round = Mapping[str, Any]  # from metrics.json; earlier releases kept only `round` and `iterations`


def of_rounds(
    folder: Place, manifest: Mapping[str, Any], metrics: Mapping[str, Any]
) -> Iterator[Section]:
    rounds, kept = metrics["rounds"], metrics["kept_round"]
    if len(rounds) > 1 and "accepted" in rounds[-1]:
        yield _overview(rounds, kept, metrics.get("stopped"))
    if told := [each for each in rounds if each.get("explanations")]:
        yield _disputed(told, kept)
        yield from _labelled_by_explanation(told)
        yield _agreement(told)
    yield from _pseudo_labels(folder / "run/pseudo-labels")
    yield from _validation(rounds, kept)
    yield Section(
        "Evidence",
        "The weight of each kind in the model's scores.",
        header=["Kind", "Weight"],
        rows=[[kind, f"{w:.2f}"] for kind, w in manifest["combiner"]["weights"].items()],
    )


def _overview(rounds: Sequence[Round], kept: int, stopped: str | None) -> Section:
    columns = 3 + any(each["score"] is not None for each in rounds)
    return Section(
        "Rounds",
        f"The model is that of round {kept}. Round 0 comes before any row from the pool. "
        + (stopped or ""),
        header=["Round", "Rows from the pool", "Labels that changed", "Validation"][:columns],
        rows=[
            [r["round"], f"{r['accepted']:,}", percent(r["changed"]), percent(r["score"])][:columns]
            for r in rounds
        ],
    )


def _by_explanation(rounds: Sequence[Round]) -> Iterator[tuple[Mapping[str, Any], ...]]:
    """Each explanation's record in every round."""
    return zip(*(each["explanations"] for each in rounds), strict=True)


def _disputed(rounds: Sequence[Round], kept: int) -> Section:
    rows = []
    for records in _by_explanation(rounds):
        pairs = zip(rounds, records, strict=True)
        against = {each["round"]: record for each, record in pairs if record["disputed"]}
        if against:
            record = against.get(kept, against[max(against)])
            rows.append([record["explanation"], ", ".join(map(str, against)), record["objection"]])
    return Section(
        "Explanations that the model came to disagree with",
        "Check these against some rows: either side may be wrong." if rows else "There are none.",
        header=["Explanation", "In rounds", "Why"],
        rows=rows,
    )


def _labelled_by_explanation(rounds: Sequence[Round]) -> Iterator[Section]:
    if not (rounds := [each for each in rounds if each["round"]]):
        return
    counts = [
        (records[0]["explanation"], [record["labelled"] for record in records])
        for records in _by_explanation(rounds)
    ]
    note = "Of the rows that each round took from the pool."
    numbers = [each["round"] for each in rounds]
    yield _counts("Rows labelled by each explanation", note, "Explanation", numbers, counts)


def _agreement(rounds: Sequence[Round]) -> Section:
    return Section(
        "Agreement with each explanation",
        "In a sample of the pool: the rows that an explanation applies to, and the share of them "
        "on which the model agrees with it.",
        header=["Explanation", "Rows", *(f"Round {each['round']}" for each in rounds)],
        rows=[
            [
                records[-1]["explanation"],
                f"{records[-1]['applies']:,}",
                *(Shaded(percent(r["agreement"]), r["agreement"] or 0) for r in records),
            ]
            for records in _by_explanation(rounds)
        ],
    )


def _pseudo_labels(folder: Place) -> Iterator[Section]:
    files = (file for file in folder.children() if file.name.startswith("round-"))
    rounds = {int(f.name.removeprefix("round-").partition(".")[0]): _totals(f) for f in files}
    if labels := sorted({label for totals in rounds.values() for label in totals}):
        numbers = sorted(rounds)
        counts = [(label, [rounds[n].get(label, 0) for n in numbers]) for label in labels]
        note = "The rows that each round took from the pool, by label."
        yield _counts("Pseudo-labels", note, "Label", numbers, counts)


def _totals(file: Place) -> dict[Any, int]:
    labels = pq.read_table(pa.BufferReader(file.read()), columns=["label"])["label"]
    if pa.types.is_list(labels.type):
        labels = pc.list_flatten(labels)
    return {each["values"]: each["counts"] for each in pc.value_counts(labels).to_pylist()}


def _counts(
    heading: str, note: str, kind: str, rounds: list[int], counts: Sequence[tuple[Any, list[int]]]
) -> Section:
    most = max(1, *(count for _, own in counts for count in own))
    return Section(
        heading,
        note,
        header=[kind, *(f"Round {number}" for number in rounds)],
        rows=[[name, *(Shaded(f"{n:,}", n / most) for n in own)] for name, own in counts],
    )


def _validation(rounds: Sequence[Round], kept: int) -> Iterator[Section]:
    rows = [
        [each["round"], step["iteration"], percent(step["score"])]
        for each in rounds
        for step in each["iterations"]
        if step["score"] is not None
    ]
    if rows:
        note = f"The score after each iteration. The model is from round {kept}."
        yield Section("Validation", note, header=["Round", "Iteration", "Score"], rows=rows)
