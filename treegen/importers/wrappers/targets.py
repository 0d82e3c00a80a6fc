"""`TransformedTargetRegressor`: the inverse of its transformer, as arithmetic on the prediction."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from treegen.errors import TreegenError
from treegen.importers.imported import Unwrapping, require_fitted
from treegen.importers.intake import lineage
from treegen.importers.sample import Sample
from treegen.importers.wrappers.panel import Panel, import_members, plus, times
from treegen.ir import Link
from treegen.ir.expressions import Expression, Interpolate, Number, apply

_OPERATIONS = {
    **{name: name for name in ("add", "subtract", "multiply", "divide", "exp", "log", "log1p")},
    "negative": "negate",
    "absolute": "abs",
    "minimum": "min",
    "maximum": "max",
    "expit": "sigmoid",
}
_EXPANSIONS: dict[str, Callable[[Expression], Expression]] = {
    "expm1": lambda z: plus(apply("exp", z), -1),
    "exp2": lambda z: apply("exp", times(math.log(2), z)),
    "exp10": lambda z: apply("exp", times(math.log(10), z)),
    "square": lambda z: apply("multiply", z, z),
    "reciprocal": lambda z: apply("divide", 1, z),
    "sinh": lambda z: times(0.5, apply("subtract", apply("exp", z), apply("exp", times(-1, z)))),
}
_WHOLE_POWERS = (1, 2, 3, 4)
_NEGLIGIBLE_POWER = float(np.spacing(1.0))  # below it, a power transform is a logarithm


def import_transformed_target(source: Any, sample: Sample | None) -> Unwrapping:
    require_fitted(source, "regressor_")
    regressor = [("", source.regressor_)]
    panel = Panel((yield from import_members(regressor, sample, classifiers=False)))
    values, waiting = panel.values(0), [source.transformer_]
    while waiting:
        transformer = waiting.pop()
        if "sklearn.Pipeline" in lineage(transformer):
            waiting += [step for _, step in transformer.steps if step not in (None, "passthrough")]
            continue
        inverse = _INVERSES.get(lineage(transformer)[0])
        if inverse is None:
            raise TreegenError(f"a {type(transformer).__name__} of the target is not supported")
        values = [
            inverse(transformer, column, panel.named(value, "transformed"))
            for column, value in enumerate(values)
        ]
    for link in (Link(), Link("exp"), Link("sigmoid")):
        if len(panel.sums) == 1 and tuple(values) == link.as_formula(panel.n_scores).values:
            return panel.linked(link, panel.sums[0])
    return panel.regression(values)


def _of_standard_scaler(scaler: Any, column: int, value: Expression) -> Expression:
    value = times(float(scaler.scale_[column]), value) if scaler.with_std else value
    return plus(value, float(scaler.mean_[column])) if scaler.with_mean else value


def _of_robust_scaler(scaler: Any, column: int, value: Expression) -> Expression:
    value = times(float(scaler.scale_[column]), value) if scaler.with_scaling else value
    return plus(value, float(scaler.center_[column])) if scaler.with_centering else value


def _of_min_max_scaler(scaler: Any, column: int, value: Expression) -> Expression:
    return apply("divide", plus(value, -float(scaler.min_[column])), float(scaler.scale_[column]))


def _of_max_abs_scaler(scaler: Any, column: int, value: Expression) -> Expression:
    return times(float(scaler.scale_[column]), value)


def _of_power(transformer: Any, column: int, value: Expression) -> Expression:
    if transformer.standardize:
        value = _of_standard_scaler(transformer._scaler, column, value)
    power = float(transformer.lambdas_[column])
    if transformer.method == "box-cox":
        return _box_cox_inverse(value, power)
    # Yeo-Johnson has a branch for each sign, and each is 1 on the other's side.
    above = _box_cox_inverse(apply("max", value, 0), power)
    below = _box_cox_inverse(apply("max", apply("negate", value), 0), 2 - power)
    return apply("subtract", above, below)


def _box_cox_inverse(value: Expression, power: float) -> Expression:
    if abs(power) < _NEGLIGIBLE_POWER:
        return apply("exp", value)
    return apply("exp", apply("divide", apply("log1p", times(power, value)), power))


def _of_quantiles(transformer: Any, column: int, value: Expression) -> Expression:
    if transformer.output_distribution != "uniform":
        raise TreegenError(
            "a QuantileTransformer of the target is supported only with "
            "output_distribution='uniform', since formulas have no normal distribution"
        )
    points = transformer.references_.tolist(), transformer.quantiles_[:, column].tolist()
    return (*value, Interpolate(*map(tuple, points)))


def _of_function(transformer: Any, _: int, value: Expression) -> Expression:
    if (function := transformer.inverse_func) is None:
        return value
    try:
        traced = function(_Traced(value), **(transformer.inv_kw_args or {}))
    except Exception:  # it is the user's code, and was written for arrays
        traced = None
    if not isinstance(traced, _Traced):
        raise TreegenError(
            f"the inverse_func {getattr(function, '__name__', function)!r} is not supported: it "
            "may use + - * /, small whole powers, and NumPy's exp, expm1, log and their like"
        )
    return traced.expression


class _Traced(NDArrayOperatorsMixin):
    """Passed to a function in place of an array, it records what is done to it."""

    def __init__(self, expression: Expression) -> None:
        self.expression = expression

    def __bool__(self) -> bool:
        raise TypeError("a branch cannot be recorded")

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if (
            method != "__call__"
            or options
            or not all(isinstance(x, _Traced | Real) for x in inputs)
        ):
            return NotImplemented
        name, first, last = ufunc.__name__, inputs[0], inputs[-1]
        terms = [x.expression if isinstance(x, _Traced) else (Number(float(x)),) for x in inputs]
        if name in _OPERATIONS:
            return _Traced(apply(_OPERATIONS[name], *terms))
        if name in _EXPANSIONS:
            return _Traced(_EXPANSIONS[name](*terms))
        if name == "power" and not isinstance(first, _Traced):
            return np.exp(last * math.log(first))
        if name == "power" and not isinstance(last, _Traced) and last in _WHOLE_POWERS:
            return math.prod([first] * (int(last) - 1), start=first)
        return NotImplemented


_INVERSES: dict[str, Callable[[Any, int, Expression], Expression]] = {
    "sklearn.FunctionTransformer": _of_function,
    "sklearn.StandardScaler": _of_standard_scaler,
    "sklearn.RobustScaler": _of_robust_scaler,
    "sklearn.MinMaxScaler": _of_min_max_scaler,
    "sklearn.MaxAbsScaler": _of_max_abs_scaler,
    "sklearn.PowerTransformer": _of_power,
    "sklearn.QuantileTransformer": _of_quantiles,
}
