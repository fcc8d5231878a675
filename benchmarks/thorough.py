"""The thorough recipe beside the quick one, with an encoder that two cores can fine-tune.

python -m benchmarks.thorough TEXT_FOLDER WORK_FOLDER [SET ...]
"""

import os
from functools import partial

from benchmarks.answers import taught
from benchmarks.common import kept, print_table, start
from benchmarks.text import TextSet

WITH_A_TEACHER, WITHOUT = ("emotion", "offensive"), ("trec",)
THOROUGH = {"recipe": "thorough", "predictor": {"model": "distilbert/distilbert-base-uncased"}}


def main() -> None:
    data, work, names = start(__doc__, (*WITH_A_TEACHER, *WITHOUT))
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    rows = []
    for name in names:
        own = TextSet(data / name, work / name)
        if name in WITH_A_TEACHER:
            quick = kept(own.work / "taught-0.json", partial(taught, own, 0))
            fine_tuned = partial(taught, own, 0, "thorough", **THOROUGH)
        else:
            quick = kept(own.work / "Trained.json", partial(own.trained, "trained"))
            fine_tuned = partial(own.trained, "thorough", **THOROUGH)
        rows.append([name, f"{quick:.1f}", f"{kept(own.work / 'thorough.json', fine_tuned):.1f}"])
    print_table(["", "quick", "thorough"], rows)


if __name__ == "__main__":
    main()
