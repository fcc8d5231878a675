"""Commands that use a model or a task."""

import json
import logging
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from tellwhy.cli.options import (
    AsJson,
    Input,
    ModelName,
    Open,
    Person,
    ReadingChoice,
    ReportFile,
    Store,
    Strict,
    TaskFile,
    Today,
    Workers,
    reads_rows,
)
from tellwhy.errors import TellwhyError

logger = logging.getLogger(__name__)
app = typer.Typer()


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
    teacher: Annotated[
        Path | None,
        Option(metavar="RUN.yaml", help="Have its teacher label the rows that are in doubt."),
    ] = None,
    agreement: Annotated[
        float | None,
        Option(help="The share of rows that must get the teacher's label. By default, 0.95."),
    ] = None,
    strict: Strict = None,
    today: Today = None,
) -> None:
    """Label rows, from a task's explanations or with a trained model."""
    from tellwhy.loader.opening import open_model
    from tellwhy.pipelines.predict.predicting import predict_to

    label = partial(predict_to, min_confidence=min_confidence)
    if teacher:
        from tellwhy.config.loading import load_run
        from tellwhy.pipelines.predict.cascading import predict_with_teacher

        if min_confidence:
            raise TellwhyError("--teacher labels the unsure rows. Leave out --min-confidence.")
        share = 0.95 if agreement is None else agreement
        label = partial(predict_with_teacher, run=load_run(teacher), agreement=share)
    elif agreement is not None:
        raise TellwhyError("--agreement is with a teacher. Name its run with --teacher RUN.yaml.")
    count = label(
        open_model(model, task, reading and reading.value, strict=strict, today=today),
        open_rows(rows),
        output,
        explain=explain,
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
    strict: Strict = None,
) -> None:
    """Settle readings and cut-offs on rows, and save them. Needs no labels."""
    from tellwhy.loader.opening import open_model
    from tellwhy.models.saved import require_room

    opened = open_model(model, task, reading and reading.value, strict=strict)
    require_room(output)
    source = open_rows(rows)
    opened.fitted(source.batches).with_baseline(source.batches).save(output)
    print(f"Fitted on {source.num_rows:,} rows. Use it with --model {output}")


@app.command()
@reads_rows
def evaluate(
    open_rows: Open,
    rows: Input,
    task: TaskFile = None,
    model: ModelName = None,
    as_json: AsJson = False,
    report: ReportFile = None,
    reading: ReadingChoice = None,
    workers: Workers = None,
    strict: Strict = None,
    today: Today = None,
) -> None:
    """Score predictions against the rows' own labels."""
    from tellwhy.loader.opening import open_model
    from tellwhy.pipelines.predict.evaluating import examine
    from tellwhy.terminal import print_scores

    opened = open_model(model, task, reading and reading.value, strict=strict, today=today)
    done = examine(opened, open_rows(rows), workers)
    if report:
        from tellwhy.apps.reports.evaluation import of_evaluation
        from tellwhy.apps.reports.page import write_page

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
    report: ReportFile = None,
    write: Annotated[
        Path | None, Option(help="Write the task here with every reading stated, to correct.")
    ] = None,
    teacher: Annotated[
        Path | None,
        Option(metavar="RUN.yaml", help="Have its teacher draft when: for each unread sentence."),
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Exit with 2 if one is unread.")] = False,
    today: Today = None,
) -> None:
    """Show how each explanation was read, and how it fares."""
    from tellwhy.apps.check import checking
    from tellwhy.apps.check.drafting import draft_conditions, teacher_in
    from tellwhy.cli.asking import settled_by_asking
    from tellwhy.cli.check_output import print_check
    from tellwhy.data.task.definition import load_task
    from tellwhy.explanations.settling import require_read
    from tellwhy.loader.opening import open_model
    from tellwhy.terminal import print_drafts

    drafter = teacher_in(teacher) if teacher else None
    opened, source = open_model(model, task, None, today=today), open_rows(rows)
    result = checking.check(opened, source)
    if write and not (as_json or model) and sys.stdin.isatty() and sys.stdout.isatty():
        opened, result = settled_by_asking(opened, source, result)
    if write:
        result.write_task(write, load_task(task).today if task and today else opened.task.today)
        logger.info("Wrote the readings to %s", write)
    if report:
        from tellwhy.apps.reports.page import write_page
        from tellwhy.apps.reports.readings import of_check

        write_page(report, f"{task or model} on {rows}", of_check(result))
    if not as_json:
        print_check(result)
    unread = result.rulebook.unread
    drafts = (
        [*map(asdict, draft_conditions(drafter, opened.task, unread, source))] if drafter else []
    )
    if as_json:
        drafted = {"drafts": drafts} if drafter else {}
        print(json.dumps(result.to_json() | drafted, indent=2, default=str))
    else:
        print_drafts(drafts)
    if strict:
        require_read(result.rulebook)


@app.command()
@reads_rows
def suggest(
    open_rows: Open,
    rows: Annotated[
        str | None, Argument(metavar="[INPUT]", help="The rows. By default, the pool of --run.")
    ] = None,
    run: Annotated[
        Path | None, Option(metavar="RUN.yaml", help="The run that the answers are for.")
    ] = None,
    task: TaskFile = None,
    model: ModelName = None,
    count: Annotated[int, Option("--count", "-n", min=1, max=2000, help="How many rows.")] = 10,
    output: Annotated[str | None, Option("--output", "-o", help="Write them to a file.")] = None,
    unsure: Annotated[
        bool, Option("--unsure", help="With --run too, list rows that the model is unsure of.")
    ] = False,
    answers: Annotated[
        str | None, Option(metavar="FILE", help="Add a filled-in file to the answers of --run.")
    ] = None,
    name: Person = None,
) -> None:
    """List rows to explain, or with --run random rows to label, and read their file back."""
    from tellwhy.answers import runs
    from tellwhy.apps.suggest import filled_in, spreadsheet
    from tellwhy.apps.suggest.choosing import at_random, most_unsure
    from tellwhy.config.loading import load_run
    from tellwhy.data.io.writing import check_output
    from tellwhy.loader.opening import open_model
    from tellwhy.terminal import print_rows

    loaded = load_run(run) if run else None
    if rows and (loaded or not answers):
        source = open_rows(rows)
    elif loaded:
        source = runs.pool_of(loaded)
    else:
        need = "--answers needs" if answers else "Give INPUT, or"
        raise TellwhyError(f"{need} --run with a run file.")
    sheet = check_output(output, inputs=source, every_row=False) if output else None
    if loaded and sheet and sheet.place.exists():
        raise TellwhyError(f"{output} exists, and may hold your labels. Choose another name.")
    store = runs.open_store(loaded, runs.task_of(loaded), source) if loaded else None
    if store:
        if problem := store.unknown_labels():
            raise TellwhyError(problem)
        if answers:
            added = filled_in.add_sheet(open_rows(answers), store, name)
            print(f"Added {added:,} answer{'s' * (added != 1)} to {store.log.path}")
        store.report()
    if answers and not sheet:
        return
    if store and not (task or model or unsure):
        chosen, own_task = at_random(store, count), store.task
    else:
        opened = open_model(model, task or (loaded.task if loaded and not model else None), None)
        if unsure or not store:
            chosen = most_unsure(opened, source, count, store)
        else:
            chosen = at_random(store, count, opened)
        own_task = store.task if store else opened.task
    if sheet:
        spreadsheet.write_sheet(chosen, sheet, source, own_task)
        print(f"Wrote {len(chosen):,} rows to {output}")
    else:
        print_rows(chosen.drop_columns(chosen.column_names[-2:]).to_pylist())  # without the keys
