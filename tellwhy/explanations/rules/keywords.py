"""How a keyword is found in prose: from the start of a word, and with its inflections."""

import re
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import pyarrow as pa

from tellwhy.data.io.plain_text import plain_text
from tellwhy.explanations.rules.conditions import HasText
from tellwhy.explanations.table import cells

# Other scripts have no spaces, or join particles to their words, so they are searched throughout.
_SPACED_SCRIPTS = ("LATIN", "GREEK", "CYRILLIC")
# Their letters and accents. Arrow compiles a pattern in each call, and `\p{Latin}` is slow at that.
_LETTERS = "A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f\u1e00-\u1fff"
# The characters of a word, in the scripts that put spaces between words.
_IN_A_WORD = f"0-9_{_LETTERS}\u0250-\u02af\u0530-\u0dff\u10a0-\u10ff\u1200-\u137f"
# A word this long seldom starts an unrelated one, so it takes any ending: `cancellation`.
_ANY_ENDING_FROM = 6


@dataclass(frozen=True)
class Keyword:
    """The spellings that are sought, and the ranges of characters that must not touch them."""

    forms: tuple[str, ...]
    not_after: str = ""
    not_before: str = ""
    takes_any_ending: bool = False
    may_be_contracted: bool = False  # so that `'t` after it makes another word, as after `won`
    is_first: bool = False
    is_last: bool = False

    def pattern(self, escape: Callable[[str], str], group: str = "") -> str:
        """In the syntax that RE2 and databases share. `group` can name the words' group."""
        before = "^" if self.is_first else self.not_after and f"(^|[^{self.not_after}])"
        after = "$" if self.is_last else self.not_before and f"($|[^{self.not_before}])"
        if self.may_be_contracted and not self.is_last:
            after = f"($|[^{self.not_before}']|'$|'[^t])"
        words = "|".join(map(escape, self.forms))
        if self.takes_any_ending:
            words = f"({words})[{_LETTERS}]*"
        if group:  # Arrow extracts from patterns whose every group has a name
            before, words, after = (part.replace("(", "(?:") for part in (before, words, after))
        return f"{before}({group}{words}){after}"


def whole_word(text: str) -> Keyword:
    """In a script without spaces a word has no edges, and is found wherever it stands."""
    is_unspaced = [
        c.isalpha() and not re.match(f"[{_IN_A_WORD}]", c) for c in (text[:1], text[-1:])
    ]
    before, after = ("" if edge else _IN_A_WORD for edge in is_unspaced)
    return Keyword((text,), before, after)


@lru_cache(maxsize=4096)
def keyword_of(test: HasText) -> Keyword:
    """For plain text, which is folded unless the test is `cased`."""
    plain = plain_text(pa.array([test.text]))
    text = (plain if test.cased else cells.folded(plain))[0].as_py() or test.text
    keyword = Keyword(
        (text,), is_first=test.place == "opens with", is_last=test.place == "closes with"
    )
    if _script(text[:1]) in _SPACED_SCRIPTS:
        keyword = replace(keyword, not_after=_LETTERS)
    elif text[:1].isdigit():
        keyword = replace(keyword, not_after="0-9")
    if (script := _script(text[-1:])) not in _SPACED_SCRIPTS:
        return keyword
    last = re.split(r"[\W\d_]", text)[-1]
    forms = [text.removesuffix(last) + form for form in _inflected(last)]
    if script == "LATIN" and len(last) < _ANY_ENDING_FROM:
        keyword = replace(keyword, may_be_contracted=last.endswith("n"))
        return replace(keyword, forms=tuple(forms), not_before=_LETTERS)
    stems = (text, *(form for form in forms if not form.startswith(text)))
    return replace(keyword, forms=stems, takes_any_ending=True)


@lru_cache(maxsize=4096)
def keyword_pattern(test: HasText) -> str:
    """An RE2 pattern, whose group `words` is what met the keyword."""
    return keyword_of(test).pattern(escaped, "?P<words>")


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
