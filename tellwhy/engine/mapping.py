"""Mapping a function over the pieces of an input, in this process or on Ray Data's actors.

Workers read the pieces and write the results as parts. Only summaries come back to the driver.
"""

import itertools
import logging
import math
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, NamedTuple, ParamSpec, TypeVar

import pyarrow as pa

from tellwhy.data.io.files import InputFile
from tellwhy.data.io.pieces import Piece
from tellwhy.data.io.reading import Source
from tellwhy.data.storage.places import Place
from tellwhy.engine import parts
from tellwhy.engine.cluster import environment, is_private, is_running
from tellwhy.engine.nodes import all_can, worker_nodes
from tellwhy.engine.parts import Part, Readable
from tellwhy.engine.planning import Layout
from tellwhy.models.model import OnProgress
from tellwhy.progress import bars

logger = logging.getLogger(__name__)

ROWS_PER_PIECE, MOST_ROWS_PER_PIECE = 2048, 65536

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Rows:
    """One piece's rows, as the mapped function is given them."""

    table: pa.Table
    first_row: int  # how many rows the pieces before it have
    as_written: pa.Table  # the same rows, with each file's own way of writing dates and numbers
    report: OnProgress | None = None


class Encoded(NamedTuple):
    """Rows in some file's format."""

    content: bytes
    num_rows: int


class PieceResult(NamedTuple):
    table: pa.Table | Encoded
    summary: Any = None  # small JSON, for the driver


Function = Callable[[Rows], pa.Table | PieceResult]


@dataclass(frozen=True)
class InPrecision(Generic[Arguments, Value]):
    """A function whose models run in a training run's precision."""

    function: Callable[Arguments, Value]
    bf16: bool | None

    def __call__(self, *arguments: Arguments.args, **named: Arguments.kwargs) -> Value:
        from tellwhy.models.precision import VARIABLE, has_bf16
        from tellwhy.models.pretrained import default_device

        bf16 = has_bf16(default_device()) if self.bf16 is None else self.bf16
        with environment({VARIABLE: str(int(bf16))}):
            return self.function(*arguments, **named)


def rows_per_piece(rows: int, least: int = ROWS_PER_PIECE) -> int:
    """Both the pieces and their number grow with the input: 8,000 rows each for a million."""
    return max(least, min(MOST_ROWS_PER_PIECE, 8 * math.isqrt(rows)))


def check_on_workers(source: Source) -> None:
    """The pass that settles a source's columns and counts its rows, on Ray if that is running."""
    if not source.is_checked and _workers_can_read(source.files):
        from tellwhy.engine.tasks import run_as_tasks

        source.check(run_as_tasks)
    source.check()


def read_on_worker(
    function: Callable[[Callable[[], Iterable[pa.Table]]], Value], source: Source
) -> Value:
    """Calls `function(source.batches)`, on a Ray worker if Ray is running."""
    if not _workers_can_read(source.files):
        return function(source.batches)
    from tellwhy.engine.tasks import run_as_tasks

    [value] = run_as_tasks(
        [partial(function, partial(source.check().batches, MOST_ROWS_PER_PIECE))]
    )
    return value


def score_on_worker(call: Callable[[], Value], layout: Layout) -> Value:
    """For a call that runs a model. The driver makes it only on a lone machine with no card."""
    if layout.in_process or (is_private() and not layout.use_gpu):
        return call()
    from tellwhy.engine.tasks import run_as_tasks

    gpus = layout.gpu_share * layout.use_gpu
    [value] = run_as_tasks([partial(_with_threads, call, layout.threads)], gpus)
    return value


def _with_threads(call: Callable[[], Value], threads: int) -> Value:
    import torch

    torch.set_num_threads(threads)
    with environment({"OMP_NUM_THREADS": str(threads)}):
        return call()


def _workers_can_read(files: Sequence[InputFile]) -> bool:
    """A file may be on this node alone, and storage may let only this node in."""
    if not (files and is_running() and worker_nodes()):
        return False
    return all_can(files[0].check_unchanged, files[-1].check_unchanged)


def map_pieces(
    function: Function, pieces: Sequence[Readable], folder: Place, layout: Layout, name: str
) -> list[Part]:
    """Write `function` of each piece that has rows to `folder`, but for the parts that it holds."""
    is_small = not layout.use_gpu and sum(piece.num_rows for piece in pieces) <= ROWS_PER_PIECE
    if layout.in_process or (is_small and is_private()):
        function = pickle.loads(pickle.dumps(function))  # so that its models go when it is done
    elif is_small:
        function = partial(_on_worker, function, layout)
    if is_small:
        layout = replace(layout, in_process=True)  # sooner done than an actor has started
    return list(stream_parts(function, pieces, folder, layout, name))


def _on_worker(function: Function, layout: Layout, rows: Rows) -> pa.Table | PieceResult:
    return score_on_worker(partial(function, replace(rows, report=None)), layout)


def stream_parts(
    function: Function, pieces: Sequence[Readable], folder: Place, layout: Layout, name: str
) -> Iterator[Part]:
    """As `map_pieces`, but each part as soon as it and those before it are whole."""
    pieces = [piece for piece in pieces if piece.num_rows]
    names = [f"{first:012d}-{piece.num_rows}" for first, piece in _numbered(pieces)]
    kept = parts.kept_in(folder)
    done = {number: kept[each] for number, each in enumerate(names) if each in kept}
    if 0 < len(done) < len(names):
        logger.info("Resuming: %d parts of %d are done already.", len(done), len(names))
    writers = [partial(_keep, folder / each) for each in names]
    return _in_order(function, pieces, writers, done, layout, name)


def stream_results(
    function: Callable[[Rows], Value], pieces: Sequence[Readable], layout: Layout, name: str
) -> Iterator[Value]:
    """The results through memory, for a caller that has no folder which all nodes see."""
    return _in_order(function, pieces, [_unchanged] * len(pieces), {}, layout, name)


def _numbered(pieces: Sequence[Readable]) -> Iterator[tuple[int, Readable]]:
    starts = itertools.accumulate((piece.num_rows for piece in pieces), initial=0)
    return zip(starts, pieces, strict=False)


def _read(first_row: int, piece: Readable) -> Rows:
    table = piece.read()
    return Rows(table, first_row, piece.as_written(table) if isinstance(piece, Piece) else table)


def _unchanged(value: Value) -> Value:
    return value


def _keep(place: Place, result: pa.Table | PieceResult) -> Part:
    table, summary = result if isinstance(result, PieceResult) else PieceResult(result)
    content = table.content if isinstance(table, Encoded) else parts.to_bytes(table)
    return parts.keep(place, content, table.num_rows, summary)


def _in_order(
    function: Callable[[Rows], Any],
    pieces: Sequence[Readable],
    writers: Sequence[Callable[[Any], Value]],
    done: dict[int, Value],
    layout: Layout,
    name: str,
) -> Iterator[Value]:
    total = sum(piece.num_rows for piece in pieces)
    finished = sum(pieces[number].num_rows for number in done)
    readers = {
        number: partial(_read, *piece)
        for number, piece in enumerate(_numbered(pieces))
        if number not in done
    }

    def here() -> Iterator[tuple[int, Value]]:
        for number, read in readers.items():

            def report(share: int, of: int, rows: int = pieces[number].num_rows) -> None:
                shown.update(name, finished + rows * share // of, total)

            yield number, writers[number](function(replace(read(), report=report)))

    def on_actors() -> Iterator[tuple[int, Value]]:
        from tellwhy.engine.ray_data import PieceJob, run_on_actors

        jobs = {number: PieceJob(read, writers[number]) for number, read in readers.items()}
        files = _files_of([pieces[0], pieces[-1]])
        read_here = bool(files) and not _workers_can_read(files)
        yield from run_on_actors(function, jobs, layout, name, read_here)

    coming = here() if layout.in_process else on_actors()
    with bars() as shown:
        shown.update(name, finished, total)
        for wanted in range(len(pieces)):
            while wanted not in done:
                number, done[number] = next(coming)
                finished += pieces[number].num_rows
                shown.update(name, finished, total)
            yield done.pop(wanted)
        if readers:
            next(coming, None)  # lets Ray Data end its actors


def _files_of(pieces: Iterable[Readable]) -> list[InputFile]:
    slices = (part for piece in pieces if isinstance(piece, Piece) for part in piece.slices)
    return [part.block.file for part in slices if part.block.file]
