"""Students of plain text beside their teachers, which are trained with no labels.

python -m benchmarks.students TEXT_FOLDER WORK_FOLDER [SET ...]
"""

import json
import os
import time
from functools import partial

import tellwhy
from benchmarks.common import kept, print_table, start
from benchmarks.text import TextSet

SETS = ("clinc-work", "complaints", "emotion")


def measured(own: TextSet) -> list[str]:
    teacher, folder = own.model("trained"), own.work / "student"
    began = time.process_time()
    student = tellwhy.distill(teacher, own.folder / "pool.jsonl", folder)
    distilled = time.process_time()
    score = own.score(student.predict(own.texts))
    rate = len(own.texts) / (time.process_time() - distilled)
    metrics = json.loads((folder / "run/metrics.json").read_text())
    return [
        f"{own.score(tellwhy.predict(own.texts, model=teacher)):.1f}",
        f"{score:.1f}",
        f"{metrics['score']:.0%}",
        f"{(distilled - began) / 60:.1f}",
        f"{rate:.0f}",
    ]


def main() -> None:
    data, work, names = start(__doc__, SETS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    sets = (TextSet(data / name, work / name) for name in names)
    rows = [[s.folder.name, *kept(s.work / "student.json", partial(measured, s))] for s in sets]
    print_table(["", "Teacher", "Student", "Agreement", "CPU minutes", "Rows a CPU second"], rows)


if __name__ == "__main__":
    main()
