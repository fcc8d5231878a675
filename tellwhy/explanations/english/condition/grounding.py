"""Finding each fact's column, also where the sentence leaves it to be understood."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from tellwhy.explanations.english.condition.evidence import has_evidence
from tellwhy.explanations.english.condition.facts import Fact
from tellwhy.explanations.english.condition.implied import (
    by_preposition,
    implied_columns,
    measuring,
)
from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.condition.meanings import comparison_of, meaning
from tellwhy.explanations.english.condition.passing import names_a_column, unknown_words
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token
from tellwhy.explanations.language.content_words import PEOPLE, PERIODS, ROW_NOUNS, names_rows
from tellwhy.explanations.language.function_words import STRUCTURAL
from tellwhy.explanations.language.units import UNITS
from tellwhy.explanations.language.words import stem
from tellwhy.explanations.rules.conditions import (
    Compare,
    Condition,
    IsMissing,
    all_of,
    leaves,
    negation,
)
from tellwhy.explanations.rules.thresholds import is_plausible

_HAVING = ("with", "has", "have", "had", "having", "for")
_OLDEST = 120


class Grounder:
    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._columns = lexicon.columns
        self._items: Sequence[Item] = ()
        self._tested: list[Token] = []  # the tokens of the condition's tests

    def fits(self, fact: Fact) -> bool:
        if fact.column is None:
            return True
        return any(self._meaning(fact, name) for name in fact.column.columns)

    def ground(self, items: Sequence[Item]) -> None:
        """Sets the column and the condition of every item whose fact can be understood."""
        self._items = items
        self._tested = [t for i in items if i.fact and not i.is_bare for t in i.fact.tokens]
        for at, item in enumerate(items):
            if item.fact and item.fact.column:
                self._choose(item, item.fact, item.fact.column, items[:at], items[at + 1 :])
        for at, item in enumerate(items):
            if item.fact and not item.fact.column:
                self._understand_column(item, item.fact, items[:at], items[at + 1 :])
        for at, item in reversed(list(enumerate(items))):
            if item.fact and item.fact.column and item.is_bare and not item.dropped:
                self._understand_test(
                    item, item.fact, item.fact.column, items[:at], items[at + 1 :]
                )

    def _meaning(self, fact: Fact, name: str) -> Condition | None:
        found = meaning(fact, self._columns[name], self._columns)
        return found and self._columns.spelt_out(found)

    def _is_plausible(self, fact: Fact, name: str) -> bool:
        condition = self._meaning(fact, name)
        return condition is not None and all(
            leaf.part or is_plausible(leaf.value, self._columns[name])
            for leaf in leaves(condition)
            if isinstance(leaf, Compare)
        )

    def _take(self, item: Item, fact: Fact, names: Iterable[str]) -> bool:
        """Grounds the item if exactly one of the columns fits, or the sentence says which.

        Only a guess goes by the size of their cells, as another sample would give another column.
        """
        fitting = [name for name in dict.fromkeys(names) if self._meaning(fact, name)]
        if any(point.kind == "AMOUNT" and point.amount.unit == "%" for point in fact.points):
            fitting = [name for name in fitting if self._columns[name].unit == "%"] or fitting
        if len(fitting) > 1 and self._lexicon.is_strict:
            fitting = self._told_apart(fitting, item)
            item.rivals = {name: it for name in fitting if (it := self._meaning(fact, name))}
        elif len(fitting) > 1:
            fitting = [name for name in fitting if self._is_plausible(fact, name)]
        if len(fitting) != 1 or not (condition := self._meaning(fact, name := fitting[0])):
            return False
        lexicon = self._lexicon
        if lexicon.is_strict and not has_evidence(name, fact, item, self._items, lexicon):
            item.rivals = {name: condition}
            return False
        item.column, item.condition = name, condition
        return True

    def _told_apart(self, names: list[str], item: Item) -> list[str]:
        """Those with a word of their own beside the test: `$80 a month`, `costs 50 in total`."""
        tested = {
            id(token) for token in self._tested if item.fact and token not in item.fact.tokens
        }
        spoken = {_base(w.text) for t in item.tokens if id(t) not in tested for w in t.words}
        own = {
            name: {_base(word) for word in self._lexicon.words_in(name) if word not in STRUCTURAL}
            for name in names
        }
        counts = Counter(word for words in own.values() for word in words)
        told = [name for name in names if any(counts[word] == 1 for word in own[name] & spoken)]
        return told or names

    def _choose(
        self, item: Item, fact: Fact, mention: Token, earlier: Sequence[Item], later: Sequence[Item]
    ) -> None:
        """Among the columns that a mention could name."""
        names = list(mention.columns)
        best = [] if mention.tied else names[:1]
        if item.is_bare:
            flags = [name for name in names if self._columns[name].is_flag]
            # `the experiment` does not pick one of three yes/no columns about experiments.
            sure = best if len(flags) < 2 or not mention.partial else []
            item.column = flags[0] if len(flags) == 1 else next(iter(sure), None)
            had = {name: it for name in names if (it := self._meaning(fact, name))}
            if self._lexicon.is_strict and mention.partial and mention.tied and len(had) > 1:
                item.column, item.rivals = None, had
            return
        # `light roasts` are a value of `roast level`, and not a low `roasted weight`.
        valued = (name for point in fact.points if point.kind == "GRADE" for name in point.values)
        holders = [n for n in valued if mention.stem in map(stem, self._lexicon.words_in(n))]
        if self._lexicon.is_strict and mention.is_plural and self._take(item, fact, holders):
            return
        # In `a score of 50 in maths`, the rest of the name says which score.
        rest = [
            other.fact.column.columns
            for other in (*earlier, *later)
            if other.tokens is item.tokens and other.is_bare and other.fact and other.fact.column
        ]
        completed = [name for name in names if (name,) in rest]
        if mention.partial and self._take(item, fact, completed):
            return
        dated = set(implied_columns(fact, self._lexicon)) & set(measuring("date", self._lexicon))
        plausible = any(self._is_plausible(fact, name) for name in names)
        if dated and mention.text.endswith("ed") and not plausible:  # `played in the 1990s`
            item.fact = replace(fact, column=None)
            return
        # In `heavy orders` and `orders of 1 or 2 items`, `orders` is not the column `order value`.
        if mention.partial and (mention.is_plural or names_rows(mention.text)):
            implied = implied_columns(fact, self._lexicon)
            counted = not implied and fact.shape == "equal" and _listed_up_to_a_column(later)
            if counted or (implied and not set(names) & set(implied)):
                item.fact = replace(fact, column=None)
                return
            if len(names) == 1 or not self._lexicon.is_strict:
                names = [n for n in names if n in implied or self._is_plausible(fact, n)]
            best = [name for name in best if name in names]
        if not self._take(item, fact, names):
            self._take(item, fact, best)

    def _understand_column(
        self, item: Item, fact: Fact, earlier: Sequence[Item], later: Sequence[Item]
    ) -> None:
        point = (fact.points or fact.test)[0]
        if fact.shape == "text":
            point = replace(point, values={})
        implied = implied_columns(fact, self._lexicon)
        if point.kind == "GRADE" and not point.values and _qualifies_another(item, point):
            return
        # The period of `$80 per month` is accounted for once the column is known.
        rates = [
            one for one, two in pairwise(item.tokens) if one.text == "per" and two.text in PERIODS
        ]
        others = [t for t in item.tokens if t not in rates or not self._lexicon.is_strict]
        has_noun = point.kind not in ("VALUE", "LIST") and names_a_column(others, opens=item.opens)
        for lender in self._lenders(item, earlier, later):
            if has_noun and lender.tokens is not item.tokens:
                continue
            if self._can_lend(lender, fact, implied) and self._take(
                item, fact, [lender.column or ""]
            ):
                item.borrowed = True
                _absorb(lender, item)
                return
        if point.values and (
            point.kind in ("VALUE", "LIST") or (point.kind != "AMOUNT" and not has_noun)
        ):
            leading = item.words_before()
            if self._lexicon.is_strict:  # `not from Spain` starts before its preposition
                leading = [t for t in (*item.link_words, *item.tokens) if t.start < point.start]
            before = [t.words[-1].text for t in leading if t.kind != "FILLER"]
            pointed = by_preposition(before[-1] if before else "", self._lexicon)
            names = [name for name in point.values if name in pointed]
            if not self._take(item, fact, point.values):
                self._take(item, fact, names)
        elif point.kind in ("VALUE", "LIST"):
            self._take(item, fact, self._lexicon.prose or self._searched(fact))
        elif point.kind == "GRADE" or not has_noun or (comparison_of(fact)[1] and item.opens):
            self._by_implication(item, fact, implied)

    def _searched(self, fact: Fact) -> tuple[str, ...]:
        return self._lexicon.written if fact.shape == "text" else ()

    def _can_lend(self, lender: Item, fact: Fact, implied: list[str]) -> bool:
        point, name = (fact.points or fact.test)[0], lender.column
        if name is None or (point.kind == "VALUE" and point.values and name not in point.values):
            return False
        if self._lexicon.is_strict and lender.fact and _differ_in_unit(lender.fact, fact):
            return False
        # A unit points elsewhere only if this column is known to be in another.
        by_unit = comparison_of(fact)[1] is None and point.kind == "AMOUNT"
        named = (
            lender.fact is not None
            and lender.fact.column is not None
            and not lender.fact.column.partial
        )
        return (
            not implied or name in implied or (by_unit and named and not self._columns[name].unit)
        )

    def _by_implication(self, item: Item, fact: Fact, implied: list[str]) -> None:
        amounts = [point.amount for point in fact.points if point.kind == "AMOUNT"]
        measure = comparison_of(fact)[1]
        # `over 60` is an age, while `with over 5 years` and `for 5 years` are not.
        like_an_age = all(a.unit in (None, "year") and a.value <= _OLDEST for a in amounts)
        like_an_age &= all(a.form in ("number", "decade") for a in amounts) and not measure
        stated = fact.shape != "equal" or any(amount.form == "decade" for amount in amounts)
        had = any(token.text in _HAVING for token in item.words_before()[-2:])
        had |= any(  # `more than 4 people`
            one.kind == "AMOUNT" and not one.amount.unit and two.kind == "WORD" and two.is_plural
            for one, two in pairwise(item.tokens)
        )
        ages, implied = (
            self._narrowed(names, item) for names in (measuring("age", self._lexicon), implied)
        )
        if amounts and like_an_age and stated and not had and ages:
            # `customers over ten years` may have been customers for so long.
            others = implied if self._lexicon.is_strict and any(a.unit for a in amounts) else []
            rivals = {name: it for name in ages + others if (it := self._meaning(fact, name))}
            if rivals.keys() - set(ages):
                item.rivals = rivals
                return
            if self._take(item, fact, ages) or item.rivals:
                return
        if amounts and any(stem(token.text) == stem("make") for token in item.words_before()):
            implied = measuring("income", self._lexicon) or implied
        if implied or measure or any(amount.unit for amount in amounts):
            # A bare `for 10 minutes` is not about whichever column holds a duration.
            # Nor is `over 5 days` about a column of years.
            alike = [
                n
                for n in implied
                if not self._columns[n].unit
                or all(a.unit in (None, self._columns[n].unit) for a in amounts)
            ]
            self._take(
                item,
                fact,
                [n for n in implied if (stated and n in alike) or self._is_plausible(fact, n)],
            )

    def _narrowed(self, names: list[str], item: Item) -> list[str]:
        """`drivers over 50`, where there is a driver's age and an owner's."""
        spoken = {stem(token.text) for token in item.tokens if token.kind == "WORD"}
        return [n for n in names if spoken & set(map(stem, self._lexicon.words_in(n)))] or names

    def _lenders(self, item: Item, earlier: Sequence[Item], later: Sequence[Item]) -> list[Item]:
        """The neighbours whose column a test may be about, likeliest first."""
        ahead = _listed_up_to_a_column(later)  # `2 or 3 children`
        new_subject = item.tokens[0].kind == "WORD" and item.tokens[0].is_plural
        new_subject |= self._lexicon.is_strict and any(  # `... or the applicant is over 40`
            noun.kind == "WORD" and verb.kind == "BE"
            for noun, verb in pairwise(item.words_before())
        )
        behind = [  # `age above 18 and below 65`
            other
            for other in earlier[-1:]
            if other.is_bare or _is_loose(other) or (item.is_coordinated and not new_subject)
            if not (self._lexicon.is_strict and _is_complete(other, item))
        ]
        apart = [  # `orders from Spain over $500`
            other
            for other in (*earlier[::-1], *later)
            if other.is_bare and (other.tokens is item.tokens or other in earlier[:1])
            if not (self._lexicon.is_strict and other in later and _is_a_share(item))
            if not (self._lexicon.is_strict and _is_complete(other, item))
        ]
        owner = next((o for o in earlier[-1:] if o.is_bare and o.tokens is item.tokens), None)
        if owner and owner.fact and owner.fact.column and not owner.fact.column.partial:
            ahead = []  # in `discount over 20%, low profit` the test has its own column
        near = [*ahead, *behind] if behind and behind[0].test_first else [*behind, *ahead]
        unflagged = [o for o in apart if o.column and not self._columns[o.column].is_flag]
        return [*near, *unflagged]

    def _understand_test(
        self, item: Item, fact: Fact, mention: Token, earlier: Sequence[Item], later: Sequence[Item]
    ) -> None:
        """A column named alone has a neighbour's test, or is had, or names what the rows are."""
        others = [other for other in (*earlier, *later) if other.fact and not other.dropped]
        beside = [other for other in others if other.tokens is item.tokens]
        following = next((other for other in later if other in beside), None)
        is_flag = item.column is not None and self._columns[item.column].is_flag
        # In `streams both TV and movies`, the verb is a part of the names that follow it.
        is_a_verb = self._lexicon.is_strict and mention.partial and mention.tied
        named = later[:1] if is_a_verb and later and "BOTH" in later[0].links else []
        repeated = any(o.condition and o.column in mention.columns for o in (*beside, *named))
        had = item.negated or any(
            token.kind in ("BE", "WITH") for token in item.words_before()[-2:]
        )
        qualified = bool(later) and "WITH" in later[0].links
        joined = [other.links for other in (item, *([] if qualified else later[:2]))]
        listed = not beside and any({"AND", "OR", "NOR"} & set(links) for links in joined)
        weak = mention.partial or item.column is None or not self._meaning(fact, item.column)
        weak |= self._columns[mention.columns[0]].kind == "date" and following is not None
        priced = following is not None and following.test_first and _has_figure(following)
        # `no deposit was paid` names its column twice, and `paying over 100` does not name it.
        incidental = not item.negated and (
            any(other.negated and other.is_bare and other.column == item.column for other in beside)
            or (mention.text.endswith("ing") and priced)
        )
        is_a_subject = stem(mention.text) in self._lexicon.row_nouns and not is_flag
        is_a_subject &= mention.partial or not listed  # `the order or the ship date`
        is_a_person = item.opens and mention.stem in PEOPLE and bool(later)  # `passengers who`
        is_a_subject |= self._lexicon.is_strict and is_a_person and not is_flag
        is_dated = self._columns[mention.columns[0]].kind == "date"
        is_a_subject |= is_dated and mention.is_plural  # `orders`, beside a date `ordered`
        if ((is_a_subject or (mention.partial and names_rows(mention.text))) and not had) or (
            mention.partial and incidental
        ):
            item.dropped = True
        elif following and weak and not is_flag and (mention.text.endswith("ed") or is_dated):
            item.dropped = True  # `not shipped by air`
            following.negated ^= item.negated
        elif not item.negated and (repeated or (weak and not is_flag and not had and not listed)):
            # In `a price rank of 10` the test may be about the price, though the rank took it.
            doubtful = not repeated and any(
                mention.text == name.lower() and self._columns[name].kind == "number"
                for name in mention.columns
            )
            item.dropped = len(earlier) + len(later) > 0 and not doubtful
        elif item.column and not self._share_test(item, fact, item.column, earlier, later):
            # `on the final` is no mark above zero.
            definite = [token.text for token in item.words_before()[-1:]] == ["the"]
            # A bare column says that rows have some, but not beside another's figure.
            is_number = self._columns[item.column].kind == "number"
            is_counted = is_number and not any(map(_has_figure, beside))
            is_had = had or mention.text.endswith("ed") or not beside or is_counted
            if is_flag or item.negated or (not definite and is_had):
                self._take(item, fact, [item.column])
            if item.negated and not item.condition and self._columns[item.column].filled:
                has_any = [negation(IsMissing(item.column)), Compare(item.column, "!=", 0.0)]
                item.condition = None if beside else all_of(has_any)

    def _share_test(
        self, item: Item, fact: Fact, name: str, earlier: Sequence[Item], later: Sequence[Item]
    ) -> bool:
        """`income and savings above 5,000`; `high pressure and humidity`."""
        column = self._columns[name]
        if item.negated or item.tokens[-1].kind == "BE":
            return False
        for ahead in later[:1]:
            if not (
                ahead.fact and ahead.fact.test and ahead.fact.column_first and ahead.is_coordinated
            ):
                continue
            shared = fact.with_test_of(ahead.fact)
            paired = ahead.borrowed or bool({"BOTH", "EITHER", "NEITHER"} & set(item.links))
            paired |= any(token.text in ("are", "were", "both") for token in ahead.tokens)
            # `children and an income above 5,000` is no such pair.
            counts = column.is_flag or (
                column.kind == "number" and any(q < 20 for q in column.quantiles[50:51])
            )
            stands_alone = (
                counts and (item.has_verb or column.is_flag) and self._meaning(fact, name)
            )
            fresh = "WITH" in ahead.links or ahead.tokens[0].text in ("a", "an")
            if (paired or not (stands_alone or fresh)) and self._is_plausible(shared, name):
                item.fact, item.borrowed, item.negated = shared, True, ahead.fact.negated
                return self._take(item, shared, [name])
        for behind in earlier[-1:]:
            adjective = (
                behind.fact
                and behind.test_first
                and behind.fact.test[0].kind in ("GRADE", "MISSING", "VALUE")
            )
            follows = item.is_coordinated and not item.has_verb and item.tokens[0].kind == "COLUMN"
            if behind.fact and behind.fact.test[:1] and behind.fact.test[0].kind == "VALUE":
                follows &= name in behind.fact.test[0].values
            if behind.fact and adjective and follows and not column.is_flag:
                return self._take(item, fact.with_test_of(behind.fact), [name])
        return False


def _differ_in_unit(one: Fact, other: Fact) -> bool:
    """`over $20 and under 2 miles` are tests of two columns."""
    units = (p.amount.unit for p in (*one.points, *other.points) if p.kind == "AMOUNT")
    return len({UNITS[unit].dimension for unit in units if unit and unit not in ("m", "lb")}) > 1


def _base(word: str) -> str:
    return stem(PERIODS.get(word, word))


def _listed_up_to_a_column(later: Sequence[Item]) -> list[Item]:
    """The item that ends the list in `1, 2 or 3 children`, if the next items are such a list."""
    for other in later:
        if not other.fact or not other.is_coordinated or other.has_verb:
            break
        if other.fact.column:
            return [other] if other.test_first else []
    return []


def _is_complete(lender: Item, item: Item) -> bool:
    """In `no claims and over 30`, the first part says all that there is to say of its column."""
    return lender.is_bare and lender.negated and "AND" in item.links


def _is_loose(item: Item) -> bool:
    points = item.fact.points if item.fact else []
    return len(points) == 1 and points[0].kind in ("GRADE", "STAT")


def _is_a_share(item: Item) -> bool:
    """`30% of` the rooms is no figure for the rooms."""
    return any(
        one.kind == "AMOUNT" and one.amount.unit == "%" and two.text == "of"
        for one, two in pairwise(item.tokens)
    )


def _has_figure(item: Item) -> bool:
    return item.fact is not None and any(point.kind == "AMOUNT" for point in item.fact.points)


def _absorb(lender: Item, item: Item) -> None:
    """`income that is above 5`, `a high income (above 5)`: the second says it all."""
    sharpens = _is_loose(lender) and not _is_loose(item) and not item.is_coordinated
    if not lender.dropped and (lender.is_bare or (sharpens and _has_figure(item))):
        lender.dropped = True
        item.negated ^= lender.negated


def _qualifies_another(item: Item, grade: Token) -> bool:
    """`heavy smokers` and `heavy rain` are not about the column `weight`. `Heavy parcels` are."""
    following = item.tokens[item.tokens.index(grade) + 1 :][:2]
    if not following or names_rows(following[0].text):
        return False
    if following[0].kind != "WORD":
        return following[0].kind == "COLUMN" and not (
            item.opens and following[0].partial and following[0].stem in ROW_NOUNS
        )
    return not (item.opens and any(t.is_plural for t in following)) and bool(
        unknown_words(following)
    )
