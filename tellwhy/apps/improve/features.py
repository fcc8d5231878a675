"""The tests that a new condition may be made of, and decision trees that put them together."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.tree import DecisionTreeClassifier

from tellwhy.apps.improve.cutoffs import roundest
from tellwhy.apps.improve.policy import LabelledRows
from tellwhy.data.io.columns import column_key
from tellwhy.data.task.label_space import Floats, Mask
from tellwhy.explanations.language.words import name_words
from tellwhy.explanations.rules.conditions import (
    Compare,
    Condition,
    HasText,
    IsMissing,
    IsYes,
    OneOf,
    all_of,
    negation,
)
from tellwhy.explanations.rules.terms import Cell
from tellwhy.explanations.table.cells import as_text
from tellwhy.explanations.table.columns import ColumnProfile

_LEAST_ROWS = 3  # that a test must hold for
_MOST_VALUES = 30  # of one column
_MOST_KEYWORDS = 2000  # of one column
_KEYWORDS_TRIED = 5
# A rule about a row's id, or about why or how it was labelled before, says nothing of new rows.
_NOT_FEATURES = {"explanation", "prediction", "confidence"}


class Features:
    """The trees cut ordered columns. Every other column gives tests that hold or fail."""

    def __init__(self, rows: LabelledRows) -> None:
        self._rows = rows
        columns = [c for c in rows.given.profile.columns.values() if _is_feature(c.name, rows)]
        texts = set(map(column_key, rows.task.text_columns))
        prose = [c for c in columns if c.kind == "text" or column_key(c.name) in texts]
        others = [c for c in columns if c not in prose] if rows.by_meaning is None else []
        self._ordered = [c.name for c in others if c.is_ordered and not c.is_flag]
        tests = (test for column in others for test in _tests_of(column))
        self._tests = [test for test in tests if rows.holds(test).sum() >= _LEAST_ROWS]
        self._values = [rows.values(Cell(name)) for name in self._ordered]
        # Trees work in float32, which would lose the last digits of a long number.
        ranks = [np.where(np.isnan(v), v, np.searchsorted(np.sort(v), v)) for v in self._values]
        by_feature = np.array([*ranks, *map(rows.holds, self._tests)], np.float32)
        self.matrix = by_feature.reshape(-1, len(rows)).T  # [rows, features]
        found = dict(pair for column in prose for pair in _keywords(rows, column.name))
        self._keywords = list(found)
        # [keywords, rows]
        self.has_keyword = np.array(list(found.values()), np.float32).reshape(-1, len(rows))

    def conditions(self, gains: Floats, depth: int) -> Iterator[Condition]:
        """Conditions of up to `depth` tests, for the rows with a positive gain and not the rest."""
        by_keyword = self.has_keyword @ gains.astype(np.float32)
        best = np.argsort(-by_keyword, kind="stable")[:_KEYWORDS_TRIED]
        yield from (self._keywords[at] for at in best if by_keyword[at] > 0)
        if not self.matrix.size or not (gains > 0).any():
            return
        counted = gains != 0
        tree = DecisionTreeClassifier(max_depth=depth, random_state=0)
        with config_context(skip_parameter_validation=True):
            tree.fit(self.matrix[counted], gains[counted] > 0, np.abs(gains[counted]))
        for path in self._paths(tree.tree_, 0, counted):
            if gains[self._rows.holds(all_of(path))].sum() > 0:
                yield self._shortened(path)

    def _paths(self, tree: Any, node: int, reaching: Mask) -> Iterator[list[Condition]]:
        """The tests on the way to each node below this one, which the `reaching` rows reach."""
        if (at := tree.feature[node]) < 0:
            return
        low = reaching & (self.matrix[:, at] <= tree.threshold[node])
        high = reaching & (self.matrix[:, at] > tree.threshold[node])
        if at >= len(self._ordered):
            test = self._tests[at - len(self._ordered)]
        elif low.any() and high.any():
            test = self._between(at, low, high)
        else:  # it parts the empty cells from the others
            test = IsMissing(self._ordered[at])
        sides = (negation(test), tree.children_left[node]), (test, tree.children_right[node])
        for side, child in sides:
            yield [side]
            below = self._paths(tree, child, reaching & self._rows.holds(side))
            yield from ([side, *path] for path in below)

    def _between(self, at: int, low: Mask, high: Mask) -> Condition:
        least = float(self._values[at][high].min())
        cut = roundest(float(self._values[at][low].max()), least)
        return Compare(self._ordered[at], ">=" if cut == least else ">", cut)

    def _shortened(self, path: list[Condition]) -> Condition:
        """Drops the tests that make no difference beside the others."""
        whole = self._rows.holds(all_of(path))
        for test in list(path):
            rest = [other for other in path if other != test]
            if rest and np.array_equal(self._rows.holds(all_of(rest)), whole):
                path = rest
        return all_of(path)


def _is_feature(name: str, rows: LabelledRows) -> bool:
    results = _NOT_FEATURES | {column_key(f"p_{label}") for label in rows.task.classes}
    return "id" not in name_words(name) and column_key(name) not in results


def _tests_of(column: ColumnProfile) -> list[Condition]:
    values = column.values[:_MOST_VALUES]
    if column.is_flag:
        return [IsYes(column.name)]
    if column.kind == "category":
        return [*(OneOf(column.name, (value,)) for value in values), IsMissing(column.name)]
    if column.kind == "list":
        return [HasText(column.name, "contains", value) for value in values]
    return []


def _keywords(rows: LabelledRows, column: str) -> list[tuple[Condition, Mask]]:
    """The column's commonest words and pairs of words, and the rows that have each."""
    counter = CountVectorizer(
        token_pattern=r"\w+'?\w+",
        ngram_range=(1, 2),
        binary=True,
        min_df=_LEAST_ROWS,
        max_features=_MOST_KEYWORDS,
    )
    try:
        counts = counter.fit_transform(as_text(rows.view.cells(column)).fill_null("").to_pylist())
    except ValueError:  # no word is in enough rows
        return []
    tests = (HasText(column, "contains word", word) for word in counter.get_feature_names_out())
    return list(zip(tests, counts.astype(bool).T.toarray(), strict=True))
