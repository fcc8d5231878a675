"""python -m benchmarks.speed DATA WORK_FOLDER [PART ...]

DATA holds clues/ and elv/. Finished parts are kept in WORK_FOLDER/speed: delete one to redo it.
"""

from functools import partial

from benchmarks.common import kept, print_table, start
from benchmarks.speed import neural, overhead, rules, screen, student
from benchmarks.speed.timing import HEADER

PARTS = {
    "arrow": rules.beside_arrow,
    "snorkel": rules.beside_snorkel,
    "neural": neural.labelling,
    "training": neural.training,
    "student": student.beside_others,
    "screen": screen.beside_none,
    "ray-train": overhead.of_ray_train,
    "ray-data": overhead.of_ray_data,
    "peak": neural.encoder_beside_peak,
}

data, work, chosen = start(__doc__, PARTS)
(work / "speed").mkdir(parents=True, exist_ok=True)
lines = [kept(work / f"speed/{name}.json", partial(PARTS[name], data, work)) for name in chosen]
print_table(HEADER, (line for some in lines for line in some))
