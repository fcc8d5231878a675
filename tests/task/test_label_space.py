import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import accuracy_score, f1_score

from tellwhy.data.io.reading import Source, open_source
from tellwhy.data.io.writing import open_output
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.data.task.splits import validation_mask
from tellwhy.data.task.targets import true_labels, with_target
from tellwhy.errors import TellwhyError
from tellwhy.models.model import Labelled
from tellwhy.models.results import choices_in, result_columns, sure_enough
from tellwhy.pipelines.predict.scores import summary

LABELS = ["card", "fee, monthly", "pin"]


def one(**keys):
    return label_space(load_task({"labels": LABELS, **keys}))


def many(**keys):
    return one(multi_label=True, **keys)


@pytest.mark.parametrize(
    ("cell", "labels"),
    [
        (["PIN", "card", "card"], ["card", "pin"]),
        ('["card", "pin"]', ["card", "pin"]),
        ("['card', 'pin']", ["card", "pin"]),
        ("fee, monthly", ["fee, monthly"]),
        ([], []),
        ("[]", []),
        (" ", None),
        (None, None),
        (float("nan"), None),
    ],
)
def test_a_cell_holds_a_list_or_one_label(cell, labels):
    assert many().decode(many().encode([cell], "rows")) == [labels]


@pytest.mark.parametrize("cell", ['{"choices": ["card", "pin"]}', {"choices": ["card", "pin"]}])
def test_label_studios_choices_are_labels(cell):
    assert many().decode(many().encode([cell], "rows")) == [["card", "pin"]]


def test_a_list_of_one_label_is_that_label():
    cells = [["card"], '["pin"]', {"choices": ["card"]}, []]
    assert one().decode(one().encode(cells, "rows")) == ["card", "pin", "card", None]


ONE_HOT = {"labels": ["pin", "card", "fee"]}


@pytest.mark.parametrize("cell", [[0, 1, 0], "[0.0, 1.0, 0.0]", {"card": True, "pin": False}])
def test_a_one_hot_cell_is_in_the_tasks_order_or_names_its_labels(cell):
    for multi_label, read in ((False, "card"), (True, ["card"])):
        answers = label_space(load_task(ONE_HOT | {"multi_label": multi_label}))
        assert answers.decode(answers.encode([cell], "")) == [read]


def test_numbers_that_are_labels_are_not_one_hot():
    answers = label_space(load_task({"labels": [0, 1], "multi_label": True}))
    assert answers.decode(answers.encode([[0, 1]], "")) == [[0, 1]]


def test_a_column_for_each_label_stands_for_the_target(tmp_path):
    (path := tmp_path / "rows.csv").write_text("text,Fee,card,pin\na,0,1,1\nb,0,0,0\nc,,,\n")
    task = load_task(ONE_HOT | {"multi_label": True})
    source = with_target(open_source(path), task)
    assert source.schema.names == ["text", "label"]
    assert label_space(task).decode(true_labels(source, task)) == [["pin", "card"], [], None]
    with pytest.raises(TellwhyError, match=r"row 1: .*'pin', 'card'.*multi_label"):
        with_target(open_source(path), load_task(ONE_HOT))
    path.write_text("text,fee,card,pin\na,0,1,0\nb,0,0.4,0\n")
    with pytest.raises(TellwhyError, match=r"row 2: 'card' has '0\.4'"):
        with_target(open_source(path), task)


def test_a_stated_separator_parts_the_labels():
    answers = many(separator=",")
    choices = answers.encode(["pin , card,", "fee, monthly", '["fee, monthly", "pin"]'], "rows")
    assert answers.decode(choices) == [["card", "pin"], ["fee, monthly"], ["fee, monthly", "pin"]]


@pytest.mark.parametrize(
    ("cells", "blank"), [(["card;pin", "", None], []), (['["card", "pin"]', "", None], None)]
)
def test_an_empty_cell_is_no_label_among_joined_ones_and_unlabelled_among_lists(cells, blank):
    answers = many(separator=";")
    truth = true_labels(Source.from_table(pa.table({"label": cells})), answers.task)
    assert answers.decode(truth) == [["card", "pin"], blank, blank]
    with pytest.raises(TellwhyError, match="has no labels"):
        true_labels(Source.from_table(pa.table({"label": cells[1:]})), answers.task)


def test_a_cell_that_does_not_fit_the_task_names_the_key_to_add():
    with pytest.raises(TellwhyError, match=r"rows, row 2: 'card;pin'.*separator: ';'"):
        many().encode(["card", "card;pin"], "rows")
    with pytest.raises(TellwhyError, match="multi_label: true"):
        one().encode([["card", "pin"]], "rows")
    with pytest.raises(TellwhyError, match=r"'cadr' is not a label.*Did you mean 'card'"):
        many().encode([["pin", "cadr"]], "rows")


@pytest.mark.parametrize("ending", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("labels", [LABELS, [1, 2, 30], ["=a", 'b "c"', 3]])
def test_predictions_read_back_from_a_file(tmp_path, ending, labels):
    answers = many(labels=labels, target="prediction")
    probabilities = np.array([[0.9, 0.8, 0.1], [0.1, 0.1, 0.1], [0.6, 0.1, 0.1], [0.1, 0.1, 0.9]])
    labelled = sure_enough(
        answers.task, Labelled(probabilities, answers.decide(probabilities)), 0.6
    )
    results = pa.table(result_columns(answers.task, labelled))
    with open_output(str(tmp_path / f"out.{ending}"), inputs=Source.from_table(results)) as output:
        output.write(results)
    read = true_labels(open_source(tmp_path / f"out.{ending}"), answers.task)
    assert answers.decode(read) == [labels[:2], [], None, labels[2:]]
    assert (choices_in(answers.task, results.slice(1)) == read[1:]).all()
    assert results["confidence"].to_pylist() == [0.648, 0.729, 0.486, 0.729]


def test_two_sure_labels_are_no_tie_if_a_row_may_have_both():
    assert many().margin(np.array([[0.9, 0.9, 0.0], [0.9, 0.5, 0.0]])) == pytest.approx([0.8, 0])
    assert one().margin(np.array([[0.5, 0.5, 0.0], [0.1, 0.7, 0.2]])) == pytest.approx([0, 0.5])


def test_a_row_without_evidence_gets_no_label_or_the_default():
    probabilities, covered = np.array([[0.9, 0.2, 0.6]] * 2), np.array([True, False])
    for answers, expected in [
        (one(), ["card", None]),
        (one(default="pin"), ["card", "pin"]),
        (many(), [["card", "pin"], []]),
        (many(default="pin"), [["card", "pin"], ["pin"]]),
    ]:
        even, choices = answers.choose(probabilities, covered)
        assert answers.decode(choices) == expected
        taught = answers.soft_targets(even, choices)
        assert (taught[0] == probabilities[0]).all()
        assert expected[1] is None or (taught[1] == answers.members(choices)[1]).all()


@pytest.mark.parametrize("answers", [one(), many()])
def test_the_loss_and_its_gradient_are_torchs(answers):
    import torch
    from torch.nn import functional

    logits = torch.tensor([[0.0, 0.0, 0.0], [90.0, -90.0, 1.0], [0.3, 2.0, -1.0]]).requires_grad_()
    targets = torch.tensor([[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.2, 0.5, 0.3]])
    weights = torch.tensor([1.0, 0.5, 2.0])
    if answers.task.multi_label:
        each = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(1)
    else:
        each = functional.cross_entropy(logits, targets, reduction="none")
    ours, theirs = answers.loss(logits, targets, weights, torch), each @ weights
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(loss, logits) for loss in (ours, theirs)))
    plain = logits.detach().numpy()
    assert answers.loss(plain, targets.numpy(), weights.numpy()) == pytest.approx(theirs.item())
    chances = answers.probabilities(plain)
    assert answers.probabilities(answers.logits(chances)) == pytest.approx(chances, abs=1e-6)


@pytest.mark.parametrize("answers", [one(), many()])
def test_scores_are_scikit_learns(answers):
    truth, choices = (answers.decide(np.random.default_rng(s).random((60, 3))) for s in (0, 1))
    scores = summary(answers.task, truth, choices)
    assert scores["accuracy"] == pytest.approx(accuracy_score(truth, choices))
    for average in ("macro", "micro"):
        assert scores[f"{average}_f1"] == pytest.approx(f1_score(truth, choices, average=average))
    by_label = [of["f1"] for of in scores["labels"].values()]
    assert by_label == pytest.approx(f1_score(truth, choices, average=None))
    half = np.arange(60) < 30
    assert summary(answers.task, answers.only(truth, half), truth)["rows"] == 30
    abstaining = summary(answers.task, truth, answers.only(truth, half))
    assert (abstaining["accuracy"], abstaining["coverage"]) == (0.5, 0.5)


def test_micro_f1_gives_no_credit_for_the_fallback():
    assert one(fallback="pin").score("micro-f1", [0, 1, 2, 2], [0, 2, 2, 2]) == pytest.approx(2 / 3)


def test_a_held_out_fifth_leaves_every_label_a_row():
    truth = many().encode([["card", "pin"], *[["card"]] * 8, ["fee, monthly"]], "rows")
    for seed in range(20):
        held = validation_mask(truth, seed)
        assert held.sum() == 2
        assert many().totals(truth[~held]).all()
