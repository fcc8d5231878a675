"""Sentences about prose keep their meaning, and those about how common a label is are shares."""

import pyarrow as pa
import pytest

from tellwhy.data.task.definition import load_task
from tellwhy.errors import TellwhyError
from tellwhy.explanations.rules.conditions import AllOf, HasText, Vague
from tellwhy.explanations.settling import fit_rulebook
from tellwhy.explanations.shares import stated_shares

TEXTS = pa.table({"text": [f"Is room {n} free on the day after the party?" for n in range(40)]})


def read(*explanations, **settings):
    task = {"labels": ["ham", "spam", "other"], "explanations": list(explanations)} | settings
    return fit_rulebook(load_task(task), lambda: [TEXTS])


def shares(*explanations, **settings):
    book = read(*explanations, **settings)
    return stated_shares(book.task, book.readings)


@pytest.mark.parametrize(
    "clause",
    [
        "Messages that ask whether a room is free",
        "Messages that ask if a room is free",
        "Messages that ask when the next holiday is",
        "Messages that ask what it is for",
        "Messages that ask who they are talking with",
        "Messages that complain because the card is late",
        "Messages that threaten to leave unless they get a refund",
        "Messages that say it failed even though it has funds",
        "Messages that say the fee is higher than expected",
        "Messages that are not about work, pay, benefits, time off or meetings",
        "Texts about missing parcels",
        "Tweets that criticise a policy without insulting anyone",
    ],
)
def test_a_guideline_keeps_its_whole_clause(clause):
    [rule] = read(f"{clause} are usually spam.").active
    assert rule.condition == Vague(clause, ("text",))
    assert (rule.labels, rule.negated, rule.quantifier) == ((1,), False, "usually")


@pytest.mark.parametrize(
    "sentence",
    [
        "If the writer asks whether a room is free, it is spam.",
        "Label it spam if the writer asks whether a room is free.",
        "Label it spam if the writer asks whether a room is free, even if they are polite.",
    ],
)
def test_the_clause_may_follow_if(sentence):
    [rule] = read(sentence).active
    assert rule.condition.text == "the writer asks whether a room is free"


@pytest.mark.parametrize("aside", [" because we lose money", ", whether or not they are polite"])
def test_a_reason_or_concession_after_the_label_is_no_part_of_the_clause(aside):
    [rule] = read(f"Messages that ask for a refund are spam{aside}.").active
    assert rule.condition.text == "Messages that ask for a refund"


def test_a_keyword_and_a_clause_with_whether_are_both_required():
    [rule] = read('Messages that contain "win" and ask whether a room is free are spam.').active
    assert isinstance(rule.condition, AllOf)
    keyword, clause = rule.condition.parts
    assert isinstance(keyword, HasText)
    assert clause.text == "ask whether a room is free"


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("Most tweets are ham.", {0: 0.8}),
        ("About 5% of messages are spam.", {1: 0.05}),
        ("Spam is rare.", {1: 0.12}),
        ("Few reviews are spam.", {1: 0.12}),
        ("A few reviews are spam.", {1: 0.12}),
        ("Most messages are not spam.", {1: 0.2}),
        ("One in ten messages is spam.", {1: 0.1}),
        ("Spam makes up about 10% of the messages.", {1: 0.1}),
        ("Most messages are ham, and about 5% are spam.", {0: 0.8, 1: 0.05}),
    ],
)
def test_a_sentence_says_how_common_a_label_is(sentence, expected, caplog):
    book = read(sentence)
    assert stated_shares(book.task, book.readings) == expected
    assert not book.active
    assert not book.unread
    assert not caplog.records


@pytest.mark.parametrize(
    "sentence",
    ["Most messages about money are spam.", "Most insults are spam.", "Some messages are spam."],
)
def test_other_sentences_give_no_share(sentence):
    assert shares(sentence) == {}


def test_the_key_wins_and_words_take_the_room_that_figures_leave():
    assert shares("Spam is rare.", shares={"spam": 0.01}) == {1: 0.01}
    two = {"labels": ["ham", "spam"], "shares": {"spam": 0.3}}
    assert shares("Most texts are ham.", **two) == pytest.approx({0: 0.7, 1: 0.3})
    assert sum(shares("Most texts are ham.", "Most texts are spam.").values()) < 1


def test_figures_over_one_are_refused():
    with pytest.raises(TellwhyError, match=r"add up to 1.3.*ham: 0.7, spam: 0.6"):
        shares("70% of messages are ham.", shares={"spam": 0.6})


def test_a_share_gives_a_table_no_evidence(loans):
    book = loans.read(f"Most applications are {loans.task().classes[0]}.")
    assert book.readings[0].share == 0.8
    assert not book.active
