"""The wrappers that keep a model's outputs: `FrozenEstimator` and the decision thresholds."""

import math
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import Imported, Part, Unwrapping, require_fitted
from treegen.importers.sample import Sample
from treegen.importers.wrappers.cutoffs import BEYOND_EVERY_SCORE, find_cutoff
from treegen.importers.wrappers.panel import Panel, import_members
from treegen.ir import Link
from treegen.ir.expressions import Expression, Number, apply

_ROUNDINGS = 8  # float32 steps by which XGBoost's sum of some hundred trees is seldom further off


def import_frozen(source: Any, sample: Sample | None) -> Unwrapping:
    return (yield Part(source.estimator, sample, "its estimator"))


def import_tuned_threshold(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "best_threshold_")
    positive = source._curve_scorer._get_pos_label()
    return _import(source, source.estimator_, sample, source.best_threshold_, positive)


def import_fixed_threshold(source: Any, sample: Sample | None) -> Unwrapping:
    """It needs no fitting of its own if its estimator has had it."""
    estimator = getattr(source, "estimator_", source.estimator)
    return _import(source, estimator, sample, source.threshold, source.pos_label)


def _import(
    source: Any, estimator: Any, sample: Sample | None, threshold: Any, positive: Any
) -> Unwrapping:
    panel = Panel((yield from import_members([("", estimator)], sample, classifiers=True)))
    classes = np.asarray(estimator.classes_).tolist()
    if len(classes) != 2:
        raise TreegenError(f"a threshold needs two classes, and its estimator has {len(classes)}")
    if positive is not None and positive not in classes:
        raise TreegenError(f"pos_label={positive!r} is not one of the classes {classes}")
    is_first = positive is not None and positive == classes[0]
    method = source.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    if not hasattr(estimator, method):
        raise TreegenError(f"its estimator has no {method}, which response_method asks for")
    if threshold == "auto":
        threshold = 0.5 if method == "predict_proba" else 0.0
    threshold = float(np.clip(float(threshold), -BEYOND_EVERY_SCORE, BEYOND_EVERY_SCORE))
    if any(panel.members[0].imported.from_xgboost) and isinstance(panel.models[0].output, Link):
        threshold -= _rounding_of_xgboost(threshold, is_first) if method == "predict_proba" else 0
    # The positive class gets the tie.
    if method == "predict_proba" and is_first:
        response, bound = apply("negate", panel.values(0)[0]), -threshold
    elif method == "predict_proba":
        response, bound = panel.values(0)[1], math.nextafter(threshold, -math.inf)
    else:
        response = panel.decision(0)[0]
        bound = -threshold if is_first else math.nextafter(threshold, -math.inf)
    return with_second_above(panel, classes, response, bound)


def _rounding_of_xgboost(threshold: float, is_first: bool) -> float:
    """How far below a threshold our probability may be for the row whose own it was.

    A threshold that is read off a curve is some row's probability, as XGBoost rounded it to
    float32. All rows with the same leaves are then on it, and few others are this near.
    """
    is_rounded = float(np.float32(threshold)) == threshold and (threshold * 1024) % 1 != 0
    if not (is_rounded and 0 < threshold < 1):
        return 0.0
    second = 1 - threshold if is_first else threshold
    raw_error = _ROUNDINGS * (1 + abs(math.log(threshold / (1 - threshold))))
    error = max(threshold, second * is_first) + second * (1 - second) * raw_error
    return float(np.finfo(np.float32).eps) * error


def with_second_above(
    panel: Panel, classes: Iterable[Any], response: Expression, bound: float
) -> Imported:
    """The only member's probabilities, with the second label where `response > bound`."""
    cutoff, link = find_cutoff(panel, response, lambda value: value > bound), panel.models[0].output
    if cutoff and cutoff.second_is_above and isinstance(link, Link) and link.cutoff is not None:
        return panel.linked(replace(link, cutoff=cutoff.value), panel.sums[0], classes)
    ranks = cutoff.ranks if cutoff else [(Number(bound),), response]
    return panel.classifier(classes, panel.values(0), ranks)
