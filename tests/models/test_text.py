"""Labelling text by a task alone."""

import random

import numpy as np
import pyarrow as pa
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding

import tellwhy
from tellwhy.apps.check.checking import check
from tellwhy.data.io.reading import Source
from tellwhy.data.task.definition import load_task
from tellwhy.loader.opening import open_model
from tellwhy.models.text.language import languages_of
from tellwhy.models.text.plan import plan_for_labelling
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


def test_check_judges_guidelines_as_predict_does(word_encoder, tiny_nli):
    guideline = "Messages about a depot van or a doorstep are delivery."
    task = {**TASK, "embeddings": word_encoder, "explanations": [guideline, ZEBRA]}
    rows = [*tickets.rows(30), {"id": 30, "text": "zebra invoice", "label": "billing"}]
    opened = open_model(tiny_nli, task, None)
    result = check(opened, Source.from_table(pa.Table.from_pylist(rows), "rows"))
    by_meaning, by_keyword = result.explanations
    given = tellwhy.predict([row["text"] for row in rows], task, model=tiny_nli)
    assert result.accuracy == np.mean([a == b["label"] for a, b in zip(given, rows, strict=True)])
    assert by_meaning.coverage > 0 and by_meaning.accuracy == 1
    assert by_keyword.words_met == {"zebra": {"zebra": 1}} and by_keyword.accuracy == 0


def test_check_takes_a_task_of_descriptions_alone(word_encoder, tmp_path):
    opened = open_model(tiny.indifferent_nli(tmp_path), {**TASK, "embeddings": word_encoder}, None)
    result = check(opened, Source.from_table(pa.Table.from_pylist(tickets.rows(30)), "rows"))
    assert result.goes_by_meaning and result.accuracy > 0.6 and result.uncovered == 30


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


@pytest.mark.parametrize(
    "changes",
    [{"shares": {"login": 0.7}}, {"explanations": ["About 70% of messages are login."]}],
)
def test_stated_shares_are_given(load, changes):
    given = load(**changes).predict(ROWS)
    assert given.count("login") / len(given) == pytest.approx(0.7, abs=0.1)


def test_a_stated_share_of_a_tag_is_given(load):
    given = load(multi_label=True, shares={"login": 0.1}).predict(ROWS)
    assert 0 < sum("login" in tags for tags in given) <= 0.15 * len(given)


@pytest.mark.parametrize(
    ("shares", "message"),
    [
        ({"login": 0.7, "billing": 0.6}, "add up to 1.3.*login: 0.7, billing: 0.6"),
        ({"login": 20}, "'login' has 20"),
        ({"logon": 0.2}, "shares: 'logon' is not a label.*Did you mean 'login'"),
    ],
)
def test_impossible_shares_are_refused(load, shares, message):
    with pytest.raises(tellwhy.TellwhyError, match=message):
        load(shares=shares)


def test_a_repeated_text_counts_once(load):
    once = load().predict_proba([*ROWS, {"text": "hello invoice"}])[: len(ROWS)]
    often = load().predict_proba(ROWS + [{"text": "hello invoice"}] * 300)[: len(ROWS)]
    np.testing.assert_allclose(often, once, atol=1e-5)


def test_a_footer_decides_nothing_by_meaning_or_by_keyword(load):
    model = {"explanations": ['Texts that mention "invoice" are billing.']}
    signed = [{"text": f"{row['text']}\nPayment and invoice help.\nThanks!"} for row in ROWS]
    np.testing.assert_allclose(
        load(**model).predict_proba(signed), load(**model).predict_proba(ROWS), atol=1e-5
    )


def test_markup_and_a_quoted_thread_are_not_read(load):
    thread = "\n\nOn Monday, Pat <pat@example.org> wrote:\n> invoice charge payment"
    texts = ["<p class='invoice'>parcel&nbsp;<b>courier</b></p>", f"password{thread}"]
    np.testing.assert_allclose(
        load().predict_proba(texts), load().predict_proba(["parcel courier", "password"]), atol=1e-5
    )


@pytest.mark.parametrize(
    "other",
    ["It is not about an invoice, a parcel or a password.", "Anything else, such as a zebra."],
)
def test_a_label_that_is_described_by_what_it_is_not_gets_the_rest(load, other):
    model = load(labels={**TASK["labels"], "other": other})
    assert model.predict(["hello today", "invoice", "parcel"]) == ["other", "billing", "delivery"]


def test_what_a_description_says_that_texts_lack_does_not_draw_them(load):
    labels = {"a": "invoice, but it has no parcel or courier.", "b": "parcel password locked."}
    assert load(labels=labels).predict(["parcel courier"]) == ["b"]


def test_several_text_columns_stand_beside_a_column_that_a_rule_tests(load):
    model = load(
        text=["subject", "data.body"], explanations=["If amount is over 100, it is login."]
    )
    rows = [
        {"subject": "invoice", "data": {"body": None}, "amount": 5},
        {"subject": "", "data": {"body": "parcel"}, "amount": 7},
        {"subject": "invoice", "data": {"body": "hello"}, "amount": 500},
    ]
    assert model.predict(rows) == ["billing", "delivery", "login"]


def test_an_id_or_a_number_beside_the_prose_does_not_switch_descriptions_off(load, caplog):
    caplog.set_level("INFO", "tellwhy")
    truth = tickets.rows(30)
    rows = [{"ticket_id": f"T-{r['id']}", "age": r["id"], "body": r["text"]} for r in truth]
    given = load(explanations=['If the body contains "zebra", it is login.']).predict(rows)
    assert np.mean([a == row["label"] for a, row in zip(given, truth, strict=True)]) > 0.8
    assert "The text is in 'body'" in caplog.text


def test_a_policy_about_numbers_stays_one_and_says_that_descriptions_are_not_used(load, caplog):
    rows = [{"age": at, "notes": row["text"]} for at, row in enumerate(ROWS)]
    given = load(explanations=["If age is over 29, it is login."]).predict(rows)
    assert given == [None] * 30 + ["login"] * 30
    assert "descriptions are not used" in caplog.text and "'text: [notes]'" in caplog.text


def test_prose_that_is_not_read_is_named(load, caplog):
    load().predict([{"subject": row["text"], "text": "hello"} for row in ROWS])
    assert "write 'text: [subject, text]'" in caplog.text


@pytest.mark.parametrize("text", ["body", ["text", "body"], "data.body"])
def test_a_text_column_that_is_absent_is_named(load, text):
    with pytest.raises(tellwhy.TellwhyError, match=r"no column '(data.)?body'"):
        load(text=text).predict([{"text": "hello", "data": {"note": "hello"}}])


def test_text_that_is_not_english_gets_a_multilingual_model():
    def plan(*texts):
        return plan_for_labelling(load_task(TASK), lambda: [pa.table({"text": texts})])

    german = plan("Meine Rechnung ist leider falsch.", "Das Paket ist noch nicht angekommen.")
    assert "multilingual" in german.embeddings
    assert "not English (most likely 'de')" in german.describe([], german.embeddings)[-1]
    english = plan("My invoice is wrong, I am afraid.", "The parcel has not arrived yet.")
    assert "multilingual" not in english.embeddings


@pytest.mark.parametrize(
    ("texts", "is_english"),
    [
        (["我想申请退款", "怎么修改密码", "我要查询快递"] * 9, False),
        (["Where is my parcel?"] * 27 + ["Соседи очень шумят по ночам."] * 9, False),
        (["Nike Air Max 270", "Bosch GSR 12V Drill", "Canon EOS R6 Body"] * 9, True),
    ],
)
def test_short_texts_and_a_minority_show_their_language(texts, is_english):
    assert (languages_of(texts).main == "en") == is_english


def test_a_text_with_no_words_gets_no_label_unless_a_rule_gives_it_one(load):
    model = load(explanations=['If the text contains "zebra.example", it is login.']).fit(ROWS)
    texts = ["", "-", "...?", "https://example.org/s/8f3k2", "https://zebra.example/a"]
    assert model.predict(texts) == [None] * 4 + ["login"]


def test_an_emoji_is_read_by_its_name(load):
    model = load(labels={"animal": "zebra", "delivery": "parcel courier"})
    assert model.predict(["🦓", "hello 🦓🦓", "my parcel"]) == ["animal", "animal", "delivery"]


@pytest.mark.parametrize("count", [0, 60])
def test_examples_teach_words_that_the_description_lacks(load, count):
    examples = {"login": ["zebra", "zebra again"]}
    assert load(examples=examples).predict(["zebra", *ROWS[:count]])[0] == "login"
    assert load(examples={"billing": ["zebra"]}).predict(["zebra", *ROWS[:count]])[0] == "billing"


def test_examples_alone_give_labels_their_meaning(load):
    model = load(labels=[1, 2], examples={1: ["invoice refund"], 2: ["parcel courier"]})
    assert model.predict(["my refund", "the courier"]) == [1, 2]


def test_an_example_for_an_unknown_label_is_named(load):
    with pytest.raises(tellwhy.TellwhyError, match="examples: 'logon' is not a label"):
        load(examples={"logon": ["my password"]})


def test_a_model_whose_cosines_are_all_high_is_put_on_the_common_scale(tmp_path):
    """Every embedding of this static model shares a large part, as those of e5 do."""
    words = tiny.tokenizer(" ".join([*TASK["labels"].values(), "hello today the a of to"]))
    vectors = torch.eye(len(words))
    vectors[: len(tiny.SPECIAL)] = 0
    weights = torch.cat([vectors, torch.full((len(words), 1), 2.0)], 1)
    static = StaticEmbedding(words.backend_tokenizer, embedding_weights=weights)
    SentenceTransformer(modules=[static]).save(str(tmp_path), create_model_card=False)
    task = {**TASK, "multi_label": True, "embeddings": str(tmp_path)}
    texts = ["invoice charge", "hello today", "parcel password courier locked"]
    assert tellwhy.predict(texts, task) == [["billing"], [], ["delivery", "login"]]


def test_a_few_texts_in_another_language_are_read_and_fewer_are_told_of():
    english = [f"The tap in flat {number} has been leaking since Monday." for number in range(200)]
    spanish = ["El grifo de la cocina lleva goteando desde el lunes y nadie ha venido."]
    assert languages_of(spanish * 10 + english).main == "es"
    assert languages_of(spanish * 3 + english)[:2] == ("en", "es")
