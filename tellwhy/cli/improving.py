"""The command that mends a task's rules from labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from tellwhy.cli.options import Input, Open, reads_rows

if TYPE_CHECKING:
    from tellwhy.apps.improve.proposals import Proposal
    from tellwhy.data.task.definition import Explanation

app = typer.Typer()

_ROWS_SHOWN = 5


@app.command()
@reads_rows
def improve(
    open_rows: Open,
    rows: Input,
    task: Annotated[Path, Option("--task", help="The task file, which is left as it is.")],
    output: Annotated[Path, Option("--output", "-o", help="The task file to write.")],
) -> None:
    """Mend a task's rules from labelled rows, and write them as a new task."""
    from tellwhy.apps.improve.proposals import propose
    from tellwhy.data.storage.staging import staged, writing_to
    from tellwhy.data.task.definition import load_task
    from tellwhy.data.task.editing import editable_text
    from tellwhy.data.task.targets import true_labels, with_target
    from tellwhy.errors import TellwhyError
    from tellwhy.terminal import plain

    if output.is_dir():
        raise TellwhyError(f"{output} is a folder. Give -o the name of a task file to write.")
    given, text = load_task(task), editable_text(task)
    source = with_target(open_rows(rows), given)
    improvement = propose(given, source.table(), true_labels(source, given))
    for number, proposal in enumerate(improvement.proposals, 1):
        text = proposal.apply(text)
        print(*map(plain, _lines(number, proposal)), sep="\n", end="\n\n")
    with staged(output) as draft, writing_to(output):
        draft.write_text(text, encoding="utf-8", newline="")
    if not improvement.proposals:
        print(f"Nothing is proposed. {improvement.why_none}\nWrote {output}, with no change.")
        return
    gained = sum(len(each.fixes) - len(each.breaks) for each in improvement.proposals)
    print(
        f"Accuracy on {improvement.rows:,} labelled rows goes from {improvement.accuracy:.1%} to "
        f"{improvement.accuracy + gained / improvement.rows:.1%}. On new rows, expect about "
        f"{improvement.held_out_accuracy:.1%} (by cross-validation)."
    )
    before, after, held_out = improvement.scores
    if given.metric != "accuracy":
        name = given.metric.replace("f1", "F1")
        print(f"The {name} goes from {before:.1%} to {after:.1%}, or {held_out:.1%} on new rows.")
    if held_out <= before:
        print("That is no gain, though the probabilities were better. Try it with more labels.")
    print(f"Wrote {output}")


def _lines(number: int, proposal: "Proposal") -> Iterator[str]:
    yield f"{number}. {proposal.action}"
    if proposal.old:
        yield f"   - {_shown(proposal.old)}"
    yield from (f"   + {_shown(explanation)}" for explanation in proposal.new)
    yield f"   Fixes {_rows(proposal.fixes)} and breaks {_rows(proposal.breaks)}."


def _shown(explanation: "Explanation") -> str:
    return explanation.text + (f" (when: {explanation.when})" if explanation.when else "")


def _rows(positions: Sequence[int]) -> str:
    if not positions:
        return "none"
    numbers = [str(at + 1) for at in positions[:_ROWS_SHOWN]] + ["..."] * (
        len(positions) > _ROWS_SHOWN
    )
    return f"{len(positions):,} (row{'s' * (len(positions) > 1)} {', '.join(numbers)})"
