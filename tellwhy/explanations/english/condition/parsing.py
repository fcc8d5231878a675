"""A condition's words as a tree: exact where it can be read with confidence, else left vague."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise

from tellwhy.explanations.english.condition.accounting import taken_for_the_rows, unaccounted
from tellwhy.explanations.english.condition.ambiguity import Entry, entries_for
from tellwhy.explanations.english.condition.facts import TERMINALS, find_facts
from tellwhy.explanations.english.condition.grounding import Grounder
from tellwhy.explanations.english.condition.implied import measuring
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.joining import Demand, joined
from tellwhy.explanations.english.condition.literals import with_literals
from tellwhy.explanations.english.condition.passing import (
    is_subject,
    is_worth_a_guess,
    names_a_column,
    unknown_words,
)
from tellwhy.explanations.english.condition.segments import Segment, cut_segments
from tellwhy.explanations.english.condition.taken import notes_on, too_few_rows
from tellwhy.explanations.english.outcome.extent import GROUNDED
from tellwhy.explanations.english.outcome.statements import Statement
from tellwhy.explanations.english.terms.groups import GROUPS
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import QUANTITIES, SEAM, Token, kind_at, quote
from tellwhy.explanations.language.content_words import ATTRIBUTES, names_rows
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.rules.conditions import (
    Absent,
    AllOf,
    Condition,
    Vague,
    all_of,
    columns_of,
    exclusive,
    negation,
)

MAX_SEGMENTS = 200
_PRONOUNS = ("anyone", "anybody", "those", "everyone", "anything", "ones")


@dataclass
class Parsed:
    condition: Condition | None = None
    ignored: list[str] = field(default_factory=list)  # words that were passed over
    stopping: list[str] = field(default_factory=list)  # words that kept a part from being read
    notes: list[str] = field(default_factory=list)
    attempt: Condition | None = None  # its tests, had no word stopped them
    demand: Demand | None = None  # if it says what must be so
    entries: list[Entry] = field(default_factory=list)  # of a glossary, which might settle it

    @property
    def breach(self) -> Condition | None:
        """Where it is not met. `Vans must be insured` is broken only by vans."""
        return self.demand.breach if self.demand else self.condition and negation(self.condition)

    def narrow(self, other: "Parsed", condition: Condition | None) -> None:
        """Adds a condition that was made from `other`."""
        self.condition = all_of(each for each in (self.condition, condition) if each)
        self.ignored += other.ignored
        self.stopping += other.stopping
        self.notes += other.notes
        self.entries += other.entries


def own_words(sentence: str, statement: Statement, lexicon: Lexicon) -> Vague | None:
    """The whole condition as the user wrote it, less its `if`."""
    before, after = statement.before, statement.after
    parts = [quote(sentence, part[kind_at(part, 0) == "IF" :]) for part in (before, after)]
    words = " ".join(parts).strip()
    if before and kind_at(after, 0) == "IF":  # `people` are happy if `they...`
        words = " and ".join(parts) if not is_subject(before) else parts[1]
    return lexicon.vague(words) if words else None


class ConditionParser:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._grounder = Grounder(lexicon)

    def parse(self, sentence: str, statement: Statement) -> Parsed:
        lexicon, parsed = self._lexicon, Parsed()
        tokens = _in_one_row(statement.before, statement.after)
        if statement.before and statement.after:
            tokens = GROUPS.apply(tokens, lexicon)  # a group's limit may stand beyond the label
        segments = with_literals(cut_segments(tokens, lexicon), sentence, lexicon)
        if not tokens or (
            len(segments) <= MAX_SEGMENTS and self._parse(sentence, segments, parsed)
        ):
            return parsed
        whole = own_words(sentence, statement, lexicon)
        return replace(parsed, condition=whole, ignored=[], demand=None)

    def _parse(self, sentence: str, segments: list[Segment], parsed: Parsed) -> bool:
        """Fills in `parsed`. False if no part of the condition can be told from the rest."""
        groups = [self._items(segment, opens=at == 0) for at, segment in enumerate(segments)]
        everything = [item for group in groups for item in group]
        self._grounder.ground(everything)
        items: list[Item] = []
        for group, following in zip(groups, [*segments[1:], None], strict=True):
            later = everything[everything.index(group[-1]) + 1 :]
            stopping = unaccounted(group, items, later, self._lexicon)
            if _is_clear(group, stopping, items):
                parsed.notes += [
                    f"takes '{noun.text}' for any row. If so, add it to the glossary's 'rows'."
                    for noun in taken_for_the_rows(group, items, later, self._lexicon)
                ]
                group[0].dropped |= group[0].fact is None
                items += group
            elif not self._lexicon.is_strict and _says_nothing(group[0], items, following):
                group[0].dropped = True
                parsed.ignored += [token.text for token in unknown_words(group[0].tokens)]
                items += group
            elif not self._lexicon.is_strict and is_worth_a_guess(group, stopping):
                parsed.ignored += _stopping_words(sentence, group, stopping)
                items += [
                    replace(item, dropped=item.dropped or not item.condition) for item in group
                ]
            else:
                parsed.stopping += _stopping_words(sentence, group, stopping)
                parsed.entries += entries_for(group, stopping, sentence, self._lexicon)
                parsed.notes += filter(None, [too_few_rows(group[0].tokens, self._lexicon)])
                items.append(self._inexact(group, sentence, items))
        parsed.notes += [n for item in items for n in notes_on(item, sentence, self._lexicon)]
        if parsed.stopping:
            parsed.attempt = _attempt(everything)
        kept, brackets_after = _without_dropped(items)
        if not kept:  # `Most applications are approved` has no condition
            tokens = [token for segment in segments for token in segment.tokens]
            return not parsed.ignored and not any(
                t.kind in GROUNDED and not t.partial and not names_rows(t.text) for t in tokens
            )
        parsed.condition, parsed.demand = joined(kept, brackets_after, everything)
        return not isinstance(parsed.condition, Vague | None) and not _is_misread(
            parsed.condition, kept, any_column=self._lexicon.is_strict
        )

    def _items(self, segment: Segment, *, opens: bool) -> list[Item]:
        tokens = self._with_measures(segment.tokens)
        core = [token for token in tokens if token.kind in TERMINALS]
        opens = opens and "IF" not in segment.link_kinds
        facts = find_facts(core, self._grounder.fits) or []
        items = [Item(tokens, fact, negated=fact.negated, opens=opens) for fact in facts]
        items = items or [Item(tokens, opens=opens)]
        items[0].links, items[0].link_words = [token.kind for token in segment.links], segment.links
        return items

    def _with_measures(self, tokens: list[Token]) -> list[Token]:
        """In `over 30 years old`, `old` only says which column is meant."""
        for at, token in enumerate(tokens):
            is_measure = token.kind == "GRADE" and token.grade.measure and not token.values
            if not is_measure or kind_at(tokens, at - 1) not in ("AMOUNT", "SUFFIX"):
                continue
            if any(t.kind == "COLUMN" and not t.partial for t in tokens[max(0, at - 5) : at]):
                return tokens[:at] + tokens[at + 1 :]
            if names := measuring(token.grade.measure or "", self._lexicon):
                is_strict, tied = self._lexicon.is_strict, len(names) > 1
                column = Token("COLUMN", token.words, None, tuple(names), {}, is_strict, tied)
                return [*tokens[:at], column, *tokens[at + 1 :]]
        return tokens

    def _inexact(self, group: list[Item], sentence: str, earlier: list[Item]) -> Item:
        first = group[0]
        text = quote(sentence, first.tokens)
        item = Item(first.tokens, links=first.links, link_words=first.link_words)
        if _is_about_an_absent_column(group):
            return replace(item, condition=Absent(text))
        # The model needs a subject: `seem angry` becomes `customers who seem angry`.
        if earlier and earlier[-1].dropped and "WITH" in first.links:
            links = [t.text for t in first.link_words if t.kind == "WITH" and t.meaning is None]
            text = " ".join([quote(sentence, earlier[-1].tokens), *links, text]).strip()
        return replace(item, condition=self._lexicon.vague(text))


def _is_clear(group: list[Item], stopping: list[Token], earlier: list[Item]) -> bool:
    """Whether every test of a segment is understood, and every other word accounted for."""
    if stopping:
        return False
    is_another_sentence = any(token.text == "." for token in group[0].link_words) and any(
        not item.dropped for item in earlier
    )
    return not is_another_sentence and all(
        item.condition or item.dropped or item.fact is None for item in group
    )


def _attempt(items: list[Item]) -> Condition | None:
    """The tests that made sense, for the user to start a `when:` from."""
    tests = [replace(item, dropped=item.dropped or not item.condition) for item in items]
    kept, brackets_after = _without_dropped(tests)
    return joined(kept, brackets_after, tests)[0] if kept else None


def _stopping_words(sentence: str, group: list[Item], stopping: list[Token]) -> list[str]:
    """The words that nothing accounts for, or else the tests that make no sense."""
    unclear = [
        item.fact.tokens for item in group if item.fact and not (item.condition or item.dropped)
    ]
    runs: list[list[Token]] = []
    for token in stopping:
        is_next = runs and sentence[runs[-1][-1].end : token.start].strip(" -") == ""
        runs[len(runs) - bool(is_next) :] = [[*(runs[-1] if is_next else []), token]]
    return [quote(sentence, run) for run in runs or unclear or [group[0].tokens]]


def _in_one_row(before: list[Token], after: list[Token]) -> list[Token]:
    """What stands on either side of the outcome must both hold. An opening `unless` goes last."""
    exception: list[Token] = []
    if kind_at(before, 0) == "UNLESS":
        end = max((at for at, t in enumerate(before) if t.kind == "COMMA"), default=len(before))
        if kind_at(before, end + 1) not in ("AND", "OR"):
            exception, before = before[:end], before[end + 1 :]
    seam = [Token("WITH", after[0].words[:1], SEAM)] if before and after else []
    return [*before, *seam, *after, *exception]


def _says_nothing(item: Item, earlier: list[Item], following: Segment | None) -> bool:
    """Whether a segment without facts is only a subject, or an aside."""
    tokens = item.tokens
    if item.fact or any(token.kind in TERMINALS or token.kind == "HEDGE" for token in tokens):
        return False
    if "STOP" in item.links and any(not other.dropped for other in earlier):
        return True  # a further sentence that names nothing in the table
    words = [token for token in tokens if token.kind == "WORD"]
    if not words:
        return True
    relative = "WITH" in item.links and item.link_words[-1].meaning != SEAM
    is_predicate = relative or any(t.kind == "BE" and t.start < words[-1].start for t in tokens)
    introduces = following is not None and bool(following.link_kinds & {"WITH", "IF", "UNLESS"})
    if not unknown_words(tokens):
        return introduces or not is_predicate
    heads = not earlier or (item.is_coordinated and tokens[-1].is_plural)
    ends = following is None and (
        not earlier or ("COMMA" in item.links and tokens[0].text == "the")
    )
    return ((introduces and heads) or ends) and not is_predicate and is_subject(tokens)


def _is_misread(condition: Condition, items: Sequence[Item], *, any_column: bool) -> bool:
    """Tests that no row could pass together, of any column or of one that had to be guessed."""
    guessed = {
        item.column
        for item in items
        if item.fact
        and (
            item.fact.column.partial
            if item.fact.column
            else not (item.borrowed and item.is_coordinated)
        )
    }
    tests = condition.parts if isinstance(condition, AllOf) else ()
    return any(
        exclusive(one, other) and (any_column or set(columns_of(one)) <= guessed)
        for one, other in combinations(tests, 2)
    )


def _is_about_an_absent_column(group: list[Item]) -> bool:
    tokens = group[0].tokens
    if any(token.kind == "COLUMN" and not token.partial for token in tokens):
        return False
    attribute = any(token.kind == "WORD" and stem(token.text) in ATTRIBUTES for token in tokens)
    for item in group:
        if item.fact and not item.fact.column and not item.condition:
            kinds = {point.kind for point in item.fact.points}
            measured = kinds & set(QUANTITIES) or (attribute and kinds)
            if measured and names_a_column(tokens, opens=item.opens):
                return True
    if any(token.kind in ("COLUMN", "VALUE", "GRADE") for token in tokens):
        return False
    for noun, verb in pairwise(tokens):  # `the colour is red`, `band = c`
        if verb.kind == "CMP" and verb.comparison.operator in ("=", "!="):
            return True
        if verb.text in ("is", "are", "of") and stem(noun.text) in ATTRIBUTES:
            return True
        is_named = verb.text == "is" and verb is tokens[-2] and tokens[-1].words[0].raw.istitle()
        if is_named and unknown_words([noun]):  # `the publisher is Acme`
            return True
    return False


def _starts_another_group(item: Item, first: Item) -> bool:
    """`red cars and cars over 5 m` are two groups of rows, as with `and any van over 5 m`."""
    subject = next((token for token in item.tokens if token.kind != "FILLER"), None)
    if subject is None or not (
        subject.kind == "WORD" or (subject.partial and names_rows(subject.text))
    ):
        return False
    is_repeated = subject.is_plural and any(token.stem == subject.stem for token in first.tokens)
    is_any = any(token.text in ("any", "all", "every") for token in item.tokens[:2])
    return (is_repeated or is_any) and "IF" not in first.links


def _without_dropped(items: Sequence[Item]) -> tuple[list[Item], int]:
    """The items that say something, and how many brackets close after the last.

    Each takes over the connectives of those dropped before it.
    """
    kept: list[Item] = []
    links: list[str] = []
    words: list[Token] = []
    has_setting = kind_at(items[0].tokens, 0) == "PREP" and not any(
        "COUNT" in i.links for i in items
    )  # `For students, A or B`
    for previous, item in zip([None, *items], items, strict=False):
        own = item.links + ["BUT"] * any(token.text in ("but", "yet") for token in item.link_words)
        if has_setting and kept and "COMMA" in own and item.column != kept[-1].column:
            own, has_setting = [*own, "SETTING"], False
        # `those with A and those with B` are two groups of rows.
        if (
            previous
            and previous.dropped
            and previous.tokens
            and {"AND", "OR"} & set(previous.links)
        ):
            noun = previous.tokens[-1]
            if (
                "WITH" in own
                and "IF" not in items[0].links
                and (noun.is_plural or noun.text in _PRONOUNS)
            ):
                own = [*own, "CASE"]
        if kept and "AND" in own and _starts_another_group(item, items[0]):
            own = [*own, "CASE"]
        links += own
        words += item.link_words
        if not item.dropped:
            kept.append(replace(item, links=links, link_words=words))
            links, words = [], []
    return kept, links.count("RPAR")
