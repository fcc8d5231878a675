"""Cutting text into words, and judging when two words are the same word."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import snowballstemmer
from rapidfuzz.distance import DamerauLevenshtein

from tellwhy.explanations.language.dictionary import is_adjective, is_word, lemmas

_WORD = re.compile(
    r"""
      \d{4}[-/]\d\d?[-/]\d\d?(?!\d) | \d\d?([-/])\d\d?\1\d\d(?:\d\d)?(?!\d)   # dates
    | \d{1,3}:\d\d(?::\d\d)?(?:\.\d+)?                                        # clock times
    | \d{1,2}(?=(?:,\d{1,2}){2,}(?![\d,]))                                    # 1,2,3 is a list
    | (?<=\d,)\d{1,2}(?!\d)
    | \d{4,}(?=,\d{4}) | (?<=\d{4},)\d{4,}                                    # so is 1001,1002
    | (?:(?<![\w)%-])-)?(?:\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)(?:e[-+]?\d{1,2}(?!\w))?
    | [^\W\d_]+?(?=n't\b) | n't\b | (?<=\w)'(?:s|d|m|ve|ll|re)\b
    | [^\W\d_](?:[^\W_]|[\u0300-\u036f])*                                     # with any accents
    | [<>!=]= | =[<>] | <> | --?> | && | \|\|
    | (?<!\w)- | -(?!\w) | (?<=\d)-(?=\d)                                     # not a joining hyphen
    | [^\s\w-]
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PLAIN = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\u2212\u00a0\u202f", "''\"\"-----  "
)
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_INFLECTIONS = ("ies", "ied", "ing", "es", "ed", "s")
# Endings that the Snowball stemmer leaves on short words: `fraudulent`, `denial`, `smoker`.
_DERIVATIONS = {
    "ulent": 4,
    "ment": 3,
    "ship": 4,
    "ial": 3,
    "ure": 3,
    "er": 3,
    "or": 4,
    "ee": 5,
    "cy": 8,
}
_UNDERIVED = frozenset(
    [
        "comment",
        "department",
        "apartment",
        "moment",
        "segment",
        "element",
        "statement",
        "basement",
        "corner",
        "number",
        "order",
        "customer",
        "mother",
        "letter",
        "matter",
        "summer",
        "flower",
        "shower",
        "offer",
        "center",
        "master",
        "manner",
        "tower",
        "poster",
        "counter",
        "sticker",
        "mentor",
        "tailor",
        "major",
        "sector",
        "figure",
    ]
)
_IRREGULAR = {
    "won": "win", "lost": "lose", "loss": "lose", "paid": "pay", "repaid": "repay", "sold": "sell",
    "bought": "buy", "left": "leave", "spent": "spend", "sent": "send", "kept": "keep",
    "held": "hold", "built": "build", "children": "child", "women": "woman", "men": "man",
    "died": "die", "dies": "die", "dead": "die", "death": "die", "feet": "foot", "teeth": "tooth",
    "grown": "grow", "grew": "grow", "taken": "take", "took": "take", "made": "make",
    "drove": "drive", "driven": "drive", "flew": "fly", "flies": "fly", "slept": "sleep",
    "broken": "break", "stolen": "steal", "frozen": "freeze", "written": "write",
    "aged": "age", "ages": "age", "used": "use", "uses": "use", "owed": "owe", "owes": "owe",
    "absent": "absence", "admission": "admit", "taught": "teach", "drew": "draw", "drawn": "draw",
    "ran": "run", "began": "begin", "begun": "begin", "caught": "catch", "flown": "fly",
    "fed": "feed", "met": "meet", "brought": "bring", "came": "come", "calves": "calf",
    "shelves": "shelf", "lent": "lend", "laid": "lay", "dug": "dig", "sown": "sow", "seen": "see",
}  # fmt: skip
_AMERICAN = {"our": "or", "tre": "ter", "bre": "ber", "is": "iz", "ogue": "og"}
_BRITISH = re.compile(
    r"(?<=\w{3})our(?=s?$|ed|hood)|(?<=\w\w)(?:[tb]re|ogue)(?=s?$)|(?<=\w{4})is(?=e[ds]?$|ation)"
)
# Words that differ only in one of these are opposites, however alike they look.
_CONTRASTING = ("hyper", "hypo", "inter", "intra", "micro", "macro", "min", "max", "un", "in", "im")
MISSPELT = 0.8  # the likeness of a word to its misspelling
NEGATING_PREFIXES = ("non", "un", "in", "im", "ir", "il", "dis", "ab")


@dataclass(frozen=True, slots=True)
class Word:
    text: str  # lower case, without accents
    raw: str
    start: int
    end: int
    is_glued: bool = False  # no space stands before it
    opens_a_sentence: bool = False  # so that its capital tells nothing

    @property
    def is_symbol(self) -> bool:
        return not (self.text[-1].isalnum() or self.text[0].isalnum())

    @property
    def is_numeral(self) -> bool:
        return self.text[-1].isdigit() and not self.text[0].isalpha()


def plain(text: str) -> str:
    """Typographic quotes, dashes and spaces as their ASCII forms. Positions are unchanged."""
    return text.translate(_PLAIN)


def split_words(text: str) -> list[Word]:
    words: list[Word] = []
    for match in _WORD.finditer(plain(text)):
        start, end = match.span()
        is_glued = bool(words) and not text[start - 1].isspace()
        opens = not words or words[-1].text in ".:!?()-*\u2022"
        words.append(Word(_fold(match[0]), match[0], start, end, is_glued, opens))
    return words


def name_words(name: str) -> list[str]:
    """The words of a column's name or a label, however they were joined."""
    return [word.text for word in split_words(_CAMEL.sub(" ", name)) if not word.is_symbol]


def squash(words: Iterable[str]) -> str:
    """What `pop up`, `pop-up` and `popUp` share. Adjacent numbers stay apart."""
    joined = ""
    for word in words:
        joined += f" {word}" if joined[-1:].isdigit() and word[0].isdigit() else word
    return joined


def _fold(text: str) -> str:
    if not text.isascii() and text[0].isalpha():
        text = "".join(
            c for c in unicodedata.normalize("NFD", text) if not unicodedata.combining(c)
        )
    return "not" if text.lower() == "n't" else text.lower()


def _trim(word: str) -> str:
    if word.endswith("ee"):
        return word
    if len(word) > 3 and word[-1] in "eyi":
        word = word[:-1]
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] and word[-1].isalpha() else word


def _american(word: str) -> str:
    return _BRITISH.sub(lambda ending: _AMERICAN[ending[0]], word)


@lru_cache(maxsize=65536)
def stem(word: str) -> str:
    """The word without its plural or tense."""
    word = _IRREGULAR.get(word, word[:-1] if word.endswith(("ees", "ings")) else word)
    word = _american(word)
    for ending in _INFLECTIONS:
        if word.endswith(ending) and len(word) - len(ending) >= 3 and not word.endswith("ss"):
            return _trim(word.removesuffix(ending))
    return _trim(word)


@lru_cache(maxsize=65536)
def root(word: str) -> str:
    """What `approve`, `approved` and `approval` share."""
    singular = word if word.endswith(("ss", "ous")) else word.removesuffix("s")
    if singular in _UNDERIVED:
        return singular
    for ending, shortest in _DERIVATIONS.items():
        if singular.endswith(ending) and len(singular) - len(ending) >= shortest:
            return _trim(singular.removesuffix(ending))
    # A stemmer of its own for each word, as one cannot be shared between threads.
    return _trim(snowballstemmer.stemmer("english").stemWord(_american(_IRREGULAR.get(word, word))))


def are_apart(one: str, other: str) -> bool:
    """Whether two words with one stem are different words, as `Mali` and `male` are."""
    short, long = sorted((_american(one), _american(other)), key=len)
    if (
        long.removeprefix(short) in ("", "s", "y", "d", "ed")
        or one in _IRREGULAR
        or other in _IRREGULAR
    ):
        return False
    if len(long) < 6 and not (short.endswith(_INFLECTIONS) or long.endswith(_INFLECTIONS)):
        return True
    if any(word.endswith(_INFLECTIONS) and not lemmas(word) for word in (short, long)):
        return False
    return is_word(one) and is_word(other) and not {short, *lemmas(short)} & {long, *lemmas(long)}


def _is_a_slip(one: str, other: str) -> bool:
    """Of two words that start with the same sound."""
    shorter = min(len(one), len(other))
    if shorter < 5 or not (one + other).isalpha():
        return False
    if one[:-1] == other[:-1] or any(
        one.startswith(p) != other.startswith(p) for p in _CONTRASTING
    ):
        # One swapped pair of letters is a slip wherever it falls.
        return sorted(one) == sorted(other) and DamerauLevenshtein.distance(one, other) == 1
    allowed = 2 if shorter >= 9 else 1
    return DamerauLevenshtein.distance(one, other, score_cutoff=allowed) <= allowed


@lru_cache(maxsize=262144)
def likeness(written: str, name: str) -> float:
    """1 for the same word, less for an inflection or a misspelling, 0 for another word."""
    if written == name:
        return 1.0
    if stem(written) == stem(name):
        return 0.0 if are_apart(written, name) else 0.95
    if written[0] != name[0] and {written[0], name[0]} != {"c", "k"}:
        return 0.0
    if root(written) in (root(name), stem(name)) or stem(written) == root(name):
        return 0.85
    slipped = _is_a_slip(written, name) or _is_a_slip(stem(written), stem(name))
    # Two words of the dictionary are two words, however alike: `Iceland` and `Ireland`.
    return MISSPELT if slipped and not (is_word(written) and is_word(name)) else 0.0


def is_inflection(written: str, word: str) -> bool:
    """Whether two words differ at most in number or tense, as `geese` and `goose` do."""
    if written == word or written[0] != word[0]:
        return written == word
    return likeness(written, word) >= 0.95 or bool(lemmas(written) & lemmas(word))


def abbreviates(one: str, other: str) -> bool:
    """Whether either is the other's initials."""
    short, long = sorted((re.findall(r"[^\W_]+", text.lower()) for text in (one, other)), key=len)
    return len(long) > 1 and short == ["".join(word[0] for word in long)]


def without_negation(word: str) -> str | None:
    """`happy` for `unhappy`."""
    for prefix in NEGATING_PREFIXES:
        if word.startswith(prefix) and len(word) - len(prefix) >= 4:
            return word.removeprefix(prefix)
    return None


def is_negative(word: str) -> bool:
    """Whether its prefix denies the rest, as in `inactive` and unlike in `discount`."""
    return word.startswith(("non", "un")) or is_adjective(word) or not is_word(word)


def phrases(listing: str) -> list[str]:
    """The items of a comma-separated listing."""
    return [" ".join(item.split()) for item in listing.split(",") if item.strip()]


def stems(listing: str) -> frozenset[str]:
    return frozenset(map(stem, phrases(listing)))
