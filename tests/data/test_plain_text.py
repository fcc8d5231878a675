from email.message import EmailMessage

import pyarrow as pa
import pytest

from tellwhy.data.io.options import ReadOptions
from tellwhy.data.io.plain_text import plain_text
from tellwhy.data.io.reading import open_source

REPLY = "It still leaks."
OUTLOOK = "From: Desk <desk@example.org>\nSent: 3 May 2026 10:02\nTo: Pat\nSubject: Bill\n\nPaid."


def plain(text):
    return plain_text(pa.array([text]))[0].as_py()


@pytest.mark.parametrize(
    ("cell", "seen"),
    [
        ("<p>A <b>gas</b>&nbsp;le<i>ak</i></p><p>Help</p>", "A gas leak\nHelp"),
        ("<style>p {color: red}</style><script>if (a<b) x()</script>Hello", "Hello"),
        ("<!DOCTYPE html><html><head><title>t</title></head><!-- <b>x</b> --><o:p>Hi</o:p>", "Hi"),
        ('<A HREF="https://x.org/?a=1">here</A><br/>now', "here\nnow"),
        ("Tom &amp; Jerry&#39;s &lt;b&gt; <3 a < b", "Tom & Jerry's <b> <3 a < b"),
        (
            "<b>Mail</b> <pat@example.org> if a <b and c> d",
            "Mail <pat@example.org> if a <b and c> d",
        ),
        ("<b>x</b> &#" + "9" * 5000, "x &#" + "9" * 5000),
        ("My <script> tag and <!-- fail", "My <script> tag and <!-- fail"),
        ("I can\u2019t say \u201cno\u201d\u00a0now", 'I can\'t say "no" now'),
        (f"{REPLY}\n\nOn 3 May 2026, at 10:02, Desk wrote:\n> Paid.", REPLY),
        (f"{REPLY}\r\n\r\nOn Monday Desk wrote:\r\n> Paid.\r\n> Bye", REPLY),
        (f"{REPLY}\n\n-----Original Message-----\n{OUTLOOK}", REPLY),
        (f"{REPLY}\n\n{OUTLOOK}", REPLY),
        (f"{REPLY}\n> a\n> b\n> c\nPat", f"{REPLY}\nPat"),
        (f"<p>{REPLY}</p><div>On 3 May, Desk wrote:</div><blockquote>Paid.</blockquote>", REPLY),
    ],
)
def test_a_cell_is_read_as_a_person_sees_it(cell, seen):
    assert plain(cell) == seen


@pytest.mark.parametrize(
    "cell",
    [
        "a < b and c > d <3 AT&T  List<int>",
        "Thanks\n\n-- \nPat Smith\nSent from my phone",
        "On 3 May, Desk wrote:\n> Paid.\n> Bye",
        f"See below\n\n---------- Forwarded message ----------\n{OUTLOOK}",
        f"FYI see below\n\n{OUTLOOK}",
        f"Can you take a look?\n\n-----Original Message-----\n{OUTLOOK}",
        f"Sent from my iPhone\n\n-----Original Message-----\n{OUTLOOK}",
        f"FW: Bill\n{REPLY}\n\n{OUTLOOK}",
        "My trip\nFrom: Leeds\nTo: York\nThe train was late.",
        "Hello\nOn Monday my landlord wrote:\nthat I must leave.",
    ],
)
def test_what_only_looks_like_markup_or_a_thread_stays(cell):
    assert plain(cell) == cell


def test_nulls_chunks_and_dictionaries_are_taken():
    column = pa.chunked_array([["a&amp;b", None], ["c"]])
    for given in (column, column.dictionary_encode(), column.cast(pa.large_string())):
        assert plain_text(given).to_pylist() == ["a&b", None, "c"]


@pytest.mark.parametrize("piece", ["<div>", "<a ", "<!--", "<a b=", "a:\n", "&", "\nAm x schrieb "])
def test_a_huge_cell_keeps_its_last_words(piece):
    assert plain(f"<b>x</b>\n{piece * (300_000 // len(piece))} end").endswith("end")


def mail(body="Un café, please.", **options):
    message = EmailMessage()
    message["From"], message["Subject"] = "pat@example.org", "Déjà vu"
    message.set_content(body, **options)
    return message


def with_html_and_attachment():
    message = mail()
    message.add_alternative("<p>Other words</p>", subtype="html")
    message.add_attachment("Attached words", filename="notes.txt")
    return message


@pytest.mark.parametrize(
    "content",
    [
        mail(cte="base64").as_bytes(),
        mail(cte="quoted-printable", charset="latin-1").as_bytes(),
        mail("<style>p {}</style><p>Un <b>caf&eacute;</b>, please.</p>", subtype="html").as_bytes(),
        with_html_and_attachment().as_bytes(),
        mail(cte="8bit").as_bytes().replace(b'charset="utf-8"', b"charset=unknown"),
        "Subject: Déjà vu\r\n\r\nUn café, please.\r\n".encode(),
        "Déjà vu\n\nUn café, please.".encode(),
    ],
)
def test_a_mail_is_its_subject_and_decoded_body(tmp_path, content):
    (tmp_path / "one.eml").write_bytes(content)
    table = open_source(tmp_path, ReadOptions(whole_files=True)).table()
    assert table["text"].to_pylist() == ["Déjà vu\n\nUn café, please."]


@pytest.mark.parametrize("header", ["name*", "charset=utf-7", "boundary*=x"])
def test_a_mail_with_a_malformed_header_keeps_its_words(tmp_path, header):
    (tmp_path / "one.eml").write_text(f"Content-Type: text/plain; {header}\n\n+2AA- a leak")
    [text] = open_source(tmp_path, ReadOptions(whole_files=True)).table()["text"].to_pylist()
    assert text.endswith("a leak")
