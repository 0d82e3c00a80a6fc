"""What the leaves add to the scores, with each distinct leaf kept once and its zeros left out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from treegen.exporters.c99.packing import Field
from treegen.ir import Model
from treegen.ir.floats import Ints

Entries = tuple[tuple[int, float], ...]  # (score, amount), by ascending score

COUNT_UNIT = 1 << 15  # the integer that stands for a share of 1
_MAX_TOTAL = 0xFFFF  # of counts, and of trees: either times COUNT_UNIT must fit an int32_t


class Distinct(NamedTuple):
    leaves: list[Entries]
    numbers: list[Ints]  # by tree and leaf: its place in `leaves`


def distinct_leaves(tables: list[NDArray[np.float64]], first_scores: list[int]) -> Distinct:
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

    A leaf of one class is that class's number. Any other is a list of fields: the total, then
    a class and its count for each class that it has. The largest count comes last and is written
    as 0, for "the rest". A count is a bit that says whether it is long, and then its digits.
    """

    numbers: list[Ints]  # by tree and leaf: a class, or a key of `mixed`
    mixed: dict[int, list[tuple[int, int]]]  # (class, count), the largest count last
    total_bits: int
    class_bits: int
    short_bits: int
    long_bits: int

    def fields(self, leaf: int) -> list[Field]:
        *others, (largest, _) = entries = self.mixed[leaf]
        fields = [(sum(count for _, count in entries), self.total_bits)]
        for position, count in [*others, (largest, 0)]:
            is_long = count.bit_length() > self.short_bits
            fields += (position, self.class_bits), (is_long, 1)
            fields.append((count, self.long_bits if is_long else self.short_bits))
        return fields


def find_counts(model: Model) -> Counts | None:
    """None unless counts give every leaf's scores bit for bit, and some leaf has two classes."""
    tables = [_whole_counts(tree.leaves.class_weights) for tree in model.trees]
    whole = [table for table in tables if table is not None]
    if len(whole) < len(tables) or any(model.base) or len(tables) > _MAX_TOTAL:
        return None
    distinct = distinct_leaves(whole, [0] * len(whole))
    mixed = {
        model.n_scores + number: sorted(((at, int(n)) for at, n in leaf), key=lambda each: each[1])
        for number, leaf in enumerate(distinct.leaves)
        if len(leaf) > 1
    }
    if not mixed:
        return None
    keys = np.arange(len(distinct.leaves), dtype=np.int32) + model.n_scores
    for number, leaf in enumerate(distinct.leaves):
        if len(leaf) == 1:
            keys[number] = leaf[0][0]
    written = [count for leaf in mixed.values() for _, count in [*leaf[:-1], (0, 0)]]
    widths = np.array([count.bit_length() for count in written])
    long_bits = int(widths.max())
    return Counts(
        [keys[numbers] for numbers in distinct.numbers],
        mixed,
        total_bits=max(sum(count for _, count in leaf) for leaf in mixed.values()).bit_length(),
        class_bits=(model.n_scores - 1).bit_length(),
        short_bits=min(
            range(long_bits + 1), key=lambda short: np.where(widths > short, long_bits, short).sum()
        ),
        long_bits=long_bits,
    )


def _whole_counts(weights: NDArray[np.float64] | None) -> NDArray[np.float64] | None:
    """The weights in lowest terms. Division rounds once, so the shares stay the same."""
    if weights is None:
        return None
    weights = np.where(np.count_nonzero(weights, axis=1, keepdims=True) > 1, weights, weights > 0)
    if (weights != np.rint(weights)).any() or weights.sum(axis=1).max() >= 2**53:
        return None
    lowest = weights / np.gcd.reduce(weights.astype(np.int64), axis=1, keepdims=True)
    return lowest if lowest.sum(axis=1).max() <= _MAX_TOTAL else None
