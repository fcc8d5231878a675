import math

import numpy as np
import pyarrow as pa
import pytest
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification

from tellwhy import TellwhyError
from tellwhy.config.quexent import Form, Quantifiers
from tellwhy.data.task.definition import load_task
from tellwhy.data.task.label_space import label_space
from tellwhy.explanations.table.profile import profile_table
from tellwhy.models.arrays import softmax
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.models.nli.network import PairEncoder
from tellwhy.models.quexent.equations import ranking_loss
from tellwhy.models.quexent.model import QuexentWeights
from tellwhy.models.quexent.network import Quexent
from tellwhy.models.quexent.table_task import Learned, TableTask
from tests import tiny

ROWS = pa.table({"income": [10, 70, 55], "region": ["north", "south", "north"]})
SENTENCES = [
    "If income greater than 50 , then it is usually dax.",
    "If region equal to north , then it is seldom not wug.",
    "If income lesser than 20 AND region equal to north , then fem.",
]
PAIRS = [("income is 10.", "income above 50"), ("region is north. debt is 3. income is 7.", "if")]


def read(sentences=SENTENCES, labels=("dax", "wug", "fem"), **form):
    task = load_task({"labels": list(labels), "quantifiers": "clues", "explanations": sentences})
    return TableTask.read(task, profile_table([ROWS], task), Form(reading="neural", **form))


def model_of(task, encoder):
    return QuexentWeights(task.form, encoder).model_of(task.task, task.rulebook)


def probabilities_of(task, scores):
    values = task.learned_values(Learned())
    return softmax(task.combine(np.zeros((1, 0)), np.array([scores]), *values).logits)[0]


def training_rows(task, position):
    pairs = task.pairs(ROWS)
    return [{"task": position, "label": 1, "pairs": own, "exact": []} for own in pairs]


@pytest.fixture
def encoder(tiny_nli):
    encoder = PairEncoder(tiny_nli, 128)
    torch.nn.init.normal_(encoder.attention[-1].weight)
    return encoder


# Entailment, neutral, contradiction and attention, for two explanations.
SCORES = [[2.0, 0.9, -1.0, math.log(3)], [0.5, -0.3, 1.5, 0.0]]
# "usually dax", p = 0.7: dax 0.7 * 2 - 0.3 + 0.3 = 1.4, the others -0.7 + 0.6 + 0.3 = 0.2.
# "seldom not wug", p = 0.1: wug 0.15 + 0.45 - 0.1 = 0.5, the others 0.05 + 1.35 - 0.1 = 1.3.
FIRST, SECOND = np.array([1.4, 0.2, 0.2]), np.array([1.3, 0.5, 1.3])


def test_equations_one_and_two_with_the_mean():
    found = probabilities_of(read(SENTENCES[:2], aggregation="mean"), SCORES)
    np.testing.assert_allclose(found, softmax((FIRST + SECOND) / 2), atol=1e-6)


def test_attention_weighs_the_explanations():
    found = probabilities_of(read(SENTENCES[:2]), SCORES)
    np.testing.assert_allclose(found, softmax(0.75 * FIRST + 0.25 * SECOND), atol=1e-6)


def test_exent_ignores_quantifiers_and_splits_the_other_labels_score():
    first, second = np.array([2, -0.5, -0.5]), np.array([0.25, 1.5, 0.25])
    found = probabilities_of(read(SENTENCES[:2], variant="exent"), SCORES)
    np.testing.assert_allclose(found, softmax((first + second) / 2), atol=1e-6)


def test_ranking_loss_by_hand_and_its_direction():
    values = torch.tensor([0.2, 0.6, 0.5], requires_grad=True)
    loss = ranking_loss(values, torch.tensor([0.95, 0.7, 0.7]), torch)
    assert loss.item() == pytest.approx(math.log1p(math.e**0.4) + math.log1p(math.e**0.3) + 0.01)
    loss.backward()
    assert values.grad[0] < 0 < values.grad[1]


def test_padding_changes_nothing(encoder):
    alone = np.concatenate([encoder.score([pair]) for pair in PAIRS])
    np.testing.assert_allclose(encoder.score(PAIRS), alone, atol=1e-5)


def test_tasks_of_other_sizes_in_a_batch_change_nothing(encoder):
    tasks = [read(), read(SENTENCES[:1], labels=("dax", "wug"))]
    model = Quexent(encoder, tasks, Quantifiers(), Learned())
    first, second = training_rows(tasks[0], 0), training_rows(tasks[1], 1)
    together, *apart = (
        model.loss(model.collate(r)).item() for r in (second + first, first, second)
    )
    assert together == pytest.approx(sum(apart), abs=1e-4)
    assert model.loss(model.collate([])).item() == 0


def test_explanation_order_changes_nothing_and_training_agrees_with_labelling(encoder, tmp_path):
    encoder.save(tmp_path)
    lazy = LazyEncoder(str(tmp_path), 128)
    forward, backward = (
        model_of(read(sentences), lazy).label(ROWS, explain=True)
        for sentences in (SENTENCES, SENTENCES[::-1])
    )
    np.testing.assert_allclose(forward.probabilities, backward.probabilities, atol=1e-5)
    assert forward.reasons == backward.reasons
    model = Quexent(encoder, [read()], Quantifiers(), Learned())
    loss = model.loss(model.collate(training_rows(read(), 0))).item()
    assert loss == pytest.approx(-np.log(forward.probabilities[:, 1]).sum(), abs=1e-4)


def test_the_nli_models_output_order_changes_nothing(tiny_nli, tmp_path):
    model, order = AutoModelForSequenceClassification.from_pretrained(tiny_nli), [2, 0, 1]
    for parameter in model.classifier.parameters():
        parameter.data = parameter.data[order]
    names = [tiny.NLI_LABELS[index] for index in order]
    model.config.id2label = dict(enumerate(name.upper() for name in names))
    model.save_pretrained(tmp_path)
    tiny.tokenizer().save_pretrained(tmp_path)
    expected = PairEncoder(tiny_nli, 128).score(PAIRS)
    np.testing.assert_allclose(PairEncoder(tmp_path, 128).score(PAIRS), expected, atol=1e-6)

    model.config.id2label = {index: f"LABEL_{index}" for index in range(3)}
    model.save_pretrained(tmp_path)
    with pytest.raises(TellwhyError, match="nli_labels"):
        PairEncoder(tmp_path, 128)
    np.testing.assert_allclose(PairEncoder(tmp_path, 128, names).score(PAIRS), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("values", "starts_at_the_scale"),
    [("predefined", True), ("scratch", False), ("ordinal", False)],
)
def test_quantifier_values_start_as_asked_and_learn(encoder, values, starts_at_the_scale):
    torch.manual_seed(0)
    model = Quexent(encoder, [read()], Quantifiers(values=values), Learned())
    stated = pytest.approx({"usually=0.7": 0.7, "seldom=0.1": 0.1})
    assert (model.learned().quantifiers == stated) == starts_at_the_scale
    model.loss(model.collate(training_rows(read(), 0))).backward()
    assert model.quantifiers.logits.grad[:2].abs().min() > 0


def test_fixed_quantifiers_are_not_parameters(encoder):
    model = Quexent(encoder, [read()], Quantifiers(values="fixed"), Learned())
    assert model.learned().quantifiers == {}


def test_ordinal_adds_the_weighted_ranking_loss_to_each_row(encoder):
    start = Learned({"usually=0.7": 0.4, "seldom=0.1": 0.6})
    losses = []
    for weight in (0, 10):
        settings = Quantifiers(values="ordinal", ranking_weight=weight)
        model = Quexent(encoder, [read()], settings, start)
        losses.append(model.loss(model.collate(training_rows(read(), 0))).item() / len(ROWS))
    assert losses[1] - losses[0] == pytest.approx(10 * math.log1p(math.e**0.2), abs=1e-4)


def test_what_each_form_encodes():
    assert read(pairs="paper").pairs(ROWS)[0][0] == (
        "income | 10 [SEP] region | north",
        SENTENCES[0],
    )
    premise, hypothesis = read().pairs(ROWS)[0][0]
    assert premise == "income is 10." and "50" in hypothesis and "dax" not in hypothesis
    plain, told = (read(variant=v).pairs(ROWS)[0] for v in ("no-explanations", "concatenated"))
    assert [label for _, label in plain] == ["dax", "wug", "fem"]
    assert SENTENCES[0] in told[0][0] and SENTENCES[0] not in plain[0][0]


@pytest.mark.parametrize("variant", ["no-explanations", "concatenated"])
def test_baselines_train_on_any_encoder(tiny_encoder, variant):
    task = read(variant=variant)
    model = Quexent(PairEncoder(tiny_encoder, 128, entails=False), [task], Quantifiers(), Learned())
    batch, optimizer = (
        model.collate(training_rows(task, 0)),
        torch.optim.SGD(model.parameters(), 0.01),
    )
    before = model.loss(batch)
    before.backward()
    optimizer.step()
    assert model.loss(batch) < before


def test_the_score_cache_gives_the_same_scores_and_tells_models_apart(
    encoder, tiny_nli, tmp_path, monkeypatch
):
    encoder.save(tmp_path / "attending")
    names = [tiny_nli, str(tmp_path / "attending")]
    expected = [LazyEncoder(name, 128).score(PAIRS) for name in names]
    monkeypatch.setenv("TELLWHY_CACHE", str(tmp_path / "cache"))
    for name, scores in zip(names * 2, expected * 2, strict=True):
        np.testing.assert_allclose(LazyEncoder(name, 128).score(PAIRS), scores, atol=1e-6)
    assert (tmp_path / "cache/pair-scores.sqlite").exists()


@pytest.mark.parametrize("kind", ["bert", "deberta-v2", "electra", "roberta", "xlm-roberta"])
def test_skipping_unread_work_changes_no_score(kind, tmp_path):
    words = tiny.tokenizer()
    sizes = {"hidden_size": 16, "pooler_hidden_size": 16, "intermediate_size": 32}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(words)}
    if kind == "deberta-v2":  # few enough buckets that the longer pair's distances share them
        sizes |= {"relative_attention": True, "position_buckets": 12, "pos_att_type": "p2c|c2p"}
    names = dict(enumerate(tiny.NLI_LABELS))
    config = AutoConfig.for_model(kind, id2label=names, initializer_range=0.3, **sizes)
    whole = AutoModelForSequenceClassification.from_config(config).eval()
    whole.save_pretrained(tmp_path)
    words.save_pretrained(tmp_path)
    encoder = PairEncoder(tmp_path, 128)
    for pairs in ([("north", "if")], PAIRS):
        tokens = encoder.pad(encoder.tokenize(pairs))
        torch.testing.assert_close(encoder(tokens)[:, :3], whole(**tokens).logits)
    assert encoder.backbone.base_model(**tokens).last_hidden_state.shape[1] == 1


@pytest.mark.parametrize("settings", [{}, {"combine": "first"}, {"multi_label": True}])
def test_training_lets_the_same_rule_win_as_labelling_does(encoder, tmp_path, settings):
    rules = [
        {"text": "One.", "label": "dax", "when": "income > 20"},
        {"text": "Two.", "label": "dax", "negated": True, "when": "income > 60"},
        {"text": "Three.", "label": "wug", "when": 'income > 5 and model("region is north")'},
        "Everything else is fem.",
    ]
    task = load_task({"labels": ["dax", "wug", "fem"], "explanations": rules, **settings})
    exact = TableTask.read(task, profile_table([ROWS], task), Form())
    encoder.save(tmp_path)
    model = model_of(exact, lazy := LazyEncoder(str(tmp_path), 128))
    parts = (
        exact.rulebook.exact_truth(ROWS),
        lazy.score([pair for row in exact.pairs(ROWS) for pair in row]).reshape(len(ROWS), -1, 4),
        *exact.learned_values(Learned()),
    )
    logits = exact.combine(*(torch.tensor(part).float() for part in parts), torch).logits
    trained, labelled = label_space(task).probabilities(logits.numpy()), model.label(ROWS, False)
    np.testing.assert_allclose(labelled.probabilities[1:], trained[1:], atol=1e-5)
