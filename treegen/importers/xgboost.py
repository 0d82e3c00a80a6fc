"""XGBoost's boosters, its scikit-learn wrappers, and the JSON and UBJSON files of both."""

import json
import math
import warnings
from typing import Any, NamedTuple

import numpy as np

from treegen.importers.documents import Section
from treegen.importers.imported import Head, Imported, assemble, classification, regression
from treegen.importers.self_check import Answers, as_frame
from treegen.importers.ubjson import parse_ubjson
from treegen.importers.xgboost_trees import read_trees
from treegen.ir import TreegenError, TreegenWarning
from treegen.ir.floats import Floats, round_nearest
from treegen.ir.limits import MAX_OUTPUTS, check_limit
from treegen.ir.links import Link

_LINKS: dict[str, Link] = {
    "binary:hinge": "step",
    "binary:logistic": "sigmoid",
    "binary:logitraw": "identity",
    "count:poisson": "exp",
    "multi:softmax": "softmax",
    "multi:softprob": "softmax",
    "rank:map": "identity",
    "rank:ndcg": "identity",
    "rank:pairwise": "identity",
    "reg:absoluteerror": "identity",
    "reg:gamma": "exp",
    "reg:linear": "identity",
    "reg:logistic": "sigmoid",
    "reg:pseudohubererror": "identity",
    "reg:quantileerror": "identity",
    "reg:squarederror": "identity",
    "reg:squaredlogerror": "identity",
    "reg:tweedie": "exp",
    "survival:aft": "exp",
    "survival:cox": "exp",
}


class _Wrapper(NamedTuple):
    """What a scikit-learn wrapper adds to its booster."""

    is_classifier: bool
    missing: float = math.nan


def import_object(source: Any) -> Imported:
    if not hasattr(source, "get_booster"):
        return _import(_learner_of(source), None)
    if not source.__sklearn_is_fitted__():
        raise TreegenError("it is not fitted: call its fit method first")
    missing = math.nan if source.missing is None else float(source.missing)
    wrapper = _Wrapper(hasattr(source, "predict_proba"), missing)
    imported = _import(_learner_of(source.get_booster()), wrapper)
    if wrapper.is_classifier and imported.model.classes is None:
        raise TreegenError(
            "a classifier with several labels a row is not supported: "
            "convert its get_booster() for the probability of each label"
        )
    return imported


def import_document(document: Section) -> Imported:
    """A file predicts as the kind of object that saved it did."""
    learner = document.section("learner")
    attributes = learner.optional_section("attributes")
    if "scikit_learn" in attributes:
        return _import(learner, _saved_wrapper(attributes))
    if "best_iteration" in attributes:
        warnings.warn(
            f"this XGBoost Booster's best iteration is {attributes.count('best_iteration')}, but "
            "all its trees are used, as in Booster.predict. To stop there, save "
            "booster[: booster.best_iteration + 1]",
            TreegenWarning,
            stacklevel=2,
        )
    return _import(learner, None)


def _learner_of(booster: Any) -> Section:
    try:
        content = bytes(booster.save_raw("ubj"))
    except ValueError as error:  # XGBoostError
        raise TreegenError(f"it is not trained: {str(error).splitlines()[0]}") from None
    return Section(parse_ubjson(content)).section("learner")


def _saved_wrapper(attributes: Section) -> _Wrapper:
    try:
        notes = json.loads(attributes.text("scikit_learn"))
        missing = notes.get("missing")  # only XGBoost 1 saves it
        is_classifier = notes.get("_estimator_type") == "classifier" or "n_classes_" in notes
        return _Wrapper(is_classifier, math.nan if missing is None else float(missing))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise attributes.error("scikit_learn", "does not describe an estimator") from None


def _import(learner: Section, wrapper: _Wrapper | None) -> Imported:
    objective = learner.section("objective").text("name")
    if objective not in _LINKS:
        raise TreegenError(f"XGBoost's objective {objective!r} is not supported")
    parameters = learner.section("learner_model_param")
    n_targets = parameters.count("num_target") if "num_target" in parameters else 1
    n_scores = max(parameters.count("num_class"), n_targets, 1)
    check_limit(n_scores, MAX_OUTPUTS, "the number of classes or targets")
    attributes = learner.optional_section("attributes")
    stops_early = wrapper is not None and "best_iteration" in attributes
    features, named_columns, trees = read_trees(
        learner,
        n_scores,
        rounds=attributes.count("best_iteration") + 1 if stops_early else None,
        missing=wrapper.missing if wrapper else math.nan,
    )
    head = _head(objective, n_scores, wrapper)
    base = _base(parameters, head.link, n_scores)
    return assemble(features, trees, head, "float32", base=base, named_columns=named_columns)


def _head(objective: str, n_scores: int, wrapper: _Wrapper | None) -> Head:
    link = _LINKS[objective]
    if link == "softmax":
        return classification(range(n_scores), n_scores, link)
    is_binary = objective in ("binary:logistic", "binary:hinge")
    if n_scores == 1 and (wrapper.is_classifier if wrapper else is_binary):
        return classification((0, 1), n_scores, link)
    return regression(n_scores, link)


def _base(parameters: Section, link: Link, n_scores: int) -> Floats:
    """`base_score` is on the side of the outputs; since 3.1 it is a list with one for each."""
    try:
        stated = [float(word) for word in parameters.text("base_score").strip("[]").split(",")]
        scores = np.broadcast_to(round_nearest(stated, "float32"), n_scores)
    except ValueError:
        raise parameters.error("base_score", f"must hold 1 or {n_scores} numbers") from None
    with np.errstate(all="ignore"):  # the model's validation refuses what is not finite
        if link == "sigmoid":
            # In float32, as XGBoost does it: near 1 the subtraction loses digits.
            odds_against = np.float32(1) / scores.astype(np.float32) - np.float32(1)
            scores = -np.log(odds_against.astype(np.float64))
        elif link == "exp":
            scores = np.log(scores)
    return round_nearest(scores, "float32")


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    model = imported.model
    rows = rows.copy()
    for column in imported.named_columns:
        # XGBoost raises for an unseen name, or takes it for a neighbour in sorted order.
        rows[~np.isin(rows[:, column], model.features[column].codes), column] = np.nan
    is_wrapper = hasattr(source, "get_booster")
    booster = source.get_booster() if is_wrapper else source
    frame = as_frame(imported, rows)
    data = frame if imported.named_columns else frame.to_numpy()
    matrix = _matrix(booster, data, source.missing if is_wrapper else None)
    leaves = None
    if all(tree.leaves.width == 1 for tree in model.trees):  # not every version has it otherwise
        leaves = booster.predict(matrix, pred_leaf=True).reshape(len(rows), -1)
        leaves = leaves[:, : len(model.trees)]
    if not is_wrapper:
        raw, outputs = booster.predict(matrix, output_margin=True), booster.predict(matrix)
        if model.link == "softmax" and outputs.size == len(rows):  # multi:softmax gives labels
            return Answers(rows, leaves, raw, None, outputs)
        return Answers(rows, leaves, raw, outputs, None)
    raw = source.predict(data, output_margin=True, validate_features=False)
    predicted = source.predict(data, validate_features=False)
    if model.classes is None:
        return Answers(rows, leaves, raw, predicted, None)
    if not hasattr(source, "predict_proba"):
        return Answers(rows, leaves, raw, None, None)
    outputs = source.predict_proba(data, validate_features=False)
    # With two softmax classes the wrapper's predict mistakes the columns for separate labels.
    return Answers(rows, leaves, raw, outputs, predicted if predicted.ndim == 1 else None)


def _matrix(booster: Any, data: Any, missing: float | None) -> Any:
    from xgboost import DMatrix

    matrix = DMatrix(data, missing=missing, enable_categorical=True)
    matrix.feature_names = booster.feature_names
    return matrix
