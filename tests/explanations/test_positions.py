import pyarrow as pa
import pytest

from tellwhy.data.task.definition import load_task
from tellwhy.data.task.texts import read_text
from tellwhy.explanations.positions import (
    made_true,
    marked,
    position_within,
    read_position,
    with_aspect,
)

TASK = load_task({"labels": ["good", "bad"]})
ASPECT = marked(
    read_text({"text": "A fair price, and really very tasty.", "aspect": "price"}, TASK)
)
ENTITIES = marked(read_text({"text": "The SUBJ (cause) was made of old OBJ ."}, TASK))


@pytest.mark.parametrize(
    ("sentence", "text", "holds"),
    [
        ("'fair' directly precedes T", ASPECT, True),
        ("'a' directly precedes T", ASPECT, False),
        ("T is directly preceded by 'FAIR'", ASPECT, True),
        ("T is followed by 'fair'", ASPECT, False),
        ("The word 'tasty' is within 4 words after T", ASPECT, True),
        ("The word 'tasty' is within three words after the word T", ASPECT, False),
        ('The phrase "very tasty" follows T by no more than 3 words', ASPECT, True),
        ("T is followed by 'tasty' within 2 words", ASPECT, False),
        ("T is preceded by 'fair' and followed by 'really' and 'tasty'", ASPECT, True),
        ("T is followed by 'really' and 'cheap'", ASPECT, False),
        ("'cheap' or 'tasty' comes after T", ASPECT, True),
        ("'fair' is within 1 word of T", ASPECT, True),
        ("'air' comes before T", ASPECT, False),
        ('"made of" is between SUBJ and OBJ and SUBJ precedes OBJ', ENTITIES, True),
        ('SUBJ and OBJ sandwich "made of" and OBJ precedes SUBJ', ENTITIES, False),
        ('There is only one phrase "made of" between SUBJ and OBJ', ENTITIES, False),
        ("There are no more than four words between SUBJ and OBJ", ENTITIES, True),
        ("There are fewer than four words between SUBJ and OBJ", ENTITIES, False),
        ('Between SUBJ and OBJ the term "the" appears', ENTITIES, False),
    ],
)
def test_a_claim_holds_exactly_where_it_is_true(sentence, text, holds):
    position = read_position(sentence)
    assert position.holds_in(text) == holds
    assert position.holds(pa.array([text, " nothing "])).tolist() == [holds, False]


@pytest.mark.parametrize(
    "sentence",
    [
        "'fair' does not precede T",
        "'fair' precedes T in most reviews",
        "T is called 'fair'",
        "'fair' precedes 'price'",
        "'!' precedes T",
        "If 'fair' precedes T, it is good unless it is late",
    ],
)
def test_a_sentence_with_a_word_left_over_is_not_read(sentence):
    assert position_within(sentence) is None


@pytest.mark.parametrize(
    "sentence",
    [
        "If 'fair' precedes T, it is good.",
        "It is good when 'fair' precedes T.",
        "'fair' precedes T, so it is usually good",
    ],
)
def test_a_claim_is_found_beside_its_label(sentence):
    assert position_within(sentence) == read_position("'fair' precedes T")


def test_a_false_claim_is_replaced_by_a_true_one():
    assert made_true('"fair" is after T', ASPECT) == 'The word "fair" directly precedes T'
    assert made_true('"tasty" directly follows T', ASPECT) == 'The word "tasty" occurs after T'
    assert made_true('"cheap" is after T', ASPECT) == ""
    for true in ('"fair" is before T', 'T is called "fair"'):
        assert made_true(true, ASPECT) == true


def test_t_is_shown_as_the_aspect_outside_quotations():
    assert with_aspect("'a T' precedes the T, not T-shirts", "bed") == (
        "'a T' precedes \"bed\", not T-shirts"
    )
