"""Every named rule of the English reader has examples, takes part in them, and reads them right.

An example is about the table in `trades/orders.yaml`, and speaks for `reject`. Its reading is in
the `when:` language, or is `unread`. After `not:`, it speaks against the label.
An example that starts with another table's name, as in `league: `, speaks for its first label.
"""

import re
from pathlib import Path

import numpy as np
import pytest

from tellwhy.explanations import english
from tellwhy.explanations.english.condition.accounting import HARMLESS
from tellwhy.explanations.english.condition.senses import SENSES
from tellwhy.explanations.english.framing.asides import ASIDES
from tellwhy.explanations.english.framing.frames import PARTS
from tellwhy.explanations.english.outcome.accounting import AROUND_A_LABEL
from tellwhy.explanations.english.terms.arithmetic import ARITHMETIC
from tellwhy.explanations.english.terms.groups import GROUPS
from tellwhy.explanations.english.terms.statistics import STATISTICS
from tellwhy.explanations.english.terms.texts import TEXTS
from tellwhy.explanations.english.terms.times import TIMES
from tellwhy.explanations.english.tokens.counts import COUNTS
from tellwhy.explanations.english.tokens.phrasing import PHRASES
from tellwhy.explanations.rules.printing import as_when

LISTS = [
    PHRASES, COUNTS, ASIDES, PARTS, TEXTS, TIMES, ARITHMETIC, STATISTICS, GROUPS, SENSES,
    HARMLESS, AROUND_A_LABEL,
]  # fmt: skip
RULES = [rule for rules in LISTS for rule in rules.rules]


def test_no_list_of_rules_is_left_out():
    sources = [path.read_text() for path in Path(english.__file__).parent.rglob("*.py")]
    starts = (" = Rewrites()", " = Rules[", " = Allowances[")
    assert sum(source.count(start) for source in sources for start in starts) == len(LISTS)


@pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.name)
def test_a_rule_reads_its_examples(rule, trade, monkeypatch):
    results, action = [], rule.action
    monkeypatch.setattr(rule, "action", lambda found: results.append(action(found)) or results[-1])
    for sentence, meant in rule.examples.items():
        name, text = re.fullmatch(r"(?:([a-z]+): )?(.*)", sentence).groups()
        orders, label = trade(name or "orders"), 0 if name else 2
        rulebook = orders.read(text)
        [reading] = rulebook.readings
        when = reading.condition and as_when(reading.condition, orders.profile)
        if meant == "unread":
            assert not rulebook.active, (sentence, when)
            continue
        assert reading.is_active and not reading.further, (sentence, reading.unread)
        assert (reading.labels, reading.negated) == ((label,), meant.startswith("not: ")), sentence
        stated = orders.read(
            {
                "text": text,
                "when": meant.removeprefix("not: "),
                "label": rulebook.task.classes[label],
            }
        )
        found, wanted = (each.exact_truth(orders.table) for each in (rulebook, stated))
        assert np.array_equal(found, wanted) and (found > 0).any(), (sentence, when)
    assert any(result is not None and result is not False for result in results)
