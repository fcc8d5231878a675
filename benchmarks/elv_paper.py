"""The ELV paper's semi-supervised table, with `recipe: paper` on a budget for two cores.

python -m benchmarks.elv_paper DATASET_FOLDER WORK_FOLDER [SYSTEM ...]
"""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import entropy

import tellwhy
from benchmarks.common import kept, minutes_to_train, print_table, start
from benchmarks.intervals import over_rows
from tellwhy.data.datasets.importers.elv import import_elv
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import Choices, Floats, label_space
from tellwhy.data.task.targets import true_labels

# The same on every line. Models this small learn little at the paper's rates.
BUDGET: dict[str, Any] = {
    "recipe": "paper",
    "predictor.model": "sentence-transformers/paraphrase-MiniLM-L3-v2",
    "predictor.training": {"learning_rate": 1e-4, "head_learning_rate": 1e-3, "batch_size": 16},
    "generator.model": "google/flan-t5-small",
    "generator.initial_steps": 30,
    "generator.max_new_tokens": 20,
    "generator.training": {"learning_rate": 7e-4, "batch_size": 8, "epochs": 1},
    "retrieval.neighbours": 3,
    "em.iterations": 2,
    "em.e_step_rows": 64,
    "self_training.rounds": 2,
    "self_training.iterations": 1,
    "self_training.cap": 200,
    "self_training.balance": True,  # or the cap would let in the commonest label alone
}
_UNEXPLAINED = {"explanations.use": False}
SYSTEMS: dict[str, dict[str, Any]] = {
    "encoder": _UNEXPLAINED | {"method": "elv"},
    "pseudo-labelling": _UNEXPLAINED
    | {"self_training.rounds": 1, "self_training.threshold": 0, "self_training.cap": None},
    "self-training": _UNEXPLAINED,
    "m-step-only": {"em.e_step": False},
    "elv-est": {},
}


def probabilities(model: Path, rows: Path) -> list[list[float]]:
    return tellwhy.load(model).predict_proba(rows).tolist()


def line(data: Path, model: Path) -> list[str]:
    """The test score, and the same with the fallback for the rows that the model is least sure of.

    No seed has the fallback. The authors' code finds it by such a cut-off, chosen on the test rows.
    Here the validation rows choose it.
    """
    task = load_task(data / "task.yaml")
    score = partial(label_space(task).score, task.metric)

    def labelled(name: str) -> tuple[Choices, Floats]:
        rows, file = data / f"{name}.jsonl", model.with_name(f"{model.name}-{name}.json")
        found = kept(file, partial(probabilities, model, rows))
        return true_labels(open_source(rows), task), np.array(found)

    def cut_off(found: Floats, most: float) -> Choices:
        return np.where(
            entropy(found, axis=1) > most, task.index_of(task.fallback), found.argmax(1)
        )

    def on_test_rows(most: float) -> str:
        truth, found = labelled("test")
        choices = cut_off(found, most)
        return over_rows(lambda rows: score(truth[rows], choices[rows]), len(truth))

    truth, found = labelled("validation")
    candidates = np.quantile(entropy(found, axis=1), np.linspace(0.5, 1, 51))
    best = max(candidates, key=lambda most: score(truth, cut_off(found, most)))
    return [on_test_rows(np.inf), on_test_rows(best)]


def main() -> None:
    source, work, systems = start(__doc__, SYSTEMS)
    import_elv(source, data := work / "data")
    for name in systems:
        minutes_to_train(data / "elv-est.yaml", work / name, BUDGET | SYSTEMS[name])
    print_table(
        [load_task(data / "task.yaml").metric, "As trained", "With a cut-off"],
        ([name, *line(data, work / name)] for name in systems),
    )


if __name__ == "__main__":
    main()
