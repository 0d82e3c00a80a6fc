"""Sets of inputs that limit each feature on its own. `regions` builds its search on them."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from treegen.ir.conditions import Condition, Cut, Member, Test, combine, is_missing
from treegen.ir.features import Feature
from treegen.ir.floats import Bools, Floats, Precision, next_above, next_below, round_nearest


class Span(NamedTuple):
    """The numbers with `above < x <= upto`, and NaN if `missing`."""

    above: float | None = None  # None lets -inf in
    upto: float = math.inf
    missing: bool = True

    @property
    def has_numbers(self) -> bool:
        return self.above is None or self.above < self.upto

    @classmethod
    def of(cls, value: float, precision: Precision) -> "Span":
        """Only this value, which may be NaN."""
        if math.isnan(value):
            return cls(math.inf, math.inf, True)
        above = None if value == -math.inf else float(next_below(value, precision))
        return cls(above, float(value) + 0.0, False)

    def holds(self, values: Floats) -> Bools:
        inside = (values <= self.upto) & (self.above is None or values > self.above)
        return np.asarray(inside | np.isnan(values) & self.missing)


class Choice(NamedTuple):
    """Some categories. `bits` holds a bit for each position in the feature's list."""

    bits: int
    unseen: bool = True
    missing: bool = True

    @property
    def positions(self) -> tuple[int, ...]:
        packed = self.bits.to_bytes(self.bits.bit_length() // 8 + 1, "little")
        unpacked = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        return tuple(np.flatnonzero(unpacked).tolist())


Values = Span | Choice
Box = Mapping[int, Values]  # by feature; one that is absent may take any value

_ANY_NUMBER = Span()


def values_in(features: Sequence[Feature], box: Box, feature: int) -> Values:
    if feature in box:
        return box[feature]
    categories = features[feature].categories
    return _ANY_NUMBER if categories is None else Choice((1 << len(categories)) - 1)


def narrowed(values: Values, test: Test, answer: bool) -> Values | None:
    """Those of the values for which the test gives this answer, or None if there are none."""
    missing = values.missing and test.missing == answer
    inside = answer != test.negated
    if isinstance(values, Choice):
        assert isinstance(test, Member)
        members = _bits_of(test.members)
        bits, unseen = values.bits & (members if inside else ~members), values.unseen and not inside
        return Choice(bits, unseen, missing) if bits or unseen or missing else None
    assert isinstance(test, Cut)
    above, upto = values.above, values.upto
    if inside:
        upto = min(upto, test.threshold)
    elif above is None or above < test.threshold:
        above = test.threshold
    return Span(above, upto, missing) if above is None or above < upto or missing else None


def narrowed_box(
    features: Sequence[Feature], box: Box, tests: Sequence[Test], answer: bool = True
) -> Box | None:
    """The part of the box in which each test gives this answer, or None if there is none."""
    smaller = dict(box)
    for test in tests:
        values = narrowed(values_in(features, smaller, test.feature), test, answer)
        if values is None:
            return None
        smaller[test.feature] = values
    return smaller


def answer_in(features: Sequence[Feature], box: Box, test: Test) -> bool | None:
    """The test's answer, if it is the same all over the box."""
    values = values_in(features, box, test.feature)
    if isinstance(test, Cut) and isinstance(values, Span):  # the search's inner loop
        above, upto, missing = values
        has_numbers = above is None or above < upto
        inside = has_numbers and (above is None or above < test.threshold)
        outside = has_numbers and test.threshold < upto
        can_hold = (outside if test.negated else inside) or (missing and test.missing)
        can_fail = (inside if test.negated else outside) or (missing and not test.missing)
    else:
        can_hold, can_fail = (narrowed(values, test, each) is not None for each in (True, False))
    return None if can_hold and can_fail else can_hold


def is_reversed(box: Box, smaller: int, larger: int) -> bool:
    """Whether each number that the first column can take is above all those of the second."""
    first, second = box.get(smaller, _ANY_NUMBER), box.get(larger, _ANY_NUMBER)
    assert isinstance(first, Span)
    assert isinstance(second, Span)
    return first.above is not None and first.above >= second.upto


@lru_cache(maxsize=4096)
def _bits_of(members: tuple[int, ...]) -> int:
    if len(members) < 64:
        return sum(1 << member for member in members)
    present = np.bincount(members).astype(np.bool_)
    return int.from_bytes(np.packbits(present, bitorder="little").tobytes(), "little")


def condition_of(features: Sequence[Feature], feature: int, values: Values) -> Condition | None:
    """The shortest condition that holds for exactly these values; None if they are all of them."""
    if values == values_in(features, {}, feature):
        return None
    if isinstance(values, Choice):
        if values.unseen:
            everything = (1 << len(features[feature].codes)) - 1
            return Member(feature, Choice(everything ^ values.bits).positions, True, values.missing)
        return Member(feature, values.positions, False, values.missing)
    missing = is_missing(feature, categorical=False)
    if not values.has_numbers:
        return missing
    bounds = [] if values.above is None else [Cut(feature, values.above, negated=True)]
    if values.upto < math.inf or not bounds:
        bounds.append(Cut(feature, values.upto))
    present = combine("and", bounds)
    return combine("or", [present, missing]) if values.missing else present


def round_number(span: Span, precision: Precision) -> float:
    """One of the span's numbers, with as few digits as it can have."""
    low = -math.inf if span.above is None else span.above
    if math.isfinite(low) and math.isfinite(span.upto):
        aim = low / 2 + span.upto / 2
    elif math.isfinite(low):
        aim = low + 0.6
    else:
        aim = span.upto - 0.4 if math.isfinite(span.upto) else 0.0
    for candidate in (round(aim, digits) + 0.0 for digits in range(18)):
        if low < float(round_nearest(candidate, precision)) <= span.upto:
            return candidate
    return span.upto if span.upto < math.inf else float(next_above(low, precision))
