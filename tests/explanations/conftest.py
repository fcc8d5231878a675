"""Made-up tables from several trades, each with sentences and what they should be read as."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import pytest

from tellwhy.data.io.yaml_files import read_mapping
from tellwhy.data.task.definition import Task, load_task
from tellwhy.explanations.rulebook import Rulebook
from tellwhy.explanations.settling import read_rulebook
from tellwhy.explanations.table.profile import TableProfile, profile_table

TRADES = Path(__file__).parent / "trades"
ROWS = 600


@dataclass(frozen=True)
class Trade:
    settings: dict[str, Any]
    table: pa.Table
    profile: TableProfile

    def task(self, *explanations: Any, **settings: Any) -> Task:
        return load_task(self.settings | {"explanations": list(explanations)} | settings)

    def read(self, *explanations: Any, exact: bool = True, **settings: Any) -> Rulebook:
        return read_rulebook(self.task(*explanations, **settings), self.profile, exact=exact)


def _cell(column: Any, draw: random.Random) -> str:
    if isinstance(column, list):
        return str(draw.choice(column))
    if "days" in column:
        first, last = map(datetime.fromisoformat, column["days"])
        minutes = draw.randrange((last - first) // timedelta(minutes=1))
        return (first + timedelta(minutes=minutes)).strftime(column["format"])
    return column.get("format", "{}").format(draw.randint(*column["range"]))


@cache
def _trade(name: str) -> Trade:
    """Cells are text, as they are when they come from a CSV file."""
    content, draw = read_mapping(TRADES / f"{name}.yaml"), random.Random(0)
    columns = content["columns"].items()
    table = pa.table({key: [_cell(column, draw) for _ in range(ROWS)] for key, column in columns})
    settings = {"labels": content["labels"], "target": content["target"], "today": "2026-12-25"}
    return Trade(settings, table, profile_table([table], load_task(settings)))


@pytest.fixture(scope="session")
def trade() -> Callable[[str], Trade]:
    return _trade


@pytest.fixture(scope="session")
def loans() -> Trade:
    return _trade("loans")
