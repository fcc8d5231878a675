"""Accounting for the words of a condition that no test uses.

Each allowance names one way in which such a word can be harmless. A word that none allows stops the
sentence from being read.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Allowances
from tellwhy.explanations.english.tokens.rows import could_name_the_rows, is_row_noun
from tellwhy.explanations.english.tokens.token import IMPLIED, PREFIX, SEAM, Token, kind_at
from tellwhy.explanations.language.content_words import (
    ANYBODY,
    CLASSING,
    COUNTED,
    GENERIC,
    LABELLING,
    LINKING_VERBS,
    ORDERS,
    PERIODS,
    RECORDING,
)
from tellwhy.explanations.language.dictionary import is_word
from tellwhy.explanations.language.thesaurus import COLUMN_SYNONYMS
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import likeness, stem, stems
from tellwhy.explanations.rules.conditions import columns_of
from tellwhy.explanations.table.columns import ColumnProfile

_WEIGHTLESS = ("BE", "FILLER", "PREP", "CUE", "COLON", "TARGET")
_RELATIVE = stems("rate, percent, percentage, pct, ratio, share, index, per, history")
_TIMELESS = stems("date, time, timestamp, day, datetime, on, at, when, dt, ts, year")


@dataclass(frozen=True)
class Leftover:
    """A token that no test uses, and all that is known of its place."""

    at: int
    group: Sequence[Item]  # those of its segment
    earlier: Sequence[Item]
    later: Sequence[Item]
    lexicon: Lexicon

    @property
    def tokens(self) -> list[Token]:
        return self.group[0].tokens

    @property
    def token(self) -> Token:
        return self.tokens[self.at]

    @property
    def stem(self) -> str:
        return stem(self.token.words[-1].text)

    @property
    def previous(self) -> Token | None:
        """The token before it, less fillers."""
        before = (*self.group[0].link_words, *self.tokens[: self.at])
        return next((token for token in before[::-1] if token.kind != "FILLER"), None)

    @property
    def tests(self) -> list[Item]:
        return [item for item in self.group if item.condition and not item.dropped]

    @property
    def is_continued(self) -> bool:
        """Whether a test follows in a further segment that describes it: `sent` with DHL."""
        return bool(self.later) and bool(
            {"WITH", "IF", "UNLESS", "LPAR", "EITHER", "NEITHER", "BOTH", "COUNT", "NOT"}
            & set(self.later[0].links)
        )

    def columns(self, *, nearby: bool = False) -> list[ColumnProfile]:
        """Those that its segment tests, and with `nearby` those of the whole condition."""
        items = (*self.earlier, *self.group, *self.later) if nearby else self.group
        names = [name for item in items if item.condition for name in columns_of(item.condition)]
        return [self.lexicon.columns[name] for name in dict.fromkeys(names)]

    def own_words(self, *, nearby: bool = False) -> list[str]:
        return [w for c in self.columns(nearby=nearby) for w in self.lexicon.words_in(c.name)]


HARMLESS = Allowances[Leftover]()


@HARMLESS.add({"Reject orders with sales of 500 or more in sales.": "sales >= 500"})
def _a_word_of_a_tested_column(word: Leftover) -> bool:
    if set(word.token.columns) & {column.name for column in word.columns(nearby=True)}:
        return True
    own = word.own_words(nearby=not word.tests)
    values = {name for name in word.token.values} & {column.name for column in word.columns()}
    return any(
        likeness(word.token.text, each) or stem(each) in COLUMN_SYNONYMS.get(word.stem, ())
        for each in own
    ) or (bool(values) and word.previous is not None and word.previous.kind == "VALUE")


@HARMLESS.add(
    {
        "Reject purchases with sales over 500.": "sales > 500",
        "Reject Tables with sales over 500.": "unread",
        "Reject sales over 500 to students.": "unread",
    }
)
def _a_noun_for_the_rows(word: Leftover) -> bool:
    token, previous = word.token, word.previous
    if not is_row_noun(token, word.lexicon):
        return False
    following = word.tokens[word.at + 1 : word.at + 2]
    is_modifier = any(
        t.kind == "WORD" and is_row_noun(t, word.lexicon) and t.text.endswith("s")
        for t in following
    )
    is_common = word.stem in ANYBODY or word.stem in word.lexicon.row_nouns
    if is_modifier and not is_common and word.stem not in word.lexicon.all_words | _TRADES:
        return False  # `refund requests` are some requests
    is_described = previous is not None and (
        any(previous in item.fact.tokens for item in word.tests if item.fact)
        and (previous.kind != "NOT" or previous.meaning == PREFIX)
        and previous.kind
        in ("NOT", "VALUE", "COLUMN", "GRADE", "MISSING", "DATE", "CALENDAR", "LIST")
    )
    is_owned = (
        previous is not None
        and previous.kind in ("PREP", "WORD")
        and (word.tests or word.is_continued)
    )
    is_placed = is_owned and (
        is_common or (previous is not None and (previous.text == "of" or previous.kind == "WORD"))
    )
    is_a_subject = _stands_as_a_subject(word) or (
        word.stem in word.lexicon.row_nouns
        and previous is not None
        and previous.kind not in ("WITH", "BE", "NOT")
    )
    return is_described or bool(is_placed) or is_a_subject


_TRADES = stems(
    "loan, job, insurance, support, sale, work, service, customer, purchase, field, case"
)


def _stands_as_a_subject(word: Leftover) -> bool:
    previous = word.previous
    is_first = not any(item.condition and not item.dropped for item in word.earlier)
    leads = (
        previous is None
        or previous.meaning == SEAM
        or (
            previous.text in ("for", "of", "among", "on", "to", "as")
            and is_first
            and not any(
                t.start < word.token.start for i in word.tests if i.fact for t in i.fact.tokens
            )
        )
    )
    if previous is not None and previous.kind in (
        "IF",
        "UNLESS",
        "AND",
        "OR",
        "COMMA",
        "THEN",
        "WHILE",
    ):
        is_definite = [t.text for t in word.tokens[word.at - 1 : word.at]] in (
            ["the"],
            ["this"],
            ["that"],
        )
        return (
            bool(word.tests)
            or word.is_continued
            or (is_definite and previous.kind in ("COMMA", "THEN"))
        )
    return leads or (previous is not None and previous.kind == "CUE")


@HARMLESS.add(
    {"Reject orders sent by DHL.": "carrier is DHL", "Reject orders lost by DHL.": "unread"}
)
def _a_verb_that_links(word: Leftover) -> bool:
    token = word.token
    is_particle = (
        token.text in ("out", "up", "off", "away", "back")
        and word.previous is not None
        and stem(word.previous.text) in LINKING_VERBS
    )
    if not (
        word.stem in LINKING_VERBS or is_particle or token.text in ("lasts", "lasted", "lasting")
    ) or not (word.tests or word.is_continued):
        return False
    following = word.tokens[word.at + 1 :]
    is_a_noun = [t.text for t in word.tokens[word.at - 1 : word.at]] in (["a"], ["an"]) or (
        kind_at(following, 0) == "COLUMN"
        and not token.text.endswith(("s", "ing"))
        and not any(t.kind == "BE" for t in word.tokens[: word.at])
        and word.previous is not None
        and word.previous.kind in ("PREP",) + ("WITH",) * (word.previous.text == "with")
    )
    is_an_adjective = (
        token.text.endswith("ed")
        and kind_at(following, 0) == "WORD"
        and is_row_noun(following[0], word.lexicon)
    )
    is_a_change = [(t.text if k == 0 else t.kind) for k, t in enumerate(following[:2])] in (
        ["by", "CMP"],
        ["by", "AMOUNT"],
    )
    is_compound = (
        word.previous is not None
        and word.previous.kind == "COLUMN"
        and word.at > 0
        and word.tokens[word.at - 1] is word.previous
        and token.text in _NOUN_LIKE
    )
    return not (is_a_noun or is_an_adjective or is_a_change or is_compound) and _suits_the_date(
        word
    )


_NOUN_LIKE = (
    "cost",
    "price",
    "charge",
    "bill",
    "count",
    "rate",
    "date",
    "score",
    "rank",
    "target",
    "claim",
    "order",
    "plan",
    "quote",
    "rent",
)


def _suits_the_date(word: Leftover) -> bool:
    """`delivered in May` is not about a date that is called `order date`."""
    implied = [
        name
        for item in word.tests
        if item.condition
        and item.fact
        and (
            not item.fact.column
            or item.fact.column.meaning == IMPLIED
            or item.fact.column.is_plural
        )
        if not item.borrowed
        for name in columns_of(item.condition)
        if word.lexicon.columns[name].kind == "date"
    ]
    events = {stem(w) for name in implied for w in word.lexicon.words_in(name)} - _TIMELESS
    return not events or word.stem in RECORDING


@HARMLESS.add(
    {"Reject orders in the East area.": "region is East", "Reject a return rate over 2.": "unread"}
)
def _a_word_for_a_class_or_an_amount(word: Leftover) -> bool:
    if word.stem in _RELATIVE:
        return any(column.unit == "%" or column.in_fractions for column in word.columns()) or (
            word.stem == "history" and any(column.is_flag for column in word.columns())
        )
    beside = {t.kind for t in word.tokens[max(0, word.at - 2) : word.at + 3]}
    is_classing = word.stem in CLASSING and "VALUE" in beside
    return bool(word.tests) and (
        is_classing or (word.stem in GENERIC and bool(beside & {"COLUMN", "VALUE"}))
    )


@HARMLESS.add(
    {
        "Reject a quantity over 5 pieces.": "quantity > 5",
        "Reject a quantity over 5 pallets.": "unread",
    }
)
def _what_a_number_counts(word: Leftover) -> bool:
    if word.previous is None or word.previous.kind not in ("AMOUNT", "SUFFIX", "VARYING"):
        return False
    is_named = any(item.fact and (item.fact.column or item.borrowed) for item in word.tests)
    has_no_unit = not any(column.unit for column in word.columns() if column.kind == "number")
    is_a_symbol = (
        word.token.text not in UNITS and len(word.token.text) < 6 and not is_word(word.token.text)
    )
    is_counted = word.stem in COUNTED or word.stem in ANYBODY or word.stem in word.lexicon.row_nouns
    return is_named and has_no_unit and (is_counted or (is_a_symbol and word.token.text.isalpha()))


@HARMLESS.add(
    {
        "Reject monthly fees over 20 a month.": "monthly fee > 20",
        "Reject monthly fees over 20 a year.": "unread",
    }
)
def _the_period_of_a_rate(word: Leftover) -> bool:
    following = [token.text for token in word.tokens[word.at + 1 : word.at + 2]]
    spoken = following[0] if word.token.text == "per" and following else word.token.text
    if word.token.text == "per" and any(likeness(spoken, own) for own in word.own_words()):
        return True
    named = {PERIODS[own] for own in word.own_words() if own in PERIODS}
    return spoken in PERIODS and named == {PERIODS[spoken]}


@HARMLESS.add({"Send anything with sales over 500 to reject.": "sales > 500"})
def _a_verb_of_giving_a_label(word: Leftover) -> bool:
    is_first = not word.earlier and all(
        t.kind in (*_WEIGHTLESS, "WORD") for t in word.tokens[: word.at]
    )
    is_an_order = is_first and word.token.text == word.token.text.removesuffix("ed").removesuffix(
        "s"
    )
    is_last = word.at >= len(word.tokens) - 2 and (
        not word.later or any(t.meaning == SEAM for t in word.later[0].link_words)
    )
    is_after_a_pause = (
        not word.tests
        and word.previous is not None
        and word.previous.kind in ("COMMA", "THEN", "COLON")
    )
    is_a_verb = (
        (word.stem in _CHANCES and not word.tests)
        or (is_last and word.token.text.endswith("s"))
        or (is_last and word.stem in _NEEDING)
    )
    return (word.stem in ORDERS and is_an_order) or (
        word.stem in LABELLING and (is_a_verb or is_after_a_pause)
    )


_CHANCES = stems("chance, probability, likelihood, odds, risk")
_NEEDING = stems(
    "finish, need, require, go, receive, stay, count, qualify, merit, warrant, earn, take, face, fall, land, come, end, belong, trigger"
)


@HARMLESS.add({"Reject orders that do not need insurance.": "not insured"})
def _a_demand(word: Leftover) -> bool:
    return word.token.text in (
        "required",
        "mandatory",
        "compulsory",
        "needed",
        "need",
        "needs",
    ) and bool(word.tests)


@HARMLESS.add({})
def _an_unknown_noun_for_the_rows(word: Leftover) -> bool:
    follows_a_value = word.previous is not None and word.previous.kind == "VALUE"
    is_first = not any(item.condition and not item.dropped for item in word.earlier)
    return (
        is_first
        and (follows_a_value or _stands_as_a_subject(word))
        and could_name_the_rows(word.tokens, word.at, word.lexicon)
    )


def unaccounted(
    group: Sequence[Item], earlier: Sequence[Item], later: Sequence[Item], lexicon: Lexicon
) -> list[Token]:
    """The tokens of one segment that could change what it means."""
    used = {id(t) for item in group if item.fact and not item.dropped for t in item.fact.tokens}
    # What a dropped fact says, its neighbour says again. Only its column's name may be a loose match.
    used |= {id(t) for item in group if item.fact for t in item.fact.tokens if t.kind != "COLUMN"}
    stopping = []
    for at, token in enumerate(group[0].tokens):
        is_weightless = token.kind in _WEIGHTLESS and token.text not in ("/", "*")
        if id(token) in used or is_weightless:
            continue
        word = Leftover(at, group, earlier, later, lexicon)
        if token.kind not in ("WORD", "COLUMN") or not HARMLESS.allow(word):
            stopping.append(token)
    return stopping
