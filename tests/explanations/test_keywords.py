import pyarrow as pa
import pytest

from tellwhy.data.task.definition import load_task
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.rules.printing import as_when
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import profile_table


def read(table, *explanations, nli="prose"):
    task = load_task({"labels": ["flagged", "fine"], "explanations": list(explanations)})
    return read_rulebook(task, profile_table([table], task), nli=nli)


def holds(rulebook, table):
    return (rulebook.truth_of(table)[:, 0] > 0).tolist()


@pytest.mark.parametrize(
    ("verb", "keyword", "found", "not_found"),
    [
        ("mention", "ass", ["you ASS!", "asses"], ["my classmates", "I assume", "assess it"]),
        ("mention", "leak", ["it is leaking", "Leaks", "it leaked"], ["bleak", "leakproof"]),
        ("mention", "http", ["see https://x.org", "(http://x)"], ["xhttp"]),
        ("mention", "www", ["go to www.x.com"], ["awww"]),
        ("mention", "150p", ["only 150p/msg", "cost150p"], ["2150p"]),
        ("mention", "mean", ["it means", "the meaning"], ["meanwhile", "demean"]),
        ("mention", "win", ["winning", "#win", "win2day"], ["wines", "window"]),
        ("mention", "won", ["you won!", "'won'"], ["I won't", "I won\u2019t", "wonder"]),
        ("mention", "charge", ["charging me", "charged"], ["discharge"]),
        ("mention", "reply", ["no replies", "replied"], ["replay"]),
        ("mention", "cancel", ["a cancellation", "cancelled"], ["uncancelled"]),
        ("mention", "straße", ["die STRASSE"], ["Hauptstraße"]),
        ("mention", "£", ["a£5"], ["five pounds"]),
        ("mention", "退款", ["我要退款了"], ["我要付款"]),
        ("mention", "คืนเงิน", ["ขอคืนเงินครับ"], ["ขอบคุณ"]),
        ("mention", "app", ["我的app坏了"], ["an apple"]),
        ("mention", "can't breathe", ["I can\u2019t  breathe"], ["I can breathe"]),
        ("mention", "can\u2019t go", ["I can't go"], ["I can't govern"]),
        ("mention", "gas leak", ["<b>gas</b>&nbsp;leaks"], ['<p title="gas leak">Hello</p>']),
        ("mention", "refund", ["Refund me"], ["Thanks\n\nOn 3 May, Desk wrote:\n> Your refund"]),
        ("mention", "<br>", ["one<br>two"], ["one two"]),
        ("start with", "who", ["Who is it", "<p>who's there"], ["whole milk", "guess who"]),
        ("end with", "ass", ["what an ass"], ["first class", "ass first"]),
    ],
)
def test_a_keyword_in_prose_is_a_word_with_its_endings(verb, keyword, found, not_found):
    table = pa.table({"text": found + not_found})
    expected = [True] * len(found) + [False] * len(not_found)
    rulebook = read(table, f'Texts that {verb} "{keyword}" are flagged.')
    assert holds(rulebook, table) == expected
    assert list(map(bool, rulebook.matched_words(table, 0))) == expected
    when = as_when(rulebook.conditions[0], rulebook.profile)
    assert read(table, {"text": "flagged", "when": when}).conditions == rulebook.conditions
    assert holds(Rulebook.from_json(rulebook.to_json(), rulebook.task), table) == expected


def test_characters_are_still_found_where_they_are_asked_for():
    table = pa.table({"text": ["my classmates"], "code": ["CLASS7"]})
    sentence = 'Texts that mention "ass" are flagged.'
    for rulebook in (
        read(table, {"text": "flagged", "when": 'text contains "ass"'}),
        read(table, 'If the code contains "ass", it is flagged.'),
        read(table, sentence, nli="any"),
    ):
        assert holds(rulebook, table) == [True]


def test_a_longer_keyword_overrules_one_that_it_holds():
    table = pa.table({"text": ["no refunds please", "a refund please"]})
    rulebook = read(
        table,
        'Texts that mention "refund" are flagged.',
        'Texts that mention "no refund" are fine.',
    )
    assert holds(rulebook, table) == [False, True]


def test_the_words_that_each_keyword_met_are_counted():
    table = pa.table({"text": ["It LEAKS", "leaks again", "leaking tap", "bleak", None]})
    rulebook = read(table, 'Texts that mention "leak" or "flood" are flagged.')
    assert rulebook.words_met(table, 0) == {"leak": {"leaks": 2, "leaking": 1}, "flood": {}}
    assert rulebook.matched_words(table, 0) == [["LEAKS"], ["leaks"], ["leaking"], [], []]
