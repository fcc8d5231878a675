"""Rules for what a text holds and how long it is, however the sentence puts it."""

from dataclasses import replace

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.rows import is_row_noun
from tellwhy.explanations.english.tokens.token import Token, words_of
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.rules.terms import Cell

TEXTS = Rewrites()

_TEXT = "COLUMN&#text|#category|#list|#empty"
_WORD = "QUOTED|WORD|VALUE|TARGET|#partial"
_QUOTES = "QUOTED ( COMMA|OR|AND|NOR+ QUOTED )*"
_WORDS = f"{_WORD} WORD?? ( COMMA|OR|NOR+ {_WORD} WORD?? )*"
_WHOLE = "whole|exact|standalone|separate|single|complete|full|actual"
_AS_A_WORD = (
    f"( as a? {_WHOLE}? word|words ( of its|their own | on its own | by itself )? | on its own )"
)
_IN = "anywhere|somewhere? in|within|inside|among"
_APPEARS = (
    "( ~appear|~occur|~show|~turn|~come|~crop up? | mentioned|found|written|present|used|listed )"
)


@TEXTS.add(
    "AMOUNT&#plain more=SUFFIX? unit=characters|character|chars|char|letters|words|word ( long | in length )?",
    {"Reject if the note is longer than 30 characters.": "length(note) > 30"},
)
def _characters_or_words(match: Match) -> list[Token] | None:
    unit, columns = match["unit"][0], match.lexicon.columns
    clause = [token for token in (*match.before[-6:], *match.after[:3]) if token.kind == "COLUMN"]
    is_of_a_text = any(
        (not token.partial and columns.named_by(token, "text", "category"))
        or set(token.columns) & set(match.lexicon.written)
        for token in clause
    )
    is_counted = any(
        stem(unit.text) in map(stem, name.words) for name in match.lexicon.names.values()
    )
    if is_counted and not is_of_a_text:
        return None  # a column counts them
    amount = Amount(match.token.amount.value, form="words" if "word" in unit.text else "length")
    return [Token("AMOUNT", words_of([match.token]), amount), *match["more"]]


@TEXTS.add(
    f"""( size=length|size | number|count of unit=words|characters|items|entries | own=word|character count )
    of|in FILLER* one={_TEXT} | other={_TEXT} ''s'? ( length | kind=word|character count )""",
    {"Reject if the length of the note exceeds 30.": "length(note) > 30"},
)
def _the_length_of(match: Match) -> list[Token] | None:
    columns = match.lexicon.columns
    column = columns.named_by((match["one"] or match["other"])[0], "text", "category", "list")
    if column is None or (match.text("size") == "size" and column.kind != "list"):
        return None
    counted = match.text("unit") + match.text("own") + match.text("kind")
    by_words = "word" in counted or any(
        token.kind == "AMOUNT" and token.amount.form == "words" for token in match.after[:4]
    )
    part = "items" if column.kind == "list" else "words" if by_words else "length"
    return [columns.derive(Cell(column.name, part), None, match["it"])]


def _search(match: Match, *, whole: bool) -> list[Token] | None:
    """The same test in the usual order: `the note contains "x" or "y"`."""
    wanted = match["wanted"]
    is_quoted = all(
        token.kind == "QUOTED"
        for token in wanted
        if token.kind not in ("OR", "AND", "NOR", "COMMA")
    )
    if not is_quoted and not any(
        set(t.columns) & set(match.lexicon.written) for t in match["column"]
    ):
        return None
    verb = Token("TEXT", wanted[0].words[:1], "contains word" if whole else "contains")
    plain = [
        t if t.kind in ("QUOTED", "OR", "AND", "NOR", "COMMA") else Token("WORD", t.words)
        for t in wanted
    ]
    column = [replace(token, words=match["it"][0].words[:1]) for token in match["column"]]
    return [*column, *match["denial"], verb, *plain]


@TEXTS.add(
    f"""( has|have|having|with|contains|contain|includes|uses )? any? mention_of? the?
    named=( {_WHOLE}? word|words|phrase|term )? wanted=( {_QUOTES} | {_WORDS} )
    ( BE* denial=NOT|never? {_APPEARS}? ) whole={_AS_A_WORD}? {_IN} FILLER* column={_TEXT} last={_AS_A_WORD}?""",
    {
        'Reject if "gift" appears in the note.': 'note contains "gift"',
        "Reject orders with win as a whole word in the note.": 'note contains word "win"',
    },
)
def _words_in_a_text(match: Match) -> list[Token] | None:
    first = match["wanted"][0]
    is_subject = (
        first is match["it"][0] and first.kind != "QUOTED" and is_row_noun(first, match.lexicon)
    )
    if is_subject or (
        first is match["it"][0]
        and [t.kind for t in match["wanted"][:2]] == ["WORD", "WORD"]
        and not match["denial"]
        and "word" not in match.text("it")
        and match.before == []
    ):
        return None
    whole = bool(match["whole"] or match["last"]) or "word" in match.text("named")
    found = _search(match, whole=whole)
    lead = (
        [Token("WITH", match["it"][0].words[:1])] if match["it"][0].kind in ("WITH", "BE") else []
    )
    return found and lead + found


@TEXTS.add(
    f"""column={_TEXT} name|text|field|string? BE? denial=NOT? ( has|have|has_the_word|have_the_word|TEXT&contains|contain ) the?
    named=( {_WHOLE}? word|words )? wanted=( {_QUOTES} | {_WORDS} ) whole={_AS_A_WORD}? {_IN} it|them""",
    {"Reject if the note has 'gift' in it.": 'note contains "gift"'},
)
def _words_in_it(match: Match) -> list[Token] | None:
    return _search(
        match,
        whole=any("word" in token.text for token in match["it"] if token not in match["wanted"]),
    )


@TEXTS.add(
    f"""verb=TEXT|has|have|uses ( the? named=( {_WHOLE} word|words ) wanted=.
    | the? word|words? other=. whole={_AS_A_WORD} | the? word|words last=. )""",
    {'Reject if the note contains the word "win".': 'note contains word "win"'},
)
def _a_whole_word(match: Match) -> list[Token] | None:
    verb = match["verb"][0]
    if verb.meaning in ("starts with", "ends with"):
        return None
    whole = replace(verb, kind="TEXT", meaning="contains word", columns=())
    return [whole, *match["wanted"], *match["other"], *match["last"]]


TEXTS.joins(
    "has, before quoted words",
    f"{_TEXT} name|text|field|string? BE? NOT? it=has|have|reads|shows|lists|holds QUOTED",
    "TEXT",
    {'Reject if the note has "gift".': 'note contains "gift"'},
    "contains",
)
