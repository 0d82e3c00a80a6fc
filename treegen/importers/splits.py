"""The splits of other libraries that are more than one plain comparison."""

from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Condition, Cut, Feature, Member
from treegen.ir.conditions import combine, compare
from treegen.ir.floats import Bools, Precision, next_below

CategorySets = dict[int, tuple[int, list[int]]]  # by node: its column and its ascending codes


def cut_with_missing_range(cut: Cut, low: float, high: float, precision: Precision) -> Condition:
    """The cut, except that the values from `low` to `high` go where NaN goes.

    The threshold must not part the range.
    """
    feature = cut.feature
    if (high <= cut.threshold) == cut.missing:
        return cut
    if cut.missing:
        if cut.threshold == next_below(low, precision):
            return Cut(feature, high, missing=True)
        inside = [compare(feature, ">=", low, precision), compare(feature, "<=", high, precision)]
        return combine("or", [cut, combine("and", inside)])
    below = compare(feature, "<", low, precision)
    if cut.threshold == high:
        return below
    return combine("or", [below, combine("and", [compare(feature, ">", high, precision), cut])])


def member_of_codes(
    column: int, codes: list[int], features: Sequence[Feature], named: Collection[int]
) -> Member:
    """A library's code is a position among the names; without names it is the category itself."""
    if column in named:
        return Member(column, tuple(codes))
    return Member(column, tuple(features[column].position_of[code] for code in codes))


def member_with_unseen_as_missing(feature: int, holds: Bools, missing: bool) -> Member:
    """The test that has these answers by category, and for an unseen one the answer for NaN."""
    listed = np.flatnonzero(holds != missing)
    return Member(feature, tuple(listed.tolist()), negated=missing, missing=missing)


def bits_of(words: NDArray[np.integer]) -> Bools:
    """A bit set that is stored in 32-bit words, lowest bit first."""
    return np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little").view(np.bool_)
