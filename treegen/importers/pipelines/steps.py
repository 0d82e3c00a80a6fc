"""What each supported step makes of its columns, as far as its fitted attributes tell."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.intake import lineage

LARGEST = float(np.finfo(np.float64).max)

# An output holds its input's own values ("copy", or "fill" but for missing ones), says whether it
# is missing, stands for a category ("flag" if with 0 or 1), or is a function of a number.
Effect = Literal["copy", "fill", "indicate", "code", "flag", "measure", "approximate"]


class Output(NamedTuple):
    parent: int  # the input that it depends on
    effect: Effect


class Reading(NamedTuple):
    """How a step reads one of its inputs."""

    categories: Any = None  # an array, if it encodes the column
    markers: tuple[Any, ...] = ()  # single values that it treats apart, such as -999 for missing
    edges: Sequence[float] = ()  # it is monotone from each of these up to the next
    low: float = -LARGEST  # it may refuse what is beyond these
    high: float = LARGEST
    fill: Any = None  # what it puts for a missing value


class Behaviour(NamedTuple):
    readings: list[Reading]
    outputs: list[Output]


def behaviour_of(step: Any) -> Behaviour:
    describe = next((_STEPS[name] for name in lineage(step) if name in _STEPS), None)
    if describe is None:
        raise TreegenError(
            "it mixes columns, or is a kind of step that treegen does not know. Imputers, "
            "encoders, scalers, bins, monotone functions and feature selectors can be converted"
        )
    return describe(step)


def require_own_transform(step: Any) -> None:
    owner = next((kind for kind in type(step).__mro__ if "transform" in vars(kind)), None)
    is_known = any(name in _STEPS or name.endswith("Transformer") for name in lineage(step)[1:])
    if owner and is_known and owner.__module__.split(".")[0] != "sklearn":
        raise TreegenError("it has a transform method of its own, which treegen cannot read")


def was_fitted_on_float32(step: Any) -> bool:
    kept = ("data_min_", "max_abs_", "center_", "scale_", "lambdas_", "quantiles_")
    dtypes = [getattr(getattr(step, name, None), "dtype", None) for name in kept]
    return any(each == np.float32 for each in [*dtypes, getattr(step, "_fit_dtype", None)])


def is_missing_value(value: Any) -> bool:
    import pandas as pd

    return bool(pd.isna(value))


def _one_to_one(readings: list[Reading], effect: Effect) -> Behaviour:
    return Behaviour(readings, [Output(n, effect) for n in range(len(readings))])


def _scaler(step: Any) -> Behaviour:
    return _one_to_one([Reading()] * step.n_features_in_, "measure")


def _quantiles(step: Any) -> Behaviour:
    """It takes no negative number in a sparse matrix."""
    return _one_to_one([Reading(low=0.0)] * step.n_features_in_, "approximate")


def _power(step: Any) -> Behaviour:
    """It raises if a power overflows on the way to its own scaler."""
    digits = 37 if was_fitted_on_float32(step) else 300

    def reach(power: float) -> float:
        return float(10 ** (digits / max(power, 1)))

    readings = [
        Reading(
            low=1 / reach(-power) if step.method == "box-cox" else -reach(2 - power),
            high=reach(power),
        )
        for power in step.lambdas_.tolist()
    ]
    return _one_to_one(readings, "approximate")


def _bins(step: Any) -> Behaviour:
    if step.encode == "ordinal":
        return _scaler(step)
    readings = [Reading(edges=edges[1:-1]) for edges in step.bin_edges_]
    parents = np.repeat(np.arange(len(readings)), step.n_bins_).tolist()
    return Behaviour(readings, [Output(parent, "measure") for parent in parents])


def _markers(step: Any) -> tuple[Any, ...]:
    return () if step.missing_values is np.nan else (step.missing_values,)


def _imputer(step: Any) -> Behaviour:
    fills = step.statistics_.tolist()
    # It drops a column that was empty in training.
    kept = [n for n, fill in enumerate(fills) if step.keep_empty_features or fill == fill]
    indicated = step.indicator_.features_.tolist() if step.add_indicator else []
    return Behaviour(
        [Reading(markers=_markers(step), fill=fill) for fill in fills],
        [*(Output(n, "fill") for n in kept), *(Output(n, "indicate") for n in indicated)],
    )


def _indicator(step: Any) -> Behaviour:
    readings = [Reading(markers=_markers(step))] * step.n_features_in_
    return Behaviour(readings, [Output(n, "indicate") for n in step.features_.tolist()])


def _encoder(step: Any, widths: Any, effect: Effect) -> Behaviour:
    readings = [Reading(categories=each) for each in step.categories_]
    parents = np.repeat(np.arange(len(readings)), widths).tolist()
    return Behaviour(readings, [Output(parent, effect) for parent in parents])


def _target_encoder(step: Any) -> Behaviour:
    return _encoder(step, len(step.classes_) if step.target_type_ == "multiclass" else 1, "code")


def _selector(step: Any) -> Behaviour:
    support = step.get_support()
    kept = np.flatnonzero(support).tolist()
    return Behaviour([Reading()] * len(support), [Output(n, "copy") for n in kept])


_STEPS: dict[str, Callable[[Any], Behaviour]] = {
    "sklearn.Binarizer": _scaler,
    "sklearn.KBinsDiscretizer": _bins,
    "sklearn.MaxAbsScaler": _scaler,
    "sklearn.MinMaxScaler": _scaler,
    "sklearn.MissingIndicator": _indicator,
    "sklearn.OneHotEncoder": lambda step: _encoder(step, step._n_features_outs, "flag"),
    "sklearn.OrdinalEncoder": lambda step: _encoder(step, 1, "code"),
    "sklearn.PowerTransformer": _power,
    "sklearn.QuantileTransformer": _quantiles,
    "sklearn.RobustScaler": _scaler,
    "sklearn.SelectorMixin": _selector,
    "sklearn.SimpleImputer": _imputer,
    "sklearn.StandardScaler": _scaler,
    "sklearn.TargetEncoder": _target_encoder,
}
