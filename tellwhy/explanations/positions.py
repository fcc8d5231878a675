"""Explanations about where words stand: `'fair' directly precedes T`, `between SUBJ and OBJ`.

A sentence is put into symbols, one for each word that counts, and its clauses become regular
expressions over `marked` texts. A word that has no symbol leaves the whole sentence unread.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from tellwhy.data.task.texts import ASPECT, Text

QUOTED = re.compile(r"\"([^\"]+)\"|\u201c([^\u201d]+)\u201d|(?<!\w)['\u2018](.+?)['\u2019](?!\w)")

_WORD = re.compile(r"\w+(?:['-]\w+)*")
_ENTITY = re.compile(r"\b(SUBJ|OBJ)\b(?: \([^()]*\))?")
_ANCHOR = re.compile(r"\$T\$|\b(?:T|SUBJ|OBJ)\b")
_ASPECT = re.compile(r"(?:\b[Tt]he (?:word |phrase |term )?)?(?:\$T\$|\bT\b(?![-'\u2019]))")
_NUMBERS = ["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"]
_COUNT = rf"\d{{1,2}}|{'|'.join(_NUMBERS)}"
# Tried in this order. D is a distance, and O says that nothing else stands between.
_SYMBOLS = {
    "A": r"t|subj|obj",
    "O": r"only one|the only",
    "D": rf"(?:(?P<bound>within|no more than|not more than|at most|up to|less than|fewer than) )?"
    rf"(?P<count>{_COUNT}) (?:words?|tokens?)(?: away)?|directly|immediately|right|just|next to",
    "<": r"before|precedes?|preceding|followed|in front of",
    ">": r"after|follows?|following|preceded",
    "B": r"between|sandwich(?:es)?|links?|connects?",
    "&": r"and|,",
    "|": r"or",
    "": r"the|a|words?|phrases?|terms?|strings?|is|are|occurs?|appears?|comes?|stands?|used|said"
    r"|written|found|located|placed|there|by|of|from|somewhere",
}
_SYMBOL = [(symbol, re.compile(rf"(?:{words}) ")) for symbol, words in _SYMBOLS.items()]
_QUOTES = r"Q(?:&+Q)*(?!D?[<>B])|Q(?:[&|]+Q)*?\|Q(?!D?[<>B])"
_CLAUSE = re.compile(
    r"(?P<between>O?QBA&A|A&ABO?Q|BA&A&?O?Q|DBA&A)(?=&|$)"
    r"|(?P<first>A|Q(?:[&|]+Q)*)?(?:D?(?P<order>[<>])D?|D)"
    rf"(?P<second>A|{_QUOTES})D?(?=&|$)"
)
_PLACING = re.compile(
    rf"\b(?:{_SYMBOLS['<']}|{_SYMBOLS['>']}|{_SYMBOLS['B']}|within|next to)\b", re.IGNORECASE
)
_ANY_WORD = r"(?:[^ ]+ )"


@dataclass(frozen=True)
class Position:
    """What a sentence claims. Every pattern must be found in a `marked` text."""

    patterns: tuple[str, ...]
    quotes: tuple[str, ...]

    def holds(self, texts: pa.Array | pa.ChunkedArray) -> NDArray[np.bool_]:
        found = (pc.match_substring_regex(texts, pattern) for pattern in self.patterns)
        return np.all([each.to_numpy(zero_copy_only=False) for each in found], axis=0)

    def holds_in(self, text: str) -> bool:
        return all(re.search(pattern, text) for pattern in self.patterns)


def marked(text: Text) -> str:
    """The words in lower case, each followed by a space, with T, SUBJ and OBJ in capitals."""
    if text.fields.get(ASPECT) and text.anchors:
        start, end = text.anchors[0]
        return f" {_words(text.text[:start])}T {_words(text.text[end:])}"
    pieces = _ENTITY.split(text.text)
    return " " + "".join(f"{p} " if at % 2 else _words(p) for at, p in enumerate(pieces))


def _words(text: str) -> str:
    return "".join(f"{word} " for word in _WORD.findall(text.replace("\u2019", "'").lower()))


@lru_cache(4096)
def read_position(sentence: str) -> Position | None:
    """None unless every word of the sentence is accounted for."""
    if not _ANCHOR.search(QUOTED.sub(" ", sentence)):
        return None
    tokens = list(_tokens(sentence))
    symbols, values = "".join(s for s, _ in tokens), [value for _, value in tokens]
    patterns: list[str] = []
    at, subject = 0, None
    while at < len(symbols):
        clause = _CLAUSE.match(symbols, at)
        if clause is None:
            return None
        own = tokens[at : clause.end()]
        if clause["between"]:
            patterns.append(_between(own))
        else:
            # "T is preceded by 'poor' and followed by 'costly'" keeps its subject.
            subject = tokens[slice(*clause.span("first"))] if clause["first"] else subject
            if subject is None:
                return None
            patterns += _ordered(subject, tokens[slice(*clause.span("second"))], own)
        at = clause.end() + len(symbols[clause.end() :]) - len(symbols[clause.end() :].lstrip("&"))
    quotes = tuple(value for symbol, value in zip(symbols, values, strict=True) if symbol == "Q")
    return Position(tuple(patterns), quotes)


Token = tuple[str, str]  # a symbol, and its quotation, anchor or greatest gap


def _tokens(sentence: str) -> Iterator[Token]:
    """Gives the symbol ? for what it does not know."""
    at = 0
    for quote in [*QUOTED.finditer(sentence), None]:
        stretch = sentence[at : quote.start() if quote else None].lower().replace("$", "")
        rest = "".join(f"{word} " for word in re.findall(r"\w+|[^\w\s.]", stretch))
        while rest:
            matches = ((symbol, pattern.match(rest)) for symbol, pattern in _SYMBOL)
            symbol, found = next((item for item in matches if item[1]), ("?", None))
            if symbol:
                yield symbol, _value(symbol, found) if found else ""
            rest = rest[found.end() :] if found else ""
        if quote:
            said = quote[quote.lastindex or 0].strip()
            yield "Q" if _words(said) else "?", said
            at = quote.end()


def _value(symbol: str, found: re.Match[str]) -> str:
    if symbol != "D":
        return found[0].strip().upper()
    if not found["count"]:
        return "0 0"
    count = int(found["count"]) if found["count"].isdigit() else _NUMBERS.index(found["count"])
    most = count - (found["bound"] in ("less than", "fewer than"))
    # The most words that may stand between, for a distance and for a count of words between.
    return f"{max(0, most - bool(found['bound']))} {most}"


def _pattern(token: Token) -> str:
    symbol, value = token
    return f"{value} " if symbol == "A" else _words(value).replace("-", r"\-")


def _ordered(first: Sequence[Token], second: Sequence[Token], clause: Sequence[Token]) -> list[str]:
    """A pattern for each quotation, as "'a' and 'b' follow T" claims it of both."""
    symbols = dict(clause)
    gap = f"{_ANY_WORD}{{0,{symbols['D'].split()[0]}}}" if "D" in symbols else f"{_ANY_WORD}*"

    def alternatives(side: Sequence[Token]) -> list[str]:
        each = [_pattern(token) for token in side if token[0] in "AQ"]
        return [f"(?:{'|'.join(each)})"] if "|" in dict(side) else each

    def pattern(one: str, other: str) -> str:
        orders = {"<": f" {one}{gap}{other}", ">": f" {other}{gap}{one}"}
        return "|".join(o for symbol, o in orders.items() if symbol in symbols) or "|".join(
            orders.values()
        )

    return [pattern(one, other) for one in alternatives(first) for other in alternatives(second)]


def _between(clause: Sequence[Token]) -> str:
    symbols = dict(clause)
    one, other = (_pattern(token) for token in clause if token[0] == "A")
    if "D" in symbols:
        inside = f"{_ANY_WORD}{{0,{symbols['D'].split()[1]}}}"
    else:
        others = "" if "O" in symbols else f"{_ANY_WORD}*"
        inside = others + _pattern(("Q", symbols["Q"])) + others
    return f" {one}{inside}{other}| {other}{inside}{one}"


def made_true(explanation: str, text: str) -> str:
    """The explanation if what it claims of places holds in the `marked` text; else what does."""
    outside = QUOTED.sub(" ", explanation)
    if not (_ANCHOR.search(outside) and _PLACING.search(outside)):
        return explanation
    if (position := read_position(explanation)) and position.holds_in(text):
        return explanation
    quotes = dict.fromkeys(q[q.lastindex or 0].strip() for q in QUOTED.finditer(explanation))
    claims = [claim for quote in quotes if (claim := _where(quote, text))]
    return " and ".join(claims).replace("the", "The", 1)


def _where(quote: str, text: str) -> str | None:
    if not _words(quote) or '"' in quote:
        return None
    said = f'the {"phrase" if " " in quote else "word"} "{quote}"'
    places = [
        "occurs between SUBJ and OBJ",
        *(f"directly {verb} T" for verb in ("precedes", "follows")),
        *(f"occurs {side} {at}" for at in ("T", "SUBJ", "OBJ") for side in ("before", "after")),
    ]
    for place in places:
        if (position := read_position(f"{said} {place}")) and position.holds_in(text):
            return f"{said} {place}"
    return None


def with_aspect(explanation: str, aspect: str) -> str:
    """With the aspect's own words in place of T, outside quotations."""
    if not aspect:
        return explanation
    pieces, at = [], 0
    for quote in [*QUOTED.finditer(explanation), None]:
        outside = explanation[at : quote.start() if quote else None]
        pieces += [_ASPECT.sub(lambda _: f'"{aspect}"', outside), quote[0] if quote else ""]
        at = quote.end() if quote else at
    return "".join(pieces)


def position_within(sentence: str) -> Position | None:
    """The claim of a sentence that may also name a label: "If <claim>, it is positive"."""
    masked = QUOTED.sub(lambda quote: "_" * len(quote[0]), sentence)
    frames = [
        r"(.*)",
        r"(?:if|when|where) (.*?)(?:,| then\b)(?!\s*(?:and\b|or\b|_))[^_]*",
        r"[^_]*?\b(?:if|when|where|because) (.*)",
        r"(.*?),? (?:so|which means|means|therefore|hence)\b[^_]*",
    ]
    for frame in frames:
        if found := re.fullmatch(frame, masked, re.IGNORECASE | re.DOTALL):
            rest = masked[: found.start(1)] + masked[found.end(1) :]
            adds_a_condition = re.search(r"\b(?:unless|except|but|and|only|otherwise)\b", rest)
            position = read_position(sentence[slice(*found.span(1))])
            if position and not adds_a_condition:
                return position
    return None
