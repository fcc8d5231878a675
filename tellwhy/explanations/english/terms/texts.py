"""Rules for what a text holds and how long it is, however the sentence puts it."""

from dataclasses import replace

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.rows import is_row_noun
from tellwhy.explanations.english.tokens.token import Token, kind_at
from tellwhy.explanations.language.amounts import Amount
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
_IN = "anywhere|somewhere? in|within|inside|among|one_of"
_WRITTEN = ("mentioned", "found", "written", "present", "used", "listed", "noted", "entered")
_APPEARS = f"( ~appear|~occur|~show|~turn|~come|~crop up? | {'|'.join(_WRITTEN)} )"


@TEXTS.add(
    "#plain more=SUFFIX? unit=~character|~char|letters|~word ( long | in length )?",
    {"Reject if the note is longer than 30 characters.": "length(note) > 30"},
)
def _characters_or_words(match: Match) -> list[Token] | None:
    unit, lexicon = match["unit"][0], match.lexicon
    is_of_a_text = any(
        _is_written(match, token)
        or (not token.partial and lexicon.columns.named_by(token, "category"))
        for token in (*match.before[-6:], *match.after[:3])
    )
    if unit.stem in lexicon.all_words and not is_of_a_text:
        return None  # a column counts them
    amount = Amount(match.token.amount.value, form="words" if "word" in unit.text else "length")
    return [Token("AMOUNT", match.token.words, amount), *match["more"]]


def _is_written(match: Match, token: Token) -> bool:
    return any(name in match.lexicon.written for name in token.columns)


@TEXTS.add(
    f"""( length | number|count of words|characters|items|entries | word|character count ) of|in
    FILLER* {_TEXT} | {_TEXT} ''s'? ( length | word|character count )""",
    {"Reject if the length of the note exceeds 30.": "length(note) > 30"},
)
def _the_length_of(match: Match) -> list[Token] | None:
    columns = match.lexicon.columns
    named = (columns.named_by(token, "text", "category", "list") for token in match["it"])
    if (column := next(filter(None, named), None)) is None:
        return None
    by_words = any(token.stem == "word" for token in match["it"]) or any(
        token.kind == "AMOUNT" and token.amount.form == "words" for token in match.after[:4]
    )
    part = "items" if column.kind == "list" else "words" if by_words else "length"
    return [columns.derive(Cell(column.name, part), None, match["it"])]


def _search(match: Match) -> list[Token] | None:
    """The same test in the usual order: `the note contains "x" or "y"`."""
    wanted, [column] = match["wanted"], match["column"]
    kept = ("QUOTED", "OR", "AND", "NOR", "COMMA")
    if not _is_written(match, column) and not all(token.kind in kept for token in wanted):
        return None
    others = " ".join(token.text for token in match["it"] if token not in (*wanted, column))
    place = "contains word" if "word" in others or "own" in others else "contains"
    return [
        replace(column, words=match.token.words[:1]),
        *match["denial"],
        Token("TEXT", wanted[0].words[:1], place),
        *(token if token.kind in kept else Token("WORD", token.words) for token in wanted),
    ]


_WANTED = f"the? ( {_WHOLE}? word|words|phrase|term )? wanted=( {_QUOTES} | {_WORDS} )"


@TEXTS.add(
    f"""has|have|having|with|contains|contain|includes|uses? any? mention_of? {_WANTED}
    BE* denial=NOT|never? {_APPEARS}? {_AS_A_WORD}? {_IN} FILLER* column={_TEXT} {_AS_A_WORD}?""",
    {
        'Reject if "gift" appears in the note.': 'note contains "gift"',
        "Reject orders with win as a whole word in the note.": 'note contains word "win"',
    },
)
def _words_in_a_text(match: Match) -> list[Token] | None:
    first, *others = match["wanted"]
    if first.kind == "WORD" and first.text in _WRITTEN:
        return None  # `something written in the note`
    if first is match.token and first.kind != "QUOTED":
        # The first of two words that open a sentence may be its label.
        may_be_a_label = not match.before and kind_at(others, 0) == "WORD"
        if may_be_a_label or is_row_noun(first, match.lexicon):
            return None
    link = [Token("WITH", match.token.words[:1])] * (match.token.kind in ("WITH", "BE"))
    found = _search(match)
    return found and link + found


@TEXTS.add(
    f"""column={_TEXT} name|text|field|string? BE? denial=NOT?
    has|have|has_the_word|have_the_word|contains|contain {_WANTED} {_AS_A_WORD}? {_IN} it|them""",
    {"Reject if the note has prize in it.": 'note contains "prize"'},
)
def _words_in_it(match: Match) -> list[Token] | None:
    return _search(match)


@TEXTS.add(
    f"""column={_TEXT} WITH BE? {_WANTED} {_AS_A_WORD}? {_IN}
    ( FILLER name|names|title|text | it|them )""",
    {'Reject carriers with "H" in their name.': 'carrier contains "H"'},
)
def _words_in_its_name(match: Match) -> list[Token] | None:
    return _search(match)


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
    f"{_TEXT} name|text|field|string? BE? NOT? it=has|have|reads|shows|lists|holds&!TEXT QUOTED",
    "TEXT",
    {'Reject if the note has "gift".': 'note contains "gift"'},
    "contains",
)
