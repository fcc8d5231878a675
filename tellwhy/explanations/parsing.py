"""A condition's words as a tree: exact where it can be read with confidence, else left vague."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tellwhy.explanations.conditions import Absent, Condition, Vague, leaves
from tellwhy.explanations.facts import TERMINALS, find_facts
from tellwhy.explanations.grounding import Grounder
from tellwhy.explanations.items import Item
from tellwhy.explanations.leftovers import (
    is_plural,
    is_subject,
    judge,
    names_a_column,
    unknown_words,
)
from tellwhy.explanations.literals import with_literals
from tellwhy.explanations.logic import join_items
from tellwhy.explanations.phrasing import QUANTITIES
from tellwhy.explanations.segments import Segment, cut_segments
from tellwhy.explanations.statements import GROUNDED, Statement
from tellwhy.explanations.tokens import Lexicon, Token, columns_mentioned
from tellwhy.explanations.wordlists import ATTRIBUTES, PEOPLE
from tellwhy.explanations.words import stem

MAX_SEGMENTS = 60
_ANYONE = ("anyone", "anybody", "someone", "those", "they", "he", "she", "everyone", "who")


@dataclass
class Parsed:
    condition: Condition | None = None
    ignored: list[str] = field(default_factory=list)  # words that were passed over


def own_words(sentence: str, statement: Statement) -> Vague | None:
    """The whole condition as the user wrote it, less its `if`."""

    def quote(tokens: Sequence[Token]) -> str:
        return _quote(sentence, tokens[1:] if tokens and tokens[0].kind == "IF" else tokens)

    before, after = statement.before, statement.after
    words = f"{quote(before)} {quote(after)}".strip()
    if before and after and after[0].kind == "IF":  # `people` are happy if `they...`
        named = any(token.kind in GROUNDED for token in before)
        words = f"{quote(before)} and {quote(after)}" if named else quote(after)
    return Vague(words, columns_mentioned(before + after)) if words else None


def _quote(sentence: str, tokens: Sequence[Token]) -> str:
    return sentence[tokens[0].start : tokens[-1].end] if tokens else ""


class ConditionParser:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._grounder = Grounder(lexicon)

    def parse(self, sentence: str, statement: Statement) -> Parsed:
        before, after = statement.before, statement.after
        # What stands on either side of the outcome must both hold.
        seam = [Token("WITH", after[0].words[:1], "seam")] if before and after else []
        tokens = [*before, *seam, *after]
        segments = with_literals(cut_segments(tokens, self._lexicon), sentence, self._lexicon)
        whole = own_words(sentence, statement)
        if len(segments) > MAX_SEGMENTS or not tokens:
            return Parsed(whole)
        groups = [self._items(segment, opens=at == 0) for at, segment in enumerate(segments)]
        about_people = any(stem(t.text) in PEOPLE or t.text in _ANYONE for t in tokens[:6])
        self._grounder.ground([item for group in groups for item in group], about_people)
        parsed = Parsed()
        items: list[Item] = []
        for at, group in enumerate(groups):
            following = segments[at + 1].link_kinds if at + 1 < len(segments) else None
            items += self._checked(group, sentence, items, following, parsed)
        kept, links = _without_dropped(items)
        if not kept:  # `Most applications are approved` has no condition
            return Parsed(whole if unknown_words(tokens) and not statement.otherwise else None)
        parsed.condition = join_items(kept, links.count("RPAR")) or whole
        found = list(leaves(parsed.condition)) if parsed.condition else []
        if (
            len(found) == 1
            and isinstance(found[0], Vague)
            and "UNLESS" not in kept[0].links
            and not kept[0].negated
        ):
            return Parsed(whole)
        return parsed

    def _items(self, segment: Segment, *, opens: bool) -> list[Item]:
        links = [token.kind for token in segment.links]
        tokens = self._with_measures(segment.tokens)
        core = [token for token in tokens if token.kind in TERMINALS]
        facts = find_facts(core, self._grounder.fits) or []
        opens = opens and "IF" not in links
        items = [Item([], tokens, fact, negated=fact.negated, opens=opens) for fact in facts]
        items = items or [Item([], tokens, opens=opens)]
        items[0].links, items[0].link_words = links, segment.links
        return items

    def _with_measures(self, tokens: list[Token]) -> list[Token]:
        """In `over 30 years old`, `old` only says which column is meant."""
        for at, token in enumerate(tokens):
            measured = (
                token.kind == "GRADE" and token.meaning.measure and token.meaning.degree == "plain"
            )
            if measured and at and tokens[at - 1].kind in ("AMOUNT", "SUFFIX") and not token.values:
                if any(
                    earlier.kind == "COLUMN" and not earlier.partial
                    for earlier in tokens[max(0, at - 5) : at]
                ):
                    return tokens[:at] + tokens[at + 1 :]
                if names := self._grounder.measuring(token.meaning.measure, dates=False):
                    return [
                        *tokens[:at],
                        Token("COLUMN", token.words, columns=tuple(names)),
                        *tokens[at + 1 :],
                    ]
        return tokens

    def _checked(
        self,
        group: list[Item],
        sentence: str,
        earlier: list[Item],
        following: set[str] | None,
        parsed: Parsed,
    ) -> list[Item]:
        """A segment's items if they account for it safely, or else one item that is not exact."""
        first, tokens = group[0], group[0].tokens
        if first.fact is None and self._says_nothing(first, earlier, following):
            parsed.ignored += [token.text for token in unknown_words(tokens)]
            first.dropped = True
            return group
        if all(item.condition or item.dropped for item in group):
            facts = [item.fact for item in group if item.fact]
            columns = [name for item in group if item.column for name in [item.column]]
            left = judge(tokens, facts, columns, self._lexicon)
            if not left.spoil:
                parsed.ignored += [token.text for token in left.ignored]
                return group + [
                    Item([], c, condition=Vague(_quote(sentence, c))) for c in left.clauses
                ]
        text = _quote(sentence, tokens)
        lender = next((item for item in reversed(earlier) if item.column), None)
        columns = list(columns_mentioned(tokens))
        if self._is_about_an_absent_column(group):
            return [Item(first.links, tokens, condition=Absent(text))]
        if (
            lender
            and lender.column
            and lender.fact
            and lender.fact.shape == "bare"
            and lender.dropped
        ):
            columns.append(lender.column)
        if (
            earlier
            and earlier[0].dropped
            and earlier[0].opens
            and "WITH" in first.links
            and tokens[0].kind != "NOT"
        ):
            link = " ".join(t.text for t in first.link_words if t.kind == "WITH" and not t.meaning)
            text = " ".join(f"{_quote(sentence, earlier[0].tokens)} {link} {text}".split())
        item = Item(first.links, tokens, condition=Vague(text, tuple(dict.fromkeys(columns))))
        return [item]

    def _says_nothing(self, item: Item, earlier: list[Item], following: set[str] | None) -> bool:
        """Whether a segment without facts is only a subject, or an aside."""
        tokens = item.tokens
        if any(token.kind in TERMINALS or token.kind == "HEDGE" for token in tokens):
            return False
        if "STOP" in item.links and any(not other.dropped for other in earlier):
            return True  # a further sentence that names nothing in the table
        nouns = [token for token in tokens if token.kind != "BE"]
        if not unknown_words(tokens) and not any(
            t.kind == "BE"
            for t in tokens[:-1]
            if t is not tokens[-1] and nouns[-1:] and nouns[-1].kind == "WORD"
        ):
            return not any(stem(t.text) in ATTRIBUTES for t in tokens) or not item.has_verb
        heads = not earlier or (item.is_coordinated and not item.has_verb and is_plural(tokens[-1]))
        introduces = following is not None and bool(following & {"WITH", "IF", "UNLESS"}) and heads
        ends = following is None and "COMMA" in item.links and tokens[0].text in ("the", "a", "an")
        return (introduces or ends or (not earlier and following is None)) and is_subject(tokens)

    def _is_about_an_absent_column(self, group: list[Item]) -> bool:
        tokens = group[0].tokens
        for item in group:
            if item.fact and not item.fact.column and not item.condition and item.fact.points:
                kinds = {point.kind for point in item.fact.points}
                measured = (
                    kinds & set(QUANTITIES) and item.fact.shape != "equal" or kinds == {"AMOUNT"}
                )
                attribute = any(stem(t.text) in ATTRIBUTES for t in tokens if t.kind == "WORD")
                named = names_a_column(tokens, opens=item.opens)
                has_column = any(t.kind == "COLUMN" and not t.partial for t in tokens)
                if named and not has_column and (measured or attribute):
                    return True
        if any(token.kind in ("COLUMN", "VALUE", "GRADE") for token in tokens):
            return False
        # `the colour is red`, `risk_band = c`
        verb = next(
            (at for at, t in enumerate(tokens) if t.kind == "CMP" or t.text in ("is", "are", "of")),
            0,
        )
        return verb > 0 and (
            stem(tokens[verb - 1].text) in ATTRIBUTES
            or (tokens[verb].kind == "CMP" and tokens[verb].meaning[0] in ("=", "!="))
        )


def _without_dropped(items: Sequence[Item]) -> tuple[list[Item], list[str]]:
    """The items that say something, each with the connectives of those dropped before it."""
    kept: list[Item] = []
    links: list[str] = []
    has_if = any("IF" in item.links for item in items[:1])
    for at, item in enumerate(items):
        own = list(item.links)
        if any(token.text in ("but", "yet") for token in item.link_words):
            own.append("BUT")
        opening = items[0].tokens[:1]
        if (
            "COMMA" in own
            and len(kept) > 0
            and opening
            and opening[0].text in ("for", "among", "amongst")
            and not any("COMMA" in i.links for i in items[:at])
            and not (item.borrowed or item.column == kept[-1].column)
        ):
            own.append("SETTING")
        # `those with A and those with B` are two groups of rows.
        repeats = (
            at > 0
            and items[at - 1].dropped
            and items[at - 1].fact is None
            and any(is_plural(t) or t.text in _ANYONE for t in items[at - 1].tokens[-1:])
        )
        if repeats and kept and "WITH" in own and {"AND", "OR"} & set(links) and not has_if:
            own.append("CASE")
        links += own
        if not item.dropped:
            kept.append(replace(item, links=links))
            links = []
    return kept, links
