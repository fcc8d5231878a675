"""Finding each fact's column, also where the sentence leaves it to be understood."""

from collections.abc import Iterable, Sequence

from tellwhy.explanations.conditions import Compare, Condition, leaves
from tellwhy.explanations.facts import Fact
from tellwhy.explanations.items import Item
from tellwhy.explanations.leftovers import is_plural, names_a_column, unknown_words
from tellwhy.explanations.meanings import comparison_of, meaning
from tellwhy.explanations.thesaurus import MEASURE_OF_DIMENSION, MEASURES
from tellwhy.explanations.thresholds import is_calendar, is_plausible, is_rank
from tellwhy.explanations.tokens import Lexicon, Token
from tellwhy.explanations.units import UNITS
from tellwhy.explanations.wordlists import PEOPLE, THINGS
from tellwhy.explanations.words import stem

_BY_PREPOSITION = {"from": {"from", "origin", "source", "src"}, "to": {"to", "destination", "dest"}}
_MONEY = {"amount", "amt", "price", "cost", "value", "total", "income", "salary", "balance", "fee"}


class Grounder:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._columns = lexicon.columns

    def fits(self, fact: Fact) -> bool:
        assert fact.column is not None
        return any(self._meaning(fact, name) for name in fact.column.columns)

    def ground(self, items: Sequence[Item], about_people: bool) -> None:
        """Sets the column and the condition of every item that has a fact and can be understood."""
        for item in items:
            if item.fact and item.fact.column:
                self._choose(item, item.fact, item.fact.column)
        for at, item in enumerate(items):
            if item.fact and not item.fact.column:
                self._understand_column(item, item.fact, items[:at], items[at + 1 :], about_people)
        for at, item in reversed(list(enumerate(items))):
            if item.fact and item.fact.shape == "bare" and not item.dropped:
                self._understand_test(item, item.fact, items[:at], items[at + 1 :])

    def _meaning(self, fact: Fact, name: str) -> Condition | None:
        return meaning(fact, self._columns[name], self._columns)

    def _is_plausible(self, fact: Fact, name: str) -> bool:
        condition = self._meaning(fact, name)
        return condition is not None and all(
            leaf.part or is_plausible(leaf.value, self._columns[name])
            for leaf in leaves(condition)
            if isinstance(leaf, Compare)
        )

    def _take(self, item: Item, fact: Fact, names: Iterable[str]) -> bool:
        """Grounds the item if exactly one of the columns fits, or else exactly one plausibly."""
        fitting = [name for name in dict.fromkeys(names) if self._meaning(fact, name)]
        if len(fitting) > 1:
            fitting = [name for name in fitting if self._is_plausible(fact, name)]
        if len(fitting) == 1:
            item.column, item.condition = fitting[0], self._meaning(fact, fitting[0])
        return len(fitting) == 1

    def _choose(self, item: Item, fact: Fact, mention: Token) -> None:
        names = list(mention.columns)
        if fact.shape == "bare":
            flags = [name for name in names if self._columns[name].is_flag]
            item.column = (
                (flags or names)[0] if len(flags or names) == 1 or mention.meaning else None
            )
            return
        if mention.partial:
            # In `heavy orders` and `orders over 5 kg`, `orders` need not be the column `order value`.
            implied = self._implied(fact)
            if implied and (
                self._take(item, fact, set(names) & set(implied)) or self._take(item, fact, implied)
            ):
                return
            if not any(point.kind == "VALUE" for point in fact.points) and is_plural(mention):
                names = [name for name in names if self._is_plausible(fact, name)]
        if not self._take(item, fact, names) and mention.meaning:  # one name fits the words best
            self._take(item, fact, names[:1] if names[:1] == list(mention.columns[:1]) else [])

    def _understand_column(
        self,
        item: Item,
        fact: Fact,
        earlier: Sequence[Item],
        later: Sequence[Item],
        about_people: bool,
    ) -> None:
        point = (fact.points or fact.test)[0]
        has_noun = names_a_column(item.tokens, opens=item.opens) and point.kind != "VALUE"
        alone = not any(
            other.tokens is item.tokens and other.fact and other.fact.column
            for other in (*earlier, *later)
        )
        implied = self._implied(fact)
        if point.kind == "GRADE" and not point.values and self._qualifies_another(item, point):
            return
        if not (has_noun and alone):
            for neighbour in self._lenders(item, earlier, later):
                name = neighbour.column
                owned = point.kind != "VALUE" or not point.values or name in point.values
                unit_only = (
                    implied
                    and comparison_of(fact)[1] is None
                    and self._columns[name or ""].unit is None
                )
                suits = not implied or name in implied or (unit_only and neighbour in earlier[-1:])
                if name and owned and suits and self._take(item, fact, [name]):
                    item.borrowed = True
                    self._absorb(neighbour, item, is_earlier=neighbour in earlier)
                    return
        if point.kind == "VALUE" or (point.values and point.kind != "AMOUNT" and not has_noun):
            if not self._take(item, fact, point.values) and not self._take(
                item, fact, self._by_preposition(item, point)
            ):
                self._take(
                    item,
                    fact,
                    [n for n, c in self._columns.items() if c.kind == "text" and not point.values],
                )
        elif fact.shape == "text":
            self._take(item, fact, [n for n, c in self._columns.items() if c.kind == "text"])
        elif not has_noun or (comparison_of(fact)[1] and point.kind != "GRADE" and item.opens):
            self._by_implication(item, fact, implied, about_people)

    def _by_implication(
        self, item: Item, fact: Fact, implied: list[str], about_people: bool
    ) -> None:
        amounts = [point.meaning for point in fact.points if point.kind == "AMOUNT"]
        measure = comparison_of(fact)[1]
        ageless = any(
            a.unit not in (None, "year") or a.form in ("ordinal", "clock") or a.value > 120
            for a in amounts
        )
        owned = (
            "WITH" in item.links
            and not item.has_verb
            or any(t.text in ("for", "has", "have") for t in item.tokens)
        )
        owned = owned or any(t.text in ("with", "having") for t in item.link_words)
        is_age = (
            amounts
            and not ageless
            and not measure
            and not owned
            and fact.shape != "equal"
            or any(a.form == "decade" and a.value < 100 for a in amounts)
        )
        if about_people and is_age and self._take(item, fact, self.measuring("age", dates=False)):
            return
        if implied or measure or any(amount.unit for amount in amounts):
            self._take(item, fact, implied)
        elif amounts and fact.shape != "equal":
            numeric = [
                n
                for n, c in self._columns.items()
                if c.kind == "number" and not c.is_flag and "id" not in self._lexicon.names[n].words
            ]
            if len(numeric) == 1 and not about_people and self._is_plausible(fact, numeric[0]):
                self._take(item, fact, numeric)

    def _qualifies_another(self, item: Item, grade: Token) -> bool:
        """`heavy smokers` and `heavy rain` are not about the column `weight`."""
        following = item.tokens[item.tokens.index(grade) + 1 :][:2]
        nouns = [token for token in following if token.kind in ("WORD", "COLUMN")][
            : 2 * bool(following and following[0].kind in ("WORD", "COLUMN"))
        ]
        if not nouns or (
            nouns[0].kind == "COLUMN" and nouns[0].partial and stem(nouns[0].text) in THINGS
        ):
            return False
        return nouns[0].kind == "COLUMN" or (
            bool(unknown_words(nouns)) and not (item.opens and is_plural(nouns[-1]))
        )

    def _lenders(self, item: Item, earlier: Sequence[Item], later: Sequence[Item]) -> list[Item]:
        """The neighbours whose column a test may be about, likeliest first."""
        ahead = []
        for other in later:
            if not other.fact or not other.is_coordinated or other.has_verb:
                break
            if other.fact.column:  # `2 or 3 children`
                ahead = (
                    [other]
                    if other.column and other.fact.test and not other.fact.column_first
                    else []
                )
                break
        behind = [other for other in earlier[-1:] if other.column and other.fact]
        if behind and behind[0].fact and behind[0].fact.shape != "bare":
            refines = behind[0].fact.points[:1] and behind[0].fact.points[0].kind in (
                "GRADE",
                "STAT",
            )
            subject = any(t.kind == "WORD" and is_plural(t) for t in item.tokens[:1])
            behind = behind if (item.is_coordinated and not subject) or refines else []
        # `orders from Spain over $500`, `500 or more in savings`
        apart = [
            other
            for other in (*earlier[::-1], *later)
            if other.column
            and other.fact
            and other.fact.shape == "bare"
            and not self._columns[other.column].is_flag
            and (other.tokens is item.tokens or (other is earlier[0] if earlier else False))
        ]
        return (
            [*behind, *ahead, *apart]
            if behind and behind[0].fact and behind[0].fact.column_first
            else [*ahead, *behind, *apart]
        )

    def _absorb(self, lender: Item, item: Item, *, is_earlier: bool) -> None:
        """`income that is above 5`, `a high income (above 5)`: the second says it all."""
        assert lender.fact is not None and item.fact is not None
        loose = [point.kind in ("GRADE", "STAT") for point in lender.fact.points] == [True]
        sharpens = (
            loose
            and is_earlier
            and not item.is_coordinated
            and item.fact.points[0].kind == "AMOUNT"
            if item.fact.points
            else False
        )
        if (lender.fact.shape == "bare" or sharpens) and not lender.dropped:
            lender.dropped, item.negated = True, item.negated != lender.negated

    def _understand_test(
        self, item: Item, fact: Fact, earlier: Sequence[Item], later: Sequence[Item]
    ) -> None:
        assert fact.column is not None
        others = [other for other in (*earlier, *later) if other.condition and not other.dropped]
        if any(
            o.column in fact.column.columns
            and (o.tokens is item.tokens or not item.negated and not earlier)
            for o in others
        ):
            item.dropped = not item.negated
            return
        is_flag = item.column is not None and self._columns[item.column].is_flag
        owned = item.negated or item.has_verb or bool(earlier)
        generic = fact.column.partial and stem(fact.column.text) in THINGS | PEOPLE
        if (
            (generic or not is_flag)
            and not owned
            and later
            and not later[0].is_coordinated
            or (
                fact.column.partial
                and not is_flag
                and not item.negated
                and not item.has_verb
                and not (later and later[0].is_coordinated)
                and (earlier or later)
            )
        ):
            item.dropped = True  # it only names what the rows are
        elif item.column and not self._share_test(item, fact, earlier, later):
            self._take(item, fact, [item.column])

    def _share_test(
        self, item: Item, fact: Fact, earlier: Sequence[Item], later: Sequence[Item]
    ) -> bool:
        """`income and savings above 5,000`; `high pressure and humidity`."""
        assert item.column is not None
        column = self._columns[item.column]
        ahead = (
            later[0] if later and later[0].is_coordinated and "WITH" not in later[0].links else None
        )
        if ahead and ahead.fact and ahead.fact.test and ahead.fact.column_first and ahead.condition:
            shared = fact.with_test_of(ahead.fact)
            # `children and an income above 5,000` is no such pair.
            countable = self._meaning(fact, item.column) is not None
            paired = (
                ahead.borrowed
                or bool({"BOTH", "EITHER", "NEITHER"} & set(item.links))
                or any(t.text in ("are", "were", "both") for t in ahead.tokens)
            )
            is_verb = any(
                token.kind == "BE" for token in item.tokens[item.tokens.index(fact.tokens[-1]) :]
            )
            similar = self._is_plausible(shared, item.column) and not is_verb and not item.negated
            amounts = any(point.kind == "AMOUNT" for point in shared.points) and not column.is_flag
            if similar and (
                paired
                or not countable
                or (amounts and not item.has_verb)
                or (amounts and column.quantiles[50] > 20)
            ):
                item.fact, item.borrowed, item.negated = shared, True, ahead.fact.negated
                return self._take(item, shared, [item.column])
        behind = (
            earlier[-1]
            if earlier and item.is_coordinated and not item.has_verb and not item.negated
            else None
        )
        if (
            behind
            and behind.fact
            and behind.fact.test
            and not behind.fact.column_first
            and not column.is_flag
        ):
            if behind.fact.test[0].kind in ("GRADE", "MISSING") and item.tokens[0].kind == "COLUMN":
                return self._take(item, fact.with_test_of(behind.fact), [item.column])
        return False

    def measuring(self, measure: str, *, dates: bool = True) -> list[str]:
        """The columns named for a measure. The earlier a word is in its list, the better it names it."""
        ordered = [
            name
            for name, column in self._columns.items()
            if column.is_ordered and not column.is_flag
        ]
        if measure in ("top", "quality"):
            return [name for name in ordered if is_rank(self._columns[name])]
        if measure == "date":
            return [name for name in ordered if is_calendar(self._columns[name])]
        for word in MEASURES.get(measure, []):
            if found := [
                n for n in ordered if stem(word) in map(stem, self._lexicon.names[n].words)
            ]:
                return found
        return self.measuring("date") if measure == "age" and dates else []

    def _implied(self, fact: Fact) -> list[str]:
        """The columns that the test's own wording points to: `older than 5`, `over 5 kg`, `in May`."""
        if not fact.points:
            return []
        point, measure = fact.points[-1], comparison_of(fact)[1]
        if measure and (measure != "quality" or point.kind == "AMOUNT"):
            found = self.measuring(measure)
            if found or point.kind != "AMOUNT":
                return found
        if point.kind in ("DATE", "CALENDAR"):
            return [name for name, column in self._columns.items() if column.kind == "date"]
        if point.kind != "AMOUNT":
            return []
        amount = point.meaning
        if amount.unit is None:
            timed = (
                fact.test[0].text in ("before", "after", "since", "until", "prior to")
                or fact.shape != "compare"
            )
            if amount.form == "clock":
                return [
                    n
                    for n, c in self._columns.items()
                    if c.is_ordered and (c.kind == "date" or "time" in self._lexicon.names[n].words)
                ]
            is_year = timed and 1500 < amount.value < 2200 and point.text[:4].isdigit()
            return self.measuring("top" if amount.form == "ordinal" else "date" if is_year else "")
        dimension = UNITS[amount.unit].dimension
        alike = [
            n for n, c in self._columns.items() if c.unit and UNITS[c.unit].dimension == dimension
        ]
        if same := [name for name in alike if self._columns[name].unit == amount.unit] or alike:
            return same
        if dimension == "money":
            return [
                n
                for n, c in self._columns.items()
                if c.kind == "number" and not c.unit and _MONEY & set(self._lexicon.names[n].words)
            ]
        return self.measuring(MEASURE_OF_DIMENSION.get(dimension, ""))

    def _by_preposition(self, item: Item, value: Token) -> list[str]:
        """`from Spain`, where Spain is both an origin and a destination."""
        before = [
            token.text for token in item.tokens[: item.tokens.index(value)] if token.kind == "PREP"
        ]
        wanted = _BY_PREPOSITION.get(before[-1], set()) if before else set()
        return [name for name in value.values if wanted & set(self._lexicon.names[name].words)]
