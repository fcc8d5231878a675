"""What `monitor` found, for the terminal and for a page."""

from collections.abc import Iterator
from textwrap import shorten
from typing import Any

from tellwhy.apps.reports.page import Section, percent

_MOST_BARS, _SHOWN_CHARACTERS = 30, 160


def of_monitoring(found: dict[str, Any], brief: bool = False) -> Iterator[Section]:
    """`brief` leaves out the charts, and cuts the examples short."""
    changes, rows = found["changes"], f"{found['rows']:,} rows"
    verdict = f"Drift: these {rows} differ from" if changes else f"No drift: these {rows} are like"
    moved = [each for each in changes if each["now"] is not None]
    yield Section(
        "Drift",
        found["unjudged"] or f"{verdict} those that the model was made from.",
        None if brief else _before_and_now(moved),
        ["In", "What changed"],
        [[each["kind"], each["message"]] for each in changes],
    )
    if topics := found["new_topics"]:
        listed = [
            [f"{topic['rows']:,}", ", ".join(topic["words"]), _shown(text, brief)]
            if text is topic["examples"][0]
            else ["", "", _shown(text, brief)]
            for topic in topics
            for text in topic["examples"]
        ]
        note = "New topics, which the model has not seen. Each may need a label or an explanation."
        yield Section("New topics", note, None, ["Rows", "Words", "Examples"], listed)
    yield _shares(found, brief)


def _shown(text: str, brief: bool) -> str:
    return shorten(text, _SHOWN_CHARACTERS, placeholder=" ...") if brief else text


def _before_and_now(changes: list[dict[str, Any]]) -> str | None:
    from tellwhy.apps.reports.charts import bar_chart

    names = [f"{each['kind']}: {each['name'] or 'none'}" for each in changes[:_MOST_BARS]]
    series = {key: [each[key] for each in changes[:_MOST_BARS]] for key in ("before", "now")}
    return bar_chart(names, series) if names else None


def _shares(found: dict[str, Any], brief: bool) -> Section:
    shares, before, chart = found["shares"], found["baseline_shares"], None
    header = ["Label", "Predicted before", "Predicted now"]
    rows = [
        [name, percent(before.get(name)), percent(found["predicted_shares"].get(name))]
        for name in shares
    ]
    note = "The shares are the model's own. For corrected ones, label some random rows."
    if count := found["labelled"]:
        note = f"The shares are corrected by {count:,} labelled rows, which must be a random draw."
        header += ["Corrected", "95% interval"]
        for row, share in zip(rows, shares.values(), strict=True):
            row += [percent(share["value"]), f"{percent(share['low'])} to {percent(share['high'])}"]
    if not brief:
        from tellwhy.apps.reports.charts import bar_chart

        names = sorted(shares, key=lambda name: -shares[name]["value"])[:_MOST_BARS]
        series = {
            "before": [before.get(name, 0) for name in names],
            "now": [shares[name]["value"] for name in names],
        }
        ranges = [(shares[name]["low"], shares[name]["high"]) for name in names if count]
        chart = bar_chart(names, series, ranges)
    return Section("Shares", note, chart, header, rows)
