import operator
import re
from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from pydantic import ValidationError

from tellwhy.data.datasets.quantifier_scale import CLUES_SCALE
from tellwhy.data.datasets.synthetic import SyntheticSettings, generate_tasks, write_tasks
from tellwhy.data.datasets.synthetic.complexity import complexity_of
from tellwhy.data.io.reading import open_source
from tellwhy.data.task.definition import load_task
from tellwhy.errors import TellwhyError

CLAUSE = re.compile(r"(.+?) (not )?(equal to|(?:greater|lesser) than(?: or equal to)?) (.+)")
COMPARISONS = {
    "equal to": operator.eq,
    "greater than": operator.gt,
    "lesser than": operator.lt,
    "greater than or equal to": operator.ge,
    "lesser than or equal to": operator.le,
}


def holds(condition, row):
    """Reads the sentence itself, so that the generator is checked against what it says."""
    if join := re.search(" AND | OR ", condition):
        first, rest = condition[: join.start()], condition[join.end() :]
        rest = rest[2:-2] if rest.startswith("( ") else rest
        return (all if join[0] == " AND " else any)(holds(part, row) for part in (first, rest))
    column, negated, comparison, value = CLAUSE.fullmatch(condition).groups()
    return COMPARISONS[comparison](row[column], type(row[column])(value)) != bool(negated)


def rules_of(made):
    return [item.text[3:].rstrip(".").split(" , then ") for item in made.task.explanations]


def rows_of(made):
    return pa.concat_tables(made.splits.values()).to_pylist()


def tasks(**settings):
    return list(generate_tasks(SyntheticSettings(**settings)))


def test_every_complexity_is_made_and_says_what_it_is():
    made = tasks(tasks=3)
    assert len({task.name for task in made}) == 144
    assert len({tuple(task.task.tags.values()) for task in made}) == 48
    for one in made:
        task = one.task
        sentences = [explanation.text for explanation in task.explanations]
        assert complexity_of(sentences, task.classes).tags == task.tags
        assert (task.quantifiers, task.guess) == ("clues", True)
        sizes = {name: split.shape for name, split in one.splits.items()}
        assert sizes == {"train": (140, 6), "validation": (30, 6), "test": (30, 6)}
        assert set(one.splits["train"][task.target].to_pylist()) <= set(task.classes)


@pytest.mark.parametrize("coverage", [(0.5, 0.6), (0.05, 0.1), (1, 1)])
def test_coverage_lands_in_the_range(coverage):
    for made in tasks(coverage=coverage, rows=60):
        conditions = [condition for condition, _ in rules_of(made)]
        covered = sum(any(holds(c, row) for c in conditions) for row in rows_of(made))
        assert coverage[0] <= covered / 60 <= coverage[1]


def test_a_lone_rule_without_a_quantifier_is_true_exactly_where_it_holds():
    lone = [made for made in tasks(tasks=2, quantified=False) if len(rules_of(made)) == 1]
    assert len(lone) > 15
    for made in lone:
        [(condition, outcome)] = rules_of(made)
        for row in rows_of(made):
            named = row[made.task.target] == outcome.removeprefix("not ")
            assert (named != outcome.startswith("not ")) == holds(condition, row)


def test_each_quantifier_is_dealt_evenly_and_is_true_as_often_as_its_value():
    first_words, outcomes = Counter(), defaultdict(list)
    settings = {"classes": "binary", "negation": "none", "structure": "simple", "quantified": True}
    for made in tasks(tasks=60, rows=600, **settings):
        (condition, outcome), *others = rules_of(made)
        word, label = outcome.removeprefix("it is ").split(" ", 1)
        first_words[word] += 1
        if not others:
            covered = [row for row in rows_of(made) if holds(condition, row)]
            outcomes[word] += [row[made.task.target] == label for row in covered]
    assert first_words == dict.fromkeys(CLUES_SCALE, 4)
    shares = {word: sum(seen) / len(seen) for word, seen in outcomes.items()}
    assert shares == pytest.approx(CLUES_SCALE, abs=0.07)


def test_a_task_depends_on_the_seed_and_not_on_the_filters():
    everything = {made.name: made for made in tasks(tasks=2)}
    some = tasks(negation=["label", "both"], structure="nested")
    assert len(some) == 8
    assert all(made == everything[made.name] for made in some)
    assert all(made != everything[made.name] for made in tasks(seed=1, structure="nested"))


@pytest.mark.parametrize(
    "settings",
    [
        {"coverage": (0.6, 0.5)},
        {"coverage": (0.51, 0.52), "rows": 10},
        {"classes": []},
        {"structure": "deep"},
        {"task": 1},
    ],
)
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        SyntheticSettings(**settings)


ONE = SyntheticSettings(classes="binary", negation="none", structure="simple", quantified=False)


def test_written_tasks_load_as_they_were_made(tmp_path):
    assert write_tasks(ONE, tmp_path) == 1
    [made] = generate_tasks(ONE)
    assert load_task(tmp_path / made.name / "task.yaml") == made.task
    for name, table in made.splits.items():
        assert open_source(tmp_path / made.name / f"{name}.jsonl").table().equals(table)


def test_only_an_untouched_earlier_output_is_replaced(tmp_path):
    write_tasks(ONE.model_copy(update={"tasks": 2}), tmp_path)
    write_tasks(ONE, tmp_path)
    [task_file] = tmp_path.glob("*/task.yaml")
    (tmp_path / "notes.md").write_text("mine")
    with pytest.raises(TellwhyError, match=r"notes\.md, which tellwhy did not write"):
        write_tasks(ONE, tmp_path)
    (tmp_path / "notes.md").unlink()
    task_file.write_text("labels: [mine, too]")
    with pytest.raises(TellwhyError, match=r"task\.yaml, which has been edited"):
        write_tasks(ONE, tmp_path)
