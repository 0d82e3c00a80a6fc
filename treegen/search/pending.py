"""The `or` conditions that a region must meet, kept so that a long list of rules stays cheap.

Below the n-th rule of a list, n conditions say that no earlier rule held. Each can fail only within
one box, so comparing those boxes' sides, as arrays, drops all that a smaller region is clear of.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from treegen.ir.conditions import Compound, terms_of
from treegen.ir.features import Feature
from treegen.ir.floats import Floats
from treegen.search.boxes import Box, Span, Values, narrowed_box

_WORTH_SIFTING = 8


@dataclass(frozen=True, eq=False)
class Pending:
    conditions: NDArray[Any]
    # A column for each side of each box: the condition's position, the feature and its `_extent`.
    sides: Floats

    def __len__(self) -> int:
        return len(self.conditions)

    def __iter__(self) -> Iterator[Compound]:
        return iter(self.conditions)

    def joined_by(self, features: Sequence[Feature], conditions: Sequence[Compound]) -> "Pending":
        if not conditions:
            return self
        sides = []
        for position, condition in enumerate(conditions, len(self)):
            tests = [term for term in terms_of(condition)[1] if not isinstance(term, Compound)]
            for feature, values in (narrowed_box(features, {}, tests, False) or {}).items():
                sides.append((position, feature, *_extent(features[feature], values)))
        return Pending(
            np.concatenate([self.conditions, np.array(conditions, object)]),
            np.concatenate([self.sides, np.reshape(sides, (-1, 5)).T], axis=1),
        )

    def within(self, features: Sequence[Feature], box: Box, changed: Iterable[int]) -> "Pending":
        """Without some that hold all over the box, which has just shrunk in these features."""
        if len(self) < _WORTH_SIFTING:
            return self
        positions, numbers, aboves, uptos, missings = self.sides
        apart = np.zeros(len(positions), np.bool_)
        for feature in changed:
            above, upto, missing = _extent(features[feature], box[feature])
            own = (numbers == feature) & ((uptos <= above) | (upto <= aboves))
            apart |= own & (missings == 0) if missing else own
        if not apart.any():
            return self
        owners = positions.astype(np.intp)
        kept = np.ones(len(self), np.bool_)
        kept[owners[apart]] = False
        sides = self.sides[:, np.flatnonzero(kept[owners])]
        sides[0] = np.searchsorted(np.flatnonzero(kept), sides[0])
        return Pending(self.conditions[kept], sides)


NOTHING_PENDING = Pending(np.empty(0, object), np.empty((5, 0)))


def _extent(feature: Feature, values: Values) -> tuple[float, float, bool]:
    """A span around the values, with NaN for no lower end. Categories count by position."""
    if isinstance(values, Span):
        if values.has_numbers:
            return math.nan if values.above is None else values.above, values.upto, values.missing
    elif bits := values.bits | values.unseen << len(feature.codes):
        return (bits & -bits).bit_length() - 1, bits.bit_length(), values.missing
    return math.inf, -math.inf, values.missing
