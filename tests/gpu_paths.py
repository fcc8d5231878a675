"""Every way to train and label, for a real card (test_gpu.py) and a pretend one (pretend_card.py).

Each path saves a model in a folder, and returns rows for it to label.
"""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import yaml

import tellwhy
from tellwhy.machine import without_gpu
from tests import tickets, tiny
from tests.tiny import REVIEWS

BRIEFLY = {"steps": 2, "batch_size": 4, "accumulation": 1}
RULE = 'Texts that contain "parcel" are almost always delivery.'
LOANS = {
    "labels": ["dax", "wug"],
    "target": "kind",
    "explanations": [
        "If income is above 50, it is usually dax.",
        "If debt is above 60, it is wug.",
    ],
}


@dataclass(frozen=True)
class Models:
    nli: str
    encoder: str
    words: str
    seq2seq: str

    @classmethod
    def made_in(cls, folder):
        makers = tiny.nli, tiny.encoder, tickets.encoder, tiny.seq2seq
        return cls(*(make(folder / str(number)) for number, make in enumerate(makers)))


def reviews(name, count):
    return list(map(json.loads, (REVIEWS / f"{name}.jsonl").read_text().splitlines()))[:count]


def train(run, folder, task, **rows):
    (folder.parent / "task.yaml").write_text(yaml.safe_dump(task, sort_keys=False))
    files = {key: tickets.write(folder.parent / f"{key}.jsonl", own) for key, own in rows.items()}
    tellwhy.train({**run, "task": folder.parent / "task.yaml", **files}, folder)


def quexent(form, models, folder):
    rows = [{"income": 9 * n, "debt": 90 - 7 * n, "kind": ["wug", "dax"][n > 5]} for n in range(12)]
    run = {"method": "quexent", "model": models.nli, "training": BRIEFLY, **form}
    train(run, folder, LOANS, train=rows, validation=rows[3:9])
    return rows


def elv_with_generator(form, models, folder):
    run = {
        "method": "elv-est",
        "predictor": {
            "form": form,
            "model": models.encoder,
            "nli_model": models.nli,
            "training": BRIEFLY,
        },
        "generator": {
            "model": models.seq2seq,
            "initial_steps": 2,
            "max_new_tokens": 3,
            "training": BRIEFLY,
        },
        "retrieval": {"model": models.encoder, "neighbours": 2},
        "em": {"iterations": 1, "e_step_rows": 4},
        "self_training": {"threshold": 0.0, "cap": 8, "rounds": 1},
    }
    rows = {"explained": reviews("explained", 12), "validation": reviews("validation", 8)}
    task = yaml.safe_load((REVIEWS / "task.yaml").read_text())
    train(run, folder, task, pool=reviews("pool", 12), **rows)
    return reviews("test", 6)


def elv_from_a_pool(recipe, task, models, folder):
    run = {
        "method": "elv-est",
        "recipe": recipe,
        "predictor": {"nli_model": models.nli},
        "linear": {"training": {"steps": 3}},
        "retrieval": {"model": models.words},
        "self_training": {"rounds": 1},
    }
    if recipe == "thorough":
        run["predictor"] |= {"model": models.words, "training": BRIEFLY}
    train(run, folder, {**tickets.TASK, "explanations": [RULE], **task}, pool=tickets.rows(120))
    return tickets.rows(6, seed=1)


def fitted(task, count, models, folder):
    task = {**tickets.TASK, "explanations": [RULE], "embeddings": models.words, **task}
    tellwhy.load(models.nli, task).fit(tickets.rows(count)).save(folder)
    return tickets.rows(6, seed=1)


def student(models, folder):
    settings = {"model": models.encoder, "training": BRIEFLY, "variants": 0}
    tellwhy.distill(models.nli, reviews("pool", 24), folder, settings, task=REVIEWS / "task.yaml")
    return reviews("test", 6)


def student_of_text(models, folder):
    fitted({}, 120, models, teacher := folder.with_name("teacher"))
    tellwhy.distill(teacher, tickets.rows(60), folder, {"training": BRIEFLY, "variants": 0})
    return tickets.rows(6, seed=1)


PATHS = {
    "quexent, exact": partial(quexent, {}),
    "quexent, neural": partial(
        quexent, {"reading": "neural", "quantifiers": {"values": "ordinal"}}
    ),
    "exent": partial(quexent, {"variant": "exent"}),
    "encoder learner and generator": partial(elv_with_generator, "stacked"),
    "the paper's learner and generator": partial(elv_with_generator, "paper"),
    "linear learner": partial(elv_from_a_pool, "quick", {}),
    "linear learner of tags": partial(elv_from_a_pool, "quick", {"multi_label": True}),
    "the thorough recipe": partial(elv_from_a_pool, "thorough", {}),
    "rules, similarity and a linear head": partial(fitted, {}, 120),
    "the reader": partial(fitted, {}, 6),
    "description entailment": partial(fitted, {"embeddings": False}, 6),
    "student": student,
    "student of plain text": student_of_text,
}


def walk(name: str, models: Models, folder: Path, tolerance: float) -> None:
    """Makes the path's model on the card. It must label there as it does on the CPU."""
    rows = PATHS[name](models, folder / "model")
    on_card = tellwhy.load(folder / "model")
    assert len(on_card.explain(rows)) == len(rows)
    with without_gpu():
        expected = tellwhy.load(folder / "model").predict_proba(rows)
    np.testing.assert_allclose(on_card.predict_proba(rows), expected, atol=tolerance)
