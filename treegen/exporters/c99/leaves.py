"""What the leaves add to the scores, with each distinct leaf kept once and its zeros left out."""

from typing import NamedTuple

import numpy as np

from treegen.exporters.c99.packing import Field, LeafCodes, Widths, best_widths, flagged
from treegen.ir import Model
from treegen.ir.floats import Floats, Ints

Entries = tuple[tuple[int, float], ...]  # (score, amount), by ascending score

COUNT_UNIT = 1 << 15  # the integer that stands for a share of 1
_MAX_TOTAL = 0xFFFF  # of counts, and of trees: either times COUNT_UNIT must fit an int32_t


class Distinct(NamedTuple):
    leaves: list[Entries]
    numbers: list[Ints]  # by tree and leaf: its place in `leaves`


def distinct_leaves(tables: list[Floats], first_scores: list[int]) -> Distinct:
    """Number the distinct rows of the trees' tables, each of [leaves, width]."""
    places: dict[Entries, int] = {}
    numbers = []
    for table, first in zip(tables, first_scores, strict=True):
        found = [places.setdefault(_entries(row, first), len(places)) for row in table.tolist()]
        numbers.append(np.array(found, np.int32))
    return Distinct(list(places), numbers)


def _entries(row: list[float], first_score: int) -> Entries:
    entries = tuple((score, amount) for score, amount in enumerate(row, first_score) if amount)
    return entries or ((0, 0.0),)


class Counts(NamedTuple):
    """Leaves whose scores are whole counts divided by their total, as a forest's are.

    A leaf of one class has that class as its value. The values after the classes mark a leaf of
    several, and give the width of its total, which follows. Then come a class and its count for
    each class that it has. The largest count is the last, and is written as 0 for "the rest".
    """

    numbers: list[Ints]  # by tree and leaf: a class, or a key of `mixed`
    mixed: dict[int, list[tuple[int, int]]]  # (class, count), the largest count last
    n_classes: int
    total_widths: range
    count_widths: Widths

    @property
    def class_bits(self) -> int:
        return (self.n_classes - 1).bit_length()

    def codes(self) -> LeafCodes:
        long_leaves = {leaf: self._code(entries) for leaf, entries in self.mixed.items()}
        return LeafCodes(self.n_classes + len(self.total_widths), long_leaves)

    def _code(self, entries: list[tuple[int, int]]) -> tuple[int, list[Field]]:
        total = sum(count for _, count in entries)
        width = max(total.bit_length(), self.total_widths.start)
        fields = [(total, width)]
        for position, count in _as_written(entries):
            fields += (position, self.class_bits), *flagged(count, self.count_widths)
        return self.n_classes + self.total_widths.index(width), fields


def find_counts(model: Model) -> Counts | None:
    """None unless counts give every leaf's scores bit for bit, and some leaf has two classes."""
    tables = [_whole_counts(tree.leaves.class_weights) for tree in model.trees]
    whole = [table for table in tables if table is not None]
    if len(whole) < len(tables) or any(model.base) or len(tables) > _MAX_TOTAL:
        return None
    distinct = distinct_leaves(whole, [0] * len(whole))
    n_classes = model.n_scores
    keys, mixed = [], {}
    for key, leaf in enumerate(distinct.leaves, n_classes):
        keys.append(key if len(leaf) > 1 else leaf[0][0])
        if len(leaf) > 1:
            mixed[key] = sorted(((at, int(count)) for at, count in leaf), key=lambda each: each[1])
    if not mixed:
        return None
    widest = max(sum(count for _, count in leaf) for leaf in mixed.values()).bit_length()
    spare_values = 2 ** n_classes.bit_length() - n_classes - 1  # one is kept for a jump
    key_of = np.array(keys, np.int32)
    return Counts(
        [key_of[numbers] for numbers in distinct.numbers],
        mixed,
        n_classes,
        range(max(widest - max(spare_values, 1), 1) + 1, widest + 1),
        best_widths([count for leaf in mixed.values() for _, count in _as_written(leaf)]),
    )


def _as_written(entries: list[tuple[int, int]]) -> list[tuple[int, int]]:
    return [*entries[:-1], (entries[-1][0], 0)]


def _whole_counts(weights: Floats | None) -> Floats | None:
    """The weights in lowest terms. Division rounds once, so the shares stay the same."""
    if weights is None:
        return None
    weights = np.where(np.count_nonzero(weights, axis=1, keepdims=True) > 1, weights, weights > 0)
    if (weights != np.rint(weights)).any() or weights.sum(axis=1).max() >= 2**53:
        return None
    lowest = weights / np.gcd.reduce(weights.astype(np.int64), axis=1, keepdims=True)
    return lowest if lowest.sum(axis=1).max() <= _MAX_TOTAL else None
