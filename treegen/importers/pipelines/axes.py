"""The raw columns: what kind each is, and which of its values the pipeline takes."""

import warnings
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.categories import as_categories
from treegen.importers.intake import LARGEST_FLOAT32, Intake
from treegen.importers.pipelines.layout import Layout
from treegen.importers.pipelines.steps import LARGEST, is_missing_value
from treegen.ir import Feature, Model
from treegen.ir.features import UNSEEN_CODE
from treegen.ir.floats import Bools, Floats, next_above


@dataclass
class Axis:
    """A raw column's values, as ascending pieces on each of which every step is monotone.

    Each category is a piece, as is an unseen one. What the pipeline refuses is in no piece.
    """

    feature: Feature
    intake: Intake
    lows: Floats
    highs: Floats
    takes_missing: bool = True
    marker: int | None = None  # the position of a category that stands for a missing value

    @property
    def is_number(self) -> bool:
        return self.feature.categories is None

    def ends(self) -> Floats:
        """Each piece's first value, then each one's last, and then NaN if it is taken."""
        highs = self.highs if self.is_number else np.empty(0)
        return np.concatenate([self.lows, highs, [np.nan] * self.takes_missing])

    def usual(self) -> float:
        """A value that fills the rows which are about other columns."""
        nearest = np.clip(1.0, self.lows, self.highs) if self.is_number else self.lows[:1]
        return float(nearest[np.argmin(np.abs(nearest - 1))])

    def split_after(self, values: Floats) -> None:
        """Each value must lie in a piece."""
        ends = np.setdiff1d(values, self.highs)
        self.lows = np.union1d(self.lows, next_above(ends, "float64"))
        self.highs = np.union1d(self.highs, ends)

    def holds(self, values: Floats) -> Bools:
        piece = np.searchsorted(self.highs, values).clip(max=len(self.highs) - 1)
        return np.asarray((self.lows[piece] <= values) & (values <= self.highs[piece]))

    def keep(self, pieces: Bools) -> None:
        self.lows, self.highs = self.lows[pieces], self.highs[pieces]


@dataclass
class _Evidence:
    """What the steps that get a raw column's own values say about it."""

    categories: list[Any] = field(default_factory=list)
    markers: list[Any] = field(default_factory=list)
    fills: list[Any] = field(default_factory=list)
    names_for_nan: list[Any] = field(default_factory=list)  # constants that an imputer puts for it
    dtype: Any = None
    missing: Any = np.nan


def axes_of(
    layout: Layout, final: Model, intakes: Mapping[str, Intake], float32_roots: set[int]
) -> list[Axis]:
    evidence: dict[int, _Evidence] = defaultdict(_Evidence)
    narrow = set(float32_roots)
    for stage in layout.stages:
        for column, reading in zip(stage.inputs, stage.readings, strict=True):
            known = evidence[column.root]
            if column.is_verbatim:
                known.markers += reading.markers
                known.fills += [reading.fill] * (reading.fill is not None)
                if getattr(stage.step, "strategy", None) == "constant" and not reading.markers:
                    known.names_for_nan.append(reading.fill)
            if column.is_verbatim and reading.categories is not None:
                known.categories += list(reading.categories)
                if reading.categories.dtype.kind not in "biuf":
                    known.dtype = object
                narrow.update([column.root] * (reading.categories.dtype == np.float32))
    measured, used = set(layout.measured), set(final.used_features)
    for number, (column, feature) in enumerate(zip(layout.columns, final.features, strict=True)):
        known, intake = evidence[column.root], intakes.get(feature.name, Intake())
        if column.is_verbatim and feature.categories is not None:
            known.categories += [(intake.values or {}).get(c, c) for c in feature.categories]
            known.dtype = intake.dtype or object
            known.missing = np.nan if column.is_filled else intake.missing
        elif column.is_verbatim:
            measured.update([column.root] * (number in used))
            known.dtype = intake.dtype or known.dtype
    return [
        _axis(name, evidence[root], is_measured=root in measured, is_narrow=root in narrow)
        for root, name in enumerate(layout.names)
    ]


def _axis(name: str, known: _Evidence, *, is_measured: bool, is_narrow: bool) -> Axis:
    missing = _missing_value(name, known)
    values = [each for each in known.categories if not is_missing_value(each)]
    if not values:
        values = [each for each in known.fills if isinstance(each, str)]
    are_numbers = all(isinstance(each, int | float | np.number | np.bool_) for each in values)
    markers = [
        each
        for each in known.markers
        if not is_missing_value(each) and isinstance(each, str) != are_numbers
    ]
    if not values or (are_numbers and (is_measured or not all(map(_is_whole, values + markers)))):
        largest = LARGEST_FLOAT32 if is_narrow else LARGEST
        intake = Intake(dtype=np.float32 if is_narrow else known.dtype)
        return Axis(Feature(name), intake, np.array([-largest]), np.array([largest]))
    values = list(dict.fromkeys(values + markers))
    if are_numbers and not all(isinstance(each, bool | np.bool_) for each in values):
        values = list(map(int, values))
    own = dict(zip(as_categories(values, name), values, strict=True))
    feature = Feature(name, tuple(own))
    dtype = known.dtype or (np.float64 if are_numbers else object)
    codes = np.append(feature.codes, [UNSEEN_CODE] * (feature.kind != "boolean" or len(own) == 1))
    marker = values.index(markers[0]) if markers else None
    return Axis(feature, Intake(own, dtype, missing), codes, codes, marker=marker)


def _is_whole(number: Any) -> bool:
    return float(number).is_integer() and abs(float(number)) < 2**53


def _missing_value(name: str, known: _Evidence) -> Any:
    """scikit-learn tells None from NaN, so a missing value stands for the one that training had."""
    forms = {
        type(each).__name__ if not isinstance(each, float | np.floating) else "NaN": each
        for each in known.categories + known.markers
        if is_missing_value(each)
    }
    names = [each for each in known.categories if isinstance(each, str)]
    if "NoneType" in forms and ("NaN" in forms or set(names) & set(known.names_for_nan)):
        raise TreegenError(
            f"the pipeline tells None from NaN in column {name!r}, and both are missing to "
            "treegen: make them all NaN before training"
        )
    if "NoneType" in forms and known.fills and not known.markers:
        warnings.warn(
            f"column {name!r} had None in training, which its imputer passes over. A missing value "
            "gets the pipeline's answer for None, not for NaN: make them all NaN before training",
            TreegenWarning,
            stacklevel=2,
        )
    return None if "NoneType" in forms else next(iter(forms.values()), known.missing)


def with_more_categories(axis: Axis, extra: list[Any]) -> Axis:
    """For trying values that the model has no name for."""
    own = {**(axis.intake.values or {}), **{each: each for each in extra}}
    feature = Feature(axis.feature.name, tuple(own))
    return replace(axis, feature=feature, intake=replace(axis.intake, values=own))
