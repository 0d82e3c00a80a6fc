"""A draft and its table in the form that kernels/tracing.py takes."""

from collections.abc import Iterator

import numpy as np

from treegen.ir.floats import Floats
from treegen.learn.draft import Draft
from treegen.learn.kernels.records import Longs
from treegen.learn.kernels.tracing import Groups, Table, Tests
from treegen.tables.dataset import Dataset


def as_traced(draft: Draft, dataset: Dataset) -> tuple[Tests, Table]:
    """Each branch of a split on a category must hold one category."""
    used = np.unique(draft.feature[draft.is_split])
    values = np.empty((len(used), len(dataset)))
    sizes = [len(feature.categories or ()) for feature in dataset.features]
    for place, feature in enumerate(used.tolist()):
        column = dataset.columns[feature]
        values[place] = np.where(column < 0, np.nan, column) if sizes[feature] else column
    category = np.full(len(draft), -1)
    category[draft.member_node] = draft.member_category
    tests = Tests(
        column=np.where(draft.is_split, np.searchsorted(used, draft.feature), -1),
        threshold=np.where(np.array(sizes)[draft.feature] > 0, np.nan, draft.threshold),
        first_child=draft.first_child.astype(np.int64),
        n_children=draft.n_children.astype(np.int64),
        category=category,
    )
    labels = dataset.answers.astype(np.int64)
    return tests, Table(values, labels, draft.sums.shape[1], np.full(max(2, *sizes), -1))


def branches_of(groups: Groups) -> Iterator[tuple[int, int, Longs, Floats]]:
    """Each group's value, child, rows and weights, by ascending value."""
    start = groups.start.tolist()
    values, children = groups.value.tolist(), groups.child.tolist()
    for value, group in sorted(zip(values, range(len(values)), strict=True)):
        span = slice(start[group], start[group + 1])
        yield value, children[group], groups.rows[span], groups.weights[span]
