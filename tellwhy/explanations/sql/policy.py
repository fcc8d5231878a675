"""A rulebook as one SQL expression, under a comment that says what it takes for granted."""

import json
from datetime import date
from itertools import islice

import numpy as np

from tellwhy.data.task.label_space import Floats
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.conditions import HasText, leaves
from tellwhy.explanations.settling import counts_from_today, named
from tellwhy.explanations.sql.columns import SqlColumns
from tellwhy.explanations.sql.conditions import Conditions
from tellwhy.explanations.sql.logic import NotInSql
from tellwhy.explanations.sql.voting import label_of_a_row

# By sqlglot's names for them.
DIALECTS = {
    "sqlite": "SQLite", "duckdb": "DuckDB", "postgres": "PostgreSQL", "bigquery": "BigQuery",
    "snowflake": "Snowflake", "spark": "Spark",
}  # fmt: skip

_MOST_RULES = 500
_MOST_NODES = 200_000  # about the megabyte that BigQuery and Snowflake take of a query


def as_sql(
    book: Rulebook, strengths: Floats, weights: Floats, dialect: str, today: date | None = None
) -> str:
    """`strengths` and `weights` are the rules' own, unless training changed them.

    Unless `today` or the rulebook pins the day, the query counts from the day that it runs.
    """
    today = today or book.pinned
    if len(book.active) > _MOST_RULES:
        raise TellwhyError(
            f"The task has {len(book.active):,} rules, and SQL is written for {_MOST_RULES:,}."
        )
    columns = SqlColumns(book.profile, dialect)
    conditions = Conditions(columns, today)
    holds, fails = [], []
    for rule, condition, strength in zip(book.active, book.conditions, strengths, strict=True):
        try:
            if np.sign(strength - 0.5) != np.sign(np.float32(rule.strength) - 0.5):
                raise NotInSql("was turned round by training.")
            holds.append(conditions.test(condition, True))
            fails.append(conditions.test(condition, False))
        except NotInSql as reason:
            raise TellwhyError(
                f"{named(rule)} cannot be written for {DIALECTS[dialect]}: it {reason} "
                "Reword it or leave it out, or label with `tellwhy predict`."
            ) from None
    label = label_of_a_row(book, book.gains(strengths, weights), holds, fails, dialect)
    if any(True for _ in islice(label.walk(), _MOST_NODES, None)):
        raise TellwhyError(
            "So many rules vote against each other that the SQL would be too long to run. "
            "Put them in order and set 'combine: first', or use fewer."
        )
    return f"{_comment(book, columns, today)}\n{label.sql(dialect, pretty=True)}"


def _comment(book: Rulebook, columns: SqlColumns, today: date | None) -> str:
    lines = [f"The label, for {DIALECTS[columns.dialect]}. It assumes these column types:"]
    lines += [f"  {_quoted(name)}: {kind}" for name, kind in columns.assumed.items()]
    lines.append("A number or a date that is missing must be NULL.")
    tests = (leaf for condition in book.conditions for leaf in leaves(condition))
    if any(isinstance(test, HasText) and test.is_keyword for test in tests):
        lines.append("Texts must have no HTML or quoted mail, which `predict` leaves out.")
    if today and counts_from_today(book):
        lines.append(f"Today is {today}.")
    if unread := sorted({rule.index + 1 for rule in book.unread}):
        lines.append(f"Unread, and so left out: explanation {', '.join(map(str, unread))}.")
    return "/* " + "\n   ".join(lines) + " */"


def _quoted(name: str) -> str:
    """No name can end the comment, or open another inside it."""
    return json.dumps(name, ensure_ascii=False).replace("*", "\\u002a")
