"""LightGBM casts an array of integers to float32, which moves values beyond 2^24.

It reads floats and frames as they are, and the model does not record which of them it was given.
"""

import re
import warnings

import numpy as np

from treegen.errors import TreegenWarning
from treegen.importers.lightgbm.text import ModelText
from treegen.importers.sample import Sample
from treegen.ir.features import FLOAT32_INTEGERS
from treegen.ir.floats import Bools, Floats, round_down, round_nearest, widen

_RANGE_OF_INTEGERS = re.compile(r"\[(-?\d+):(-?\d+)\]")


def rounds_integers(text: ModelText, sample: Sample | None) -> bool:
    """Whether the rows are an array of integers. Warns if that matters and is not known."""
    if sample is not None:
        return isinstance(sample.source, np.ndarray) and sample.source.dtype.kind in "iu"
    spans = [_RANGE_OF_INTEGERS.fullmatch(each) for each in text.header.words("feature_infos")]
    ends = np.array([float(end) for span in spans if span for end in span.groups()])
    has_fractions = any("." in each for each in text.header.words("feature_infos"))
    was_array = text.header.words("feature_names")[:1] == ["Column_0"]
    were_rounded = _are_large(ends).any() and (round_nearest(ends, "float32") == ends).all()
    if was_array and were_rounded and not has_fractions:
        warnings.warn(
            "this LightGBM model may have been trained on an array of integers, which LightGBM "
            "rounds beyond 16,777,216. If it was, pass such an array as data= to round alike",
            TreegenWarning,
            stacklevel=2,
        )
    return False


def before_rounding(thresholds: Floats) -> Floats:
    """Thresholds that send each large value where its nearest float32 goes."""
    moved = widen(round_down(thresholds, "float32"), "float32")
    return np.where(_are_large(thresholds), moved, thresholds)


def rounded(rows: Floats) -> Floats:
    return np.where(_are_large(rows), round_nearest(rows, "float32"), rows)


def _are_large(values: Floats) -> Bools:
    return (np.abs(values) >= FLOAT32_INTEGERS) & (np.abs(values) <= 2.0**64)
