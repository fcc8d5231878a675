"""A table's columns as SQL reads them: as numbers, as dates, or as text to compare."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
from sqlglot import exp

from tellwhy.data.io.plain_text import plain_text
from tellwhy.explanations.sql.logic import NotInSql, Sql, call, case, cast, joined, literal
from tellwhy.explanations.table.cells import cell_key
from tellwhy.explanations.table.profile import TableProfile

_MOST_NESTED = 22  # calls. SQLite before 3.46 parses about 30, with those around them


class SqlColumns:
    """`assumed` gathers the type that each column is taken to have."""

    def __init__(self, profile: TableProfile, dialect: str) -> None:
        self.profiles = profile.columns
        self.dialect = dialect
        self.assumed: dict[str, str] = {}

    def number(self, name: str) -> Sql:
        profile = self.profiles[name]
        if profile.values and not np.isnan(profile.bounds(pa.array(profile.values), {})[0]).all():
            raise NotInSql(f"compares '{name}', whose cells are ranges such as 10-19.")
        column = self._column(name, f"a number, in {profile.unit}" if profile.unit else "a number")
        if self.dialect != "sqlite":
            return column
        # SQLite imports a CSV file's cells as text, which is greater than any number there.
        # A note among the numbers would count as 0.
        is_number = joined(exp.Glob, call("LTRIM", column, " +-."), "[0-9]*")
        return case([(is_number, joined(exp.Add, column, 0))], exp.Null())

    def date(self, name: str) -> Sql:
        column = self.moment(name)
        return call("DATE", column) if self.dialect == "sqlite" else cast(column, "DATE")

    def moment(self, name: str) -> Sql:
        spelling = self.profiles[name].spelling
        if spelling == "zoned":
            raise NotInSql(f"reads '{name}', whose UTC offsets a database does not keep.")
        if self.dialect == "sqlite" and spelling != "iso":
            raise NotInSql(f"reads '{name}', whose dates are not written like 2024-12-31.")
        if self.dialect == "sqlite":
            return self._column(name, "text such as 2024-12-31 or 2024-12-31 23:59:00")
        return self._column(name, "a date, or a timestamp without a time zone")

    def written(self, name: str) -> Sql:
        """The cell as text, without the spaces around it."""
        kind = self.profiles[name].kind
        if kind in ("list", "object"):
            raise NotInSql(f"tests '{name}', whose cells are {kind}s.")
        if kind in ("category", "text"):
            return call("TRIM", self._column(name, "text"))
        wanted = "text, a boolean, or 1 and 0" if self.profiles[name].is_flag else "text"
        return call("TRIM", cast(self._column(name, wanted, is_firm=False), "TEXT"))

    def key(self, name: str, sought: Iterable[str] = (), *, is_plain: bool = False) -> Sql:
        """The cell as `cells.as_keys` gives it, as far as that matters to the sought texts."""
        key = call("LOWER", self.written(name))
        texts = "".join(sought)
        wanted = cell_key(texts)
        known = texts + "".join(self.profiles[name].values) + wanted.upper() + "\u2019" * is_plain
        for character in sorted(each for each in set(known) if not each.isascii()):
            plain = plain_text(pa.array([character]))[0].as_py() if is_plain else character
            lowered = character if self.dialect == "sqlite" else character.lower()  # ASCII alone
            if (folded := cell_key(plain) or " ") != lowered and folded in wanted:
                key = call("REPLACE", key, lowered, folded)
        has_wide_gaps = any(" ".join(v.split()) != v for v in self.profiles[name].values)
        if " " in wanted and (has_wide_gaps or is_plain or self.profiles[name].kind == "text"):
            gaps = [exp.Chr(expressions=[literal(code)]) for code in (9, 10, 13)]
            for gap in (*gaps, literal("  "), literal("  ")):
                key = call("REPLACE", key, gap, " ")
        if self.dialect == "sqlite" and len(list(key.find_all(exp.Anonymous))) > _MOST_NESTED:
            raise NotInSql("has too many letters whose capitals SQLite does not know.")
        return key

    def _column(self, name: str, kind: str, *, is_firm: bool = True) -> Sql:
        """A type that is not firm gives way to another, as any type can be cast to text."""
        if is_firm or name not in self.assumed:
            self.assumed[name] = kind
        return exp.Column(this=exp.Identifier(this=literal(name).name, quoted=True))
