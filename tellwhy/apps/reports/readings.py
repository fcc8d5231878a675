"""The result of `tellwhy check`."""

from collections.abc import Iterator

from tellwhy.apps.check.checking import CheckResult
from tellwhy.apps.reports.page import Section, Shaded, percent


def of_check(result: CheckResult) -> Iterator[Section]:
    note = f"Tried on {result.examined:,} of {result.rows:,} rows."
    if result.accuracy is not None:
        note += f" Together they have an accuracy of {percent(result.accuracy)}."
    yield Section(
        "How each explanation was read",
        note,
        header=["", "Explanation", "Reading", "Method", "Coverage", "Conflicts", "Accuracy"],
        rows=[
            [
                rule.number,
                rule.text,
                " ".join(
                    [f"{rule.reading}.", *(f"{line}." for line in rule.keywords), *rule.warnings]
                ),
                rule.method,
                *(
                    Shaded(percent(share), share or 0)
                    for share in (rule.coverage, rule.conflicts, rule.accuracy)
                ),
            ]
            for rule in result.explanations
        ],
    )
    if advice := [[r.number, line] for r in result.explanations for line in r.advice]:
        yield Section(
            "How to settle the unread ones",
            "Add the line of the reading that you mean to the task's glossary.",
            header=["", "Reading, and its glossary line"],
            rows=advice,
        )
    examples = zip(result.uncovered_rows, result.uncovered_examples, strict=True)
    yield Section(
        "Rows that nothing covers",
        f"No explanation holds for {result.uncovered:,} rows.",
        header=["Row", *(result.uncovered_examples or [{}])[0]],
        rows=[[number, *row.values()] for number, row in examples],
    )
