"""A column of categories, from whatever source."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from treegen.ir import Label
from treegen.ir.floats import Ints

_EXACT_INTEGERS = 2**53


@dataclass(frozen=True, eq=False)
class Categories:
    labels: tuple[Label, ...]
    codes: Ints  # positions in `labels`, with -1 for missing
    declared: bool = False  # the source lists them, in an order of its own

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes + 1, minlength=len(self.labels) + 1)[1:]

    def first_row_of(self, position: int) -> int:
        return int(np.argmax(self.codes == position))

    def of_rows(self, rows: NDArray[np.bool_]) -> "Categories":
        """Without the labels that only other rows have."""
        kept = Categories(self.labels, self.codes[rows], self.declared)
        if self.declared:
            return kept
        pairs = zip(self.labels, kept.counts, strict=True)
        return relabelled([label if count else None for label, count in pairs], kept.codes)


def relabelled(
    labels: Sequence[Label | None], codes: NDArray[np.integer], *, declared: bool = False
) -> Categories:
    """From a label for each code, where several codes may have the same, and None is missing."""
    distinct = [label for label in dict.fromkeys(labels) if label is not None]
    if not declared:
        distinct.sort()
    position: dict[Label | None, int] = {label: at for at, label in enumerate(distinct)}
    new_codes = np.array([*(position.get(label, -1) for label in labels), -1], np.int32)
    return Categories(tuple(distinct), new_codes.take(codes), declared)


def is_whole(number: float) -> bool:
    """Whether it can be an integer label."""
    return abs(number) < _EXACT_INTEGERS and number == int(number)
