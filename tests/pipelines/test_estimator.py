import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

import tellwhy
from tellwhy import Classifier


def task(*rules, labels=("small", "large"), **keys):
    """Its labels are not in sorted order."""
    explanations = [{"text": when, "label": label, "when": when} for label, when in rules]
    return {"labels": list(labels), "explanations": explanations, **keys}


random = np.random.default_rng(0)
X = pd.DataFrame({"size": random.permutation(60), "noise": random.permutation(60)})
Y = np.where(X["size"] > 30, "large", "small")
RIGHT = task(("large", "size > 30"), default="small")
WRONG = task(("large", "noise > 30"), default="small")
TAGS = task(
    ("wide", "size > 30"), ("loud", "noise > 30"), labels=["wide", "loud"], multi_label=True
)

# These give y other labels than the task's, or expect classes_ to hold only those in y.
CHECKS_THAT_DO_NOT_APPLY = {
    "check_classifiers_classes": "the task fixes the labels",
    "check_classifiers_one_label": "the task fixes the labels",
    "check_classifiers_train": "the task fixes the labels",
    "check_dtype_object": "the task fixes the labels",
    "check_supervised_y_no_nan": "NaN marks an unlabelled row",
}


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_own_checks():
    numbered = task((1, "x0 > 0.5"), (2, "x0 < -1"), labels=[0, 1, 2], default=0)
    results = check_estimator(
        Classifier(task=numbered), expected_failed_checks=CHECKS_THAT_DO_NOT_APPLY
    )
    assert sum(result["status"] == "passed" for result in results) >= 45


def test_without_labels_it_predicts_as_a_fitted_model(loans):
    rows = pd.read_json(loans / "rows.jsonl", lines=True).drop(columns="decision")
    fitted = clone(Classifier(task=loans / "task.yaml")).fit(rows)
    model = tellwhy.load(task=loans / "task.yaml").fit(rows)
    assert list(fitted.predict(rows)) == list(model.predict(rows))
    expected = model.predict_proba(rows)[fitted.classes_]
    np.testing.assert_allclose(fitted.predict_proba(rows), expected, atol=1e-6)
    assert fitted.explain(rows).equals(model.explain(rows))


def test_a_bare_dict_is_one_row_and_a_pickle_predicts_the_same():
    fitted = pickle.loads(pickle.dumps(Classifier(task=RIGHT).fit(X.to_dict("records"))))
    assert list(fitted.predict({"size": 31, "noise": 0})) == ["large"]
    assert list(fitted.predict(X[["noise", "size"]])) == list(Y)


def test_the_columns_of_probabilities_follow_the_sorted_labels():
    fitted = Classifier(task=RIGHT).fit(X, Y)
    assert list(fitted.classes_) == ["large", "small"]
    assert roc_auc_score(Y, fitted.predict_proba(X)[:, 1]) == 1


def test_it_works_in_pipelines_cross_validation_and_grid_search():
    pipeline = make_pipeline(SimpleImputer().set_output(transform="pandas"), Classifier(task=RIGHT))
    assert list(cross_val_score(pipeline, X, Y, cv=3, scoring="f1_macro")) == [1, 1, 1]
    search = GridSearchCV(pipeline, {"classifier__task": [WRONG, RIGHT]}, cv=3).fit(X, Y)
    assert search.best_params_ == {"classifier__task": RIGHT} and search.score(X, Y) == 1


def test_it_works_where_scikit_learn_numbers_the_labels():
    probabilities = cross_val_predict(Classifier(task=RIGHT), X, Y, cv=2, method="predict_proba")
    assert list(probabilities.argmax(-1)) == list(Y == "small")
    members = [("rules", Classifier(task=RIGHT)), ("tree", DecisionTreeClassifier())]
    assert VotingClassifier(members).fit(X, Y).score(X, Y) == 1
    assert CalibratedClassifierCV(Classifier(task=RIGHT), cv=2).fit(X, Y).score(X, Y) == 1


@pytest.mark.parametrize("mark", [-1, None, np.nan])
def test_unlabelled_rows_are_neither_a_class_nor_scored(mark):
    partly = [mark if row % 2 else label for row, label in enumerate(Y)]
    assert list(Classifier(task=RIGHT).fit(X, partly).classes_) == ["large", "small"]
    assert list(cross_val_score(Classifier(task=RIGHT), X, partly, cv=KFold(2))) == [1, 1]


def test_minus_one_is_a_label_if_the_task_has_it():
    signs = np.where(Y == "large", 1, -1)
    fitted = Classifier(task=task((1, "size > 30"), labels=[1, -1], default=-1)).fit(X, signs)
    assert list(fitted.predict(X)) == list(signs)


def test_labels_teach_it_which_explanations_to_trust():
    mixed = task(("large", "size > 30"), ("small", "noise > 10"), ("small", "noise > size"))
    assert Classifier(task=mixed).fit(X).score(X, Y) < 1
    assert Classifier(task=mixed).fit(X, Y).score(X, Y) == 1


def test_a_row_that_nothing_covers_gets_the_commonest_label():
    sparse = task(("large", "size > 50"), labels=["tiny", "small", "large"])
    fitted = Classifier(task=sparse).fit(X, Y)
    row = {"size": 3, "noise": 3}
    assert list(fitted.predict(row)) == ["small"] and fitted.model_.predict([row]) == [None]


def test_several_labels_a_row_are_columns_of_zero_and_one():
    marks = (X[["noise", "size"]] > 30).to_numpy().astype(int)
    lists = [[tag for tag, has in zip(["loud", "wide"], row, strict=True) if has] for row in marks]
    for y in (None, marks, lists, pd.DataFrame(marks[:, ::-1], columns=["wide", "loud"])):
        fitted = Classifier(task=TAGS).fit(X, y)
        assert list(fitted.classes_) == ["loud", "wide"]
        np.testing.assert_array_equal(fitted.predict(X), marks)
        np.testing.assert_array_equal(fitted.predict_proba(X) > 0.5, marks)
        assert y is None or fitted.score(X, y) == 1
    assert list(cross_val_score(Classifier(task=TAGS), X, marks, cv=2, scoring="f1_micro")) == [
        1,
        1,
    ]


def test_label_columns_in_another_order_than_the_classes_get_a_warning(caplog):
    y = pd.DataFrame({"loud": X["noise"] > 30, "wide": X["size"] > 30}).astype(int)
    Classifier(task=TAGS).fit(X, y)
    assert "order of classes_" not in caplog.text
    Classifier(task=TAGS).fit(X, y[["wide", "loud"]])
    assert "order of classes_" in caplog.text


@pytest.mark.long
@pytest.mark.parametrize("unlabelled", [0, 30])
def test_labelled_texts_teach_words_that_the_descriptions_lack(word_encoder, tmp_path, unlabelled):
    from tests import tickets, tiny

    nli = tiny.indifferent_nli(tmp_path / "nli")
    classifier = Classifier({**tickets.TASK, "embeddings": word_encoder}, nli)
    seen, unseen = (pd.DataFrame(tickets.rows(60, seed, first_word=3)) for seed in (0, 1))
    assert classifier.fit(seen["text"]).score(unseen["text"], unseen["label"]) < 0.8
    y = [-1] * unlabelled + list(seen["label"][unlabelled:])
    copied = pickle.loads(pickle.dumps(clone(classifier).fit(seen["text"], y)))
    assert copied.score(unseen["text"], unseen["label"]) > 0.9
    model = copied.model_
    del copied
    model.save(tmp_path / "model")
    assert tellwhy.load(tmp_path / "model").evaluate(unseen)["accuracy"] > 0.9


def test_mistakes_are_told():
    with pytest.raises(NotFittedError):
        Classifier(task=RIGHT).predict(X)
    with pytest.raises(ValueError, match=r"row 1: 'larg' is not a label.*Did you mean 'large'"):
        Classifier(task=RIGHT).fit(X, ["larg"] * 60)
    with pytest.raises(ValueError, match="60 rows and y has 59"):
        Classifier(task=RIGHT).fit(X, Y[1:])


def test_importing_tellwhy_imports_no_library():
    heavy = "{'sklearn', 'fastapi', 'ray', 'torch', 'pyarrow', 'numpy'}"
    check = f"import sys, tellwhy, tellwhy.cli; assert not {heavy} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
