"""python -m benchmarks.speed DATA WORK_FOLDER [PART ...]

DATA holds clues/ and elv/. Finished parts are kept in WORK_FOLDER/speed: delete one to redo it.
"""

import argparse
from functools import partial
from pathlib import Path

from benchmarks.common import kept, print_table, show_messages
from benchmarks.speed import neural, overhead, rules, student
from benchmarks.speed.timing import HEADER

PARTS = {
    "arrow": rules.beside_arrow,
    "snorkel": rules.beside_snorkel,
    "neural": neural.labelling,
    "training": neural.training,
    "student": student.beside_others,
    "ray": overhead.of_ray,
    "peak": neural.encoder_beside_peak,
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("data", type=Path)
parser.add_argument("work", type=Path)
parser.add_argument("parts", nargs="*", default=list(PARTS))
arguments = parser.parse_args()
work = arguments.work.resolve()
(work / "speed").mkdir(parents=True, exist_ok=True)
show_messages()
lines = [
    kept(work / f"speed/{name}.json", partial(PARTS[name], arguments.data, work))
    for name in arguments.parts
]
print_table(HEADER, (line for some in lines for line in some))
