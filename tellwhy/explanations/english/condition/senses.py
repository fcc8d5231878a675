"""Rules that settle what an ambiguous token of a condition is, from the tokens around it."""

from collections.abc import Sequence
from dataclasses import replace

from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.patterns import Match, Rewrites
from tellwhy.explanations.english.tokens.token import PREFIX, QUANTITIES, Token, kind_at, next_kind
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.content_words import (
    GENERIC,
    PEOPLE,
    is_light,
    is_plural,
    names_rows,
)
from tellwhy.explanations.language.function_words import Comparison, Grade, Kind
from tellwhy.explanations.language.thesaurus import related_outcomes
from tellwhy.explanations.language.words import name_words, stem, stems
from tellwhy.explanations.rules.conditions import MIRRORED
from tellwhy.explanations.rules.thresholds import is_count

SENSES = Rewrites()

LINKS: tuple[Kind, ...] = (
    "AND", "OR", "NOR", "COMMA", "WITH", "IF", "UNLESS", "EITHER", "NEITHER", "BOTH", "LPAR",
    "RPAR", "WHILE", "STOP", "THEN", "COUNT",
)  # fmt: skip
_COPULAS = ("BE", "CMP", "NOT", "FILLER", "PREP", "COLON", "EITHER", "NEITHER", "CUE")
_ANSWERS = {"yes": True, "true": True, "present": True, "ticked": True, "checked": True}
_ANSWERS |= dict.fromkeys(["no", "false", "absent", "unticked", "unchecked"], False)
_COUNTING = {"many": 1, "a lot of": 1, "frequent": 1, "few": -1, "very few": -1, "a few": -1}
_IDENTIFYING = {"id", "name", "ref", "reference"}
_NO_WEIGHT = ("expected to", "can", "could", "may", "all", "every", "some", "always")
_ATTRIBUTES = PEOPLE | stems("score, rate, rating, type, status, time, history")


SENSES.joins(
    "the verb after a counted list",
    "COUNT .+ it=( BE? ~hold|~apply|true|met&!#value ) $",
    "FILLER",
    {
        "If at least 2 of sales over 500, insured and quantity over 5 hold, reject.": (
            "at least 2 of (sales > 500, insured, quantity > 5)"
        )
    },
)


@SENSES.add(
    "( ^ | !CMP ) it=( low=AMOUNT sign=CMP column=COLUMN )",
    {"Reject if 2 < quantity <= 5.": "quantity > 2 and quantity <= 5"},
)
def _a_chain_of_signs(match: Match) -> list[Token] | None:
    [sign], [column] = match["sign"], match["column"]
    if not sign.words[0].is_symbol:
        return None
    mirrored = replace(sign, meaning=Comparison(MIRRORED[sign.comparison.operator]))
    link = [Token("AND", column.words)] * (kind_at(match.after, 0) == "CMP")
    return [mirrored, *match["low"], column, *link]


@SENSES.add(
    f"""#value|{"|".join(_ANSWERS)}&!COLUMN&!GRADE&!MISSING&!STAT&!QUOTED&!AMOUNT&!DATE&!CALENDAR&!LIST""",
    {"Reject if insured is no.": "not insured", "Reject if the grade is A.": "grade is A"},
)
def _a_value_beside_its_column(match: Match) -> list[Token] | None:
    """`no`, `A` or `often` is a value when it follows its column, or a value of its column."""
    token, before, after, columns = match.token, match.before, match.after, match.lexicon.columns
    passed = (*_COPULAS, "OR", "COMMA", "NOR", "LPAR", "TO")
    owner = next((t for t in before[::-1] if t.kind not in passed), None)
    owners = (owner.columns or tuple(owner.values)) if owner else ()
    listed = kind_at(before, len(before) - 1) in ("OR", "COMMA", "NOR")
    ends = kind_at(after, 0) in ("END", "SUFFIX", "TO", *LINKS)
    if listed and owner and owner.kind == "COLUMN":
        owners = ()
    if token.text in _ANSWERS:
        flags = [name for name in owners if columns[name].is_flag]
        ahead = [name for name in (after[0].columns if after else ()) if columns[name].is_flag]
        if (flags and (ends or token.kind != "NOT")) or (ahead and token.kind != "NOT"):
            return [replace(token, kind="VALUE", meaning=_ANSWERS[token.text])]
    capital = token.words[0].raw.isupper() and token.kind not in LINKS and len(token.text) < 3
    follows = bool(set(owners) & set(token.values)) and (ends or capital or token.kind == "WORD")
    leads = bool(after) and bool(set(after[0].columns) & set(token.values))
    if follows or (leads and (capital or token.kind in ("WORD", "QUANTIFIER", "TARGET"))):
        return [replace(token, kind="VALUE", meaning=None)]
    return None


@SENSES.add("COLUMN&#value", {"Reject if the payment is return.": "payment is return"})
def _a_value_spelt_like_a_column(match: Match) -> list[Token] | None:
    token = match.token
    owner = next((t for t in match.before[::-1] if t.kind not in _COPULAS), None)
    claiming = [*(owner.columns if owner else ()), *(match.after[0].columns if match.after else ())]
    is_whole = any(
        len(name_words(v)) <= len(token.words) for own in token.values.values() for v in own
    )
    is_sure = is_whole or not match.lexicon.is_strict
    is_value = (token.partial and is_sure) or set(claiming) & set(token.values)
    return [replace(token, kind="VALUE", columns=())] if is_value else None


@SENSES.add(
    f"AMOUNT|SUFFIX a|an it=COLUMN ( $ | {'|'.join(LINKS)} )",
    {"Reject if the price is over 20 a return.": "unread"},
)
def _a_rate_is_no_count(match: Match) -> list[Token]:
    return [Token("WORD", match.token.words)]


@SENSES.add("COLUMN&#partial", {"Reject if the ship captain is over 5.": "unread"})
def _a_part_of_another_name(match: Match) -> list[Token] | None:
    """`credit score` is not the column `credit lines`, nor `customers` the column `customer id`."""
    token, before, after = match.token, match.before[-1:], match.after[:1]
    if any(set(t.values) & set(token.columns) for t in before + after):
        return None
    is_generic = all(stem(word.text) in GENERIC for word in token.words)
    is_a_flag = all(match.lexicon.columns[name].is_flag for name in token.columns)
    crowded = any(t.kind in ("COLUMN", "VALUE") for t in before + after)
    foreign = [t for t in before if is_generic and t.kind == "WORD" and not is_light(t.text)]
    foreign += [
        t
        for t in after
        if t.kind == "WORD" and not t.text.endswith(("ed", "ing")) and not _only_links(t.text)
        if not token.is_plural and not (is_a_flag and names_rows(t.text))
        if not (names_rows(t.text) and kind_at(before, 0) == "GRADE")
    ]
    identifies = all(_IDENTIFYING & set(match.lexicon.words_in(name)) for name in token.columns)
    numbered = kind_at(after, 0) in ("AMOUNT", "LIST") or (
        not identifies and kind_at(before, 0) == "AMOUNT"
    )
    tested = any(t.kind in ("TEXT", "LIST", "QUOTED") for t in match.after[:3]) and not is_plural(
        token.text
    )
    is_subject = (identifies or stem(token.text) in PEOPLE) and not numbered and not tested
    return (
        [Token("WORD", token.words)] if (is_generic and crowded) or foreign or is_subject else None
    )


def _only_links(word: str) -> bool:
    return is_light(word) and stem(word) not in _ATTRIBUTES


@SENSES.add(
    "QUANTIFIER|frequent&!COLUMN&!VALUE",
    {
        "Reject orders with many returns.": "returns is high",
        "Reject orders that were never insured.": "not insured",
        "Reject orders that are usually insured.": "unread",
    },
)
def _a_quantifier_in_a_condition(match: Match) -> list[Token]:
    token = match.token
    if token.text in _COUNTING and [t.text for t in match.before[-1:]] != ["as"]:
        return match.joined("GRADE", Grade(_COUNTING[token.text]))
    if token.meaning == "never":
        return match.joined("NOT")
    return match.joined("FILLER" if token.text in _NO_WEIGHT else "HEDGE")


@SENSES.add(
    "it=highly|well|heavily|poorly COLUMN&!#flag",
    {"Reject heavily discounted orders.": "discount is high"},
)
def _an_adverb_of_degree(match: Match) -> list[Token]:
    return match.joined("GRADE", Grade(-1 if match.token.text == "poorly" else 1))


@SENSES.add(
    "^ IF? it=either !OR|COMMA+ COMMA OR",
    {
        "Reject if either sales are over 500, or it is insured and the grade is A.": (
            "sales > 500 or (insured and grade is A)"
        )
    },
)
def _either_where_a_comma_parts_the_cases(match: Match) -> list[Token]:
    return []


SENSES.joins(
    "a slash between values",
    "VALUE it='/' VALUE",
    "OR",
    {"Reject East/West orders.": "region in [East, West]"},
)
SENSES.joins(
    "a plus between tests",
    "VALUE|COLUMN|AMOUNT|SUFFIX&!#number it='+'|plus&!SUFFIX VALUE|COLUMN|NOT|GRADE",
    "AND",
    {"Corporate + insured = reject": "segment is Corporate and insured"},
)


@SENSES.add(
    "one=!WORD it='/'|'*'|'-'&!TO|OR other=.", {"Reject if region / segment is over 5.": "unread"}
)
def _arithmetic_that_was_not_understood(match: Match) -> list[Token] | None:
    return match.joined("HEDGE") if match["one"][0].kind == match["other"][0].kind else None


@SENSES.add("it|us|me|ca|wo|am|he|we|my&FILLER|BE", {"Reject insured IT orders.": "unread"})
def _a_code_spelt_like_a_little_word(match: Match) -> list[Token] | None:
    others = [token.words[0].raw for token in match.before + match.after]
    is_name = match.token.words[0].raw.isupper() and any(word.islower() for word in others)
    return match.joined("WORD") if is_name else None


@SENSES.add("GRADE&!#value&!elevated", {"Reject if the price has increased.": "unread"})
def _a_change_is_no_level(match: Match) -> list[Token] | None:
    is_verb = match.token.text.endswith(("ed", "ing")) and next_kind(match.after, 0) != "COLUMN"
    return match.joined("HEDGE") if is_verb else None


@SENSES.add(
    "it=AMOUNT .",
    {"Reject 5xx sales.": "unread", "Reject sales of twice the usual.": "unread"},
)
def _a_number_that_is_no_threshold(match: Match) -> list[Token] | None:
    token, following = match.token, match.after[0]
    code = following.kind == "WORD" and following.start == token.end and len(following.text) < 3
    multiple = token.amount.form == "times" and following.text in ("the", "their", "its")
    multiple &= next_kind(match.after, 0) != "COLUMN"
    first_time = (token.text, following.text) == ("first", "time")
    return match.joined("HEDGE") if code or multiple or first_time else None


@SENSES.add(
    "to|from OR|AND|'/' to|from",
    {"Reject orders to or from Spain.": "unread"},
)
def _either_end(match: Match) -> list[Token]:
    return match.joined("HEDGE")


SENSES.joins(
    "every so many",
    "it=every|each AMOUNT",
    "HEDGE",
    {"Reject if returns are over 1 for every 3 days.": "unread"},
)
SENSES.joins(
    "six figures",
    "AMOUNT it=figure|figures|digit|digits",
    "HEDGE",
    {"Reject six-figure sales.": "unread"},
)
SENSES.joins(
    "any but",
    "any|all|every|everything|anything|anyone|everyone .? it=but|bar|save&!COLUMN|VALUE",
    "UNLESS",
    {"Reject orders from any region but West.": "region is not West"},
)
SENSES.joins(
    "double",
    "it=double&!#value FILLER* COLUMN",
    "AMOUNT",
    {"Reject if sales are over double the price.": "sales > 2 * price"},
    Amount(2, form="times"),
)


@SENSES.add(
    "WORD",
    {
        "factory: Defect-free parts are scrapped.": "defect_count = 0",
        "Reject if it failed the check.": "not passed check",
    },
)
def _a_word_that_denies_a_column(match: Match) -> list[Token] | None:
    word, before, after = match.token, match.before, match.after
    if word.text == "free":
        denies = kind_at(before, len(before) - 1) == "COLUMN" and kind_at(after, 0) != "PREP"
    else:
        denies = any(_is_opposed(word, side, match.lexicon) for side in (before[::-1], after))
    return match.joined("NOT", PREFIX) if denies else None


def _is_opposed(word: Token, side: Sequence[Token], lexicon: Lexicon) -> bool:
    neighbour = next((token for token in side if token.kind not in ("FILLER", "BE")), word)
    return any(
        lexicon.columns[name].is_flag
        and set(map(stem, related_outcomes(word.text)[1])) & set(map(stem, lexicon.words_in(name)))
        for name in neighbour.columns
    )


@SENSES.add(
    "it=MISSING&!#value|lacks|lacking FILLER* COLUMN&#flag",
    {"Reject orders with missing insurance.": "not insured"},
)
def _a_missing_yes(match: Match) -> list[Token] | None:
    return match.joined("NOT") if match.token.text == "missing" else None


@SENSES.add(
    """COLUMN&!#flag BE* it=( NOT|never BE*
    entered|logged|given|provided|listed|stated|supplied|filled_in|recorded|set|captured )""",
    {"Reject if the weight has not been entered.": "weight_kg is missing"},
)
def _not_entered(match: Match) -> list[Token] | None:
    return match.joined("MISSING") if kind_at(match.after, 0) in ("END", *LINKS) else None


@SENSES.add(
    """denial=no|without|lacking|lacks|lack FILLER* column=COLUMN BE*
    PRESENT|reading|value|figure|given|entered|logged|provided|listed|stated|available|set|supplied|taken""",
    {"Reject if there is no weight recorded.": "weight_kg is missing"},
)
def _none_recorded(match: Match) -> list[Token] | None:
    column = match.lexicon.columns[match["column"][0].columns[0]]
    is_counted = column.kind == "number" and is_count(column)  # `no claims recorded` is zero
    if column.is_flag or is_counted or "none" in map(str.lower, column.values):
        return None
    link = [Token("WITH", match["denial"][0].words)] * (match["denial"][0].kind == "WITHOUT")
    return [*link, *match["column"], Token("MISSING", match["it"][-1].words)]


@SENSES.add(
    f"with|has|have|had it=any column=COLUMN&#number ( $ | {'|'.join(LINKS)} )",
    {"Reject orders with any profit.": "profit > 0"},
)
def _any_amount(match: Match) -> list[Token]:
    words = match.token.words
    return [Token("CMP", words, Comparison(">")), Token("AMOUNT", words, Amount(0))]


SENSES.joins(
    "a share of a number",
    "AMOUNT&#share it=of FILLER* AMOUNT",
    "HEDGE",
    {"Reject a price within 10% of 20.": "unread"},
)


SENSES.joins(
    "before, at the end",
    f"COLUMN FILLER* it=before ( $ | {'|'.join(LINKS)} )",
    "FILLER",
    {"Reject orders that were never insured before.": "not insured"},
)


@SENSES.add("CMP", {"Reject orders under Corporate.": "segment is Corporate"})
def _a_comparison_as_a_preposition(match: Match) -> list[Token] | None:
    token, following = match.token, next_kind(match.after, 0)
    has_operand = following in (*QUANTITIES, "STAT", "ABOUT", "GRADE", "VALUE", "QUOTED", "COLUMN")
    places = token.text in ("under", "within", "since") and not _is_measured(match)
    reaches = token.text.startswith("reach")
    stacked = following == "CMP" and (token.comparison.operator == "=" or reaches)
    return match.joined("PREP") if places or stacked or (reaches and not has_operand) else None


def _is_measured(match: Match) -> bool:
    operand = next((token for token in match.after if token.kind != "FILLER"), None)
    if operand is not None and operand.kind == "COLUMN":
        return not match.lexicon.columns[operand.columns[0]].is_flag
    return operand is not None and operand.kind in (
        *QUANTITIES,
        "STAT",
        "ABOUT",
        "GRADE",
        "VARYING",
    )


SENSES.joins(
    "a word for a range",
    "TO AMOUNT it=window|band|bracket|interval|zone|span&!#value",
    "FILLER",
    {"Reject a quantity in the 2-5 window.": "quantity between 2 and 5"},
)


@SENSES.add("BETWEEN", {"Reject a quantity in the 2-5 range.": "quantity between 2 and 5"})
def _a_range_without_two_ends(match: Match) -> list[Token] | None:
    if "TO" not in [token.kind for token in match.after[:7]]:
        return match.joined("HEDGE" if "between" in match.token.text else "FILLER")
    return match.joined("FILLER") if next_kind(match.after, 0) in ("BETWEEN", "BE") else None


@SENSES.add(
    "ABOUT",
    {"Reject sales of about 500.": "unread", "Reject sales over about 500.": "sales > 500"},
)
def _about(match: Match) -> list[Token]:
    rounded = kind_at(match.before, len(match.before) - 1) in ("CMP", "BETWEEN", "TO")
    plain = match.token.text == "about" and next_kind(match.after, 0) not in QUANTITIES
    return match.joined("PREP" if rounded or plain else "HEDGE")
