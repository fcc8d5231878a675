"""Words that stand for themselves: text to search for, and values that no row has shown."""

from collections.abc import Sequence
from dataclasses import replace

from tellwhy.explanations.english.condition.segments import Segment
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.rows import is_row_noun
from tellwhy.explanations.english.tokens.token import QUANTITIES, Listed, Token, kind_at
from tellwhy.explanations.language.amounts import NUMBER_WORDS
from tellwhy.explanations.language.content_words import names_rows
from tellwhy.explanations.language.harmless_words import LABELLING, ORDERS
from tellwhy.explanations.language.thesaurus import ranks
from tellwhy.explanations.language.words import phrases

_INTRODUCERS = phrases(
    """the, a, an, word, words, phrase, term, text, letter, letters, string, keyword, prefix,
    suffix, digit, digits, either, both"""
)
_CHARACTER_CLASSES = phrases("number, digit, letter, vowel, consonant, capital, symbol, space")
_AT_AN_END = ("starts with", "ends with")
_OPINIONS = phrases(
    "different, same, similar, wrong, odd, strange, risky, valid, invalid, correct, incorrect"
)
_LISTING = {"OR", "COMMA", "NOR", "AND", "LPAR"}
# `European` describes values; it is not one.
_ADJECTIVE_ENDINGS = ("ean", "ian", "ican", "ese", "ish", "ern")


def with_literals(segments: Sequence[Segment], sentence: str, lexicon: Lexicon) -> list[Segment]:
    """A literal becomes a VALUE token whose meaning is its text."""
    done: list[Segment] = []
    for at, segment in enumerate(segments):
        tokens = [_as_written(token, sentence) for token in segment.tokens]
        listed = bool(done and segment.links) and segment.link_kinds <= _LISTING
        previous = done[-1].tokens if listed else []
        searching = next((t for t in previous if t.kind == "TEXT"), None)
        if searching and tokens and _is_only_words(segment.tokens):
            tokens = [replace(searching, words=tokens[0].words[:1]), *tokens]
            tokens = _searched(tokens, sentence, lexicon, continued=True)
        else:
            owner = done[-1].tokens[-1:] if done and "WITH" in segment.link_kinds else []
            is_coded = bool(owner) and any(
                t.kind == "TEXT" and t.meaning in _AT_AN_END for t in tokens
            )
            tokens = _searched(tokens, sentence, lexicon, continued=is_coded)
        following = segments[at + 1] if at + 1 < len(segments) else Segment()
        if [t.text for t in (*segment.tokens[-2:-1], *following.links)] == ["a", "with"]:
            # `mentions a problem with logging in`
            tokens = [replace(t, kind="HEDGE") if t.kind == "TEXT" else t for t in tokens]
        ahead = following.tokens[:1] if following.link_kinds <= _LISTING - {"AND"} else []
        tokens = _unseen(tokens, previous[-1:], ahead, sentence, lexicon)
        done.append(Segment(segment.links, tokens))
    return done


def _as_written(token: Token, sentence: str) -> Token:
    if not isinstance(token.meaning, Listed):
        return _literal([token], sentence) if token.kind == "QUOTED" else token
    items = (t if t.kind in QUANTITIES else _literal([t], sentence) for t in token.meaning.items)
    return replace(token, meaning=Listed(tuple(items)))


def _literal(tokens: Sequence[Token], sentence: str) -> Token:
    text = sentence[tokens[0].start : tokens[-1].end]
    text = (
        text[1:-1]
        if len(tokens) == 1 and tokens[0].words[0].text in "\"'`" and len(text) > 2
        else text
    )
    words = tuple(word for token in tokens for word in token.words)
    return Token("VALUE", words, text, values=tokens[0].values if len(tokens) == 1 else {})


def _is_only_words(tokens: Sequence[Token]) -> bool:
    is_code = len(tokens) == 1 and len(tokens[0].words) == 1 and tokens[0].words[0].raw.isupper()
    kinds = [token.kind for token in tokens if token.text not in _INTRODUCERS]
    is_quoted = kinds[:1] == ["QUOTED"] and "TEXT" not in kinds
    return is_quoted or is_code or kinds in (["WORD"], ["TARGET"], ["AMOUNT"], ["WORD", "WORD"])


def _searched(
    tokens: list[Token], sentence: str, lexicon: Lexicon, *, continued: bool
) -> list[Token]:
    """`contains` searches only where there is text to search; `contains nuts` may be a flag."""
    at = next((at for at, token in enumerate(tokens) if token.kind == "TEXT"), None)
    if at is None:
        return tokens
    verb, rest = tokens[at], tokens[at + 1 :]
    while len(rest) > 1 and rest[0].text in _INTRODUCERS and rest[0].words[0].raw != "A":
        rest = rest[1:]
    if kind_at(rest, 0) == "LIST":
        return [*tokens[: at + 1], *rest]
    is_quoted = bool(rest) and rest[0].words[0].text in "\"'`" and len(rest[0].words) > 2
    place = next((k for k, t in enumerate(rest) if k and t.text in ("in", "anywhere")), len(rest))
    wanted, tail = (rest[:1], rest[1:]) if is_quoted else (rest[:place], rest[place:])
    named = [
        lexicon.columns[n]
        for t in (*tokens[:at], *tail)
        if not t.partial
        or set(t.columns) & set(lexicon.written)
        or verb.meaning in _AT_AN_END
        or is_quoted
        for n in t.columns
    ]
    searchable = any(
        c.kind in ("text", "category", "empty", "list") or verb.meaning in _AT_AN_END for c in named
    )
    prose = bool(lexicon.written)
    grounded = any(t.kind in ("COLUMN", "VALUE", "CMP", "GRADE", *QUANTITIES) for t in wanted)
    speaks = not verb.text.startswith(("contain", "includ"))
    measured = any(t.kind == "CMP" for t in wanted) and not is_quoted
    if (
        not wanted
        or measured
        or not (continued or is_quoted or searchable or (prose and (speaks or not grounded)))
    ):
        return [
            *tokens[:at],
            replace(verb, kind="FILLER" if verb.meaning not in _AT_AN_END else "HEDGE"),
            *tokens[at + 1 :],
        ]
    # `mentions a billing problem` is about meaning, not about letters.
    described = wanted[0].kind == "NOT" and len(wanted) > 1
    described |= wanted[0].text in _CHARACTER_CLASSES and verb.meaning in _AT_AN_END
    is_a_phrase = (
        any(t.kind not in ("WORD", "VALUE", "TARGET") for t in wanted) or rest != tokens[at + 1 :]
    )
    # A table's `says wax moth` is a keyword, but of a text it is about meaning.
    most = 1 if is_a_phrase or lexicon.is_text else 2
    most = 3 if not speaks or verb.meaning in _AT_AN_END else most
    if not is_quoted and (described or len(wanted) > most):
        return [*tokens[:at], replace(verb, kind="HEDGE"), *tokens[at + 1 :]]
    literal = (
        wanted[0]
        if is_quoted and isinstance(wanted[0].meaning, str)
        else _literal(wanted, sentence)
    )
    text = str(literal.meaning)
    if not is_quoted and verb.meaning in _AT_AN_END and text in NUMBER_WORDS:
        literal = replace(literal, meaning=str(NUMBER_WORDS[text]))  # `ends with zero`
    if (
        not is_quoted
        and verb.meaning == "contains"
        and not any(column.kind == "list" for column in named)
        and text.islower()
        and len(text) > 4
        and not text.endswith(("ss", "us", "is", "ies"))
    ):
        literal = replace(literal, meaning=text.removesuffix("s"))  # `mentions refunds`
    return [*tokens[: at + 1], literal, *tail]


def _unseen(
    tokens: list[Token],
    behind: Sequence[Token],
    ahead: Sequence[Token],
    sentence: str,
    lexicon: Lexicon,
) -> list[Token]:
    """Unknown words that end a segment are a value if they are written, and placed, like one."""
    start = len(tokens)
    while kind_at(tokens, start - 1) in ("WORD", "TARGET") or (
        start < len(tokens) and kind_at(tokens, start - 1) == "GRADE"
    ):
        start -= 1
    run, before = tokens[start:], tokens[:start]
    if not 0 < len(run) <= 4 or any(token.values or token.words[0].is_symbol for token in run):
        return tokens
    literal = _literal(run, sentence)
    is_name = (
        all(t.words[0].raw[0].isupper() for t in run)
        and not run[0].words[0].opens_a_sentence
        and not sentence.isupper()
    )
    is_name &= not run[-1].text.endswith(_ADJECTIVE_ENDINGS) or len(run) > 1
    owner = next(
        (t for t in before[::-1] if t.kind not in ("BE", "NOT", "FILLER", "PREP", "CMP", "COLON")),
        None,
    )
    if (
        owner is not None
        and owner.kind == "COLUMN"
        and owner.partial
        and is_row_noun(owner, lexicon)
    ):
        owner = None if any(t.kind == "PREP" for t in before[before.index(owner) :]) else owner
    if owner is not None and owner.kind == "COLUMN":
        column = lexicon.columns[owner.columns[0]]
        linking = before[before.index(owner) + 1 :]
        equated = any(t.kind == "CMP" and t.comparison.operator in ("=", "!=") for t in linking)
        on_its_scale = ranks([*column.values, str(literal.meaning)]) is not None
        likely = (
            equated
            or on_its_scale
            or is_name
            or (linking and not column.complete and len(run) == 1)
            or (not owner.partial and _is_stated(linking, run, lexicon))
        )
        placed = owner.text.endswith("ed") and any(t.text == "in" for t in linking)
        likely = likely and not (placed and column.complete)  # `developed in Japan`
        return (
            [*before, literal]
            if likely and column.kind in ("category", "empty", "list")
            else tokens
        )
    alone = all(token.kind in ("FILLER", "PREP") for token in before)
    neighbours = [
        t
        for t in (*(behind if alone else ()), *ahead)
        if t.kind == "VALUE" and t.text not in ("yes", "no")
    ]
    is_listed = alone and lexicon.has_few_rows and _could_be_a_value(run)
    if any(
        (is_name and t.words[0].raw[0].isupper())
        or (alone and len(run) == 1 and t.meaning)
        or (is_listed and t in behind)
        for t in neighbours
    ):
        return [*before, literal]
    return tokens


def _is_stated(linking: Sequence[Token], run: Sequence[Token], lexicon: Lexicon) -> bool:
    """`region is north` names a value, where a few rows say nothing of which values there are."""
    verbs = [token.text for token in linking if token.kind != "NOT"]
    return lexicon.has_few_rows and verbs in (["is"], ["are"], ["was"]) and _could_be_a_value(run)


def _could_be_a_value(run: Sequence[Token]) -> bool:
    last = run[-1]
    is_an_opinion = last.text in _OPINIONS or last.text.endswith(("ous", "ful", "less", "ly"))
    runs_on = len(run) > 1 and (last.stem in LABELLING | ORDERS or names_rows(last.text))
    return len(run) <= 2 and not is_an_opinion and not runs_on
