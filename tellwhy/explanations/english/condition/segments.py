"""Cutting a condition's tokens at its connectives."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from tellwhy.explanations.english.condition.senses import LINKS, SENSES
from tellwhy.explanations.english.tokens.lexer import Lexicon
from tellwhy.explanations.english.tokens.token import Token, kind_at


@dataclass
class Segment:
    links: list[Token] = field(default_factory=list)  # the connectives before it
    tokens: list[Token] = field(default_factory=list)

    @property
    def link_kinds(self) -> set[str]:
        return {token.kind for token in self.links}


def cut_segments(tokens: Sequence[Token], lexicon: Lexicon) -> list[Segment]:
    """The last segment has no tokens if the condition ends in a bracket."""
    settled = SENSES.apply(tokens, lexicon)
    segments = [Segment()]
    for at, token in enumerate(settled):
        # `is either red or blue` and `not (A or B)` leave nothing to cut off.
        inner = token.kind in ("EITHER", "NEITHER", "BOTH") and _awaits_a_test(segments[-1].tokens)
        listed = token.kind == "LPAR" and kind_at(settled, at - 1) in ("PREP", "BE", "CMP")
        if inner and not listed:
            segments[-1].tokens.append(
                replace(token, kind="NOT" if token.kind == "NEITHER" else "FILLER")
            )
        elif token.kind in LINKS or token.kind == "WITHOUT":
            if _is_bare_negation(segments[-1].tokens) and token.kind in (
                "LPAR",
                "BOTH",
                "EITHER",
                "WITH",
            ):
                segments[-1].links += [t for t in segments[-1].tokens if t.kind == "NOT"]
                segments[-1].tokens = []
            elif segments[-1].tokens:
                segments.append(Segment())
            without = token.kind == "WITHOUT"
            segments[-1].links.append(replace(token, kind="WITH") if without else token)
            segments[-1].tokens += [replace(token, kind="NOT")] * without
        else:
            segments[-1].tokens.append(token)
    return segments


def _awaits_a_test(tokens: Sequence[Token]) -> bool:
    kinds = [token.kind for token in tokens if token.kind not in ("FILLER", "PREP", "BE", "NOT")]
    return kinds[-1:] in (["COLUMN"], ["TEXT"], ["CMP"]) and tokens[-1].kind != "COLUMN"


def _is_bare_negation(tokens: Sequence[Token]) -> bool:
    kinds = {token.kind for token in tokens}
    return "NOT" in kinds and kinds <= {"NOT", "BE", "FILLER"}
