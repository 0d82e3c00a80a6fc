"""Which raw columns were float32 in training, in which scikit-learn's steps round differently.

Most steps keep the type. A StandardScaler and a function do not, but the thresholds after them
were made from their results, and so bear the marks of their rounding.
"""

import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import TreegenWarning
from treegen.importers.imported import Imported
from treegen.importers.pipelines.layout import Layout
from treegen.importers.pipelines.steps import was_fitted_on_float32
from treegen.ir import Cut, Tree
from treegen.ir.conditions import tests_in
from treegen.ir.floats import Bools, Floats, Ints, round_down

_MAX_THRESHOLDS = 300  # of a column
_DECIMALS = (0, 1, 2)
_MAX_GAP = 16  # between the two whole numbers that a threshold parts
# Weights of evidence: a float64 pipeline reaches w by chance about once in e^w times.
_SUSPICIOUS, _CONCLUSIVE = 3.0, 10.0


class _Scaling(NamedTuple):
    mean: float
    scale: float

    def of(self, values: Any, dtype: Any) -> Floats:
        """As the scaler computes it in that type, and a float32 model then reads it."""
        scaled = (values.astype(dtype) - dtype(self.mean)) / dtype(self.scale)
        return np.asarray(scaled.astype(np.float32), np.float64)

    def undone(self, values: Floats) -> Floats:
        return values * self.scale + self.mean


def float32_roots(layout: Layout, final: Imported, dtypes: Mapping[int, Any]) -> set[int]:
    """`dtypes` are those of the training rows, where these are at hand."""
    narrow = {root for root, dtype in dtypes.items() if dtype == np.float32}
    for stage in layout.stages:
        roots = [
            each.root
            for each in stage.inputs
            if each.is_verbatim or (each.scaler and not each.function)
        ]
        own = [dtypes.get(root) for root in roots]
        is_numpy = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in own)
        # A scaler makes one array, which is float32 if small integers stand beside that type.
        is_joined = bool(own) and is_numpy and hasattr(stage.step, "scale_")
        if was_fitted_on_float32(stage.step) or (is_joined and np.result_type(*own) == np.float32):
            narrow.update(roots)
    if dtypes:
        return narrow
    for number, marks in _evidence_by_stage(layout, final, narrow).items():
        stage = layout.stages[number]
        weight = marks + _of_means(stage.step) if marks >= 0 else marks
        if weight >= _CONCLUSIVE:
            narrow.update(each.root for each in stage.inputs if each.is_verbatim)
        elif weight >= _SUSPICIOUS:
            warnings.warn(
                f"{stage.place}, may have been fitted on float32, and the model stands for "
                "float64: give treegen.convert a few training rows as data=, to settle the type",
                TreegenWarning,
                stacklevel=2,
            )
    return narrow


def misplaced_roots(layout: Layout, folded: Imported, dtype: Any) -> set[int]:
    """The roots behind a function whose round values, in this type, are on the wrong side.

    XGBoost splits just below a value that it met, so none lies just below a threshold.
    """
    roots = {each.root for each in layout.columns if each.function}
    if not (trees := _xgboost_trees(folded)):
        return set()
    features, thresholds = _splits_of(trees)
    misplaced = set()
    for root in roots:
        own = np.unique(thresholds[features == root])
        # At -1 and 0 the logarithms end.
        own = own[(np.abs(own) > 0.005) & ~np.isclose(own, -1) & (np.abs(own) < 20_000)]
        met = np.where(np.abs(own) < 200, own.round(2), own.round()).astype(dtype)
        is_near = np.abs(own - met) < 4e-6 * np.abs(own)
        if (is_near & (met <= own)).any() and is_near.mean() > 0.7:
            misplaced.add(root)
    return misplaced


def _xgboost_trees(imported: Imported) -> list[Tree]:
    trees, flags = imported.model.trees, imported.from_xgboost
    if len(flags) != len(trees):  # a wrapper has left some out
        flags = (any(flags) and all(flags),) * len(trees)
    return list(compress(trees, flags))


def _splits_of(trees: Sequence[Tree]) -> tuple[Ints, Floats]:
    conditions = {each for tree in trees for each in tree.side_table.values()}
    cuts = [test for each in conditions for test in tests_in(each) if isinstance(test, Cut)]
    features = [*(tree.feature for tree in trees), np.array([c.feature for c in cuts], np.int32)]
    thresholds = [*(tree.threshold for tree in trees), np.array([c.threshold for c in cuts])]
    return np.concatenate(features), np.concatenate(thresholds, dtype=np.float64)


def _evidence_by_stage(layout: Layout, final: Imported, known: set[int]) -> dict[int, float]:
    """The weight of evidence that each scaler computed in float32."""
    scaled = {
        n: each.scaler
        for n, each in enumerate(layout.columns)
        if each.scaler and not each.function and each.root not in known
    }
    if not scaled:
        return {}
    features, thresholds = _splits_of(_xgboost_trees(final) or final.model.trees)
    # A wrapper's float64 thresholds may be those of a float32 model, widened.
    if final.model.precision == "float64" and final.leaf_ids:
        weigh = _of_digits
    else:
        weigh = _of_values if _xgboost_trees(final) else _of_midpoints
        thresholds = round_down(thresholds, "float32")
    weights: dict[int, float] = defaultdict(float)
    for column, (number, position) in scaled.items():
        step = layout.stages[number].step
        scaling = _Scaling(
            step.mean_[position] if step.with_mean else 0.0,
            step.scale_[position] if step.with_std else 1.0,
        )
        own = np.unique(thresholds[features == column]).astype(np.float64)
        own = own[(np.abs(own) > 1e-30) & (np.abs(own) < 1e30)]
        if len(own := own[:: len(own) // _MAX_THRESHOLDS + 1]):
            weights[number] += weigh(own, scaling)
    return weights


def _of_means(scaler: Any) -> float:
    """A sum of float32 numbers has few bits. One of round numbers may be of any type."""
    if scaler.mean_ is None:
        return 0.0
    sums = scaler.mean_ * scaler.n_samples_seen_
    is_whole = np.isclose(sums * 64, (sums * 64).round(), rtol=1e-14, atol=1e-7)
    is_whole |= _are_short(sums, bits=26)
    weight = float(np.where(_are_short(sums[~is_whole], bits=43), 4, -4).sum())
    return min(weight, _SUSPICIOUS if is_whole.any() else _CONCLUSIVE)


def _of_digits(thresholds: Floats, scaling: _Scaling) -> float:
    """The float64 midpoint of two float32 numbers has few bits, as may that of round ones."""
    if _are_short(np.array([scaling.scale, scaling.mean])).all():
        return 0.0
    is_short = _are_short(thresholds)
    return float(np.where(is_short, _CONCLUSIVE / 2, -_CONCLUSIVE).sum())


def _are_short(values: Floats, bits: int = 36) -> Bools:
    """But for an error in the last place."""
    digits = np.frexp(values)[0] * 2.0**bits
    return np.asarray(np.abs(digits - digits.round()) <= 2.0 ** (bits - 53))


def _of_values(thresholds: Floats, scaling: _Scaling) -> float:
    """XGBoost splits just below a value that it met, and a float32 scaler skips many numbers."""
    met = _float32_steps(thresholds, np.array([1]))
    nearby = _float32_steps(met[:, 0], np.arange(-2, 3))
    is_reached = _are_reached(nearby, scaling)
    # A value such as 42 or 0.35 shows which of the two roundings it went through.
    raw = scaling.undone(met)
    rounded = np.hstack([raw.round(decimals) for decimals in _DECIMALS])
    rounded[np.abs(rounded) > 1000] = np.nan
    single, double = ((scaling.of(rounded, t) == met).any(axis=1) for t in (np.float32, np.float64))
    against = ~is_reached[:, 2] | double & ~single
    by_chance = 1 - is_reached[~double].mean(axis=1)
    return float(_CONCLUSIVE / 2 * ((single & ~double).sum() - 2 * against.sum()) + by_chance.sum())


def _float32_steps(values: Floats, steps: Any) -> Floats:
    """For each value, the float32 numbers that many steps above it."""
    bits = values.astype(np.float32).view(np.int32)[:, None]
    moved = (bits + np.where(bits < 0, -steps, steps)).astype(np.int32)
    return np.asarray(moved.view(np.float32), np.float64)


def _are_reached(values: Floats, scaling: _Scaling) -> Bools:
    """Whether the scaler, in float32, makes each of some number."""
    mean, scale = (float(np.float32(each)) for each in scaling)
    centred = _float32_steps(values.ravel() * scale, np.arange(-2, 3))
    found = scaling.of(centred + mean, np.float32) == values.reshape(-1, 1)
    return np.asarray(found.any(axis=1).reshape(values.shape))


def _of_midpoints(thresholds: Floats, scaling: _Scaling) -> float:
    """Others split halfway between two values. Whole numbers show which rounding these had."""
    if scaling.scale > 2 * _MAX_GAP:
        return 0.0
    middle = (2 * scaling.undone(thresholds)).round()[:, None] / 2
    below = np.ceil(middle) - np.arange(1, _MAX_GAP // 2 + 1)
    fits = []
    for dtype in (np.float32, np.float64):
        halfway = (scaling.of(below, dtype) + scaling.of(2 * middle - below, dtype)) / 2
        forms = np.hstack([round_down(halfway, "float32"), halfway.astype(np.float32)])
        fits.append((forms == thresholds[:, None]).any(axis=1))
    single, double = fits
    return float(1.5 * (single & ~double).sum() - 4 * (double & ~single).sum())
