"""Numbers as people write them, in a sentence or in a cell."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import takewhile

from text_to_num import text2num

from tellwhy.explanations.language.units import CURRENCY_SIGNS, UNITS, area_unit, convert
from tellwhy.explanations.language.words import Word, phrases, split_words

_SMALL = """zero, one, two, three, four, five, six, seven, eight, nine, ten, eleven, twelve,
    thirteen, fourteen, fifteen, sixteen, seventeen, eighteen, nineteen"""
_TENS = "twenty, thirty, forty, fifty, sixty, seventy, eighty, ninety"
_ORDINALS = """first, second, third, fourth, fifth, sixth, seventh, eighth, ninth, tenth, eleventh,
    twelfth, thirteenth, fourteenth, fifteenth, sixteenth, seventeenth, eighteenth, nineteenth,
    twentieth"""
NUMBER_WORDS = {word: value for value, word in enumerate(phrases(_SMALL))} | {
    word: 10 * tens for tens, word in enumerate(phrases(_TENS), 2)
}
_ORDINAL_WORDS = {word: value for value, word in enumerate(phrases(_ORDINALS), 1)}
_IN_NUMBERS = ("hundred", "thousand", "million", "billion", "and")
_COUNTS = {"once": 1, "twice": 2, "thrice": 3}
FRACTIONS = {"half": 2, "quarter": 4} | {word: n for word, n in _ORDINAL_WORDS.items() if n > 2}
_QUANTILES = {"quartile": 4, "quintile": 5, "decile": 10}
MULTIPLIERS = {
    "dozen": 12, "hundred": 100, "k": 1e3, "thousand": 1e3, "grand": 1e3, "lakh": 1e5, "lakhs": 1e5,
    "million": 1e6, "millions": 1e6, "mn": 1e6, "mil": 1e6, "crore": 1e7, "crores": 1e7,
    "billion": 1e9, "bn": 1e9, "trillion": 1e12,
}  # fmt: skip
_GROUPED = {
    ".": re.compile(r"-?([1-9]\d{0,2}(,\d\d)*(,\d{3})+|\d*)(\.\d+)?(e[-+]?\d+)?"),
    ",": re.compile(r"-?([1-9]\d{0,2}(\.\d{3})+|\d*)(,\d+)?(e[-+]?\d+)?"),
}
_ABOVE = ">, over, above, more than, greater than, higher than, after"
_BELOW = "<, under, below, less than, fewer than, lower than, before"
_AT_LEAST = (
    ">=, ≥, at least, +, plus, more, or more, and over, and above, or above, or higher, and up"
)
_AT_MOST = "<=, ≤, at most, up to, or less, or fewer, and under, and below, or below, or lower"

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Amount:
    value: float
    unit: str | None = None
    form: str = "number"  # or ordinal, fraction, times, degrees, clock, decade, length, words
    multiplier: float = 1.0  # already in `value`; kept so that `5 to 10k` can share it


def numeral(text: str, decimal: str = ".") -> float | None:
    """`1,234.5`, or `1.234,5` where the decimal mark is a comma."""
    if len(text) > 40 or not text.isascii() or not _GROUPED[decimal].fullmatch(text):
        return None
    if not any(map(str.isdigit, text.partition("e")[0])):
        return None
    return float(text.replace("," if decimal == "." else ".", "").replace(",", "."))


def is_a_code(text: str) -> bool:
    """Whether other spellings have its number, so that in quotes it is text: `2.10`, `007`."""
    return bool(re.fullmatch(r"\d+\.\d+|0\d+", text))


def read_amount(words: Sequence[Word], at: int, decimal: str = ".") -> tuple[Amount, int] | None:
    """The amount that starts at word `at`, and the position after it."""
    texts = [word.text for word in words[at : at + 16]] + ["", "", ""]
    sign, unit, used = 1, None, 0
    if texts[0] in ("minus", "negative") or (
        texts[0] == "-" and _is_currency(texts[1]) and _is_sign(words, at)
    ):
        sign, used = -1, 1
    elif texts[0] == "+" and _is_sign(words, at):
        used = 1
    if _is_currency(texts[used]) and at + used + 1 < len(words):
        unit, used = UNITS[texts[used]].name, used + 1
    found = _digits(words, at + used, decimal) or _spelt(texts[used:])
    if found is None:
        return None
    amount, length = found
    used += length
    if texts[used : used + 3] == ["and", "a", "half"]:
        amount, used = replace(amount, value=amount.value + 0.5), used + 3
    factor = MULTIPLIERS.get(texts[used])
    if texts[used] in ("m", "b") and (unit or words[at + used].raw in ("M", "B")):
        factor = 1e6 if texts[used] == "m" else 1e9
    if factor:
        amount, used = Amount(round(amount.value * factor, 6), multiplier=factor), used + 1
    used += texts[used] in ("°", "degree", "degrees") and texts[used + 1] in UNITS
    if texts[used : used + 2] == ["per", "cent"]:
        unit, used = "%", used + 2
    elif area := area_unit(texts[used:]):
        unit, used = area, used + 2
    elif texts[used] == "'" and (inches := numeral(texts[used + 1] or "?")) is not None:  # 6'2"
        amount, unit = Amount(amount.value + inches / 12), "ft"
        used += 2 + (texts[used + 2] == '"')
    elif texts[used] in UNITS and amount.form != "ordinal":
        unit, used = UNITS[texts[used]].name, used + 1
    elif texts[used] in ("°", "degrees"):
        amount, used = replace(amount, form="degrees"), used + 1
    elif texts[used] in ("times", "x", "*") and texts[used + 1] != "out":
        amount, used = replace(amount, form="times"), used + 1
    if unit and amount.form == "fraction":
        amount = replace(amount, form="number")
    value, end = _with_smaller_unit(amount.value, unit, words, at + used)
    return replace(amount, value=sign * value, unit=unit), end


def _is_sign(words: Sequence[Word], at: int) -> bool:
    """The signs of `+5` and `-$5`, unlike those of `5+`, `a + 5` and `$5-$10`."""
    leads = at + 1 < len(words) and words[at].end == words[at + 1].start
    return leads and (at == 0 or words[at - 1].end < words[at].start or words[at - 1].is_symbol)


def _with_smaller_unit(
    value: float, unit: str | None, words: Sequence[Word], at: int
) -> tuple[float, int]:
    """`1 hour 30 minutes` and `5 feet 10 inches` are one amount each."""
    if unit and [word.text for word in words[at : at + 3]] == ["and", "a", "half"]:
        return value + 0.5, at + 3
    rest = [word.text for word in words[at : at + 2]]
    if unit == "ft" and rest[1:] == ["in"]:
        rest[1] = "inch"
    if unit and len(rest) == 2 and rest[1] in UNITS and (more := numeral(rest[0])):
        extra = convert(more, rest[1], unit)
        if extra and 0 < extra < 1 and UNITS[rest[1]].size < UNITS[unit].size:
            return value + extra, at + 2
    return value, at


def _is_currency(text: str) -> bool:
    return (len(text) == 1 and text in CURRENCY_SIGNS) or text in ("usd", "eur", "gbp", "inr", "rs")


def _digits(words: Sequence[Word], at: int, decimal: str) -> tuple[Amount, int] | None:
    if at >= len(words) or not words[at].is_numeral or not words[at].text.isascii():
        return None
    text, used = words[at].text, 1
    after = [word.text for word in words[at + 1 : at + 4]] + ["", ""]
    if ":" in text or (after[0] in ("am", "pm") and text.isdigit() and len(text) < 3):
        hours = sum(float(part) / 60**place for place, part in enumerate(text.split(":")))
        if after[0] in ("am", "pm"):
            return Amount(hours % 12 + 12 * (after[0] == "pm"), form="clock"), 2
        return Amount(hours, form="clock"), 1
    while re.fullmatch(r"-?\d{1,3}(,\d{3})*", text) and re.fullmatch(r"\d{3}", after[used - 1]):
        text, used = f"{text},{after[used - 1]}", used + 1  # 50 000
    value = numeral(text, "." if used > 1 else decimal)
    if value is None and decimal == ",":
        value = numeral(text)
    if value is None or not math.isfinite(value):
        return None
    attached = at + 1 < len(words) and words[at + 1].start == words[at].end
    if attached and after[0] in ("st", "nd", "rd", "th"):
        return Amount(value, form="ordinal"), 2
    if attached and after[0] in ("s", "'s") and value % 10 == 0 and value > 0:
        return Amount(value, form="decade"), 2
    # A float would lose the last digits of a long id.
    return Amount(int(text) if text.isdigit() and value >= 2**53 else value), used


def _spelt(texts: list[str]) -> tuple[Amount, int] | None:
    if texts[0] in _ORDINAL_WORDS:
        return Amount(_ORDINAL_WORDS[texts[0]], form="ordinal"), 1
    if texts[0].endswith("ties") and (tens := NUMBER_WORDS.get(f"{texts[0][:-3]}y")):
        return Amount(tens, form="decade"), 1
    if texts[0] in _COUNTS:
        return Amount(_COUNTS[texts[0]], form="times"), 1
    if texts[:2] == ["a", "single"]:
        return Amount(1), 2
    if texts[0] in ("noon", "midday"):
        return Amount(12, form="clock"), 1
    if texts[:2] in (["midnight", "and"], ["midnight", "to"]):  # alone, it could be 0 or 24
        return Amount(0, form="clock"), 1
    if texts[0] in _QUANTILES:
        return Amount(1 / _QUANTILES[texts[0]], form="fraction"), 1
    if texts[0] == "half":
        return Amount(0.5, form="fraction"), 1 + (texts[1] in ("a", "an"))
    article = texts[0] in ("a", "an")
    parts = FRACTIONS.get(texts[1].removesuffix("s"))
    if parts in (2, 3, 4, 5, 10) and (article or texts[0] in ("one", "two", "three")):
        return Amount(NUMBER_WORDS.get(texts[0], 1) / parts, form="fraction"), 2
    if article and texts[1] in MULTIPLIERS:
        texts = ["one", *texts[1:]]
    if (found := _cardinal(texts)) is None:
        return None
    value, used = found
    if texts[used] == "point" and texts[used + 1] in NUMBER_WORDS:
        return Amount(value + NUMBER_WORDS[texts[used + 1]] / 10), used + 2
    return Amount(value, multiplier=MULTIPLIERS.get(texts[used - 1], 1.0)), used


def _cardinal(texts: list[str]) -> tuple[float, int] | None:
    """The longest number that the first words spell, and how many words it takes."""
    if texts[0] not in NUMBER_WORDS:
        return None
    run = list(takewhile(lambda text: text in NUMBER_WORDS or text in _IN_NUMBERS, texts))
    for used in range(len(run), 0, -1):
        # `between twenty and five` holds two numbers, unlike `a hundred and five`.
        before_and = {run[at - 1] for at in range(used) if run[at] == "and"}
        if run[used - 1] != "and" and before_and <= {"hundred", "thousand"}:
            with suppress(ValueError):
                return float(text2num(" ".join(run[:used]), "en")), used
    return None


def read_interval(text: str, decimal: str = ".") -> tuple[Interval, str | None] | None:
    """The numbers that a cell or a label stands for, and their unit: `$5k`, `10-19`, `over 20`."""
    words = split_words(re.sub(r"\[\w{1,3}\]|[*†~#]|^\+|(?<=\d)'(?=\d{3})", "", text[:80]).strip())
    if len(words) > 2 and (words[0].text, words[-1].text) == ("(", ")"):  # an accountant's minus
        inner = read_amount(words[1:-1], 0, decimal)
        return ((-inner[0].value,) * 2, inner[0].unit) if inner else None
    start = next((at for at in range(min(3, len(words))) if read_amount(words, at, decimal)), None)
    if start is None or (found := read_amount(words, start, decimal)) is None:
        return None
    first, end = found
    before, after = (" ".join(w.text for w in part) for part in (words[:start], words[end:]))
    value, unit = first.value, first.unit
    if not before and not after:
        return (value, value + decade_width(value) if first.form == "decade" else value), unit
    if before in ("", "between", "from") and after.split()[0] in ("-", "to", "and"):
        second = read_amount(words, end + 1, decimal)
        if second and second[1] == len(words) and second[0].value >= value:
            last = second[0]
            return (share_multiplier(first, last).value, last.value), last.unit or unit
    for listing, interval in (
        (_ABOVE, (math.nextafter(value, math.inf), math.inf)),
        (_BELOW, (-math.inf, math.nextafter(value, -math.inf))),
        (_AT_LEAST, (value, math.inf)),
        (_AT_MOST, (-math.inf, value)),
    ):
        if (before or ("+" if after[0] == "+" else after)) in phrases(listing):
            return interval, unit
    # `3 stars`, `120 mg/dL`, `12 (est.)`: a number with a note.
    spaced = not before and words[0].is_numeral and words[end].start > words[end - 1].end
    if spaced and (after.startswith("(") or re.fullmatch(r"[a-z]+( / [a-z]+)?|/ [a-z]+", after)):
        return (value, value), unit
    return None


def decade_width(value: float) -> float:
    """How far `the 40s`, `the 400s` or `the 1990s` reach beyond their first number."""
    return (100 if value % 100 == 0 and value < 2000 else 10) - 1e-9


def share_multiplier(first: Amount, second: Amount) -> Amount:
    """The first end of a range, given what only the second spells out: `5 to 10 thousand`."""
    if first.multiplier == 1 and first.value * second.multiplier <= second.value:
        first = replace(first, value=first.value * second.multiplier)
    return replace(first, unit=first.unit or second.unit)
