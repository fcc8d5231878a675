"""The closed part of English: the words that join, negate, compare and grade."""

from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

from tellwhy.explanations.language.words import phrases, split_words


@dataclass(frozen=True, slots=True)
class Grade:
    """An adjective of degree: `high`, `older`, `very cheap`."""

    sign: int  # +1 up, -1 down, 0 the middle
    degree: str = "plain"  # or comparative, very, extreme, or signed: `negative`
    measure: str | None = None  # what it is about when no column is named: age, price, ...


class Comparison(NamedTuple):
    operator: str
    measure: str | None = None  # as for a grade: `older than` is about age


class Figure(NamedTuple):
    """A figure of a column over the rows: `the average`, `the 90th percentile`."""

    function: str
    share: float = 0.5
    by: str | None = None  # the column whose groups each have their own
    times: float = 1.0  # `twice the average`


# fmt: off
Kind = Literal[
    # What joins the parts of a sentence.
    "IF", "UNLESS", "THEN", "OTHERWISE", "DESPITE", "WHILE", "AND", "OR", "NOR", "EITHER", "BOTH",
    "NEITHER", "COUNT", "WITH", "WITHOUT", "COMMA", "COLON", "STOP", "LPAR", "RPAR",
    # What a test is made of.
    "COLUMN", "VALUE", "QUOTED", "AMOUNT", "DATE", "CALENDAR", "GRADE", "STAT", "CMP", "SUFFIX",
    "BETWEEN", "TO", "THAN", "TEXT", "MISSING", "PRESENT", "NOT", "LIST", "VARYING",
    # What an outcome is made of.
    "LABEL", "QUANTIFIER", "TARGET", "CUE",
    # Words without weight.
    "BE", "PREP", "FILLER",
    # What no test can be exact about, any other word, and the place beyond either end.
    "ABOUT", "HEDGE", "WORD", "END",
]
# fmt: on
Sense = Grade | Comparison | Figure | str | None

_KINDS: dict[Kind, str] = {
    "IF": """if, when, whenever, where, wherever, provided, provided that, providing, as long as,
        so long as, given that, in case, in case of, in cases where, in the case of, because,
        because of, due to, owing to, assuming, on condition that, in the event that, iff,
        if and only if, as soon as""",
    "UNLESS": """unless, except, except when, except if, except for, except where, excluding,
        apart from, barring, but not if, but not when, with the exception of,
        aside from, save for, but not for, though not for, though not if, excl .""",
    "THEN": "then, so, therefore, thus, hence, ->, -->, →, ⇒, in which case, in that case",
    "OTHERWISE": """otherwise, else, or else, everything else, anything else, everyone else,
        anyone else, everybody else, all else, all others, the rest, all the rest,
        in all other cases, in any other case, by default, in every other case, all other,
        any other, every other, all remaining, any remaining, the remaining, the remainder,
        anywhere else, everywhere else, elsewhere, failing that, failing which, failing this,
        default :, fallback :, the default is, default is, default to, whatever is left, whatever
        remains,
        anything not covered, anything not covered above, if none of the above apply,
        if none of the above applies, if no other rule applies, if nothing else applies,
        when no other rule applies, when nothing else applies, if no rule applies""",
    "DESPITE": """even though, even if, even when, even with, even without, although,
        though, despite, in spite of, regardless, irrespective, no matter, whatever, whether""",
    "WHILE": "while, whereas, whilst, however, that said, even so, then again",
    "AND": """and, &, &&, as well as, but, yet, along with, together with, combined with,
        coupled with, paired with""",
    "OR": "or, ||, and / or",
    "NOR": "nor",
    "EITHER": "either, any of, one of, any one of, at least one of",
    "BOTH": "both, all of",
    "NEITHER": "neither",
    "NOT": """not, no, non, no longer, cannot, dont, doesnt, didnt, isnt, arent, wont,
        other than, anything but, anything other than, anything except,
        outside, not yet, fail to, fails to, failed to, unable to, not the case that,
        not true that, not having, all but, outside of,
        out of the range, yet to be, yet to, cant, hasnt, havent, wasnt""",
    "WITHOUT": """without, lack, lacks, lacking, lack of, absence of, free of, free from, w / o,
        clear of""",
    "WITH": "with, who, whose, whom, that, which, having, w /",
    "BE": """is, are, am, was, were, be, been, being, has, have, had, do, does, did, will, would,
        should, must, shall, wo, ca, get, gets, got, gotten, getting, ought to, going to, seem,
        seems, appear, appears, remain, remains, become, becomes, 'd, 'm, 've, 'll, 're, has to,
        have to, need to, needs to, is required to, are required to, has got to, supposed to,
        are the exception and, is the exception and, are an exception and, is an exception and""",
    "CUE": """lead to, leads to, leading to, led to, result in, results in, resulted in,
        resulting in, indicate, indicates, indicating, indicative of, means, mean that, imply,
        implies, suggest, suggests, ensure, ensures, predict, predicts, predicted, signal, signals,
        cause, causes, come under, comes under, fall under the, falls under the, fall into,
        falls into, belong to, belongs to, belong in, belongs in, classified, classify, categorized,
        categorised, considered, deemed, labelled, labeled, marked, treated as, count as, counts as,
        regarded as, associated with, linked to, correlated with, correlates with, point to,
        points to, sign of, signs of, indicator of, indication of, predictor of, evidence of,
        end up, ends up, ended up, call for, calls for, guarantee, guarantees, denote, denotes,
        signify, signifies, correspond to, corresponds to, suit, suits, favour, favours, favor,
        favors, gives, yields, makes, warrant, warrants, trigger, triggers, merits, deserve,
        deserves, go to, goes to, go into, goes into, qualify for, qualifies for, turn out,
        turns out""",
    "PREP": """in, on, at, from, for, by, of, to, as, into, among, amongst, during, via, through,
        using, inside, onto, across, upon, throughout""",
    "FILLER": """the, a, an, it, its, they, them, their, he, she, his, her,
        we, our, you, your, i, my, this, these, those, there, such, any, each, anyone, anybody,
        anything, someone, somebody, something, everyone, everybody, everything, ones, also, only,
        just, still, already, even, currently, actually, really, simply, ever, ', ", `, /, ?, *, !,
        value, values, level, levels, column, field, attribute, figure, figures, reading, readings,
        strictly, inclusive, please, automatically, immediately, set to, set as, recorded as,
        listed as, in total, at all, me, us, let 's, lets, inclusively, so far, to date, for now,
        right now, at the moment, at present, right away, straight away, at once, in my book,
        for me, to me, as far as i am concerned, make sure, be sure to, go ahead and, of any kind,
        of any sort, of any size, as well, of course, honestly, basically, frankly, obviously,
        essentially, outright, directly, instead, full stop, no exceptions, with no exceptions,
        no questions asked, i think, i would say, i 'd say, on the spot, all the same,
        among them, among these, among those, kindly""",
    "THAN": """than, compared to, compared with, versus, vs, as opposed to, rather than, instead of,
        relative to, in comparison to, in comparison with""",
    "BETWEEN": """between, somewhere between, anywhere between, anything between,
        in between, range, ranges, ranging, ranged, within the range,
        in the range, in the range of""",
    "MISSING": """missing, empty, blank, null, unknown, unspecified, unrecorded, not given,
        not provided, not recorded, not known, not specified, not available, not filled in, n / a,
        left blank, left empty, not set, not entered, not listed, not stated, not logged,
        not on file, not filled out, unset, unfilled""",
    "PRESENT": """present, provided, filled in, recorded, specified, exists, exist, known, on file,
        on record, filled out, populated""",
    "ABOUT": "about, around, approximately, roughly, approx, close to, ~, circa",
    "COMMA": ",",
    "LPAR": "(, [, {",
    "RPAR": "), ], }",
    "COLON": ":, -",
    "STOP": "., ;",
}
_COMPARISONS = {
    ">": """>, above, over, exceed, exceeds, exceeding, exceeded, in excess of, beyond, after,
    past, outnumber,
        outnumbers, outweighs,
        surpass, surpasses, surpassing, upwards of, upward of, tops, north of, topping,
        topped, surpassed""",
    "<": "<, below, under, beneath, before, prior to, short of, shy of, ahead of",
    ">=": """>=, =>, ≥, at least, a minimum of, since, reach, reaches, reached, reaching,
        starting from, starting at, at least as high as, at least as large as, as high as,
        hits, a min of, minimum of, no earlier than, meets or exceeds, meet or exceed""",
    "<=": """<=, =<, ≤, at most, a maximum of, up to, within, until, till, up until,
        up to and including, as low as, a max of, maximum of, capped at, no later than""",
    "=": """=, ==, equal, equals, equal to, equals to, equalling, equaling, exactly, precisely,
        same as, identical to""",
    "!=": "!=, <>, ≠, unequal to, different from, differs from, differ from",
}
_TEXT_TESTS = {
    "contains": """contain, contains, containing, contained, include, includes, including, mention,
        mentions, mentioning, mentioned, says, say, saying, talks about, refers to,
        refer to, mention of""",
    "contains word": """has the word, with the word, have the word, uses the word, use the word,
        has the words, with the words, have the words, uses the words, use the words""",
    "starts with": """start with, starts with, starting with, started with, begin with, begins with,
        beginning with, prefixed with, prefixed by, start with the, starts with the""",
    "ends with": "end with, ends with, ending with, ended with, end in, ends in, ending in",
}
_FIGURES = {"mean": "average, mean, avg", "median": "median"}
# Each line: the plain, comparative and superlative forms, after the direction and the measure.
_ADJECTIVES = """
    + - high higher highest | + - large larger largest | + - big bigger biggest
    + - great greater greatest | + - much more - | + - elevated increased maximum
    + - - increasing - | + - substantial - - | + - lots - - | + - plenty - - | + - - - huge
    + - strong stronger strongest | + - raised - - | + - - - excessive | + - - - massive
    - - low lower lowest | - - small smaller smallest | - - little less least | - - - lesser -
    - - - fewer fewest | - - weak weaker weakest | - - reduced decreased minimum | - - - - tiny
    - - - decreasing minimal | - - limited - -
    + quality good better best | + quality - - excellent | - quality bad worse worst
    - quality poor poorer poorest | + age old older oldest | + age elderly - -
    - age young younger youngest | + date - newer newest | + weight heavy heavier heaviest
    - weight light lighter lightest | + height tall taller tallest | + length long longer longest
    - length short shorter shortest | + price expensive pricier priciest | + price costly costlier -
    + price pricey dearer - | - price cheap cheaper cheapest | - price inexpensive - -
    + temperature hot hotter hottest | + temperature warm warmer warmest
    - temperature cold colder coldest | - temperature cool cooler coolest
    + speed fast faster fastest | + speed quick quicker quickest | - speed slow slower slowest
    + distance far farther farthest | + distance distant further furthest
    - distance nearby nearer nearest | - distance - closer closest | + depth deep deeper deepest
    - depth shallow shallower shallowest | + width wide wider widest
    - width narrow narrower narrowest | + thickness thick thicker thickest
    - thickness thin thinner thinnest | + date recent later latest | - date early earlier earliest
"""
_INTENSIFIERS = {
    "very": "very, really, too, much, far, significantly, considerably, particularly",
    "extreme": "extremely, unusually, exceptionally, abnormally, excessively",
    "plain": "fairly, quite, rather, relatively, somewhat, slightly, comparatively, pretty",
}


@cache
def key(phrase: str) -> tuple[str, ...]:
    """A phrase's words. A contraction is listed apart from its word: `let 's`."""
    return tuple(
        text
        for part in phrase.split()
        for text in ([part] if part[0] == "'" else [word.text for word in split_words(part)])
    )


def _grades() -> dict[str, Grade]:
    grades = dict.fromkeys(phrases("medium, moderate, middling, mid, intermediate"), Grade(0))
    for entry in phrases(_ADJECTIVES.replace("|", ",").replace("\n", ",")):
        sign, measure, *forms = entry.split()
        for form, degree in zip(forms, ("plain", "comparative", "very"), strict=True):
            grades[form] = Grade(int(f"{sign}1"), degree, None if measure == "-" else measure)
    del grades["-"]
    return grades | {"positive": Grade(1, "signed"), "negative": Grade(-1, "signed")}


def _vocabulary() -> dict[tuple[str, ...], tuple[Kind, Sense]]:
    entries: list[tuple[list[str], Kind, Sense]] = []
    entries += [(phrases(listing), kind, None) for kind, listing in _KINDS.items()]
    entries += [([","], "COMMA", None), (["provided"], "IF", None), (["'s"], "FILLER", None)]
    entries += [([word], "GRADE", grade) for word, grade in _grades().items()]
    entries += [(phrases(listing), "CMP", Comparison(op)) for op, listing in _COMPARISONS.items()]
    entries += [(phrases(listing), "TEXT", place) for place, listing in _TEXT_TESTS.items()]
    entries += [(phrases(listing), "STAT", Figure(name)) for name, listing in _FIGURES.items()]
    return {key(phrase): (kind, sense) for listed, kind, sense in entries for phrase in listed}


# A phrase's words, and the kind and meaning of the token that they make.
VOCABULARY = _vocabulary()
INTENSIFIERS = {word: degree for degree, words in _INTENSIFIERS.items() for word in phrases(words)}
# With one of these, a clause says what is required of a row, and not what is so.
DEMANDS = frozenset(
    phrases(
        """must, should, shall, has to, have to, need to, needs to, need, needs, require, requires,
        required, is required to, are required to, ought to, has got to, supposed to, cannot, ca,
        may, expected to, expect, mandatory, compulsory"""
    )
)
# Words that hold a sentence together. A column or a value spelt like one needs its context.
STRUCTURAL = frozenset(
    words[0]
    for words, (kind, _) in VOCABULARY.items()
    if len(words) == 1 and kind not in ("GRADE", "STAT", "CUE", "TEXT", "MISSING", "PRESENT")
) - {"value", "values", "level", "levels", "reading", "readings", "field", "range", "figure"}
