"""Setting rows aside, and measuring a growing tree on them."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir.floats import Floats, Ints
from treegen.learn.growing_tree import GrowingTree
from treegen.learn.preparing import take_rows, weights_of
from treegen.tables.dataset import Dataset


class HeldOut(NamedTuple):
    rows: Floats  # as a model takes them
    answers: Ints | Floats  # as in a Dataset; -1 for a class that the model does not have
    weights: Floats

    def take(self, chosen: NDArray[np.intp]) -> "HeldOut":
        return HeldOut(self.rows[chosen], self.answers[chosen], self.weights[chosen])


def held_out(dataset: Dataset) -> HeldOut:
    return HeldOut(model_rows(dataset), dataset.answers, weights_of(dataset))


def model_rows(dataset: Dataset) -> Floats:
    rows = np.empty((len(dataset), len(dataset.features)), order="F")
    for number, (feature, column) in enumerate(zip(dataset.features, dataset.columns, strict=True)):
        if feature.categories is None:
            rows[:, number] = column
        else:
            rows[:, number] = np.append(feature.codes, np.nan)[column.astype(np.intp)]
    return rows


def split_off(dataset: Dataset, share: float, seed: int, option: str) -> tuple[Dataset, Dataset]:
    """The rows to train on, and this share of them set aside."""
    if len(dataset) < 2:
        raise TreegenError(f"{option}: one row is too few to set any aside")
    count = min(max(round(share * len(dataset)), 1), len(dataset) - 1)
    evenly_spaced = (2 * np.arange(count) + 1) * len(dataset) // (2 * count)
    return _parted(dataset, _shuffled(dataset, seed)[evenly_spaced])


def folds(dataset: Dataset, count: int, seed: int) -> Iterator[tuple[Dataset, Dataset]]:
    order = _shuffled(dataset, seed)
    return (_parted(dataset, order[fold::count]) for fold in range(count))


def _shuffled(dataset: Dataset, seed: int) -> NDArray[np.intp]:
    """Class by class, so that evenly spaced picks keep the classes' shares."""
    # Unlike the newer generators, RandomState promises the same numbers in every numpy release.
    order = np.random.RandomState(seed % 2**32).permutation(len(dataset))
    if dataset.classes is None:
        return order
    return order[np.argsort(dataset.answers[order], kind="stable")]


def _parted(dataset: Dataset, aside: NDArray[np.intp]) -> tuple[Dataset, Dataset]:
    is_aside = np.zeros(len(dataset), np.bool_)
    is_aside[aside] = True
    return take_rows(dataset, np.flatnonzero(~is_aside)), take_rows(dataset, np.sort(aside))


def savings(
    growing: GrowingTree, stops: Ints, cases: HeldOut, costs: Floats | None, *, has_classes: bool
) -> Floats:
    """[2, nodes + 1]: the loss, and the squared loss, that each split saves the held-out rows.

    The last column holds those of the root as a leaf. A loss is a squared residual, an error, or
    one of the `costs`, which are by truth and prediction.
    """
    said = growing.sums.argmax(axis=1) if has_classes else growing.sums[:, 0]
    if costs is not None:
        said = (growing.sums @ costs[:-1]).argmin(axis=1)

    def losses(nodes: Ints, answers: Ints | Floats) -> Floats:
        if costs is not None:
            loss = costs[answers.astype(np.intp), said[nodes].astype(np.intp)]
        else:
            loss = (said[nodes] != answers) * 1.0 if has_classes else (said[nodes] - answers) ** 2
        return np.array([loss, loss**2])

    saved = np.zeros((2, len(growing) + 1))
    nodes, answers, weights = stops, cases.answers, cases.weights
    saved[:, -1] = (losses(np.zeros_like(nodes), answers) * weights).sum(axis=1)
    while (below_root := nodes > 0).any():
        nodes, answers, weights = nodes[below_root], answers[below_root], weights[below_root]
        parents = growing.parent[nodes]
        changes = (losses(parents, answers) - losses(nodes, answers)) * weights
        for totals, change in zip(saved, changes, strict=True):
            np.add.at(totals, parents, change)
        nodes = parents
    return saved
