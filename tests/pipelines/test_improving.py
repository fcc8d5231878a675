import json
import re
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pytest

from tellwhy.apps.improve.changes import Sentence
from tellwhy.apps.improve.cutoffs import roundest
from tellwhy.apps.improve.policy import NEW
from tellwhy.apps.improve.proposals import Proposal, model_for, propose
from tellwhy.apps.improve.wording import Writer
from tellwhy.data.task.definition import Explanation, load_task
from tellwhy.data.task.editing import task_of
from tellwhy.data.task.label_space import label_space
from tellwhy.errors import TellwhyError
from tellwhy.explanations.readings import Reading
from tellwhy.explanations.rules.conditions import Compare, HasText, OneOf, all_of, negation
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table
from tellwhy.models.model import Labelled

FAULTY = """\
# Parcels, as agreed with the depot.
labels: [ship, hold]
combine: first
explanations:
  - Parcels with a weight over 20 are held.   # the old scales
  - Parcels from the north depot are held.
  - "Parcels with a value over 900 are held."

  - Everything else is shipped.
"""


def parcels(count, seed):
    random = np.random.default_rng(seed)
    cells = {
        "weight": random.uniform(0, 40, count).round(1),
        "value": random.integers(0, 1000, count),
        "depot": random.choice(["north", "south", "east"], count),
        "contents": random.choice(["books", "toys", "paint", "shoes", "tools"], count),
    }
    held = (cells["weight"] > 30) | (cells["value"] > 900) | (cells["contents"] == "paint")
    return pa.table(cells), held.astype(int)


def right(text, table, truth):
    task = task_of(text)
    return label_space(task).same(model_for(task, table).label(table, False).choices, truth)


def applied(text, improvement):
    for proposal in improvement.proposals:
        text = proposal.apply(text)
    return text


def test_the_command_repairs_three_faults_and_touches_nothing_else(tellwhy_command, tmp_path):
    table, truth = parcels(300, 0)
    labels = pa.array(np.array(["ship", "hold"])[truth])
    pyarrow.csv.write_csv(table.append_column("label", labels), tmp_path / "rows.csv")
    (task := tmp_path / "task.yaml").write_text(FAULTY)
    command = ["improve", tmp_path / "rows.csv", "--task", task, "-o"]
    code, out, _ = tellwhy_command(*command, tmp_path / "new.yaml")
    assert code == 0 and "Drop the rule" in out and "to 100.0%" in out
    mended = FAULTY.replace("over 20", "over 30").replace(
        "  - Parcels from the north depot are held.\n", ""
    )
    added = "  - If contents is paint, the label is always hold.\n"
    assert (tmp_path / "new.yaml").read_text() == mended.replace('held."\n', f'held."\n{added}')
    code, _, error = tellwhy_command(*command, task)
    assert code == 2 and "would overwrite" in error and task.read_text() == FAULTY


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_each_proposal_fixes_and_breaks_the_rows_that_it_says(combine):
    text, (table, truth) = FAULTY.replace("first", combine), parcels(200, 1)
    truth[::25] = 1 - truth[::25]
    truth[:20] = -1
    proposals = propose(task_of(text), table, truth).proposals
    for proposal in proposals:
        before, after = right(text, table, truth), right(text := proposal.apply(text), table, truth)
        assert proposal.fixes == tuple(np.flatnonzero(after & ~before))
        assert proposal.breaks == tuple(np.flatnonzero(before & ~after))
    assert right(text, *parcels(2000, 2)).mean() > 0.97


def test_nothing_is_proposed_on_noise():
    table, truth = parcels(200, 3)
    shuffled = [np.random.default_rng(seed).permutation(truth) for seed in range(10)]
    assert sum(bool(propose(task_of(FAULTY), table, each).proposals) for each in shuffled) <= 1
    mended = FAULTY.replace("over 20", "over 30").replace("from the north depot", "of paint")
    assert "all of these rows" in propose(task_of(mended), table, truth).why_none
    truth[::10] = 1 - truth[::10]
    assert "held out" in propose(task_of(mended), table, truth).why_none
    assert "at least 10" in propose(task_of(FAULTY), table[:9], truth[:9]).why_none


def test_a_task_with_no_rules_gets_some_for_each_of_several_labels_a_row():
    text, table = "labels: [heavy, dear]\nmulti_label: true\n", parcels(150, 4)[0]
    truth = np.stack([table["weight"].to_numpy() > 30, table["value"].to_numpy() > 500], 1)
    truth = truth.astype(np.int8)
    assert right(applied(text, propose(task_of(text), table, truth)), table, truth).all()


def messages(count):
    random = np.random.default_rng(0)
    filler = "the a my order has not yet come and we would like some help today please".split()  # noqa: SIM905
    keywords = random.choice(["refund", "invoice", "parcel", "late"], count)
    texts = [" ".join(random.permutation([*random.choice(filler, 8), k])) for k in keywords]
    return pa.table({"text": texts}), np.isin(keywords, ["refund", "invoice"]).astype(int)


def test_texts_get_keyword_rules():
    rule = 'Messages that contain "refund" are billing.'
    text = json.dumps({"labels": ["post", "billing"], "default": "post", "explanations": [rule]})
    [proposal] = propose(task_of(text), *messages(120)).proposals
    assert proposal.new == (
        Explanation(text='If text contains the word "invoice", the label is always billing.'),
    )


def test_beside_a_text_model_only_keywords_are_tried_and_it_runs_twice(monkeypatch):
    table, truth = messages(120)
    table, runs = table.append_column("amount", pa.array(truth * 10 + 5)), []

    def model_that_knows_refunds(task, _):
        runs.append(words := {"refund", *re.findall('"(.*)"', " ".join(told(task)))})
        choices = np.array([bool(words & set(t.split())) for t in table["text"].to_pylist()], int)
        labelled = Labelled(np.eye(2)[choices] * 0.6 + 0.2, choices)
        return SimpleNamespace(label=lambda *_, **__: labelled)

    def told(task):
        return [explanation.text for explanation in task.explanations]

    monkeypatch.setattr(f"{propose.__module__}.model_for", model_that_knows_refunds)
    task = load_task({"labels": {"post": "About delivery.", "billing": "About money."}})
    [proposal] = propose(task, table, truth).proposals
    invoices = [at for at, text in enumerate(table["text"].to_pylist()) if "invoice" in text]
    assert (list(proposal.fixes), proposal.breaks) == (invoices, ())
    assert runs == [{"refund"}, {"refund", "invoice"}]


HEAVY, DEAR = Compare("weight", ">", 25), Compare("value", ">", 500)
NORTH = OneOf("depot", ("north",))


@pytest.mark.parametrize(
    ("old", "change", "new"),
    [
        (
            "Rule 20: parcels with a weight over 20 are held.",
            {"condition": HEAVY},
            "Rule 20: parcels with a weight over 25 are held.",
        ),
        (
            "Parcels with a weight over 25 are usually held.",
            {"quantifier": "rarely", "strength": 0.12},
            "Parcels with a weight over 25 are rarely held.",
        ),
        (
            "Parcels with a weight over 25 are held.",
            {"condition": all_of([HEAVY, negation(DEAR)])},
            "Parcels with a weight over 25 are held, unless value is above 500.",
        ),
        (
            "If the weight is over 25, hold it.",
            {"condition": all_of([HEAVY, NORTH])},
            "If the weight is over 25 and depot is north, hold it.",
        ),
        (
            "Parcels with a high weight are held.",
            {"condition": HEAVY},
            "If weight is above 25, the label is hold.",
        ),
    ],
)
def test_a_changed_rule_keeps_what_it_can_of_its_sentence(old, change, new):
    task = load_task({"labels": ["ship", "hold"], "explanations": [old]})
    book = read_rulebook(task, profile_table([parcels(100, 0)[0]], task))
    [rule] = book.active
    assert Writer(book).write(Sentence((rule,), (replace(rule, **change),))) == (
        Explanation(text=new),
    )


def test_a_rule_that_no_sentence_states_gets_a_when():
    task = load_task({"labels": ["ship", "hold"]})
    profile = profile_table([parcels(100, 0)[0]], task)
    rule = Reading(NEW, "", (1,), False, "often", 0.7, HasText("depot", "matches", "^[ns].*h$"))
    [told] = Writer(read_rulebook(task, profile)).write(Sentence((), (rule,)))
    [read] = read_rulebook(task.model_copy(update={"explanations": [told]}), profile).active
    assert told.when and replace(read, index=NEW, text="") == rule


def test_a_proposal_for_a_sentence_that_is_gone_is_refused():
    with pytest.raises(TellwhyError, match="no longer has"):
        Proposal("Drop the rule", Explanation(text="Gone."), (), None, (), ()).apply(FAULTY)


@pytest.mark.parametrize(
    ("low", "high", "but", "wanted"),
    [
        (49_312, 51_004, None, 50_000),
        (0.31, 0.38, None, 0.35),
        (-3.2, 4, None, 0),
        (-0.0127, -0.0121, None, -0.0125),
        (599, 600, 600, 599),
        (599, 600, 599, 600),
    ],
)
def test_a_cut_off_is_the_roundest_number_that_parts_the_rows(low, high, but, wanted):
    assert roundest(low, high, but) == wanted


def test_a_rare_labels_rule_is_kept_where_the_metric_needs_it():
    random = np.random.default_rng(0)
    table = pa.table({"amount": (amounts := random.integers(0, 10_000, 500))})
    truth = 1 - ((amounts > 9000) & (random.random(500) < 0.35))
    text = (
        "labels: [fraud, fine]\ndefault: fine\nexplanations:\n  - Amounts above 9000 are fraud.\n"
    )
    for metric, is_kept in (("macro-f1", True), ("accuracy", False)):
        task = task_of(f"metric: {metric}\n{text}")
        better = task_of(applied(text, propose(task, table, truth)))
        frauds = better.explanations and 0 in model_for(better, table).label(table, False).choices
        assert bool(frauds) == is_kept


def test_three_rows_do_not_drop_a_rule():
    table, truth = parcels(300, 0)
    table = table.append_column("length", pa.array([200] * 3 + [10] * 297))
    text = FAULTY.replace("hold]", "hold, crate]").replace(
        "explanations:\n", "explanations:\n  - If length is over 100, it is crate.\n"
    )
    better = applied(text, propose(task_of(text), table, truth))
    assert "weight over 30" in better and "If length is over 100, it is crate." in better


@pytest.mark.parametrize(
    ("sentence", "old", "new"),
    [
        ("Hold if freight is more than {}% of the value.", 20, 10),
        ("Hold if delivered more than {} days after the due date.", 7, 15),
    ],
)
def test_a_percentage_and_a_number_of_days_are_moved(sentence, old, new):
    random = np.random.default_rng(0)
    value, steps = random.integers(100, 1000, 200), random.integers(0, 30, 200)
    due = np.datetime64("2025-01-01") + random.integers(0, 300, 200)
    cells = {"value": value, "freight": value * (steps - 0.5) / 100}
    table = pa.table(cells | {"due date": due, "delivered": due + steps})
    text = f"labels: [ship, hold]\ndefault: ship\nexplanations:\n  - {sentence}\n"
    improvement = propose(task_of(text.format(old)), table, (steps > new).astype(int))
    assert applied(text.format(old), improvement) == text.format(new)
