"""Each line of a file in `trades/` is `sentence | labels, quantifier | condition`.

The condition is in the `when:` language, or is `vague` (it must not be read exactly) or `absent`.
"""

from pathlib import Path

import numpy as np
import pytest

from tellwhy.data.io.yaml_files import read_mapping
from tellwhy.explanations.rules.conditions import is_exact
from tellwhy.explanations.rules.printing import as_when

CASES = [
    pytest.param(path.stem, *line.split(" | "), id=line.split(" | ")[0])
    for path in sorted((Path(__file__).parent / "trades").glob("*.yaml"))
    for line in read_mapping(path)["sentences"].splitlines()
]


@pytest.mark.parametrize(("name", "sentence", "outcome", "condition"), CASES)
def test_a_sentence_is_read_as_meant(trade, name, sentence, outcome, condition):
    made_up = trade(name)
    rulebook = made_up.read(sentence)
    [reading] = rulebook.readings
    task, when = rulebook.task, reading.condition and as_when(reading.condition, rulebook.profile)
    named, _, quantifier = outcome.partition(", ")
    wanted = {task.index_of(label) for label in named.removeprefix("not ").split(" + ")}
    everything = set(range(len(task.classes)))
    spoken_for = everything - set(reading.labels) if reading.negated else set(reading.labels)
    wanted = everything - wanted if named.startswith("not ") else wanted
    assert (spoken_for, reading.further) == (wanted, ()), when
    if quantifier[:1].isdigit():
        assert reading.strength == pytest.approx(float(quantifier)), when
    else:
        assert reading.quantifier == (quantifier or None), when
    if condition == "absent":
        assert reading.absent and not rulebook.active, when
    elif condition == "vague":
        assert reading.condition is None or not is_exact(reading.condition), when
    else:
        assert reading.condition is not None and is_exact(reading.condition), when
        stated = made_up.read({"text": sentence, "when": condition})
        found, meant = (each.exact_truth(made_up.table) for each in (rulebook, stated))
        assert np.array_equal(found, meant) and found.any(), when
