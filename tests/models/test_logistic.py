import numpy as np
import pytest

from tellwhy.data.task.definition import load_task
from tellwhy.models.text.evidence.combiner import Combiner
from tellwhy.models.text.evidence.logistic import Examples, Penalties, fit_logistic


def test_a_source_that_speaks_against_the_labels_is_as_if_it_were_absent():
    task, targets = load_task({"labels": ["a", "b"]}), np.eye(2)[np.arange(40) % 2]
    noise = np.random.default_rng(0).normal(size=targets.shape)
    scores = {"right": targets + noise, "wrong": -3 * targets}
    examples = Examples(targets @ [[1.0], [0.0]], scores, targets, np.ones(40))

    def fitted(*names):
        start = Combiner(dict.fromkeys(names, 1.0), [0.0, 0.0])
        return fit_logistic(task, start, examples, Penalties(1, sources=dict.fromkeys(names, 0.1)))

    both, alone = fitted("right", "wrong"), fitted("right")
    assert both.combiner.weights == pytest.approx(alone.combiner.weights | {"wrong": 0})
    assert both.matrix == pytest.approx(alone.matrix) and alone.matrix[0, 0] > 0.5
