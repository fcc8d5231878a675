"""Labelling a source's rows with any model."""

import hashlib
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pyarrow as pa

from tellwhy.data.io.reading import Source
from tellwhy.data.io.writing import open_output
from tellwhy.data.storage.places import Place
from tellwhy.data.storage.staging import writing_to
from tellwhy.data.task.splits import digest
from tellwhy.data.task.targets import without_target
from tellwhy.engine.actors import ROWS_PER_PART, joined
from tellwhy.engine.cluster import is_given
from tellwhy.engine.inference import map_source
from tellwhy.engine.locks import Held, hold
from tellwhy.engine.nodes import refuse_if_it_would_vanish
from tellwhy.errors import TellwhyError
from tellwhy.models.labeller import Labeller, Report, result_columns, sure_enough
from tellwhy.pipelines.labelling.opening import Opened

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class LabelBatch:
    """Rows to their result columns."""

    labeller: Labeller
    models: list[str]
    explain: bool = False
    min_confidence: float = 0.0

    @property
    def passes_per_row(self) -> int:
        return self.labeller.passes_per_row

    @property
    def can_use_gpu(self) -> bool:
        return bool(self.passes_per_row) and not getattr(self.labeller, "cpu_only", False)

    def __call__(self, table: pa.Table, report: Report | None = None) -> pa.Table:
        task = self.labeller.task
        labelled = self.labeller.label(without_target(table, task), self.explain, report)
        if self.min_confidence:
            labelled = sure_enough(task, labelled, self.min_confidence)
        return pa.table(result_columns(task, labelled))


def predict_to(
    opened: Opened,
    source: Source,
    output: str,
    *,
    explain: bool = False,
    min_confidence: float = 0.0,
    workers: int | None = None,
    escape_formulas: bool = True,
) -> int:
    """Write every row with its results, and return how many there were."""
    refuse_if_it_would_vanish(output)
    unlabelled = 0
    with (
        ExitStack() as parts,
        open_output(output, inputs=source, escape_formulas=escape_formulas) as written,
    ):
        labeller = opened.labeller(source.batches)
        function = LabelBatch(labeller, [opened.location], explain, min_confidence)
        work = None
        if workers or (function.passes_per_row and (source.num_rows > ROWS_PER_PART or is_given())):
            rows_digest = digest(source.batches()), source.schema.metadata
            job = repr([opened.fingerprint(), explain, min_confidence, rows_digest])
            work = parts.enter_context(_kept_until_done(Place.at(output), job))
        with writing_to(output):
            for rows, results in map_source(function, source, workers, work):
                unlabelled += results["prediction"].null_count
                written.write(joined(rows, results))
    if unlabelled and min_confidence:
        logger.info("%d rows are below --min-confidence, and have no prediction.", unlabelled)
    elif unlabelled:
        logger.warning(
            "No explanation covers %d of the rows, so their prediction is empty. "
            "Add explanations, or a 'default:' to the task.",
            unlabelled,
        )
    return written.num_rows


@contextmanager
def _kept_until_done(output: Place, job: str) -> Iterator[Place]:
    """A hidden folder beside the output, for the finished parts of this very job."""
    # A folder that exists may be a mount or a bucket, beside which nothing can be written.
    home = output if output.exists() and not output.is_file() else output.parent
    folder = home / f".{output.name}.unfinished"
    own = folder / hashlib.sha256(job.encode()).hexdigest()[:16]
    try:
        with writing_to(folder), hold(folder):
            for other in folder.children():
                if other != own and not other.name.startswith("."):
                    other.remove()
            yield own
    except Held:
        raise TellwhyError(f"Another job is writing {output} now. Wait for it.") from None
    except TellwhyError:
        if not any("/results-" in name for name in folder.sizes()):
            folder.remove()
        raise
    folder.remove()
