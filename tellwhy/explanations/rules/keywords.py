"""RE2 patterns that find a keyword in prose: from the start of a word, and with its inflections."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

import pyarrow as pa

from tellwhy.data.io.plain_text import plain_text
from tellwhy.explanations.table import cells

# Other scripts have no spaces, or join particles to their words, so they are searched throughout.
_SPACED_SCRIPTS = ("LATIN", "GREEK", "CYRILLIC")
# Their letters and accents. Arrow compiles a pattern in each call, and `\p{Latin}` is slow at that.
_LETTERS = r"A-Za-z\xc0-\xd6\xd8-\xf6\x{f8}-\x{24f}\x{300}-\x{52f}\x{1e00}-\x{1fff}"
# A word this long seldom starts an unrelated one, so it takes any ending: `cancellation`.
_ANY_ENDING_FROM = 6


@dataclass(frozen=True)
class KeywordPattern:
    """Patterns for the words that meet a keyword, and for what must stand on each side of them."""

    before: str
    words: str
    after: str

    def __str__(self) -> str:
        return f"(?:{self.before})(?:{self.words})(?:{self.after})"


@lru_cache(maxsize=4096)
def keyword_pattern(place: str, keyword: str, cased: bool = False) -> KeywordPattern:
    """For one of the places in prose, and for plain text that is folded unless it is `cased`."""
    plain = plain_text(pa.array([keyword]))
    keyword = (plain if cased else cells.folded(plain))[0].as_py() or keyword
    before, words, after = "", escaped(keyword), ""
    if _script(keyword[:1]) in _SPACED_SCRIPTS:
        before = f"^|[^{_LETTERS}]"
    elif keyword[:1].isdigit():
        before = "^|[^0-9]"
    if (script := _script(keyword[-1:])) in _SPACED_SCRIPTS:
        last = re.split(r"[\W\d_]", keyword)[-1]
        words = f"{escaped(keyword.removesuffix(last))}(?:{'|'.join(_inflected(last))})"
        if script == "LATIN" and len(last) < _ANY_ENDING_FROM:
            after = f"$|[^{_LETTERS}']|'$|'[^t]"  # `won` is not in `won't`
        else:
            words += f"[{_LETTERS}]*"
    return KeywordPattern(
        "^" if place == "opens with" else before, words, "$" if place == "closes with" else after
    )


def _inflected(word: str) -> list[str]:
    """The word with each regular English ending, spelt as English joins them."""
    if len(word) < 3:  # `hi` is not in `his`
        return [word]
    endings = ["ed", "ing", *["er", "ers", "est"] * (len(word) > 3)]  # `off` is not in `offer`
    forms = [word, f"{word}s", *[f"{word}es"] * bool(re.search("([sxzo]|[cs]h)$", word))]
    if re.search("[aeiouy].*[^e]e$|ue$", word):  # charge, charging
        return forms + [word[:-1] + ending for ending in endings]
    if word.endswith("e"):  # free, freed, freeing
        return [*forms, f"{word}ing", *[f"{word}d"] * (len(word) > 3 or word.endswith("ie"))]
    if re.search("[^aeiou]y$", word):  # reply, replies, replying
        return [*forms, f"{word}ing", *(f"{word[:-1]}i{ending}" for ending in ["es", *endings])]
    if re.search("(^|[^aeiou]|qu)[aeiou][^aeiouwxy]$", word):  # win, winning
        forms += [word + word[-1] + ending for ending in endings]
        if re.fullmatch("([^aeiou]*|s?qu)[aeiou].", word):  # `car` is not in `caring`
            return forms
    return forms + [word + ending for ending in endings]


def _script(character: str) -> str:
    return unicodedata.name(character, "").partition(" ")[0] if character.isalpha() else ""


def escaped(text: str) -> str:
    """An RE2 pattern for this very text."""
    literal = unicodedata.normalize("NFC", text)
    return "".join(c if c.isalnum() else f"\\x{{{ord(c):x}}}" for c in literal)
