"""python -m benchmarks.scale [PART ...] [--source FOLDER]

`--source` is another checkout of tellwhy to measure in place of this one. Only `predict` and
`starting` work on an earlier release. Every part runs tiny models, or none, so it shows what is
spent around a model.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.common import print_table
from benchmarks.scale import actors, driver, job, saving, starting, tokenising
from tests.cluster.harness import ROOT

PARTS = {
    "predict": driver.of_predict,
    "student": driver.of_a_student,
    "job": partial(job.of_a_million_rows, "quick"),
    "thorough-job": partial(job.of_a_million_rows, "thorough"),
    "saving": saving.on_slow_storage,
    "tokenising": tokenising.beside_labelling,
    "actors": actors.sixteen_beside_two,
    "starting": starting.to_the_first_step,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
parser.add_argument("--source", type=Path, default=ROOT)
arguments = parser.parse_args()
if unknown := set(arguments.parts) - set(PARTS):
    parser.error(f"no part is called {min(unknown)}")
for name in arguments.parts:
    with tempfile.TemporaryDirectory() as scratch:
        header, *rows = PARTS[name](Path(scratch), arguments.source.resolve())
    print_table(header, rows)
