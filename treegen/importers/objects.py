"""The table of libraries' objects, and `convert`. Classes are known by name, never imported."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from treegen.errors import TreegenError
from treegen.importers.amendments import with_feature_names
from treegen.importers.catboost import models as catboost
from treegen.importers.catboost.self_check import ask as ask_catboost
from treegen.importers.categories import with_empty_as_missing
from treegen.importers.imported import (
    Imported,
    Part,
    Unwrapping,
    require_fitted,
)
from treegen.importers.intake import common_intakes, intakes_of, lineage
from treegen.importers.lightgbm import folds
from treegen.importers.lightgbm import models as lightgbm
from treegen.importers.pipelines.models import import_pipeline
from treegen.importers.sample import Sample
from treegen.importers.self_check import Ask, check_against
from treegen.importers.sklearn import isolation
from treegen.importers.sklearn import models as sklearn
from treegen.importers.whole_check import check_whole
from treegen.importers.wrappers import calibration, ensembles, targets, thresholds
from treegen.importers.xgboost import models as xgboost
from treegen.ir import Model

T = TypeVar("T")
Importer = Callable[[Any, Sample | None], Imported]


def _of_sklearn(importer: Callable[[Any], Imported]) -> tuple[Importer, Ask]:
    """Its estimators keep the names of their categories, and so need no rows."""
    return lambda estimator, _: importer(estimator), sklearn.ask


_SOURCES: dict[str, tuple[Importer, Ask]] = {
    "sklearn.BaseDecisionTree": _of_sklearn(sklearn.import_forest),
    "sklearn.ForestClassifier": _of_sklearn(sklearn.import_forest),
    "sklearn.ForestRegressor": _of_sklearn(sklearn.import_forest),
    "sklearn.BaseGradientBoosting": _of_sklearn(sklearn.import_boosting),
    "sklearn.BaseHistGradientBoosting": _of_sklearn(sklearn.import_histogram_boosting),
    "sklearn.IsolationForest": (isolation.import_forest, isolation.ask),
    "xgboost.Booster": (xgboost.import_object, xgboost.ask),
    "xgboost.XGBModel": (xgboost.import_object, xgboost.ask),
    "lightgbm.Booster": (lightgbm.import_object, lightgbm.ask),
    "lightgbm.LGBMModel": (lightgbm.import_object, lightgbm.ask),
    "lightgbm.CVBooster": (folds.import_folds, folds.ask),
    "catboost.CatBoost": (catboost.import_object, ask_catboost),
}
# The objects that predict through others.
_HOLDERS: dict[str, Callable[[Any, Sample | None], Unwrapping]] = {
    "sklearn.Pipeline": import_pipeline,
    "sklearn.FrozenEstimator": thresholds.import_frozen,
    "sklearn.TunedThresholdClassifierCV": thresholds.import_tuned_threshold,
    "sklearn.FixedThresholdClassifier": thresholds.import_fixed_threshold,
    "sklearn.CalibratedClassifierCV": calibration.import_calibrated,
    "sklearn.VotingClassifier": ensembles.import_voting,
    "sklearn.VotingRegressor": ensembles.import_voting,
    "sklearn.BaggingClassifier": ensembles.import_bagging,
    "sklearn.BaggingRegressor": ensembles.import_bagging,
    "sklearn.AdaBoostClassifier": ensembles.import_adaboost,
    "sklearn.OneVsRestClassifier": ensembles.import_one_vs_rest,
    "sklearn.MultiOutputRegressor": ensembles.import_multi_output,
    "sklearn.TransformedTargetRegressor": targets.import_transformed_target,
}


def convert(
    fitted: Any,
    feature_names: Iterable[str] | None = None,
    data: Any = None,
    *,
    check: bool = True,
) -> Model:
    """Import a fitted scikit-learn, XGBoost, LightGBM or CatBoost object, or an ONNX ModelProto.

    `feature_names` names the columns of a model that was fitted on an array. `data`, the training
    rows, names the categories that the model holds only as hashes or codes.

    Rows on and beside the thresholds are run through the original, and any disagreement raises
    TreegenError. `check=False` skips that.
    """
    sample = None if data is None else Sample(data)
    model = with_empty_as_missing(import_object(fitted, sample, check=check).model, sample)
    return model if feature_names is None else with_feature_names(model, feature_names)


def import_object(fitted: Any, sample: Sample | None, *, check: bool = True) -> Imported:
    source = _unwrapped(fitted)
    if isinstance(source, Model):
        return Imported(source, ())
    if isinstance(source, str | os.PathLike):
        raise TreegenError("convert takes a fitted object: open a file with treegen.load")
    if "onnx.ModelProto" in lineage(source):
        from treegen.importers.onnx import import_onnx

        return Imported(import_onnx(source, sample, check=check), ())
    try:
        if _entry_for(source, _HOLDERS):
            return _import_nested(source, sample, check=check)
        return _import_plain(source, sample, check=check)
    except TreegenError as error:
        name = type(source).__name__
        raise TreegenError(f"cannot convert this {name}: {error}") from error.__cause__


def _import_plain(source: Any, sample: Sample | None, *, check: bool) -> Imported:
    if any(name.startswith("treegen.") for name in lineage(source)) and hasattr(source, "fit"):
        return Imported(_own_model(source), ())
    if (entry := _entry_for(source, _SOURCES)) is None:
        raise TreegenError(
            "treegen imports scikit-learn's decision trees, random forests, extra trees and "
            "gradient boosting, the tree models of XGBoost, LightGBM and CatBoost, pipelines that "
            "end in these, the wrappers and ensembles that docs/importing.md lists, "
            "and ONNX tree graphs"
        )
    import_source, ask = entry
    imported = import_source(source, sample)
    if check:
        check_against(source, imported, ask)
    return imported


class _Opened(NamedTuple):
    unwrapping: Unwrapping
    parts: list[Imported]


def _import_nested(source: Any, sample: Sample | None, *, check: bool) -> Imported:
    """Import the innermost objects first. Only the whole is checked, which tries them all."""
    opened: list[_Opened] = []
    places: list[str] = []
    step: Part | Imported = Part(source, sample, "")
    try:
        while opened or isinstance(step, Part):
            if isinstance(step, Imported):
                places.pop()
                opened[-1].parts.append(step)
                step = _resumed(opened, step)
                continue
            inner = _unwrapped(step.fitted)
            places.append(f"{step.place}, a {type(inner).__name__}")
            if unwrap := _entry_for(inner, _HOLDERS):
                opened.append(_Opened(unwrap(inner, step.sample), []))
                step = _resumed(opened, None)
                continue
            step = _import_plain(inner, step.sample, check=False)
            step = replace(
                step,
                intakes=intakes_of(inner, step.model, step.named_columns),
                from_xgboost=("xgboost.XGBModel" in lineage(inner),) * len(step.model.trees),
            )
    except TreegenError as error:
        raise TreegenError(": ".join([*places[1:], str(error)])) from error.__cause__
    if check:
        check_whole(source, step)
    return step


def _resumed(opened: list[_Opened], part: Any) -> Part | Imported:
    """The next part of the innermost open object, or else its import, which closes it."""
    try:
        return opened[-1].unwrapping.send(part)
    except StopIteration as finished:
        whole: Imported | Model = finished.value
    parts = opened.pop().parts
    if isinstance(whole, Model):
        whole = Imported(whole, (), intakes=common_intakes(each.intakes for each in parts))
    whole = replace(whole, from_xgboost=tuple(flag for each in parts for flag in each.from_xgboost))
    if whole.decision is None and len(parts) == 1:
        return replace(whole, decision=parts[0].decision)
    return whole


def _entry_for(obj: Any, table: Mapping[str, T]) -> T | None:
    return next((table[name] for name in lineage(obj) if name in table), None)


def _unwrapped(obj: Any) -> Any:
    """The estimator that does the predicting for a search."""
    while "sklearn.BaseSearchCV" in lineage(obj):
        if not hasattr(obj, "best_estimator_"):
            raise TreegenError(f"this {type(obj).__name__} is not fitted, or has refit=False")
        obj = obj.best_estimator_
    return obj


def _own_model(estimator: Any) -> Model:
    require_fitted(estimator, "model_")
    model: Model = estimator.model_
    return model
