"""95% percentile bootstrap intervals, and their Markdown form."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000


def _percent(value: float, draws: ArrayLike) -> str:
    low, high = 100 * np.percentile(np.asarray(draws), [2.5, 97.5])
    return f"{100 * value:.1f} ({low:.1f} to {high:.1f})"


def over_rows(score: Callable[[NDArray[np.int64]], float], rows: int) -> str:
    """A bootstrap interval for a score of the rows at given positions."""
    random = np.random.default_rng(0)
    draws = [score(random.integers(rows, size=rows)) for _ in range(RESAMPLES)]
    return _percent(score(np.arange(rows)), draws)


def over_tasks(scores: Sequence[float]) -> str:
    """A bootstrap interval for the mean of the tasks' scores."""
    values = np.asarray(scores)
    return over_rows(lambda chosen: float(values[chosen].mean()), len(values))
