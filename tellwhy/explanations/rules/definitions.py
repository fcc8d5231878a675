"""What the words of a task's glossary stand for in one table."""

from dataclasses import dataclass, field

from tellwhy.explanations.rules.conditions import Condition
from tellwhy.explanations.rules.terms import Term
from tellwhy.explanations.table.profile import TableProfile


@dataclass(frozen=True)
class Definitions:
    profile: TableProfile  # its columns have the glossary's units and orders
    terms: dict[str, Term] = field(default_factory=dict)  # columns and calculations, by word
    conditions: dict[str, Condition] = field(default_factory=dict)  # by word
    units: dict[str, str] = field(default_factory=dict)  # of the calculations, by word
