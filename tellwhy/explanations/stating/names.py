"""Finding a column's name in a `when:` condition."""

import re
from collections.abc import Collection
from functools import lru_cache

from tellwhy.errors import TellwhyError, suggest
from tellwhy.explanations.language.words import plain

QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_BACKTICKED = re.compile(r"`(?:[^`]|``)*`")
_ANY_QUOTES = re.compile(f"{_BACKTICKED.pattern}|{QUOTED}")


class WhenError(TellwhyError):
    def __init__(self, position: int, problem: str) -> None:
        super().__init__(f"position {position + 1}: {problem}")
        self.position = position


class Names:
    def __init__(self, written: str, columns: Collection[str]) -> None:
        self.written = written
        self.text = re.sub(r"\s", " ", plain(written))  # has the same positions
        self._columns = columns

    def quoted(self, at: int, *, any_quotes: bool) -> tuple[str, int] | None:
        """The column in backticks that starts here, and its end."""
        if not (match := (_ANY_QUOTES if any_quotes else _BACKTICKED).match(self.text, at)):
            return None
        written = self.written[at + 1 : match.end() - 1].replace("``", "`")
        names = [written] if written in self._columns else []
        names += [name for name in self._columns if _pattern(name).fullmatch(written)]
        if not names:
            raise self.unknown(at, written)
        return names[0], match.end()

    def bare(self, at: int) -> tuple[str, int] | None:
        """The longest name that starts here, and its end."""
        matches = ((name, _pattern(name).match(self.text, at)) for name in self._columns)
        found = [(m.end(), m[0] == name, name) for name, m in matches if m and m[0]]
        return (max(found)[2], max(found)[0]) if found else None

    def unknown(self, at: int, name: str) -> WhenError:
        return WhenError(at, f"the table has no column '{name}'. {suggest(name, self._columns)}")


@lru_cache(maxsize=4096)
def _pattern(name: str) -> re.Pattern[str]:
    """Spaces, underscores and hyphens stand for each other, but `a - b` is a subtraction."""
    name = plain(name).strip()
    loose = "(?:-|[ _]*)".join(map(re.escape, re.split(r"[\s_-]+", name)))
    return re.compile(rf"(?:{re.escape(name)}|{loose})(?!\w)", re.IGNORECASE)
