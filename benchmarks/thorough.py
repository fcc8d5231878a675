"""The thorough recipe beside the quick one, with an encoder that two cores can fine-tune.

python -m benchmarks.thorough TEXT_FOLDER WORK_FOLDER [SET ...] [parts]

`parts` shows what each part of the recipe adds. It is scored on the pool's labels, as it chose the
defaults.
"""

import os
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.common import kept, print_table, start
from benchmarks.teachers import with_teacher
from benchmarks.text import TextSet

WITH_A_TEACHER = ("emotion", "offensive")
SETS = (*WITH_A_TEACHER, "trec", "clinc-work", "nlupp-banking")
THOROUGH: dict[str, Any] = {
    "recipe": "thorough",
    "predictor.model": "distilbert/distilbert-base-uncased",
}
READING = THOROUGH | {"predictor.reads_explanations": True}
PARTS = {
    "quick": {},
    "fine-tuned": THOROUGH,
    "reading explanations": READING,
    "with the generator": READING | {"generator.train": True},
    "the default encoder": {"recipe": "thorough"},
}
TRAINED_ROWS, SCORED_ROWS = 1000, 1500


def taught(own: TextSet, name: str, **keys: Any) -> float:
    """Each recipe learns from the same answers."""
    return with_teacher(own, name, "random", 0, answers=own.work / "taught.answers.jsonl", **keys)


def beside_quick(own: TextSet) -> list[str]:
    if own.folder.name in WITH_A_TEACHER:
        quick = kept(own.work / "taught.json", partial(taught, own, "taught"))
        fine_tuned = partial(taught, own, "thorough", **THOROUGH)
    else:
        quick = kept(own.work / "Trained.json", partial(own.trained, "trained"))
        fine_tuned = partial(own.trained, "thorough", **THOROUGH)
    return [own.folder.name, f"{quick:.1f}", f"{kept(own.work / 'thorough.json', fine_tuned):.1f}"]


def parts(data: Path, work: Path) -> None:
    own = TextSet(data / "trec", work / "parts")
    rows = [{"text": row["text"]} for row in own.labelled[:TRAINED_ROWS]]
    own.test, pool = own.labelled[TRAINED_ROWS:][:SCORED_ROWS], own.written("pool.jsonl", rows)
    scores = {
        name: kept(own.work / f"{name}.json", partial(own.trained, name, pool=pool, **keys))
        for name, keys in PARTS.items()
    }
    print_table(["TREC's pool", "Accuracy"], ([n, f"{score:.1f}"] for n, score in scores.items()))


def main() -> None:
    data, work, names = start(__doc__, (*SETS, "parts"))
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    if sets := [TextSet(data / name, work / name) for name in names if name in SETS]:
        print_table(["", "quick", "thorough"], list(map(beside_quick, sets)))
    if "parts" in names:
        parts(data, work)


if __name__ == "__main__":
    main()
