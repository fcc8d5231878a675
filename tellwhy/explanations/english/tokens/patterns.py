"""Named rules that find a pattern in a sentence's tokens. Each has examples, which the tests run.

A pattern is a regular expression over tokens, with spaces between its parts:

    COLUMN   a kind            ago   a token's words (`more_than`, `'/'`)     ~ship   a stem
    #date    a tag (`_tags`)   .     any token        a|b   either      a|b&!c   a or b, and not c
    x=AMOUNT and x=( ... )     a group with a name    ( a b | c )  ? * + ^ $  as usual

A rewriting rule replaces the group named `it`, or else all that it matched.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Generic, NamedTuple, TypeVar

from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import SEAM, Meaning, Token, words_of
from tellwhy.explanations.language.amounts import Amount
from tellwhy.explanations.language.content_words import ROW_NOUNS
from tellwhy.explanations.language.function_words import Comparison, Grade, Kind
from tellwhy.explanations.language.harmless_words import LINKING_VERBS
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import stem

Result = TypeVar("Result")
Place = TypeVar("Place")

_PART = re.compile(r"(?:(\w+)=)?(.+?)((?<=[^|&!])[?*+]\??|\{\d,\d?\}\??)?")
_ATOM = re.compile(r"'[^']+'|[^|]+")
_SIDES = {">": "up", ">=": "up", "<": "down", "<=": "down", "=": "equal", "!=": "unequal"}


def _tags(token: Token, lexicon: Lexicon) -> Iterator[str]:
    for column in (lexicon.columns[name] for name in token.columns):
        yield from (column.kind, "flag") if column.is_flag else (column.kind,)
    if token.partial:
        yield "partial"
    if set(token.columns) & set(lexicon.written):
        yield "written"
    if token.meaning == SEAM:
        yield "seam"
    if token.values:
        yield "value"
    if (base := stem(token.words[-1].text)) in ROW_NOUNS or base in lexicon.row_nouns:
        yield "rows"
    if base in LINKING_VERBS:
        yield "verb"
    match token.meaning:
        case Amount(_, unit, form):
            yield UNITS[unit].dimension if unit else "plain" if form == "number" else form
        case Comparison(operator):
            yield _SIDES[operator]
        case Grade(sign, degree):
            yield from (degree, "up" if sign > 0 else "down" if sign else "middle")


def _features(token: Token, lexicon: Lexicon) -> list[str]:
    text = token.text.replace(" ", "_")
    return [token.kind, f"={text}", f"~{stem(text)}", *(f"#{tag}" for tag in _tags(token, lexicon))]


def _feature(atom: str) -> str:
    if atom.startswith("~"):
        return f"~{stem(atom[1:])}"
    if atom[0] == atom[-1] == "'":
        return f"={atom[1:-1]}"
    return atom if atom.isupper() or atom.startswith("#") else f"={atom}"


class Compiled(NamedTuple):
    """Each token is searched as a line, with its features between tabs."""

    regex: str
    needs: tuple[frozenset[str], ...]  # a text that matches has a feature from each of these


def _one_token(source: str) -> Compiled:
    regex, needs = "", []
    for test in source.split("&") if source != "." else ():
        features = [_feature(atom) for atom in _ATOM.findall(test.removeprefix("!"))]
        sign = "!" if test[0] == "!" else "="
        regex += rf"(?{sign}[^\r]*?\t(?:{'|'.join(map(re.escape, features))})\t)"
        needs += [frozenset(features)] * (sign == "=")
    return Compiled(rf"\n{regex}[^\r]*+\r", tuple(needs))


def _compiled(parts: list[str]) -> Compiled:
    """Takes parts off the list, up to the bracket that closes their group."""
    branches = [Compiled("", ())]
    while parts and not parts[0].startswith(")"):
        if (part := parts.pop(0)) == "|":
            branches.append(Compiled("", ()))
            continue
        found = _PART.fullmatch(part)
        assert found, part
        name, core, repeat = found[1], found[2], found[3] or ""
        if core == "(":
            piece, repeat = _compiled(parts), parts.pop(0)[1:]
        else:
            piece = Compiled(core, ()) if core in ("^", "$") else _one_token(core)
        regex = f"(?:{piece.regex}){repeat}"
        needs = () if repeat.startswith(("?", "*", "{0")) else piece.needs
        branches[-1] = Compiled(
            branches[-1].regex + (f"(?P<{name}>{regex})" if name else regex),
            branches[-1].needs + needs,
        )
    if len(branches) == 1:
        return branches[0]
    rarest = [min(branch.needs, key=_commonness) for branch in branches if branch.needs]
    needs = (frozenset[str]().union(*rarest),) * (len(rarest) == len(branches))
    return Compiled("|".join(branch.regex for branch in branches), needs)


def _commonness(features: frozenset[str]) -> int:
    return sum(1 if feature[0] in "=~" else 50 for feature in features)


@dataclass(frozen=True)
class Match:
    lexicon: Lexicon
    sentence: Sequence[Token]
    spans: Mapping[str, tuple[int, int]]  # `it` is always among them

    def __getitem__(self, group: str) -> list[Token]:
        """Empty if the group took no part in the match."""
        return list(self.sentence[slice(*self.spans.get(group, (0, 0)))])

    @property
    def token(self) -> Token:
        return self.sentence[self.spans["it"][0]]

    @property
    def before(self) -> list[Token]:
        return list(self.sentence[: self.spans["it"][0]])

    @property
    def after(self) -> list[Token]:
        return list(self.sentence[self.spans["it"][1] :])

    def text(self, group: str) -> str:
        return " ".join(token.text for token in self[group])

    def joined(self, kind: Kind, meaning: Meaning = None) -> list[Token]:
        """`it` as one token."""
        own = self["it"]
        return [Token(kind, words_of(own), meaning, values=own[0].values if len(own) == 1 else {})]


@dataclass(eq=False)
class Rule(Generic[Result]):
    name: str
    pattern: str
    action: Callable[[Match], Result | None]  # None if the rule does not apply after all
    # A sentence about the table in tests/explanations/trades/orders.yaml, and how it is read.
    examples: Mapping[str, str]

    @cached_property
    def compiled(self) -> Compiled:
        return _compiled(self.pattern.split())

    @cached_property
    def regex(self) -> re.Pattern[str]:
        return re.compile(self.compiled.regex)


class TokenText:
    """Tokens, ready to be searched."""

    def __init__(self, tokens: Sequence[Token], lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self.tokens: list[Token] = []
        self._lines: list[str] = []
        self._seen: set[str] = set()
        self.replace(0, 0, tokens)

    def replace(self, first: int, last: int, tokens: Sequence[Token]) -> None:
        self.tokens = [*self.tokens[:first], *tokens, *self.tokens[last:]]
        features = [_features(token, self._lexicon) for token in tokens]
        self._seen.update(*features)
        self._lines[first:last] = ["\n\t" + "\t".join(own) + "\t\r" for own in features]
        self._text = "".join(self._lines)
        self._starts = [0, *accumulate(map(len, self._lines))]

    def find(self, rule: Rule[Result], at: int = 0) -> tuple[Match, Result] | None:
        """The first match from token `at` on that the rule's action takes up."""
        if any(map(self._seen.isdisjoint, rule.compiled.needs)):
            return None
        while at < len(self.tokens) and (found := rule.regex.search(self._text, self._starts[at])):
            spans = [
                ("it", found.span()),
                *((name, found.span(name)) for name in found.groupdict()),
            ]
            places = {
                name: (bisect_left(self._starts, start), bisect_left(self._starts, end))
                for name, (start, end) in spans
                if start >= 0
            }
            match = Match(self._lexicon, self.tokens, places)
            if (result := rule.action(match)) is not None:
                return match, result
            at = bisect_left(self._starts, found.start()) + 1
        return None


@dataclass
class Rules(Generic[Result]):
    """A list of rules, in the order in which they are tried."""

    rules: list[Rule[Result]] = field(default_factory=list)

    def add(
        self, pattern: str, examples: Mapping[str, str]
    ) -> Callable[[Callable[[Match], Result | None]], Callable[[Match], Result | None]]:
        def added(action: Callable[[Match], Result | None]) -> Callable[[Match], Result | None]:
            self.rules.append(Rule(_name_of(action), pattern, action, examples))
            return action

        return added


class Rewrites(Rules[list[Token]]):
    def joins(
        self,
        name: str,
        pattern: str,
        kind: Kind,
        examples: Mapping[str, str],
        meaning: Meaning = None,
    ) -> None:
        """Adds a rule that always makes one token of what it matches."""
        self.rules.append(Rule(name, pattern, lambda match: match.joined(kind, meaning), examples))

    def apply(self, tokens: Sequence[Token], lexicon: Lexicon) -> list[Token]:
        """Each rule in turn goes once through the tokens, from left to right."""
        text = TokenText(tokens, lexicon)
        for rule in self.rules:
            at = 0
            while found := text.find(rule, at):
                match, replacement = found
                first, last = match.spans["it"]
                text.replace(first, last, replacement)
                at = first + len(replacement)
        return text.tokens


@dataclass(eq=False)
class Allowance(Generic[Place]):
    name: str
    action: Callable[[Place], bool]
    examples: Mapping[str, str]


@dataclass
class Allowances(Generic[Place]):
    """Named ways in which a word may stand somewhere without changing what a sentence means."""

    rules: list[Allowance[Place]] = field(default_factory=list)

    def add(
        self, examples: Mapping[str, str]
    ) -> Callable[[Callable[[Place], bool]], Callable[[Place], bool]]:
        def added(action: Callable[[Place], bool]) -> Callable[[Place], bool]:
            self.rules.append(Allowance(_name_of(action), action, examples))
            return action

        return added

    def allow(self, place: Place) -> bool:
        return any(rule.action(place) for rule in self.rules)


def _name_of(action: Callable[..., object]) -> str:
    return action.__name__.strip("_").replace("_", " ")
