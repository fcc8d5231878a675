"""Labelling text by a task alone."""

import random

import numpy as np
import pytest

import tellwhy
from tellwhy.models.nli.lazy_encoder import LazyEncoder
from tellwhy.pipelines.labelling.opening import open_model
from tests import tickets, tiny
from tests.tickets import TASK

ROWS = [{"text": row["text"]} for row in tickets.rows(60)]
ZEBRA = 'If the text contains "zebra", it is login.'


@pytest.fixture(scope="module")
def load(word_encoder, tmp_path_factory):
    nli = tiny.indifferent_nli(tmp_path_factory.mktemp("nli"))

    def model(**changes):
        return tellwhy.load(nli, {**TASK, "embeddings": word_encoder, **changes})

    return model


@pytest.fixture
def pairs(monkeypatch):
    """Those that the NLI model is given."""
    given, score = [], LazyEncoder.score

    def recording(self, pairs, report=None):
        given.extend(pairs)
        return score(self, pairs, report)

    monkeypatch.setattr(LazyEncoder, "score", recording)
    return given


def test_a_rule_decides_its_rows_and_the_descriptions_the_others(load):
    texts = ["invoice charge payment", "invoice charge payment Zebras", "the parcel", " ", None]
    results = load(explanations=[ZEBRA]).explain(texts)
    assert [r["prediction"] for r in results] == ["billing", "login", "delivery", None, None]
    assert [r["explanation"] for r in results[:2]] == [
        "invoice charge payment",
        f'{ZEBRA} (met by "Zebras")',
    ]


def test_a_hedged_rule_gives_way_to_a_clear_description(load):
    hedged = 'If the text contains "zebra", it is sometimes login.'
    assert load(explanations=[hedged]).predict(["invoice charge payment zebra"]) == ["billing"]


def test_bare_names_label_rows(load):
    model = load(labels=["billing", "delivery", "login"])
    assert model.predict(["about my delivery", "login help"]) == ["delivery", "login"]


def test_keyword_rules_with_a_default_keep_it(load):
    model = load(labels=["billing", "delivery", "login"], explanations=[ZEBRA], default="billing")
    assert model.predict(["about my delivery", "zebra"]) == ["billing", "login"]


def test_names_add_to_rules_in_english_but_not_to_stated_ones(load):
    names, stated = (
        list(TASK["labels"]),
        {"text": "z", "label": "login", "when": 'text contains "z"'},
    )
    assert load(labels=names, explanations=[ZEBRA]).predict(["my delivery"]) == ["delivery"]
    assert load(labels=names, explanations=[stated]).predict(["my delivery"]) == [None]


def test_a_guideline_is_compared_whole(load):
    guideline = "Messages that ask about a depot, a van or a doorstep are delivery."
    [result] = load(explanations=[guideline]).explain(["depot van"])
    assert result["prediction"] == "delivery"
    assert result["explanation"] == f'{guideline} (met by "depot", "van")'


def test_a_label_that_nothing_describes_gets_what_fits_no_other(load, caplog):
    model = load(labels={**TASK["labels"], "misc": None})
    assert model.predict(["hello today thanks", "parcel courier"]) == ["misc", "delivery"]
    assert "Nothing speaks for the label 'misc'" in caplog.text


def test_a_positional_rule_is_read_exactly(tiny_nli):
    rule = "If 'clean' directly precedes T, it is yes."
    task = {"labels": ["yes", "no"], "explanations": [rule]}
    rows = [{"text": "A clean bed and a room", "aspect": aspect} for aspect in ("bed", "room")]
    met, unmet = tellwhy.load(tiny_nli, task).explain(rows)
    assert (met["prediction"], unmet["prediction"]) == ("yes", None)
    assert met["explanation"].startswith("If 'clean' directly precedes \"bed\"")
    [read] = tellwhy.check(rows, task)["explanations"]
    assert (read["method"], read["coverage"]) == ("exact", 0.5)


def test_an_aspect_that_the_text_lacks_is_said(tiny_nli, caplog):
    task = {"labels": {"good": "The {aspect} is good.", "bad": "The {aspect} is bad."}}
    tellwhy.predict([{"text": "A clean bed", "aspect": "pool"}], task, tiny_nli)
    assert "In 1 rows the aspect or an entity is not in the text" in caplog.text


def test_the_nli_model_sees_only_a_shortlist_however_many_labels(load, pairs):
    many = {f"kind {number}": "hello today" for number in range(150)}
    load(labels=many).predict(["hello thanks", "today again"])
    assert len(pairs) == 2 * 3


def test_an_nli_model_that_the_rules_do_not_bear_out_is_left_out(load, pairs):
    rules = [
        'If the text contains "invoice" or "charge" or "refund", it is billing.',
        'If the text contains "parcel" or "depot" or "van", it is delivery.',
    ]
    model = load(explanations=rules).fit(ROWS)
    probed = len(pairs)
    model.predict(["hello thanks"])
    assert probed and len(pairs) == probed


def test_a_long_text_is_read_to_its_end_up_to_the_limit(load, caplog):
    model, filler = load(max_length=16), "hello please help today "
    assert model.predict([filler * 50 + "password locked account"]) == ["login"]
    assert "longer than" not in caplog.text
    model.predict([filler * 200])
    assert "1 texts are longer than 32 windows of 16 tokens" in caplog.text


def test_several_labels_a_row(load):
    texts = ["invoice charge parcel courier", "hello thanks", "zebra"]
    model = load(multi_label=True, explanations=[ZEBRA])
    assert model.predict(texts) == [["billing", "delivery"], [], ["login"]]


def test_unfitted_it_takes_from_its_rows_whatever_their_order_and_says_so(load, caplog):
    order = random.Random(0).sample(range(len(ROWS)), len(ROWS))
    shuffled = load().predict_proba([ROWS[at] for at in order])
    np.testing.assert_allclose(shuffled, load().predict_proba(ROWS)[order], atol=1e-5)
    assert "use `tellwhy fit`" in caplog.text


def test_fitting_teaches_words_that_no_description_has(load):
    unseen = tickets.rows(60, seed=1, first_word=3)
    alone = np.mean([tickets.accuracy(load(), unseen[at : at + 10]) for at in (0, 10)])
    assert alone < 0.7 < 0.9 < tickets.accuracy(load().fit(ROWS), unseen)


def test_fitted_and_saved_a_row_depends_on_itself_alone(load, tmp_path):
    model = load(explanations=[ZEBRA])
    assert model._opened.needs_fitting()
    together = model.fit(ROWS).predict_proba(ROWS)
    model.save(tmp_path / "fitted")
    opened = tellwhy.load(tmp_path / "fitted")
    alone = np.concatenate([opened.predict_proba([row]) for row in ROWS[:5]])
    np.testing.assert_allclose(alone, together[:5], atol=1e-5)
    assert open_model(tmp_path / "fitted", None, None).needs_fitting() is None


def test_rows_that_all_have_one_label_are_not_centred_away(load):
    told = [row for row in tickets.rows(90, labels=["login"]) if "password" in row["text"]]
    assert len(told) > 20 and tickets.accuracy(load(), told) == 1


def test_a_tables_prose_is_its_text(load):
    subjects = tickets.rows(30)
    rows = [{"subject": f"{row['text']} today", "body": row["text"]} for row in subjects]
    given = load(explanations=['If the body contains "zebra", it is login.']).predict(rows)
    assert np.mean([a == row["label"] for a, row in zip(given, subjects, strict=True)]) > 0.8
