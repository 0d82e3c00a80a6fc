"""The types that a row's elements may have, and what a threshold becomes for each."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from treegen.errors import TreegenError
from treegen.ir import Cut, Model
from treegen.ir.floats import (
    Bools,
    Floats,
    Precision,
    format_number,
    round_down,
    round_nearest,
    widen,
)
from treegen.lower.notation import name_text

_MAX_LISTED = 5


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

    def is_exact_for(self, model: Model) -> bool:
        """Whether a number loses nothing in this type that the model would see."""
        return self.precision in (model.precision, "float64")

    def narrowed(self, model: Model, rows: Floats) -> Floats:
        """The rows as a caller would pass them. An unseen category takes a code that is free."""
        found = self.nearest(rows)
        for column, feature in enumerate(model.features):
            if not feature.categories:
                continue
            if self.precision:
                found[:, column] = rows[:, column]
                continue
            low, high = map(int, self.limits)
            taken = set(feature.codes.tolist())
            free = next((code for code in range(high, low - 1, -1) if code not in taken), high)
            found[~self.holds(rows[:, column]) & ~np.isnan(rows[:, column]), column] = free
        return found

    def notes_on(self, model: Model) -> list[str]:
        """What this type blurs, whatever the rows are."""
        if self.is_exact_for(model):
            return []
        merged, outside = [], []
        low, high = self.limits
        for column, thresholds in thresholds_by_feature(model).items():
            thresholds = thresholds[np.isfinite(thresholds)]
            name = name_text(model.features[column].name)
            texts = [format_number(each, model.precision) for each in thresholds]
            own = self.thresholds(thresholds, model.precision)
            is_inside = (low <= own) & (own < high)
            outside += [f"{texts[n]} of {name}" for n in np.flatnonzero(~is_inside)]
            alike = np.flatnonzero((own[:-1] == own[1:]) & is_inside[1:])
            merged += [f"{texts[n]} and {texts[n + 1]} of {name}" for n in alike]
        notes = []
        if self.precision:
            notes.append("the model is float64, so rounding to float32 can change a row's branch")
        if merged:
            notes.append(f"{self.name} cannot tell these thresholds apart: {_listed(merged)}")
        if outside:
            notes.append(f"no {self.name} value crosses these thresholds: {_listed(outside)}")
        return notes


def _listed(items: list[str]) -> str:
    rest = len(items) - _MAX_LISTED
    return "; ".join(items[:_MAX_LISTED]) + (f"; and {rest:,} more" if rest > 0 else "")


def thresholds_by_feature(model: Model) -> dict[int, Floats]:
    """The distinct thresholds, ascending, that the trees compare each feature with."""
    found: dict[int, list[float]] = {}
    for tree in model.trees:
        cuts = list(zip(tree.feature.tolist(), tree.threshold.tolist(), strict=True))
        cuts += [
            (test.feature, test.threshold) for test in tree.side_tests if isinstance(test, Cut)
        ]
        for column, threshold in cuts:
            if 0 <= column < len(model.features):
                found.setdefault(column, []).append(threshold)
    return {column: np.unique(found[column]) for column in sorted(found)}


_PRECISIONS: dict[str, Precision] = {"float32": "float32", "float64": "float64"}

INPUT_TYPES = {
    "float32": InputType("float32", "float"),
    "float64": InputType("float64", "double"),
} | {name: InputType(name, f"{name}_t") for name in ("int8", "uint8", "int16", "uint16", "int32")}


def find_input_type(model: Model, name: str | None = None) -> InputType:
    """By default the narrowest type that loses nothing."""
    if name is None:
        has_large_codes = any(model.features[n].has_large_codes for n in model.used_features)
        return INPUT_TYPES["float64" if has_large_codes else model.precision]
    if not isinstance(name, str) or name not in INPUT_TYPES:
        raise TreegenError(f"the input type must be one of {', '.join(INPUT_TYPES)}, not {name!r}")
    return INPUT_TYPES[name]
