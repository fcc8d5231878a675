"""Commands that use a model or a task."""

import json
import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from tellwhy.cli.options import (
    AsJson,
    Input,
    ModelName,
    Open,
    ReadingChoice,
    Report,
    Store,
    TaskFile,
    Workers,
    reads_rows,
)

logger = logging.getLogger(__name__)
app = typer.Typer()

Strict = Annotated[bool, Option("--strict", help="Exit with 2 if an explanation is unread.")]


@app.command()
@reads_rows
def predict(
    open_rows: Open,
    rows: Input,
    output: Annotated[
        str, Option("--output", "-o", help=".csv, .jsonl, .parquet, .xlsx, or none for a folder.")
    ],
    task: TaskFile = None,
    model: ModelName = None,
    explain: Annotated[bool, Option("--explain", help="Add each row's reason.")] = False,
    min_confidence: Annotated[
        float, Option(min=0, max=1, help="Leave the prediction empty below this confidence.")
    ] = 0.0,
    reading: ReadingChoice = None,
    workers: Workers = None,
    gpus: Annotated[
        int | None, Option(min=0, help="Label on this many GPUs, asking an autoscaler for them.")
    ] = None,
    escape_formulas: Annotated[
        bool, Option(help="In CSV, keep a spreadsheet from running text as a formula.")
    ] = True,
    strict: Strict = False,
) -> None:
    """Label rows, from a task's explanations or with a trained model."""
    from tellwhy.pipelines.labelling.opening import open_model
    from tellwhy.pipelines.labelling.predicting import predict_to

    count = predict_to(
        open_model(model, task, reading and reading.value, strict=strict),
        open_rows(rows),
        output,
        explain=explain,
        min_confidence=min_confidence,
        workers=workers,
        gpus=gpus,
        escape_formulas=escape_formulas,
    )
    print(f"Wrote {count:,} rows to {output}")


@app.command()
@reads_rows
def fit(
    open_rows: Open,
    rows: Input,
    output: Store,
    task: TaskFile = None,
    model: ModelName = None,
    reading: ReadingChoice = None,
    strict: Strict = False,
) -> None:
    """Settle readings, cut-offs and today's date on rows, and save them. Needs no labels."""
    from tellwhy.models.saved import require_room
    from tellwhy.pipelines.labelling.opening import open_model

    opened = open_model(model, task, reading and reading.value, strict=strict)
    require_room(output)
    source = open_rows(rows)
    opened.fitted(source.batches).save(output)
    print(f"Fitted on {source.num_rows:,} rows. Use it with --model {output}")


@app.command()
@reads_rows
def evaluate(
    open_rows: Open,
    rows: Input,
    task: TaskFile = None,
    model: ModelName = None,
    as_json: AsJson = False,
    report: Report = None,
    reading: ReadingChoice = None,
    workers: Workers = None,
    strict: Strict = False,
) -> None:
    """Score predictions against the rows' own labels."""
    from tellwhy.pipelines.labelling.evaluating import examine
    from tellwhy.pipelines.labelling.opening import open_model
    from tellwhy.terminal import print_scores

    opened = open_model(model, task, reading and reading.value, strict=strict)
    done = examine(opened, open_rows(rows), workers)
    if report:
        from tellwhy.reports.evaluation import of_evaluation
        from tellwhy.reports.page import write_page

        write_page(report, f"Evaluation on {rows}", of_evaluation(done))
    if as_json:
        print(json.dumps(done.summary(), indent=2))
    else:
        print_scores(done.summary())


@app.command()
@reads_rows
def check(
    open_rows: Open,
    rows: Input,
    task: TaskFile = None,
    model: ModelName = None,
    as_json: AsJson = False,
    report: Report = None,
    write: Annotated[
        Path | None, Option(help="Write the task here with every reading stated, to correct.")
    ] = None,
    strict: Strict = False,
) -> None:
    """Show how each explanation was read, and how it fares."""
    from tellwhy.cli.check_output import print_check
    from tellwhy.pipelines.labelling import checking
    from tellwhy.pipelines.labelling.opening import open_model

    opened = open_model(model, task, None, strict=strict)
    result = checking.check(opened, open_rows(rows))
    if write:
        result.write_task(write)
        logger.info("Wrote the readings to %s", write)
    if report:
        from tellwhy.reports.page import write_page
        from tellwhy.reports.readings import of_check

        write_page(report, f"{task or model} on {rows}", of_check(result))
    if as_json:
        print(json.dumps(result.to_json(), indent=2))
    else:
        print_check(result)
    opened.refuse_unread(result.rulebook.unread)


@app.command()
@reads_rows
def suggest(
    open_rows: Open,
    rows: Input,
    task: TaskFile = None,
    model: ModelName = None,
    count: Annotated[int, Option("--count", "-n", min=1, max=2000, help="How many rows.")] = 10,
    output: Annotated[str | None, Option("--output", "-o", help="Write them to a file.")] = None,
) -> None:
    """List the rows most worth explaining next: unsure, and unlike those covered."""
    from tellwhy.data.io.writing import open_output
    from tellwhy.pipelines.labelling.opening import open_model
    from tellwhy.pipelines.labelling.suggesting import worth_explaining
    from tellwhy.terminal import print_table

    opened, source = open_model(model, task, None), open_rows(rows)
    if output:
        with open_output(output, inputs=source, every_row=False) as written:
            written.write(worth_explaining(opened, source, count))
        print(f"Wrote {written.num_rows} rows to {output}")
    else:
        chosen = worth_explaining(opened, source, count)
        print_table(chosen.column_names, (list(row.values()) for row in chosen.to_pylist()))
