"""LightGBM casts an array of integers to float32, which moves values beyond 2^24.

It reads floats and frames as they are, and the model does not record which of them it was given.
But rounding leaves a trace: every large training value is then a float32, which few integers are.
"""

import re
import warnings
from collections.abc import Mapping

import numpy as np

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.lightgbm.text import ModelText
from treegen.importers.sample import GIVE_DATA, Sample
from treegen.ir.features import FLOAT32_INTEGERS
from treegen.ir.floats import Bools, Floats, round_down, round_nearest, widen

_RANGE_OF_INTEGERS = re.compile(r"\[(-?\d+):(-?\d+)\]")
_CONVINCING_BITS = 8  # unrounded integers leave such a trace once in 256 models


def rounds_integers(text: ModelText, sample: Sample | None) -> bool:
    """Whether the rows are an array of integers, as the data or else the model's numbers show."""
    if sample is not None and not sample.is_file:
        return isinstance(sample.source, np.ndarray) and sample.source.dtype.kind in "iu"
    infos = text.header.words("feature_infos")
    was_array = text.header.words("feature_names")[:1] == ["Column_0"]
    if not was_array or any("." in each for each in infos):
        return False
    spans = enumerate(map(_RANGE_OF_INTEGERS.fullmatch, infos))
    ranges = {column: (float(span[1]), float(span[2])) for column, span in spans if span}
    ends = np.array([end for each in ranges.values() for end in each])
    if not len(ends := ends[_are_large(ends)]):
        return False
    thresholds, are_telling = _large_thresholds(text, ranges)
    # A threshold is halfway between two training values, so twice it is their sum.
    seen = np.r_[ends, 2 * thresholds[are_telling]]
    gaps = _float32_gap(np.r_[ends, thresholds[are_telling]])
    if not len(thresholds) or (seen % gaps).any():
        return False
    if not (seen % 10).any() or not (seen % (16 * gaps)).any():  # in decimal or in binary
        warnings.warn(
            "this LightGBM model was trained on large round numbers. If you give it arrays of "
            "integers, which LightGBM rounds beyond 16,777,216, pass such an array as data=",
            TreegenWarning,
            stacklevel=2,
        )
        return False
    if np.log2(gaps).sum() >= _CONVINCING_BITS:
        return True
    if sample is None:
        raise TreegenError(
            "LightGBM rounds an array of integers beyond 16,777,216, but not one of floats, and "
            f"this model does not show which it was trained on: {GIVE_DATA}"
        )
    return False


def _large_thresholds(
    text: ModelText, ranges: Mapping[int, tuple[float, float]]
) -> tuple[Floats, Bools]:
    """Each with whether the training values beside it are as coarse in float32 as it is."""
    by_column: dict[int, set[float]] = {column: set() for column in ranges}
    for block in text.trees:
        columns = block.integers("split_feature", max(block.count("num_leaves") - 1, 0))
        stated = block.numbers("threshold", len(columns))
        large = _are_large(stated)
        # LightGBM steps one float up from the midpoint.
        midpoints = (stated[large].view(np.int64) + 2) & ~3
        for column, each in zip(columns[large].tolist(), midpoints.view(np.float64), strict=True):
            by_column.get(column, set()).add(float(each))
    thresholds, are_telling = [], []
    for column, own in by_column.items():
        marks = np.array([ranges[column][0], *sorted(own), ranges[column][1]])
        # The neighbour on the side of zero lies beyond the next mark on that side.
        inner = np.where(marks[1:-1] > 0, marks[:-2], marks[2:])
        is_as_coarse = _float32_gap(inner) == _float32_gap(marks[1:-1])
        are_telling += (is_as_coarse & (inner * marks[1:-1] > 0)).tolist()
        thresholds += marks[1:-1].tolist()
    return np.array(thresholds), np.array(are_telling, np.bool_)


def _float32_gap(values: Floats) -> Floats:
    return np.asarray(np.ldexp(1.0, np.frexp(values)[1] - 24))


def before_rounding(thresholds: Floats) -> Floats:
    """Thresholds that send each large value where its nearest float32 goes."""
    moved = widen(round_down(thresholds, "float32"), "float32")
    return np.where(_are_large(thresholds), moved, thresholds)


def rounded(rows: Floats) -> Floats:
    return np.where(_are_large(rows), round_nearest(rows, "float32"), rows)


def _are_large(values: Floats) -> Bools:
    return (np.abs(values) >= FLOAT32_INTEGERS) & (np.abs(values) <= 2.0**64)
