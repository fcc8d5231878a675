"""One row, as Python holds it."""

from typing import Any

Row = dict[str, Any]
