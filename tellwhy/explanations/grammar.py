"""The two Lark grammars, each built when it is first needed."""

from functools import cache
from importlib.resources import files

from lark import Lark

_STARTS = {"english": ["fact", "condition"], "when": ["condition"]}


@cache
def parser(name: str) -> Lark:
    source = (files(__package__) / f"{name}.lark").read_text(encoding="utf-8")
    return Lark(source, parser="lalr", lexer="basic", start=_STARTS[name], maybe_placeholders=False)
