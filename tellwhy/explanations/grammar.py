"""The two Lark grammars, each built when it is first needed."""

from functools import cache
from importlib.resources import files

from lark import Lark
from lark.parsers.lalr_interactive_parser import InteractiveParser

_STARTS = {"english": ["fact", "condition"], "when": ["condition"]}
_MOST_REMEMBERED = 10_000
_accepted: dict[tuple[object, ...], frozenset[str]] = {}


@cache
def parser(name: str) -> Lark:
    source = (files(__package__) / f"{name}.lark").read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer="basic", start=_STARTS[name], maybe_placeholders=False)


def accepted_by(state: InteractiveParser) -> frozenset[str]:
    """The kinds of token that may come next. Lark finds them by trying each, which is slow."""
    key = (state.parser, *state.parser_state.state_stack)
    if (kinds := _accepted.get(key)) is None:
        kinds = frozenset(state.accepts())
        if len(_accepted) < _MOST_REMEMBERED:
            _accepted[key] = kinds
    return kinds
