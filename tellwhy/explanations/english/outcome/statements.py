"""Cutting a sentence into what it concludes and the words of its condition."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise, takewhile

from tellwhy.explanations.english.outcome.extent import (
    GROUNDED,
    OPENERS,
    is_negation,
    outcome_end,
    outcome_start,
    prose_end,
    verb_group,
)
from tellwhy.explanations.english.outcome.hedges import (
    Quantifier,
    strongest,
    take_opening,
    with_shares,
)
from tellwhy.explanations.english.outcome.mentions import LabelFinder, Mention
from tellwhy.explanations.english.outcome.ranking import Outcome, rank_outcomes
from tellwhy.explanations.english.tokenizer import Tokenizer
from tellwhy.explanations.english.tokens.rows import is_row_noun
from tellwhy.explanations.english.tokens.token import (
    QUANTITIES,
    Token,
    kind_at,
    next_kind,
    words_of,
)
from tellwhy.explanations.language.harmless_words import ORDERS
from tellwhy.explanations.language.words import Word, stem

MAX_RULES = 8  # in one explanation
_LOOSE = ("COMMA", "STOP", "COLON", "THEN", "WHILE")
_TRAILING = ("!", '"', "'", "=")
_BUT = re.compile(r"^\W*but\b|\b(however|though)\b")
_INSTEAD = re.compile(
    r"\b(instead|among (them|these|those)|exception and)\b"
    r"|^\W*(but|however|if)\b.*\b(as well|also|too ,|either ,)"
    r"|^\W*(but|however)\b.*\bones\b|\bones\b.*\b(however|though)\b"
)
_CLEAR = 1.5  # the least score of a mention that starts a further rule


@dataclass(frozen=True)
class Statement:
    labels: tuple[int, ...] = ()
    negated: bool = False
    quantifier: Quantifier | None = None
    before: list[Token] = field(
        default_factory=list
    )  # the condition, on either side of the outcome
    after: list[Token] = field(default_factory=list)
    otherwise: bool = False  # it applies where the statements before it do not
    only: bool = False  # without the condition, the outcome is ruled out
    assumed: bool = False  # no label is named, and yes was taken for granted
    outcome: list[Token] = field(default_factory=list)  # the tokens around its label
    place: int = 0  # where in the sentence its label starts
    label_words: tuple[str, ...] = ()  # those of its labels and of the target
    graded: bool = False  # a word such as `low` denies its label
    asides: list[list[Token]] = field(default_factory=list)  # left out: `even if it rains`
    notes: tuple[str, ...] = ()
    followed: bool = False  # by a statement for the rows that it leaves
    overrides: bool = False  # where it applies, the statement before it does not
    instead: bool = False  # it applies only to rows that the statement before it is about


class StatementReader:
    def __init__(self, tokenizer: Tokenizer, finder: LabelFinder, *, guess: bool) -> None:
        assume_yes = guess or not finder.target_words
        self._tokenizer = tokenizer
        self._lexicon = tokenizer.lexicon
        self._finder = finder
        self._assumed = (finder.yes,) if assume_yes and finder.yes is not None else ()

    def labelled_tokens(self, words: tuple[Word, ...]) -> list[Token]:
        """Tokens that keep every word, with a LABEL for each label that could be an outcome."""
        tokens = self._tokenizer.phrased(words)
        outcomes = rank_outcomes(self._finder.find(words, tokens), tokens)
        best = max(outcomes, key=lambda outcome: outcome.score, default=None)
        for outcome in outcomes:
            start, end = outcome.mention.start, outcome.mention.end
            own = [at for at, token in enumerate(tokens) if token.start < end and start < token.end]
            is_a_subject = tokens[own[0]].is_plural and is_row_noun(tokens[own[0]], self._lexicon)
            if (outcome is best or not outcome.bound) and not is_a_subject:
                label = Token("LABEL", words_of(tokens[own[0] : own[-1] + 1]))
                tokens = [*tokens[: own[0]], label, *tokens[own[-1] + 1 :]]
        return tokens

    def read(self, words: Sequence[Word], most: int = MAX_RULES) -> list[Statement]:
        """One statement, or more from `A if X, and B if Y` and from `A if X, otherwise B`."""
        tokens = self._tokenizer.tokens(words)
        outcomes = rank_outcomes(self._finder.find(words, tokens), tokens)
        if most > 1 and (cut := _cut_between(outcomes, tokens)) is not None:
            resume = cut.start if cut.kind == "OTHERWISE" else cut.end
            first = self.read([word for word in words if word.end <= cut.start], 1)
            others = self.read([word for word in words if word.start >= resume], most - 1)
            if all(s.labels and (s.otherwise or s.before or s.after) for s in (*first, *others)):
                setting = _setting(first[0].before)
                later = " ".join(word.text for word in words if word.start >= cut.start)
                instead = cut.kind == "UNLESS" or bool(_INSTEAD.search(later))
                overrides = instead or bool(_BUT.search(later))
                first[0] = replace(first[0], followed=others[0].otherwise)
                others[0] = replace(others[0], overrides=overrides, instead=instead)
                others = [_in_the_same_unit(other, first[0]) for other in others]
                return first + [
                    replace(
                        s,
                        before=setting + _with_column(s.before, first[0]),
                        after=_with_column(s.after, first[0]),
                    )
                    for s in others
                ]
        if not outcomes:
            return [self._unlabelled(tokens)]
        return [self._at(max(outcomes, key=lambda outcome: outcome.score).mention, words)]

    def guideline(self, words: Sequence[Word]) -> Statement | None:
        """The statement of a sentence whose condition is free prose, and may use a label's words.

        Only a label at either end of the sentence is its outcome.
        """
        tokens = self._tokenizer.tokens(words)
        mentions = [o.mention for o in rank_outcomes(self._finder.find(words, tokens), tokens)]
        if not mentions:
            return None
        last, first = (self._at(mentions[at], words, is_prose=True) for at in (-1, 0))
        led = not first.before and kind_at(first.after, 0) in ("IF", "COLON")
        if led or (last.after and not first.before):
            return first
        if last.before and last.after and last.after[0].text in ("because", "since", "as"):
            return replace(last, after=[])
        return last if kind_at(last.after, 0) in ("END", "IF", "UNLESS") else None

    def _at(self, mention: Mention, words: Sequence[Word], *, is_prose: bool = False) -> Statement:
        left = self._tokenizer.tokens([word for word in words if word.end <= mention.start])
        right = self._tokenizer.tokens([word for word in words if word.start >= mention.end])
        statement = self._around(mention, left, right, is_prose=is_prose)
        if not mention.misspelt:
            return statement
        written = " ".join(w.raw for w in words if mention.start <= w.start < mention.end)
        meant = self._finder.names[mention.labels[0]]
        return replace(statement, notes=(f"takes '{written}' to mean '{meant}'.",))

    def _unlabelled(self, tokens: list[Token]) -> Statement:
        """With no label named, the outcome is the last verb phrase that is not about a column."""
        conditions = [at for at, t in enumerate(tokens) if at and t.kind in ("IF", "UNLESS")]
        for at in range(min(conditions, default=len(tokens)) - 1, 0, -1):
            if tokens[at].kind in (*GROUNDED, "COMMA", "THEN"):
                break
            if tokens[at].kind in ("WORD", "TARGET") and (start := verb_group(tokens[:at])) < at:
                # In `the fee is waived` the verb phrase is all the condition there is.
                subject = [t.kind for t in tokens[:start] if t.kind not in ("FILLER", "TARGET")]
                hedged = any(token.kind in ("QUANTIFIER", "CUE") for token in tokens)
                if len(subject) < 2 and not hedged and not conditions:
                    break
                mention = Mention(self._assumed, tokens[at].start, tokens[at].end, 0)
                statement = self._around(
                    mention, tokens[: at + is_negation(tokens[at])], tokens[at + 1 :]
                )
                outcome = [*statement.outcome, tokens[at]]
                return replace(statement, assumed=bool(self._assumed), outcome=outcome)
        quantifiers, before = take_opening(_trimmed(tokens))
        return Statement(quantifier=strongest(quantifiers), before=before)

    def _around(
        self, mention: Mention, left: list[Token], right: list[Token], *, is_prose: bool = False
    ) -> Statement:
        asides: list[list[Token]] = []
        if self._lexicon.prose:
            left, right = (_with_inner_clauses(side, is_prose=is_prose) for side in (left, right))
        if not self._lexicon.is_strict:
            left, right = _without_comment(left[::-1])[::-1], _without_comment(right)
        left = with_shares(left, is_text=self._lexicon.is_text)
        right = with_shares(_without_asides(right, asides))
        start = prose_end(left) if is_prose else outcome_start(left)
        if [token.text for token in left[start : start + 1]] == ["in total"]:
            start += self._lexicon.is_strict  # it may say which column the test before it is of
        opening, before = take_opening(_trimmed(_without_asides(left[:start], asides)))
        end = outcome_end(right, opens_sentence=not before)
        outcome, after = left[start:] + right[:end], _trimmed(right[end:])
        if length := _order_not_to(before):
            outcome, before = before[:length] + outcome, before[length:]
        if not any(t.kind in (*GROUNDED, "GRADE") and not t.partial for t in before):
            outcome += (moved := self._main_verb_words(after, is_hedged=bool(opening)))
            after = [token for token in after if token not in moved]
        if after and after[0].text == "as" and any(" as " in token.text for token in outcome):
            asides, after = [*asides, after], []  # `twice as likely to leave as the others`
        if after and after[-1].kind == "QUANTIFIER" and not after[-1].values:
            outcome, after = [*outcome, after[-1]], after[:-1]
        # `Low attrition` and `the chance of approval is low` deny their label.
        graded = any(
            token.kind == "GRADE" and token.grade.sign < 0 and not token.grade.measure
            for token in (outcome if self._finder.yes is not None else right[:end])
        )
        negated = (mention.negated + graded + sum(map(is_negation, outcome))) % 2 == 1
        quantifier = strongest([t.quantifier for t in outcome if t.kind == "QUANTIFIER"] + opening)
        only = [t.text for t in left[:1]] == ["only"] or any(
            one.text == "only" and two.kind == "IF" for one, two in pairwise(right)
        )
        # After a test, `everyone else` is a group with a test of its own.
        tests = (t.start for t in (*before, *after) if t.kind in GROUNDED and not t.partial)
        limit = min(tests, default=math.inf)
        rest = [t for t in (*before, *outcome, *after) if t.kind == "OTHERWISE"]
        rest = [t for t in rest if t.start < limit or t in outcome]
        otherwise = bool(rest)
        before, after = (_trimmed([t for t in part if t not in rest]) for part in (before, after))
        return Statement(
            mention.labels,
            negated,
            quantifier,
            before,
            after,
            otherwise,
            only,
            outcome=sorted(outcome, key=lambda token: token.start),
            place=mention.start,
            label_words=self._finder.words_of(mention.labels),
            graded=graded,
            asides=asides,
        )

    def _main_verb_words(self, after: Sequence[Token], *, is_hedged: bool) -> list[Token]:
        """What belongs to the outcome in `Approved loans usually have...`, where the label leads.

        Among many labels, `Maize does not grow in frost` says what frost rules out. It does not
        say that every field without frost is maize.
        """
        ends = (
            at
            for at, t in enumerate(after)
            if t.kind in (*GROUNDED, *OPENERS, "GRADE") and not t.partial
        )
        verb = after[: next(ends, len(after))]
        is_single = not any(token.kind in ("AND", "NOR", "COMMA") for token in after)
        rules_out = len(self._finder.names) > 2 and is_single
        return [
            token
            for at, token in enumerate(verb)
            if (
                token.kind == "QUANTIFIER"
                and not token.values
                and not (is_hedged and token.meaning == "never")
            )
            or (rules_out and token.text == "not" and at and verb[at - 1].kind == "BE")
        ]


def _order_not_to(before: Sequence[Token]) -> int:
    """The length of `do not send` in `do not send vans to review`, which denies the label."""
    denial = next((at for at, token in enumerate(before) if token.kind not in ("BE", "FILLER")), 0)
    is_denied = denial > 0 or [token.text for token in before[:1]] == ["dont"]
    is_denied = (
        is_denied and before[denial].kind == "NOT" and before[denial].text not in ("no", "non")
    )
    is_an_order = any(
        stem(t.text) in ORDERS or t.kind == "CUE" for t in before[denial + 1 : denial + 2]
    )
    return denial + 2 if is_denied and is_an_order else 0


def _in_the_same_unit(later: Statement, earlier: Statement) -> Statement:
    """`Under 1 year is new, and 1 to 3 is settled`: the unit goes without saying too."""
    units = {t.amount.unit for t in (*earlier.before, *earlier.after) if t.kind == "AMOUNT"}
    tokens = [*later.before, *later.after]
    has_its_own = any(t.kind == "COLUMN" or (t.kind == "AMOUNT" and t.amount.unit) for t in tokens)
    if len(units) != 1 or has_its_own:
        return later
    [unit] = units
    before, after = (
        [
            replace(t, meaning=replace(t.amount, unit=unit)) if t.kind == "AMOUNT" else t
            for t in side
        ]
        for side in (later.before, later.after)
    )
    return replace(later, before=before, after=after)


def _cut_between(outcomes: Sequence[Outcome], tokens: Sequence[Token]) -> Token | None:
    """The token that parts a sentence's first rule from its second."""
    free = [outcome.mention for outcome in outcomes if not outcome.bound and outcome.score > _CLEAR]
    for second in free[1:]:
        gap = [
            token for token in tokens if free[0].end <= token.start and token.end <= second.start
        ]
        label_first = not any(
            t.kind in GROUNDED and not t.partial for t in tokens if t.end <= free[0].start
        )
        kinds = ["OTHERWISE", "STOP", "WHILE", "AND", "COMMA"]
        if any(token.text in ("which", "who", "in which case") for token in gap[-5:]):
            kinds.insert(2, "UNLESS")  # `except vans, which are held`
        for kind in kinds:
            if found := [token for token in gap if token.kind == kind]:
                return found[-1] if label_first else found[0]
    return None


def _with_column(tokens: list[Token], earlier: Statement) -> list[Token]:
    """`Scores above 700 pass, while those below 500 fail`: the column goes without saying."""
    columns = [token for token in (*earlier.before, *earlier.after) if token.kind == "COLUMN"]
    test = next((at for at, t in enumerate(tokens) if t.kind in ("CMP", "BETWEEN", "AMOUNT")), None)
    if test is None or not columns or any(token.kind in ("COLUMN", "WORD") for token in tokens):
        return tokens
    return [*tokens[:test], replace(columns[-1], words=tokens[test].words[:1]), *tokens[test:]]


def _setting(before: list[Token]) -> list[Token]:
    """An opening such as `Among students,` holds for every rule in its sentence."""
    comma = next((at for at, token in enumerate(before) if token.kind == "COMMA"), None)
    if comma is None or before[0].text not in ("for", "among", "amongst", "in", "of"):
        return []
    return before[: comma + 1]


def _without_comment(tokens: list[Token]) -> list[Token]:
    """Drops another sentence, if it names nothing in the table: `They can afford it.`"""
    stop = next((at for at, token in enumerate(tokens) if token.text == "."), len(tokens))
    ends_a_sentence = (
        stop < len(tokens) - 1 and abs(tokens[stop + 1].start - tokens[stop].start) > 1
    )
    telling = {*GROUNDED, "CMP", "OTHERWISE"} - {"AMOUNT"}  # `Seen in 6 of 6 rows.`
    is_comment = not any(t.kind in telling and not t.partial for t in tokens[stop:])
    return tokens[:stop] if ends_a_sentence and is_comment else tokens


def _with_inner_clauses(tokens: list[Token], *, is_prose: bool) -> list[Token]:
    """`whether` opens no aside in `asks whether it is free`, nor `although` or `than` in prose."""

    def is_inner(at: int, token: Token) -> bool:
        if is_prose and token.kind in ("DESPITE", "THAN"):
            return kind_at(tokens, at - 1) not in ("END", "COMMA", "LPAR", "STOP", "QUANTIFIER")
        if is_prose and token.text == "with":
            return kind_at(tokens, at + 1) == "BE"
        return token.text == "whether" and kind_at(tokens, at - 1) == "WORD"

    return [Token("WORD", t.words) if is_inner(at, t) else t for at, t in enumerate(tokens)]


def _without_asides(tokens: list[Token], asides: list[list[Token]]) -> list[Token]:
    """Moves `than the others` and `even if it rains` to `asides`."""
    kept: list[Token] = []
    ends: tuple[str, ...] = ()
    for at, token in enumerate(tokens):
        if token.kind in ends and tokens[at - 1].kind not in ("THAN", "DESPITE"):
            ends = ()
        operand = next_kind(tokens, at + 1) in (*QUANTITIES, "STAT", "COLUMN")
        compares = operand and any(t.kind == "COLUMN" for t in kept)
        if not ends and token.kind == "THAN" and not compares:
            if kind_at(tokens, at - 1) == "GRADE" and _is_a_yardstick(tokens[at + 1 : at + 4]):
                token = replace(token, kind="HEDGE")
            else:
                ends = ("COMMA", "STOP", "THEN", "IF")
                asides.append([])
        elif not ends and token.kind == "DESPITE":
            ends = ("COMMA", "STOP")
            asides.append([])
        (asides[-1] if ends else kept).append(token)
    return kept


def _is_a_yardstick(tokens: Sequence[Token]) -> bool:
    """`longer than the notice period` has a threshold, unlike `longer than the others`."""
    nouns = list(takewhile(lambda token: token.kind in ("FILLER", "WORD"), tokens))
    words = [token for token in nouns if token.kind == "WORD"]
    others = any(t.is_plural or t.text in ("other", "rest", "usual", "normal") for t in words)
    return bool(words) and nouns[0].kind == "FILLER" and not others


def _trimmed(tokens: list[Token]) -> list[Token]:
    first, last = 0, len(tokens)
    while first < last and tokens[first].kind in (*_LOOSE, "AND"):
        first += 1
    while first < last and (
        tokens[last - 1].kind in (*_LOOSE, "IF", "WITH") or tokens[last - 1].text in _TRAILING
    ):
        last -= 1
    return tokens[first:last]
