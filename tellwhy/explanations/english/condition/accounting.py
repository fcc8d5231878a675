"""Accounting for the words of a condition that no test uses.

Each allowance names one way in which such a word can be harmless. A word that none allows stops the
sentence from being read.
"""

from collections.abc import Sequence

from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.leftovers import Leftover
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Allowances
from tellwhy.explanations.english.tokens.rows import could_name_the_rows, is_row_noun
from tellwhy.explanations.english.tokens.token import IMPLIED, PREFIX, SEAM, Token, is_an_object
from tellwhy.explanations.language.content_words import GENERIC, PERIODS, ROW_NOUNS
from tellwhy.explanations.language.dictionary import is_word
from tellwhy.explanations.language.harmless_words import (
    ANYBODY,
    CLASSING,
    CONTAINERS,
    COUNTED,
    LABELLING,
    LINKING_VERBS,
    ORDERS,
    RECORDING,
)
from tellwhy.explanations.language.thesaurus import COLUMN_SYNONYMS
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import likeness, stem, stems
from tellwhy.explanations.rules.conditions import columns_of

HARMLESS = Allowances[Leftover]()

_WEIGHTLESS = ("BE", "FILLER", "PREP", "CUE", "COLON", "TARGET")
_DESCRIPTIONS = ("VALUE", "COLUMN", "GRADE", "MISSING", "DATE", "CALENDAR", "LIST")
_RELATIVE = stems("rate, percent, percentage, pct, ratio, share, index, per")
_TIMELESS = stems("date, time, timestamp, day, datetime, on, at, when, dt, ts, year")
_TRADES = stems("loan, job, insurance, support, sale, work, service, purchase, field")
_PARTICLES = ("out", "up", "off", "away", "back")
_ALSO_NOUNS = (
    "cost",
    "price",
    "charge",
    "bill",
    "count",
    "rate",
    "score",
    "rank",
    "target",
    "rent",
)
_CHANCES = stems("chance, probability, likelihood, odds, risk, answer, verdict, outcome, result")
_NEEDING = stems(
    "need, require, go, receive, stay, count, qualify, earn, take, face, fall, land, come, finish"
)


def unaccounted(
    group: Sequence[Item], earlier: Sequence[Item], later: Sequence[Item], lexicon: Lexicon
) -> list[Token]:
    """The tokens of one segment that could change what it means."""
    return [
        word.token for word in _unused(group, earlier, later, lexicon) if not _is_harmless(word)
    ]


def taken_for_the_rows(
    group: Sequence[Item], earlier: Sequence[Item], later: Sequence[Item], lexicon: Lexicon
) -> list[Token]:
    """The nouns of one segment that are harmless only if they are what every row is called."""
    others = [r.action for r in HARMLESS.rules if r.action is not _an_unknown_noun_for_the_rows]
    return [
        word.token
        for word in _unused(group, earlier, later, lexicon)
        if word.token.kind == "WORD" and word.token.stem not in lexicon.all_words
        if not lexicon.is_text and not any(allows(word) for allows in others)
    ]


def _unused(
    group: Sequence[Item], earlier: Sequence[Item], later: Sequence[Item], lexicon: Lexicon
) -> list[Leftover]:
    # What a dropped fact says, its neighbour says again. Only its column may have been lost.
    used = {
        id(token)
        for item in group
        for token in (item.fact.tokens if item.fact else ())
        if not item.dropped or token.kind != "COLUMN"
    }
    unused = (at for at, token in enumerate(group[0].tokens) if id(token) not in used)
    return [Leftover(at, group, earlier, later, lexicon) for at in unused]


def _is_harmless(word: Leftover) -> bool:
    if word.token.text == "in total":
        return not _passes_over_a_total(word)
    if word.token.kind not in ("WORD", "COLUMN"):
        return word.token.kind in _WEIGHTLESS and word.token.text not in ("/", "*")
    return not _is_a_lost_column(word) and HARMLESS.allow(word)


def _passes_over_a_total(word: Leftover) -> bool:
    """`in total` does not go with a test of `monthly charges`, beside `total charges`."""
    own = set(word.own_words())
    totals = (name.words for name in word.lexicon.names.values() if "total" in name.words)
    return "total" not in own and any(own.intersection(words) for words in totals)


def _is_a_lost_column(word: Leftover) -> bool:
    """Whether it names a column that the sentence is about, and that nothing tests."""
    token = word.token
    if token.kind != "COLUMN" or word.names_a_tested_column:
        return False
    if token.columns[0] not in word.lexicon.columns:  # a derived one
        return True
    kinds = {word.lexicon.columns[name].kind for name in token.columns}
    if token.stem in word.lexicon.row_nouns or (token.is_plural and word.is_continued):
        return False
    if "date" in kinds:  # `5 days to ship`, unlike `shipped by air`
        return any(t.kind == "AMOUNT" and t.amount.unit in PERIODS for t in word.tokens)
    following = word.beside(1)
    is_tested = following.kind in ("BE", "CMP", "COLON") and following.text not in ("has", "have")
    is_a_subject = kinds == {"category"} and (token.is_plural or not is_tested)
    if not token.partial:
        return not is_a_subject
    # `the damage` is what `amount of damage` holds, while `the wildlife` only has a size.
    names = (word.lexicon.names[name] for name in token.columns)
    is_a_head = any(name.words[-1:] == [token.text] for name in names)
    return is_a_head and not is_row_noun(token, word.lexicon)


@HARMLESS.add({"Reject orders with a quantity of 5 or more units.": "quantity >= 5"})
def _a_word_of_a_tested_column(word: Leftover) -> bool:
    token = word.token
    synonyms = COLUMN_SYNONYMS.get(token.stem, ())
    own = word.own_words(nearby=not word.tests)
    ends_a_value = word.previous.kind == "VALUE" and any(
        c.name in token.values for c in word.columns()
    )
    is_alike = any(likeness(token.text, each) or stem(each) in synonyms for each in own)
    return word.names_a_tested_column or is_alike or ends_a_value


@HARMLESS.add(
    {
        "Reject shipments with sales over 500.": "sales > 500",
        "Reject Corporate customers.": "segment is Corporate",
        "Reject Tables with sales over 500.": "unread",
        "Reject sales over 500 to students.": "unread",
    }
)
def _a_noun_for_the_rows(word: Leftover) -> bool:
    token, previous, lexicon = word.token, word.previous, word.lexicon
    if not is_row_noun(token, lexicon):
        return False
    is_own = token.stem in lexicon.row_nouns
    is_common = is_own or token.stem in ANYBODY
    following = word.beside(1)
    is_a_modifier = (
        following.kind == "WORD" and following.is_plural and is_row_noun(following, lexicon)
    )
    if is_a_modifier and not (is_common or token.stem in lexicon.all_words | _TRADES):
        return False  # `refund requests` are only some requests
    is_described = previous in word.tested_tokens and (
        previous.kind in _DESCRIPTIONS or previous.meaning == PREFIX
    )
    is_described |= any(column.name in previous.columns for column in word.columns())
    is_attached = (
        previous.kind == "WORD" or previous.text == "of" or (previous.kind == "PREP" and is_common)
    )
    is_the_row = is_own and previous.kind not in ("WITH", "BE", "NOT")
    return is_described or (is_attached and word.has_a_test) or is_the_row or _is_a_subject(word)


def _is_a_subject(word: Leftover) -> bool:
    previous = word.previous
    if previous.kind in ("IF", "UNLESS", "AND", "OR", "COMMA", "THEN", "WHILE"):
        is_definite = word.beside(-1).text in ("the", "this", "that")
        return word.has_a_test or (is_definite and previous.kind in ("COMMA", "THEN"))
    if previous.text in ("for", "of", "among", "on", "to", "as"):
        return word.comes_first and all(t.start > word.token.start for t in word.tested_tokens)
    return previous.kind in ("END", "CUE") or previous.meaning == SEAM


@HARMLESS.add({"wines: Magnums with 3 medals are tier 1.": "medals = 3"})
def _an_unknown_noun_for_the_rows(word: Leftover) -> bool:
    is_described = word.previous.kind in ("VALUE", "COLUMN")
    is_placed = word.comes_first and (is_described or _is_a_subject(word))
    return is_placed and could_name_the_rows(word.tokens, word.at, word.lexicon)


@HARMLESS.add(
    {
        "Reject orders sent by DHL.": "carrier is DHL",
        "Reject orders lost by DHL.": "unread",
        "Reject orders delivered in 2025.": "unread",
    }
)
def _a_verb_that_links(word: Leftover) -> bool:
    token, before, after = word.token, word.beside(-1), word.beside(1)
    is_a_particle = (
        token.text in _PARTICLES and before.kind != "END" and before.stem in LINKING_VERBS
    )
    is_linking = token.stem in LINKING_VERBS or token.text in (
        "lasts",
        "lasted",
        "lasting",
        "leaves",
    )
    if not (is_linking or is_a_particle) or not word.has_a_test:
        return False
    is_a_noun = before.text in ("a", "an") or (
        before.kind == "COLUMN" and token.text in _ALSO_NOUNS
    )
    is_a_noun |= is_an_object(token, before)
    # `with estimated weight` and `returned orders` pick out some.
    describes_a_column = after.kind == "COLUMN" and (
        before.kind == "PREP" or word.previous.text == "with"
    )
    describes_rows = (
        token.text.endswith("ed") and after.kind == "WORD" and is_row_noun(after, word.lexicon)
    )
    is_an_adjective = describes_rows or (
        describes_a_column and not token.text.endswith(("s", "ing"))
    )
    is_a_change = after.text == "by" and word.beside(2).kind in ("CMP", "AMOUNT")
    return not (is_a_noun or is_an_adjective or is_a_change) and _suits_the_date(word)


def _suits_the_date(word: Leftover) -> bool:
    """`delivered in May` is not about a date that is called `order date`."""
    events = {
        stem(own)
        for item in word.tests
        if item.condition and _has_no_column_named(item)
        for name in columns_of(item.condition)
        if word.lexicon.columns[name].kind == "date"
        for own in word.lexicon.words_in(name)
    }
    return events <= _TIMELESS or word.token.stem in RECORDING


def _has_no_column_named(item: Item) -> bool:
    mention = item.fact.column if item.fact else None
    return not item.borrowed and (
        mention is None or mention.meaning == IMPLIED or mention.is_plural
    )


@HARMLESS.add(
    {
        "Reject orders in the East area.": "region is East",
        "Reject a discount rate over 50%.": "discount > 0.5",
        "Reject a returns rate over 2.": "unread",
    }
)
def _a_word_for_a_class_or_an_amount(word: Leftover) -> bool:
    base, columns = word.token.stem, word.columns()
    near = {word.beside(steps).kind for steps in (-2, -1, 1, 2)}
    if base in _RELATIVE:
        return any(column.unit == "%" or column.in_fractions for column in columns)
    if word.token.text in ("date", "day", "time", "history"):
        return "COLUMN" in near and any(column.kind in ("date", "flag") for column in columns)
    is_classing = base in CLASSING and "VALUE" in near
    return bool(word.tests) and (
        is_classing or (base in GENERIC and bool(near & {"COLUMN", "VALUE"}))
    )


@HARMLESS.add(
    {
        "Reject a quantity over 5 pieces.": "quantity > 5",
        "Reject a quantity over 5 pallets.": "unread",
    }
)
def _what_a_number_counts(word: Leftover) -> bool:
    token = word.token
    is_named = any(item.fact and (item.fact.column or item.borrowed) for item in word.tests)
    has_a_unit = any(column.unit for column in word.columns() if column.kind == "number")
    if word.previous.kind not in ("AMOUNT", "SUFFIX", "VARYING") or has_a_unit or not is_named:
        return False
    if token.stem in COUNTED | word.lexicon.row_nouns:
        return True
    is_a_symbol = token.text.isalpha() and len(token.text) < 6 and token.text not in UNITS
    is_a_thing = token.is_plural and token.stem in ROW_NOUNS - CONTAINERS
    return is_a_thing or (is_a_symbol and (token.words[0].raw.isupper() or not is_word(token.text)))


@HARMLESS.add(
    {
        "Reject monthly fees over 20 per month.": "monthly fee > 20",
        "Reject monthly fees over 20 a year.": "unread",
    }
)
def _the_period_of_a_rate(word: Leftover) -> bool:
    is_per = word.token.text == "per"
    spoken = word.beside(1).text if is_per else word.token.text
    if is_per and spoken and any(likeness(spoken, own) for own in word.own_words()):
        return True
    named = {PERIODS[own] for own in word.own_words() if own in PERIODS}
    return spoken in PERIODS and named == {PERIODS[spoken]}


@HARMLESS.add({"Consider anything with sales over 500 rejected.": "sales > 500"})
def _an_order_that_opens(word: Leftover) -> bool:
    opens = not word.earlier and all(
        t.kind in (*_WEIGHTLESS, "WORD") for t in word.tokens[: word.at]
    )
    return opens and word.token.stem in ORDERS and not word.token.text.endswith(("ed", "s"))


@HARMLESS.add({"The risk of rejection is high if sales are over 500.": "sales > 500"})
def _a_word_that_leads_to_the_label(word: Leftover) -> bool:
    token = word.token
    is_last = word.beside(2).kind == "END" and (
        not word.later or any(link.meaning == SEAM for link in word.later[0].link_words)
    )
    is_a_verb = is_last and (token.text.endswith("s") or token.stem in _NEEDING)
    is_a_verb &= not is_an_object(token, word.beside(-1))
    is_apart = token.stem in _CHANCES or word.previous.kind in ("COMMA", "THEN", "COLON")
    return token.stem in LABELLING and (is_a_verb or (is_apart and (is_last or not word.tests)))


@HARMLESS.add({"Insurance is mandatory, or else reject.": "not insured"})
def _a_demand(word: Leftover) -> bool:
    return word.token.text in ("required", "mandatory", "compulsory", "needed") and bool(word.tests)
