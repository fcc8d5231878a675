"""What teachers that err do to a model, and how few rows `predict --teacher` sends.

python -m benchmarks.teachers TEXT_FOLDER WORK_FOLDER [clinc-work | complaints | offensive ...]
"""

import os
from collections import Counter
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.common import kept, print_table, start
from benchmarks.simulated_teacher import simulated_teacher
from benchmarks.text import TextSet
from tellwhy.data.task.answer_log import AnswerLog
from tellwhy.loader.opening import open_model
from tellwhy.pipelines.teach.routing import Router

SETS = ("complaints", "offensive", "clinc-work")
ACCURACY, SEEDS = 0.85, (0, 1, 2)
AGREEMENT, DRAWS = 0.97, 100


def mistakes_for(text_set: TextSet) -> dict[str, dict[Any, Any]]:
    """The systematic mistakes of each kind of teacher."""
    commonest, *_, rarest = (
        label for label, _ in Counter(r["label"] for r in text_set.labelled).most_common()
    )
    kinds = {"random": {}, "one label": dict.fromkeys(text_set.task.classes, commonest)}
    return kinds | ({"never one": {rarest: commonest}} if len(text_set.task.classes) > 2 else {})


def with_teacher(text_set: TextSet, name: str, kind: str, seed: int, **keys: Any) -> float:
    """The score of a model that learns from that kind of teacher."""
    texts, labels = ([row[key] for row in text_set.labelled] for key in ("text", "label"))
    with simulated_teacher(texts, labels, ACCURACY, seed, mistakes_for(text_set)[kind]) as server:
        return text_set.trained(name, teacher={"model": "simulated", "url": server.url}, **keys)


def taught(text_set: TextSet, kind: str, seed: int) -> list[float]:
    """The model's score, and that of a linear head on the teacher's labels."""
    log = AnswerLog(text_set.work / f"{kind}-{seed}.answers.jsonl")
    score = with_teacher(text_set, f"{kind}-{seed}", kind, seed, answers=log.path)
    rows = [each.row | {"label": each.label} for each in log.read() if not each.skipped]
    return [score, text_set.linear_head(rows)]


def cascades(text_set: TextSet) -> list[list[object]]:
    """Each draw is another sample, through the router that the command uses."""
    model, space = open_model(text_set.model("trained"), None, None).model, text_set.space
    labelled = model.label(pa.table({"text": [row["text"] for row in text_set.labelled]}), False)
    choices, logits = labelled.choices, space.logits(labelled.probabilities)
    every = np.ones(len(choices), bool)
    router = Router(space, choices, logits, labelled.read.vectors, 1.0 * every, every, AGREEMENT)
    truth = space.encode([row["label"] for row in text_set.labelled], "")
    teachers = {"true": truth, "merges the first two labels": np.where(truth == 0, 1, truth)}
    is_unsure, table = labelled.probabilities.max(-1) < AGREEMENT, []
    for name, said in teachers.items():
        first = router.first_rounds(said.take)
        sent = [_sent(router, said, first, draw) for draw in range(DRAWS)]
        agreed = [np.mean((said == choices) | each) for each in (*sent, is_unsure)]
        shares = np.mean(sent), np.mean(sent, 1).max(), router.expected(every) / len(every)
        shown = (f"{share:.1%}" for share in (*shares, is_unsure.mean(), agreed[-1]))
        table.append([name, sum(each >= AGREEMENT for each in agreed[:-1]), *shown])
    return table


def _sent(router: Router, said: np.ndarray, first: tuple[Any, Any, Any], draw: int) -> np.ndarray:
    rows_sent, order, plan = first
    is_sent = np.isin(np.arange(len(said)), rows_sent)

    def ask(rows: np.ndarray) -> np.ndarray:
        is_sent[rows] = True
        return said[rows]

    router.rest(order, plan, draw, ask)
    return is_sent


def main() -> None:
    data, work, names = start(__doc__, SETS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    for name in names:
        text_set = TextSet(data / name, work / name)
        if name == "clinc-work":
            sent = ["Sent", "At most", "Expected", "Confidence below 0.97", "Its agreement"]
            print_table(["Teacher", "Draws that meet it", *sent], cascades(text_set))
            continue
        none = kept(work / name / "Trained.json", partial(text_set.trained, "trained"))
        table = []
        for kind in mistakes_for(text_set):
            scores = [
                kept(work / name / f"{kind}-{seed}.json", partial(taught, text_set, kind, seed))
                for seed in (SEEDS[:1] if kind == "one label" else SEEDS)
            ]
            each = ", ".join(f"{own:.1f}" for own, _ in scores)
            table.append([kind, f"{none:.1f}", *(f"{s:.1f}" for s in np.mean(scores, 0)), each])
        print_table([name, "No teacher", "With it", "A linear head", "Each draw"], table)


if __name__ == "__main__":
    main()
