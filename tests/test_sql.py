"""The SQL gives each row the label that `predict` gives it.

PostgreSQL is tried too if TELLWHY_TEST_POSTGRES names a server, as `psql` would take it.
"""

import json
import os
import random
import sqlite3
import subprocess
from datetime import datetime, timedelta

import duckdb
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

import tellwhy
from tellwhy.apps.sql import sql_for
from tellwhy.data.io.containers import as_source
from tellwhy.explanations.sql.policy import DIALECTS
from tellwhy.loader.opening import open_model

POSTGRES = os.environ.get("TELLWHY_TEST_POSTGRES")
POLICIES = int(os.environ.get("TELLWHY_TEST_POLICIES", 40))
ENGINES = [
    "sqlite",
    "duckdb",
    pytest.param("postgres", marks=pytest.mark.skipif(not POSTGRES, reason="no server is named")),
]
ODD_NAME = 'o\'dd "name" */ -- \\ ; %s'
ODD_VALUES = ["O'Brien", 'say "hi"', "a\\b", "50%_off", "x'); DROP TABLE t; --", "[*?]", "a\nb"]
LABELS = ["pay", 'won\'t "pay"', "hold \\ wait", "réviser"]
RUSSIAN = "".join(map(chr, range(0x430, 0x450)))
REPLY = "All sorted now.\n\nOn Mon, 3 Jun 2024, Ann <a@example.org> wrote:\n> A refund"
NOTES = [
    "The tap is LEAKING again and it is bleak",
    "My classmates assume that I won\u2019t come",
    "You won a prize, see https://x.org/win now",
    "Who sent the gas\nleak report to me?",
    "Whole milk was charged twice to my card, thanks",
    "Please confirm the cancellation of 我要退款 today",
    "Un CAFÉ coûte 150p ici et là",
    "n/a",
]


def made_up_table(rows=250):
    draw = random.Random(0)
    moments = [datetime(2024, 1, 1) + timedelta(minutes=45 * n) for n in range(0, 24000, 37)]
    choices = {
        "income": range(0, 100_000, 5000),
        "price": [n / 10 for n in range(-5, 12)],
        "fee": [0.0, 0.1, 0.2, 0.7, 1 / 3],
        "code": [2**53, 2**53 + 1, 2**53 + 2],
        "region": ["north", " North ", "south", "far  east", "ÉVORA", "Straße", "", "N/A"],
        "home": ["north", "SOUTH", "évora", "?"],
        "member": ["yes", "No", "Y", "false", ""],
        "active": [True, False],
        "opened": [moment.date() for moment in moments],
        "closed": moments,
        "note": NOTES,
        ODD_NAME: ODD_VALUES,
    }
    return pa.table(
        {
            name: [draw.choice(cells) if draw.random() > 0.12 else None for _ in range(rows)]
            for name, cells in choices.items()
        }
    )


TABLE = made_up_table()
CONDITIONS = [
    *(f"income {sign} {n}" for sign in ("<", "<=", ">", ">=", "=") for n in (20_000, 60_000)),
    "income in [5000, 10000, 70000]",
    "income between 20000 and 60000",
    "income is missing",
    "income > median(income)",
    "income >= mean(income by region)",
    "income * income > 900000000",
    f"fee >= {1 / 3}",
    f"code = {2**53 + 1}",
    "price + fee = 0.3",
    "price + fee > 0.3",
    "price - -0.2 <= 3 * fee",
    "price / fee >= 3",
    "abs(price - fee) < 0.2",
    "price > fee",
    'region = "north"',
    'region in ["far east", "évora", "strasse"]',
    'region is exactly "North"',
    "region is missing",
    "region = `home`",
    "member",
    "active",
    "member != `active`",
    "opened > 2024-09-15",
    "opened is missing",
    "closed <= opened",
    "opened > today - 400 days",
    "year(opened) = 2024",
    "quarter(closed) = 3",
    "half(closed) = 1",
    "day(opened) > 20",
    "weekday(opened) >= 6",
    "hour(closed) >= 17.5",
    "days(opened, closed) > 30",
    "weeks(opened, closed) <= -3",
    "hours(opened, closed) > 1000.5",
    "months(opened, closed) >= 3",
    "years(opened, today) > 1",
    "length(note) > 38",
    'note contains "/"',
    'note contains "gas leak"',
    'note contains exactly "LEAK"',
    'note contains word "me"',
    'note starts with "who"',
    'note ends with "?"',
    *(f'note mentions "{w}"' for w in ("leak", "won", "won't", "http", "cancel", "café", "退款")),
    'note mentions "150p" or note mentions "charge" or note mentions "gas leak"',
    'note opens with "who"',
    'note closes with "thank"',
    *(f"`{ODD_NAME}` = {json.dumps(value)}" for value in ODD_VALUES),
    *(f"`{ODD_NAME}` mentions {json.dumps(part)}" for part in ("[*?", "%_", "\\", "');")),
]
NOT_IN_SQLITE = ['note matches "^W\\w+ (sent|milk)"', "words(note) > 7"]


def in_sqlite(expression, table):
    def stored(cell):
        return cell if cell is None or isinstance(cell, int | float) else str(cell)

    database = sqlite3.connect(":memory:")
    names = ", ".join(exp.to_identifier(name, quoted=True).sql() for name in table.column_names)
    database.execute(f"CREATE TABLE t ({names})")
    rows = [list(map(stored, row.values())) for row in table.to_pylist()]
    database.executemany(f"INSERT INTO t VALUES ({', '.join('?' * table.num_columns)})", rows)
    return [label for (label,) in database.execute(f"SELECT {expression} FROM t")]


def in_duckdb(expression, table):
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        database.register("t", table)
        return [label for (label,) in database.execute(f"SELECT {expression} FROM t").fetchall()]


def in_postgres(expression, table):
    types = {"int64": "bigint", "double": "float8", "string": "text", "date32[day]": "date"}
    types |= {"timestamp[us]": "timestamp", "bool": "boolean"}
    columns = ", ".join(
        f"{exp.to_identifier(field.name, quoted=True).sql()} {types[str(field.type)]}"
        for field in table.schema
    )
    rows = exp.convert(json.dumps(table.to_pylist(), default=str)).sql("postgres")
    labels = f"SELECT {expression} AS label FROM json_to_recordset({rows}) AS t({columns})"
    query = f"SELECT json_agg(label) FROM ({labels}) AS labels;"
    command = ["psql", "-XAt", "-v", "ON_ERROR_STOP=1", POSTGRES]
    done = subprocess.run(command, input=query, capture_output=True, encoding="utf-8")
    assert not done.returncode, done.stderr
    return json.loads(done.stdout)


RUN = {"sqlite": in_sqlite, "duckdb": in_duckdb, "postgres": in_postgres}


def sql(task, dialect, table=TABLE):
    return sql_for(open_model(None, task, None), as_source(table, "text"), dialect)


def assert_agrees(task, engine, table=TABLE):
    expression = sql(task, engine, table)
    labels = RUN[engine](expression, table)
    if task.get("multi_label"):
        labels = list(map(json.loads, labels))
    assert labels == list(tellwhy.load(task=task).predict(table)), (task, expression)
    return labels


def told(when, label, **more):
    return {"text": "A rule.", "when": when, "label": label, **more}


def holds_or_fails(when):
    rules = [told(when, "holds"), told(f"not ({when})", "fails")]
    settings = {"labels": ["holds", "fails", "unknown"], "default": "unknown"}
    return settings | {"today": "2026-01-15", "explanations": rules}


def random_condition(draw, depth):
    if not depth or draw.random() < 0.5:
        return draw.choice(CONDITIONS if draw.random() < 0.6 else CONDITIONS[:10])
    parts = [f"({random_condition(draw, depth - 1)})" for _ in range(draw.randint(2, 3))]
    forms = [" and ".join(parts), " or ".join(parts), f"at least 2 of ({', '.join(parts)})"]
    return draw.choice([*forms, f"not {parts[0]}"])


def random_task(seed):
    draw = random.Random(seed)
    labels = draw.choice([LABELS[:2], LABELS[:3], LABELS, [0, 1], [1, 2, 3]])
    hedges = draw.choice([[1.0], [1.0, 1.0, 0.85, 0.55, 0.5, 0.1]])
    rules = []
    for _ in range(draw.randint(1, 7)):
        when = random_condition(draw, 2)
        if rules and draw.random() < 0.3:  # narrower than an earlier rule
            when = f"({draw.choice(rules)['when']}) and ({when})"
        named = draw.sample(labels, 2 if len(labels) > 2 and draw.random() < 0.15 else 1)
        rules.append(told(when, named, negated=draw.random() < 0.2, quantifier=draw.choice(hedges)))
    if draw.random() < 0.3:
        rest = {"text": f"Everything else is {draw.choice(['', 'usually '])}{labels[0]}."}
        rules.insert(draw.randint(0, len(rules)), rest | {"label": labels[0]})
    return {
        "labels": labels,
        "explanations": rules,
        "today": "2026-01-15",
        "default": draw.choice([None, draw.choice(labels)]),
        "guess": draw.random() < 0.2,
        "weighing": draw.choice(["equal", "equal", "agreement"]),
        **draw.choice([{}, {}, {}, {"combine": "first"}, {"multi_label": True}]),
    }


@pytest.mark.long
@pytest.mark.parametrize("engine", ENGINES)
def test_each_kind_of_condition_holds_fails_and_is_unknown_alike(engine):
    for when in CONDITIONS + NOT_IN_SQLITE * (engine != "sqlite"):
        assert {"holds", "fails"} <= set(assert_agrees(holds_or_fails(when), engine)), when


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("seed", range(POLICIES))
def test_a_random_policy_labels_alike(engine, seed):
    assert_agrees(random_task(seed), engine)


def test_sqlite_takes_the_text_that_it_imports_from_a_csv_file():
    table = pa.table({"income": ["5", "70000", "", " ", "9.5"]})
    labels = assert_agrees(holds_or_fails("income > 10"), "sqlite", table)
    assert labels == ["fails", "holds", "unknown", "unknown", "fails"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_names_and_values_stay_what_they_are_in_every_dialect(dialect):
    rules = [told(f"`{ODD_NAME}` is exactly {json.dumps(v)}", LABELS[1]) for v in ODD_VALUES]
    task = {"labels": LABELS, "default": LABELS[2], "explanations": rules}
    [parsed] = sqlglot.parse(sql(task, dialect), read=dialect)
    assert {column.name for column in parsed.find_all(exp.Column)} == {ODD_NAME}
    assert {*ODD_VALUES, *LABELS[1:3]} <= {value.name for value in parsed.find_all(exp.Literal)}


def test_tiers_are_written_as_a_list_with_the_narrowest_first():
    rules = [told(f"income >= {n * 1000}", f"t{n}") for n in range(60)]
    task = {"labels": [f"t{n}" for n in range(60)], "explanations": rules}
    assert_agrees(task, "duckdb")
    whens = sqlglot.parse_one(sql(task, "duckdb")).args["ifs"]
    assert [when.this.sql() for when in whens] == [
        f'"income" >= {n * 1000}' for n in reversed(range(60))
    ]


@pytest.mark.parametrize(
    ("when", "dialect", "reason"),
    [
        ('model("the note is rude")', "duckdb", "to a model"),
        ('note matches "a+"', "sqlite", "regular expression"),
        ('note matches "\\bwho"', "postgres", "read differently"),
        ('tags contains "vip"', "duckdb", "lists"),
        ("band > 15", "duckdb", "ranges"),
    ],
)
def test_a_rule_that_sql_cannot_state_is_refused_by_name(when, dialect, reason):
    table = pa.table({"note": NOTES[:2], "tags": [["vip"], []], "band": ["10-19", "20-29"]})
    rules = [told("note is missing", "a"), told(when, "b") | {"text": "The odd one."}]
    with pytest.raises(tellwhy.TellwhyError, match=rf'Explanation 2 \("The odd one."\).*{reason}'):
        sql({"labels": ["a", "b"], "default": "a", "explanations": rules}, dialect, table)


def test_the_command_prints_an_expression_for_a_task_or_a_fitted_model(tellwhy_command, tmp_path):
    rows, task, model = tmp_path / "rows.csv", tmp_path / "task.yaml", tmp_path / "model"
    rows.write_text("income\n" + "\n".join(map(str, range(40))))
    sentences = ["Approve if the income is above average.", "Decline if the moon is full."]
    settings = {"labels": ["approve", "decline"], "default": "decline"}
    task.write_text(json.dumps(settings | {"explanations": sentences}))
    code, printed, _ = tellwhy_command(
        "sql", rows, "--task", task, "--dialect", "DuckDB", "--no-strict"
    )
    assert code == 0 and '"income": a number' in printed and "left out: explanation 2" in printed
    assert in_duckdb(printed, pa.table({"income": [19, 20]})) == ["decline", "approve"]
    tellwhy_command("fit", rows, "--task", task, "-o", model, "--no-strict")
    assert tellwhy_command("sql", "--model", model, "--dialect", "duckdb", "--no-strict")[:2] == (
        0,
        printed,
    )
    for arguments, said in [
        (("--task", task, "--dialect", "duckdb"), "Give the rows"),
        (("--model", model, "--dialect", "duckdb"), "Explanation 2"),
        (("--model", model, "--dialect", "sqlight"), "sqlite"),
    ]:
        code, _, error = tellwhy_command("sql", *arguments)
        assert code == 2 and said in error


@pytest.mark.parametrize("engine", ENGINES[:2])
@pytest.mark.parametrize(
    "when",
    [
        "in the last 30 days", "this week", "last week", "last month", "this quarter",
        "next quarter",
        "in H2 of last year", "yesterday", "before today", "over 2 months ago",
    ],
)  # fmt: skip
def test_a_query_counts_from_the_day_that_it_runs(engine, when):
    days = [str(datetime.now().date() + timedelta(n)) for n in range(-600, 200)]
    table = pa.table({"opened": days})
    task = {
        "labels": ["hold", "pay"],
        "default": "pay",
        "explanations": [f"Hold if opened {when}."],
    }
    expression, wanted = sql(task, engine, table), tellwhy.predict(table, task)
    run = {"sqlite": in_sqlite, "duckdb": in_duckdb}[engine]
    assert run(expression, table) == wanted and len(set(wanted)) == 2
    assert ("'now'" if engine == "sqlite" else "CURRENT_DATE") in expression
    pinned = sql(task | {"today": days[500]}, engine, table)
    assert "'now'" not in pinned and "CURRENT_DATE" not in pinned
    assert run(pinned, table) == tellwhy.load(task=task, today=days[500]).predict(table)


@pytest.mark.parametrize("combine", ["vote", "first"])
def test_a_rule_that_overrides_does_so_in_sql(combine):
    table = pa.table({"income": [90, 90, 5, 5], "debt": [1, 1, 1, 90], "fraud": ["yes", "no"] * 2})
    rules = ["Approve if income is above 50.", "Approve if debt is below 30."]
    rules += ["Usually decline fraud. This overrides everything else."]
    task = {"labels": ["approve", "decline"], "default": "decline", "combine": combine}
    task |= {"explanations": rules}
    wanted = ["decline", "approve", "decline", "decline"]
    assert in_duckdb(sql(task, "duckdb", table), table) == tellwhy.predict(table, task) == wanted


@pytest.mark.parametrize(
    ("cells", "when", "dialect", "reason"),
    [
        ([REPLY], 'c mentions "refund"', "duckdb", "quoted mail"),
        (["7/27/13", "1/2/14"], "c > 2013-12-31", "sqlite", "not written like"),
        (["2024-03-05T23:00:00-08:00"], "c > 2024-03-05", "duckdb", "UTC offsets"),
        ([RUSSIAN], f'c is "{RUSSIAN}"', "sqlite", "capitals"),
    ],
)
def test_cells_that_a_database_would_read_otherwise_are_refused(cells, when, dialect, reason):
    task = {"labels": ["a", "b"], "default": "a", "explanations": [told(when, "b")]}
    with pytest.raises(tellwhy.TellwhyError, match=f"Explanation 1.*{reason}"):
        sql(task, dialect, pa.table({"c": cells}))
