"""The table of libraries' objects, and `convert`. Classes are known by name, never imported."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from treegen.errors import TreegenError
from treegen.importers.amendments import with_feature_names
from treegen.importers.catboost import models as catboost
from treegen.importers.catboost.self_check import ask as ask_catboost
from treegen.importers.categories import with_empty_as_missing
from treegen.importers.imported import Imported, not_fitted
from treegen.importers.lightgbm import models as lightgbm
from treegen.importers.sample import Sample
from treegen.importers.self_check import Ask, check_against
from treegen.importers.sklearn import models as sklearn
from treegen.importers.xgboost import models as xgboost
from treegen.ir import Model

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
    "xgboost.Booster": (xgboost.import_object, xgboost.ask),
    "xgboost.XGBModel": (xgboost.import_object, xgboost.ask),
    "lightgbm.Booster": (lightgbm.import_object, lightgbm.ask),
    "lightgbm.LGBMModel": (lightgbm.import_object, lightgbm.ask),
    "catboost.CatBoost": (catboost.import_object, ask_catboost),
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
    model = import_object(fitted, None if data is None else Sample(data), check=check).model
    model = with_empty_as_missing(model)
    return model if feature_names is None else with_feature_names(model, feature_names)


def import_object(fitted: Any, sample: Sample | None, *, check: bool = True) -> Imported:
    source = _unwrapped(fitted)
    lineage = _lineage(source)
    if isinstance(source, Model):
        return Imported(source, ())
    if isinstance(source, str | os.PathLike):
        raise TreegenError("convert takes a fitted object: open a file with treegen.load")
    if "onnx.ModelProto" in lineage:
        from treegen.importers.onnx import import_onnx

        return Imported(import_onnx(source, sample, check=check), ())
    try:
        if any(name.startswith("treegen.") for name in lineage) and hasattr(source, "fit"):
            return Imported(_own_model(source), ())
        import_source, ask = _importer_of(lineage)
        imported = import_source(source, sample)
        if check:
            check_against(source, imported, ask)
    except TreegenError as error:
        name = type(source).__name__
        raise TreegenError(f"cannot convert this {name}: {error}") from error.__cause__
    return imported


def _lineage(obj: Any) -> list[str]:
    """The object's class and its ancestors, each as `library.Class`."""
    return [f"{kind.__module__.split('.')[0]}.{kind.__name__}" for kind in type(obj).__mro__]


def _unwrapped(obj: Any) -> Any:
    """The estimator that does the predicting for a search or a pipeline."""
    while True:
        lineage = _lineage(obj)
        if "sklearn.BaseSearchCV" in lineage:
            if not hasattr(obj, "best_estimator_"):
                raise TreegenError(f"this {type(obj).__name__} is not fitted, or has refit=False")
            obj = obj.best_estimator_
        elif "sklearn.Pipeline" in lineage:
            obj = _only_step(obj)
        else:
            return obj


def _only_step(pipeline: Any) -> Any:
    *before, (_, last) = pipeline.steps
    for name, step in before:
        if step not in (None, "passthrough"):
            raise TreegenError(
                f"a Pipeline with preprocessing is not supported, and the step {name!r} is a "
                f"{type(step).__name__}"
            )
    return last


def _own_model(estimator: Any) -> Model:
    if not hasattr(estimator, "model_"):
        raise not_fitted()
    model: Model = estimator.model_
    return model


def _importer_of(lineage: list[str]) -> tuple[Importer, Ask]:
    for name in lineage:
        if name in _SOURCES:
            return _SOURCES[name]
    raise TreegenError(
        "treegen imports scikit-learn's decision trees, random forests, extra trees and gradient "
        "boosting, the tree models of XGBoost, LightGBM and CatBoost, and ONNX tree graphs"
    )
