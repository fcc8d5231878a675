"""Rules for a threshold that depends on the row: `over 500, or over 2,000 for Corporate`."""

from dataclasses import replace

from tellwhy.explanations.english.tokens.patterns import Match, Rewrites, Rule, TokenText
from tellwhy.explanations.english.tokens.token import Case, Token, Varying
from tellwhy.explanations.language.function_words import Comparison
from tellwhy.explanations.rules.conditions import Condition, IsYes, OneOf, any_of, negation

GROUPS = Rewrites()

_LIMIT = (
    "limit|threshold|cap|ceiling|floor|allowance|cutoff|maximum|minimum|max|min|bar|tolerance|line"
)
_NOUN = "#rows|#category&!#number?"
_GROUP = f"""( FILLER* ( COLUMN&#category BE|#equal? )? BE? NOT? ( VALUE ( COMMA|OR|AND+ VALUE )* |
    COLUMN&#flag ) {_NOUN}
    | FILLER|BE* OTHERWISE|other|others {_NOUN} )"""
_FOR = "for|at|in|on|to|from|with|if|when|where"
_NUMBER = "CMP? AMOUNT SUFFIX?"
_RAISED = f"""( FILLER|BE|COMMA|COLON|where|whose|{_LIMIT}
    | use|make|~raise|~rise|~drop|~lower|~go|~allow|to|at|cut|off )"""
_LATER_CASE = f"""( {_RAISED}* {_NUMBER} COLUMN&#number? ( {_FOR} {_GROUP} | OTHERWISE )
    | {_FOR}? {_GROUP} {_RAISED}* {_NUMBER} #number? ) instead?"""
_BREAK = "COMMA|STOP|OR|AND|LPAR|WHILE|'-'|#seam|UNLESS+"


def _group(match: Match, tokens: list[Token]) -> Condition | None:
    """None if the values belong to no one column."""
    named = {name for token in tokens for name in token.columns}
    tests: list[Condition] = []
    for token in tokens:
        if token.kind == "VALUE":
            names = [name for name in token.values if name in named] or list(token.values)
            if len(names) != 1:
                return None
            tests.append(OneOf(names[0], token.values[names[0]]))
        elif token.kind == "COLUMN" and match.lexicon.columns[token.columns[0]].is_flag:
            tests.append(IsYes(token.columns[0]))
    if not tests:
        return None
    return negation(any_of(tests)) if any(t.kind == "NOT" for t in tokens) else any_of(tests)


def _case(match: Match, tokens: list[Token]) -> Case | None:
    [amount] = [token for token in tokens if token.kind == "AMOUNT"]
    signs = [
        t.comparison for t in tokens if t.kind in ("CMP", "SUFFIX") and t.comparison.operator != "="
    ]
    is_for_some = any(
        t.kind == "VALUE" or (t.columns and match.lexicon.columns[t.columns[0]].is_flag)
        for t in tokens
    )
    group = _group(match, tokens) if is_for_some else None
    return (
        None if is_for_some and group is None else Case(group, signs[-1] if signs else None, amount)
    )


_NEXT_CASE = Rule(
    "next case",
    f"^ {_BREAK} it=( {_LATER_CASE} ) ( $ | {_BREAK} | RPAR )",
    lambda match: match["it"],
    {},
)


@GROUPS.add(
    f"CMP it=( FILLER* WORD? {_LIMIT} ( COLON|of|COMMA which? BE? ) ) AMOUNT",
    {"Reject sales above the limit of 500.": "sales > 500"},
)
def _a_limit_and_its_figure(match: Match) -> list[Token] | None:
    return (
        None if any(token.kind == "COLUMN" and not token.partial for token in match["it"]) else []
    )


def _varying(match: Match, first: list[Token], before: list[Token]) -> Token | None:
    """None unless all the cases are of one column, and point the same way."""
    cases, rest = [_case(match, first)], match["later"]
    while rest and (found := TokenText(rest, match.lexicon).find(_NEXT_CASE)):
        cases.append(_case(match, found[1]))
        rest = found[0].after
    known = [case for case in cases if case]
    if rest or len(known) < len(cases) or sum(case.group is None for case in known) > 1:
        return None
    if not _numbers(match, match["later"]) <= _numbers(match, before[-5:] + first):
        return None
    signs = [token.comparison for token in before[-4:] if token.kind == "CMP"][-1:]
    sides = {sign.operator[0] for sign in signs + [c.comparison for c in known if c.comparison]}
    is_a_limit = not sides and any(token.text in _LIMIT.split("|") for token in before[-5:])
    if sides not in ({"<"}, {">"}) and not is_a_limit:
        return None
    return Token("VARYING", known[0].amount.words, Varying(tuple(known)))


def _numbers(match: Match, tokens: list[Token]) -> set[str]:
    columns = (match.lexicon.columns[token.columns[0]] for token in tokens if token.columns)
    return {column.name for column in columns if column.kind == "number" and not column.is_flag}


def _unopened(match: Match) -> list[Token]:
    """A closing bracket that belongs to something before the cases."""
    return [] if any(token.kind == "LPAR" for token in match["later"]) else match["close"]


@GROUPS.add(
    f"""( ^ | !VALUE|COMMA|OR|AND ) it=( {_FOR}? lead={_GROUP}
    test=( COMMA|WITH|IF|BE|FILLER* #number? BE? CMP ) number=AMOUNT ( in|of? column=#number )?
    later=( {_BREAK} {_LATER_CASE} ){{1,9}} close=RPAR? )""",
    {
        "Reject Corporate orders with sales over 800, and others over 500.": (
            "(segment is Corporate and sales > 800) or (segment is not Corporate and sales > 500)"
        ),
    },
)
def _each_group_and_its_threshold(match: Match) -> list[Token] | None:
    first = match["lead"] + match["number"] + match["column"]
    varying = _varying(match, first, match["test"])
    test = [token for token in match["test"] if token.kind in ("COLUMN", "BE", "CMP")]
    return [*test, varying, *match["column"], *_unopened(match)] if varying else None


@GROUPS.add(
    f"""first=( AMOUNT more=SUFFIX? column=#number&!#flag? ( {_FOR} {_GROUP} )? )
    later=( {_BREAK} {_LATER_CASE} ){{1,9}} close=RPAR?""",
    {
        "Reject sales over 500 (over 800 for Corporate).": (
            "(sales > 500 and segment is not Corporate) or (sales > 800 and segment is Corporate)"
        ),
        "Reject sales below 200 for East and below 400 for West.": (
            "(region is East and sales < 200) or (region is West and sales < 400)"
        ),
    },
)
def _a_threshold_for_each_group(match: Match) -> list[Token] | None:
    varying = _varying(match, match["first"], match.before)
    if match["later"] and not any(
        t.text in _FOR.split("|") or t.kind in ("OTHERWISE", "COLON") or t.text in _LIMIT.split("|")
        for t in match["it"]
    ):
        return None  # `sales over 500 and Corporate under 9` may be two tests
    return [varying, *match["more"], *match["column"], *_unopened(match)] if varying else None


@GROUPS.add(
    f"""( {_LIMIT} allowed? on|for|of? FILLER* one=COLUMN&#number | other=COLUMN&#number {_LIMIT} )
    allowed? BE|COLON|of
    figure=AMOUNT|VARYING STOP|COMMA|COLON|THEN|AND|#seam+ FILLER|#rows* ( sign=CMP ( the? {_LIMIT}
    | that|this|it )?
    | grade=GRADE&#comparative ( than that|this )? ) ( $ | COMMA|STOP|THEN|BE|CUE )""",
    {"The maximum quantity is 5; reject anything above that.": "quantity > 5"},
)
def _a_limit_stated_first(match: Match) -> list[Token] | None:
    figure, sign = match["figure"][0], (match["sign"] or match["grade"])[0]
    if sign.kind == "GRADE":
        sign = Token("CMP", sign.words, Comparison(">" if sign.grade.sign > 0 else "<"))
    last = match["it"][-1]
    closing = [last] if last.kind in ("COMMA", "STOP", "THEN", "BE", "CUE") else []
    return [*match["one"], *match["other"], replace(sign, words=figure.words), figure, *closing]
