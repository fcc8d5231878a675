"""Joining a condition's parts as English does: lists, the reach of `not`, and precedence."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from lark import Tree, UnexpectedInput

from tellwhy.explanations.english.condition.items import Item
from tellwhy.explanations.english.tokens.token import PREFIX
from tellwhy.explanations.grammar import parser
from tellwhy.explanations.rules.conditions import (
    Compare,
    Condition,
    Not,
    OneOf,
    all_of,
    any_of,
    exclusive,
    leaves,
    negation,
)

_MAX_DEPTH = 20


@dataclass
class _Part:
    item: Item
    condition: Condition
    negated: bool
    joint: str  # a terminal of the grammar, or COMMA, NOR or NEXT until those are settled
    opening: list[str]
    closing: int = 0
    merged: list[Item] = field(default_factory=list)


def join_items(items: Sequence[Item], brackets_after: int) -> Condition | None:
    """None if the connectives make no sense, as with a bracket that is never closed."""
    parts: list[_Part] = []
    for item in items:
        assert item.condition is not None
        if parts:
            parts[-1].closing += item.links.count("RPAR")
        opening = [
            kind for kind in item.links if kind in ("LPAR", "NOT", "EITHER", "NEITHER", "BOTH")
        ]
        parts.append(_Part(item, item.condition, item.negated, _joint(item.links), opening))
    parts[-1].closing += brackets_after
    _spread_neither(parts)
    parts = _merge_lists(parts)
    _settle_commas(parts)
    parts = _spread_negation(parts)
    _settle_scopes(parts)
    _bracket_pairs(parts)
    words, depth = [], 0
    for at, part in enumerate(parts):
        words += [part.joint] if at or part.joint == "UNLESS" else []
        words += [
            "(" if kind == "LPAR" else kind for kind in part.opening if kind in ("LPAR", "NOT")
        ]
        words += ["NOT"] * part.negated + [str(at)] + [")"] * part.closing
        depth = max(depth, words.count("(") - words.count(")") + part.closing)
    try:
        tree = parser("english").parse(" ".join(words), start="condition")
    except UnexpectedInput:
        return None
    return _built(tree, parts) if depth <= _MAX_DEPTH else None


def _built(tree: object, parts: Sequence[_Part]) -> Condition:
    if not isinstance(tree, Tree):
        return parts[int(str(tree))].condition
    children = [_built(c, parts) for c in tree.children if isinstance(c, Tree) or str(c).isdigit()]
    if tree.data == "negated":
        return negation(children[0])
    if tree.data == "unless":
        return all_of([children[0], negation(children[1])])
    return any_of(children) if tree.data == "either" else all_of(children)


def _joint(links: Sequence[str]) -> str:
    kinds = set(links)
    for kind in ("UNLESS", "CASE", "NOR"):
        if kind in kinds:
            return kind
    if "OR" in kinds:
        return "WIDE_OR" if kinds & {"COMMA", "IF", "STOP"} else "OR"
    if "AND" in kinds:
        return "WIDE_AND" if kinds & {"COMMA", "IF", "WITH", "BUT"} else "AND"
    if kinds & {"WITH", "IF", "SETTING"}:
        return "WITH"
    if kinds & {"WHILE", "STOP", "THEN"}:
        return "WIDE_AND"
    return "COMMA" if "COMMA" in kinds else "NEXT"


def _spread_neither(parts: list[_Part]) -> None:
    """`neither A, B nor C` reads on as `not A, B or C`."""
    for at, part in enumerate(parts):
        if "NEITHER" in part.opening:
            part.negated = True
            for following in parts[at + 1 :]:
                if following.joint not in ("COMMA", "OR"):
                    break
                following.joint = "NOR"


def _merge_lists(parts: list[_Part]) -> list[_Part]:
    """Tests that share one mention of a column hold together, whatever is around them."""
    merged: list[_Part] = []
    for part in parts:
        last = merged[-1] if merged else None
        same = (
            last is not None
            and part.item.column is not None
            and last.item.column == part.item.column
        )
        listed = part.joint in ("OR", "WIDE_OR", "AND", "WIDE_AND", "COMMA", "NOR")
        listed &= "IF" not in part.item.links  # `if it is red, or if it is blue and small`
        if last is None or not same or not listed or part.opening or last.closing:
            merged.append(part)
            continue
        are_values = all(_is_equality(condition) for condition in (last.condition, part.condition))
        unnamed = not (part.item.fact and part.item.fact.column and part.item.fact.column_first)
        shares = part.item.borrowed or (unnamed and (last.merged or [last.item])[-1].borrowed)
        if not shares and not (are_values and unnamed):
            merged.append(part)
            continue
        choice = (
            part.joint in ("OR", "WIDE_OR", "NOR")
            or are_values
            or exclusive(last.condition, part.condition)  # `under 18 and over 65`
        )
        choice |= part.joint == "COMMA" and not isinstance(part.condition, Compare)
        if (
            choice
            and not part.negated
            and (part.joint == "NOR" or not last.negated or not part.item.has_verb)
        ):
            last.condition = any_of([last.condition, part.condition])
        else:
            join = any_of if part.joint in ("OR", "WIDE_OR") else all_of
            last.condition, last.negated = join([_signed(last), _signed(part)]), False
        last.closing, last.merged = part.closing, [*last.merged, part.item]
    return merged


def _signed(part: _Part) -> Condition:
    return negation(part.condition) if part.negated else part.condition


def _is_equality(condition: Condition) -> bool:
    return isinstance(condition, OneOf) or (
        not isinstance(condition, Not)
        and all(isinstance(leaf, Compare) and leaf.operator == "=" for leaf in leaves(condition))
    )


def _settle_commas(parts: list[_Part]) -> None:
    """A comma means what the word at the end of its list does."""
    ending = None
    for part in reversed(parts[1:]):
        if part.joint == "COMMA":
            if ending is not None and ending.joint != "NOR":
                ending.joint = ending.joint.removeprefix("WIDE_")
            part.joint = ending.joint if ending is not None else "WIDE_AND"
        elif part.joint != "NEXT":
            ending = part if part.joint.removeprefix("WIDE_") in ("AND", "OR", "NOR") else None


def _spread_negation(parts: list[_Part]) -> list[_Part]:
    """`no fever or cough` is neither, unlike `no fever or a high pulse`."""
    spread: list[_Part] = []
    for part in parts:
        last = spread[-1] if spread else None
        if last is not None and last.negated and not last.closing and not part.opening:
            # `do not smoke or have diabetes`
            verbs = [[t.text for t in p.item.tokens if t.kind == "BE"] for p in (last, part)]
            under_do = verbs[1] == ["have"] and verbs[0][:1] in (["do"], ["does"], ["did"])
            bare = part.item.is_noun and (not part.item.has_verb or under_do) and not part.negated
            denial = next((t.text for t in last.item.tokens if t.kind == "NOT"), "")
            prefixed = denial == "non" or any(t.meaning == PREFIX for t in last.item.tokens)
            alike = denial != "no" or part.item.tokens[0].kind == "COLUMN"
            both = (
                part.joint == "AND" and denial == "without" and part.item.tokens[0].kind == "COLUMN"
            )
            if part.joint == "NOR" or (
                bare and alike and not prefixed and (part.joint == "OR" or both)
            ):
                last.condition, last.closing = (
                    any_of([last.condition, part.condition]),
                    part.closing,
                )
                continue
        if part.joint == "NOR":
            part.joint, part.negated = "AND", True
        spread.append(part)
    return spread


def _settle_scopes(parts: list[_Part]) -> None:
    """`gold members with A or B` are all gold; `cars with A or vans with B` are two cases."""
    for at, part in enumerate(parts[1:], 1):
        following = parts[at + 1].joint if at + 1 < len(parts) else None
        qualified = any(earlier.joint in ("WITH", "NEXT") for earlier in parts[1:at])
        is_noun = _is_noun(part) and not part.item.has_verb
        same_kind = part.item.column is not None and part.item.column == parts[0].item.column
        if (
            part.joint in ("OR", "WIDE_OR")
            and is_noun
            and following in ("WITH", "NEXT")
            and (qualified or part.joint == "WIDE_OR")
        ):
            part.joint = "CASE"
        elif (
            part.joint in ("AND", "WIDE_AND")
            and is_noun
            and _is_noun(parts[0])
            and parts[0].item.opens
        ):
            # `smokers and diabetics` are two groups of rows, not one.
            groups = not qualified and all(
                _is_noun(p)
                and p.item.tokens[-1].is_plural
                and not p.item.has_verb
                and not _is_measured(p)
                for p in parts[: at + 1]
            )
            if (same_kind and qualified and following in ("WITH", "NEXT")) or groups:
                part.joint = "OR" if groups else "CASE"
    for at, part in enumerate(parts):
        if part.joint == "NEXT":
            starts = parts[at - 1].joint == "CASE" or (at == 1 and not parts[0].opening)
            part.joint = "WITH" if starts and _is_noun(parts[at - 1]) else "AND"


def _is_measured(part: _Part) -> bool:
    """`2 claims and many calls` is one group of rows."""
    points = part.item.fact.points if part.item.fact else []
    return any(point.kind in ("AMOUNT", "GRADE") and not point.values for point in points)


def _is_noun(part: _Part) -> bool:
    denials = [t for t in part.item.tokens if t.kind == "NOT" and t.meaning != PREFIX]
    return part.item.is_noun and all(token.text == "non" for token in denials)


def _bracket_pairs(parts: list[_Part]) -> None:
    """`either A or B` and `both A and B` are bracketed, as far as their list runs."""
    for at, part in enumerate(parts):
        word = next((kind for kind in part.opening if kind in ("EITHER", "BOTH")), None)
        if word is None or part.merged:
            continue
        joints = ("OR", "WIDE_OR") if word == "EITHER" else ("AND", "WIDE_AND")
        last = next((k for k in range(at + 1, len(parts)) if parts[k].joint in joints), None)
        while (
            last is not None
            and last + 1 < len(parts)
            and parts[last + 1].joint == parts[last].joint
        ):
            last += 1
        if (
            last is not None
            and sum(p.opening.count("LPAR") - p.closing for p in parts[at : last + 1]) <= 0
        ):
            part.opening[part.opening.index(word)] = "LPAR"
            parts[last].closing += 1
