import numpy as np
import pytest
from scipy.special import expit

import tellwhy
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tests import tickets, tiny


def test_a_tags_probability_is_a_two_label_models_own(tmp_path):
    nli = tiny.nli(tmp_path, labels=["entailment", "not_entailment"])
    descriptions, text = ["the bed was soft", "the staff were rude"], "a soft bed and a cold room"
    task = {"labels": dict(zip(tickets.WORDS, descriptions, strict=False)), "multi_label": True}
    scores = LazyEncoder(nli, 512).score([(text, each) for each in descriptions])
    found = tellwhy.load(nli, task).predict_proba([text])[0]
    assert found == pytest.approx(expit(np.subtract(scores[:, 0], scores[:, 2])), abs=1e-4)
