"""What teachers that err do to a model, and how few rows `predict --teacher` sends.

python -m benchmarks.teachers TEXT_FOLDER WORK_FOLDER [clinc-work | complaints | offensive ...]
"""

import os
from collections import Counter
from functools import partial
from typing import Any

import numpy as np

import tellwhy
from benchmarks.common import kept, print_table, start
from benchmarks.simulated_teacher import simulated_teacher
from benchmarks.text import TextSet
from tellwhy.data.task.answer_log import AnswerLog
from tellwhy.pipelines.teach.threshold import allowed_among, plan_for, rows_kept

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


def taught(text_set: TextSet, kind: str, seed: int) -> list[float]:
    """The model's score, and that of a linear head on the teacher's labels."""
    texts, labels = ([row[key] for row in text_set.labelled] for key in ("text", "label"))
    log = AnswerLog(text_set.work / f"{kind}-{seed}.answers.jsonl")
    with simulated_teacher(texts, labels, ACCURACY, seed, mistakes_for(text_set)[kind]) as server:
        teacher = {"model": "simulated", "url": server.url}
        score = text_set.trained(f"{kind}-{seed}", teacher=teacher, answers=log.path)
    rows = [each.row | {"label": each.label} for each in log.read() if not each.skipped]
    return [score, text_set.linear_head(rows)]


def cascades(text_set: TextSet) -> list[list[object]]:
    """Each draw is another sample, through the functions that the command uses."""
    model, space = tellwhy.load(text_set.model("trained")), text_set.space
    probabilities = model.predict_proba([row["text"] for row in text_set.labelled])
    order = np.argsort(-probabilities.max(-1), kind="stable")
    confidence, choices = probabilities.max(-1)[order], probabilities.argmax(-1)[order]
    truth = space.encode([row["label"] for row in text_set.labelled], "")[order]
    rows, allowed = len(order), allowed_among(len(order), AGREEMENT)
    plan = plan_for(confidence, np.ones(rows), allowed)
    expected = (plan.rate * plan.expected_end + rows - plan.expected_end) / rows
    teachers = {"true": truth, "merges the first two labels": np.where(truth == 0, 1, truth)}
    table = []
    for name, taught_labels in teachers.items():
        differs, met, sent = taught_labels != choices, [], []
        for seed in range(DRAWS):
            is_sent = np.zeros(rows, bool)

            def disagree(places: Any, is_sent: Any = is_sent, differs: Any = differs) -> Any:
                is_sent[places] = True
                return differs[places]

            is_sent[rows_kept(plan, rows, seed, disagree, 256) :] = True
            met.append((differs & ~is_sent).sum() <= allowed)
            sent.append(is_sent.mean())
        least = 1 - np.searchsorted(differs.cumsum(), allowed, "right") / rows
        by_confidence = (differs & (confidence >= AGREEMENT)).sum() <= allowed
        shares = np.mean(sent), np.max(sent), expected, least, np.mean(confidence < AGREEMENT)
        table.append([name, sum(met), *(f"{share:.1%}" for share in shares), by_confidence])
    return table


def main() -> None:
    data, work, names = start(__doc__, SETS)
    os.environ.setdefault("TELLWHY_CACHE", str(work / "cache"))
    for name in names:
        text_set = TextSet(data / name, work / name)
        if name == "clinc-work":
            sent = [
                "Sent",
                "At most",
                "Expected",
                "Least possible",
                "Sent below 0.97",
                "Which meets",
            ]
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
