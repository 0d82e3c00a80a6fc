"""The types that a row's elements may have, and what a threshold becomes for each."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import TreegenError
from treegen.ir.floats import Bools, Floats, Precision, round_down, round_nearest, widen


@dataclass(frozen=True)
class InputType:
    name: str  # numpy's, and the option's
    c_type: str

    @property
    def precision(self) -> Precision | None:
        """None for an integer type."""
        return _PRECISIONS.get(self.name)

    @property
    def limits(self) -> tuple[float, float]:
        if self.precision:
            return -math.inf, math.inf
        return np.iinfo(self.name).min, np.iinfo(self.name).max

    def thresholds(self, thresholds: ArrayLike, precision: Precision) -> Floats:
        """Values `t` such that `x <= t` is the model's answer for every `x` of this type."""
        wide = widen(thresholds, precision)
        return (round_down(wide, self.precision) if self.precision else np.floor(wide)) + 0.0

    def holds(self, values: ArrayLike) -> Bools:
        """Which of the values this type can carry unchanged."""
        return np.asarray(self.nearest(values) == values)

    def nearest(self, values: ArrayLike) -> Floats:
        """The closest values of this type. An integer cannot be missing, so NaN becomes 0."""
        if self.precision:
            return round_nearest(values, self.precision)
        return np.asarray(np.rint(np.nan_to_num(np.asarray(values))).clip(*self.limits) + 0.0)


_PRECISIONS: dict[str, Precision] = {"float32": "float32", "float64": "float64"}

INPUT_TYPES = {
    "float32": InputType("float32", "float"),
    "float64": InputType("float64", "double"),
} | {name: InputType(name, f"{name}_t") for name in ("int8", "uint8", "int16", "uint16", "int32")}


def find_input_type(name: str | None) -> InputType:
    if name is None:
        return INPUT_TYPES["float32"]
    if not isinstance(name, str) or name not in INPUT_TYPES:
        raise TreegenError(f"the input type must be one of {', '.join(INPUT_TYPES)}, not {name!r}")
    return INPUT_TYPES[name]
