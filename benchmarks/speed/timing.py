"""One line of the speed table."""

import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")
Line = list[str]

HEADER = ["Work", "Rows a second", "Beside", "Rows a second", "Ratio", "Scores"]


def timed(work: Callable[[], Result], repeats: int = 1) -> tuple[float, Result]:
    """The seconds of the fastest of several runs, and the result."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def line(work: str, ours: float, beside: str, theirs: float, scores: str) -> Line:
    def shown(rate: float) -> str:
        return f"{rate:,.0f}" if rate >= 20 else f"{rate:.1f}"

    return [work, shown(ours), beside, shown(theirs), f"{ours / theirs:.2f}", scores]
