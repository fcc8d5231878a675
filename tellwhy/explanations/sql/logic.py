"""Pieces of SQL expressions. What is known in advance is worked out, and never printed.

A test is a Python bool or an expression, and a NULL test counts as false. Expressions share their
parts and are never changed.
"""

from collections.abc import Iterable
from functools import reduce

from sqlglot import exp

Sql = exp.Expr
Test = Sql | bool

_DIGITS_OF_A_DECIMAL = 15


class NotInSql(Exception):
    """Says why SQL cannot state a condition, in words that follow the explanation's name."""


def literal(value: str | float | bool | None) -> Sql:
    if isinstance(value, str) and "\0" in value:
        raise NotInSql("has a NUL character, which SQL cannot quote.")
    if not isinstance(value, float):
        return exp.convert(value)
    text = repr(min(max(float(value), -1e308), 1e308)).removesuffix(".0")
    # Without an exponent it is a decimal, which DuckDB may not turn into the very same double.
    is_long = len(text) > _DIGITS_OF_A_DECIMAL and "e" not in text
    number = exp.Literal(this=text.lstrip("-") + "e0" * is_long, is_string=False)
    return exp.Neg(this=number) if value < 0 else number


def joined(operator: type[exp.Binary], *parts: Sql | float | str) -> Sql:
    """The parts with an operator between each two, and brackets where they could be needed."""
    loose = exp.Connector if issubclass(operator, exp.Connector) else exp.Binary
    if issubclass(operator, exp.Predicate):
        loose = exp.Connector
    sides = (part if isinstance(part, Sql) else literal(part) for part in parts)
    if len(parts) == 1:
        return next(sides)
    wrapped = (exp.Paren(this=side) if isinstance(side, loose) else side for side in sides)
    return reduce(lambda left, right: operator(this=left, expression=right), wrapped)


def every(tests: Iterable[Test]) -> Test:
    return _connected(exp.And, tests, decisive=False)


def some(tests: Iterable[Test]) -> Test:
    return _connected(exp.Or, tests, decisive=True)


def _connected(operator: type[exp.Binary], tests: Iterable[Test], *, decisive: bool) -> Test:
    open_tests = []
    for test in tests:
        if test is decisive:
            return decisive
        if not isinstance(test, bool):
            open_tests.append(test)
    return joined(operator, *open_tests) if open_tests else not decisive


def none(tests: Iterable[Test]) -> Test:
    """Unlike with NOT alone, it is true where the tests are NULL."""
    if isinstance(found := some(tests), bool):
        return not found
    return exp.Not(this=exp.Coalesce(this=found, expressions=[exp.false()]))


def among(subject: Sql, values: Iterable[str | float], *, negated: bool = False) -> Sql:
    listed = [literal(value) for value in dict.fromkeys(values)]
    if len(listed) == 1:
        return joined(exp.NEQ if negated else exp.EQ, subject, *listed)
    found = exp.In(this=subject, expressions=listed)
    return exp.Not(this=exp.Paren(this=found)) if negated else found


def case(branches: Iterable[tuple[Test, Sql]], otherwise: Sql) -> Sql:
    """The value of the first branch whose test is true."""
    kept: list[tuple[Sql, Sql]] = []
    for test, value in branches:
        if test is True:
            otherwise = value
            break
        if test is not False:
            kept.append((test, value))
    while kept and kept[-1][1] == otherwise:
        kept.pop()
    if not kept:
        return otherwise
    ifs = [exp.If(this=test, true=value) for test, value in kept]
    return exp.Case(ifs=ifs, default=None if isinstance(otherwise, exp.Null) else otherwise)


def call(name: str, *arguments: Sql | float | str) -> Sql:
    """A function that goes by this name in the dialect at hand."""
    given = [each if isinstance(each, Sql) else literal(each) for each in arguments]
    return exp.Anonymous(this=name, expressions=given)


def cast(value: Sql, kind: str) -> Sql:
    return exp.Cast(this=value, to=exp.DataType.build(kind))
