"""`CalibratedClassifierCV`: a model and a calibrator for each fold, and the mean of them all."""

from functools import partial
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.imported import Unwrapping, require_fitted
from treegen.importers.sample import Sample
from treegen.importers.wrappers.cutoffs import find_cutoff
from treegen.importers.wrappers.panel import Panel, import_members, numbered, plus, times
from treegen.ir import Link
from treegen.ir.expressions import Expression, Interpolate, Number, apply

_LOG_FLOOR = 1e-12  # what temperature scaling adds to a probability before its logarithm


def import_calibrated(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "calibrated_classifiers_")
    folds, classes = source.calibrated_classifiers_, source.classes_
    method = folds[0].method
    if method not in ("sigmoid", "isotonic", "temperature"):
        raise TreegenError(f"method={method!r} is not supported")
    estimators = numbered("fold", [fold.estimator for fold in folds])
    panel = Panel((yield from import_members(estimators, sample, classifiers=True)))
    calibrate = _by_temperature if method == "temperature" else _by_class
    values = panel.means([calibrate(panel, n, fold) for n, fold in enumerate(folds)])
    if len(folds) > 1:
        return panel.classifier(classes, values)

    response, link = panel.response(0), panel.models[0].output
    is_plain = method == "temperature" and panel.members[0].has_decision and len(panel.sums) == 1
    is_plain = is_plain and response == panel.raw(0)
    beta = float(folds[0].calibrators[0].beta_) if is_plain else 1.0
    if len(classes) == 2:
        is_second = partial(_chooses_second, folds[0], panel.members[0].has_decision)
        cutoff = find_cutoff(panel, response[0], is_second)
        if cutoff and is_plain:
            return panel.linked(Link("sigmoid", 2 * beta, cutoff.value), panel.sums[0], classes)
        return panel.classifier(classes, values, cutoff.ranks if cutoff else ())
    if is_plain:
        return panel.linked(Link("softmax", beta), panel.sums[0], classes)
    if method == "temperature":  # it keeps the order of the classes
        return panel.classifier(
            classes, values, panel.raw(0) if isinstance(link, Link) else response
        )
    return panel.classifier(classes, values)


def _by_class(panel: Panel, member: int, fold: Any) -> list[Expression]:
    name, classes = panel.members[member].name, fold.classes.tolist()
    curves = list(map(_curve, fold.calibrators, panel.response(member)))
    if len(classes) == 2:
        second = panel.named(curves[0], name, "calibrated")
        return [apply("subtract", 1, second), second]
    # A class that the fold never saw gets 0.
    shares: list[Expression] = [(Number(0.0),)] * len(classes)
    for label, curve in zip(np.asarray(fold.estimator.classes_).tolist(), curves, strict=False):
        shares[classes.index(label)] = panel.named(curve, name, "calibrated", label)
    total = panel.named(panel.total(shares), name, "calibrated_total")
    if fold.method == "isotonic":
        # Where every curve is at 0, the classes share equally.
        none = panel.named(apply("subtract", 1, apply("step", total)), name, "all_zero")
        shares = [apply("add", each, apply("divide", none, len(classes))) for each in shares]
        total = apply("add", total, none)
    return [apply("divide", each, total) for each in shares]


def _curve(calibrator: Any, response: Expression) -> Expression:
    if hasattr(calibrator, "a_"):
        return apply("sigmoid", plus(times(-float(calibrator.a_), response), -float(calibrator.b_)))
    xs, ys = calibrator.X_thresholds_, calibrator.y_thresholds_
    return (*_as(xs.dtype, response), Interpolate(tuple(xs.tolist()), tuple(ys.tolist())))


def _by_temperature(panel: Panel, member: int, fold: Any) -> list[Expression]:
    name, logits = panel.members[member].name, panel.response(member)
    beta, link = np.asarray(fold.calibrators[0].beta_), panel.models[member].output
    # scikit-learn takes probabilities that do not add up to 1 for logits.
    are_shares = not panel.members[member].has_decision and not (
        isinstance(link, Link) and link.name == "sigmoid" and link.cutoff is None
    )
    if are_shares:
        shares = [_as(beta.dtype, each) for each in logits]
        shares = [apply("subtract", 1, shares[0]), *shares] if len(shares) == 1 else shares
        logits = [apply("log", plus(each, _LOG_FLOOR)) for each in shares]
    if len(fold.classes) > 2:
        logits = [panel.named(each, name, "logit", n) for n, each in enumerate(logits)]
        return list(panel.applied(Link("softmax", float(beta)), logits, f"{name} scaled").values)
    if are_shares:
        lead = times(float(beta), apply("subtract", logits[1], logits[0]))
    else:
        lead = times(2 * float(beta), logits[0])
    second = panel.named(apply("sigmoid", lead), name, "calibrated")
    return [apply("subtract", 1, second), second]


def _as(dtype: Any, response: Expression) -> Expression:
    """XGBoost's probabilities are float32, and a steep curve magnifies their rounding."""
    return apply("float32", response) if dtype == np.float32 else response


def _chooses_second(fold: Any, is_decision: bool, response: float) -> bool:
    """Asks the calibrator itself, so that a step at exactly one half gives its label."""
    (calibrator,) = fold.calibrators
    if fold.method == "temperature":
        row = [response] if is_decision else [1 - response, response]
        first, second = calibrator.predict(np.array([row]))[0]
    else:
        second = float(calibrator.predict(np.array([response]))[0])
        first = 1 - second
    return bool(second > first)
