"""XGBoost's boosters, its scikit-learn wrappers, and the JSON and UBJSON files of both."""

import json
import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.amendments import stopped
from treegen.importers.documents import Section
from treegen.importers.imported import (
    Head,
    Imported,
    assemble,
    classification,
    not_fitted,
    regression,
)
from treegen.importers.sample import Sample
from treegen.importers.self_check import Answers
from treegen.importers.xgboost.trees import read_forest
from treegen.importers.xgboost.ubjson import parse_ubjson
from treegen.ir import Link
from treegen.ir.floats import Floats, round_nearest
from treegen.ir.output import LinkName
from treegen.limits import MAX_OUTPUTS, check_limit

_LINKS: dict[str, LinkName] = {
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
_NEWEST_KNOWN = [3, 4]


class _Wrapper(NamedTuple):
    """What a scikit-learn wrapper adds to its booster."""

    is_classifier: bool
    marker: float  # its `missing`: a value that it reads as NaN
    classes: Sequence[Any] = ()  # only XGBoost 1 had labels of its own


def import_object(source: Any, sample: Sample | None) -> Imported:
    if not hasattr(source, "get_booster"):
        return _import(_document_of(source), None, sample)
    if not source.__sklearn_is_fitted__():
        raise not_fitted()
    marker = math.nan if source.missing is None else float(source.missing)
    wrapper = _Wrapper(hasattr(source, "predict_proba"), marker)
    imported = _at_best_round(_import(_document_of(source.get_booster()), wrapper, sample))
    if wrapper.is_classifier and imported.model.classes is None:
        raise TreegenError(
            "a classifier with several labels a row is not supported: "
            "convert its get_booster() for the probability of each label"
        )
    return imported


def import_document(document: Section, sample: Sample | None, *, every_round: bool) -> Imported:
    """A file predicts as the kind of object that saved it did, unless `every_round` is wanted."""
    attributes = document.section("learner").optional_section("attributes")
    wrapper = _saved_wrapper(attributes) if "scikit_learn" in attributes else None
    imported = _import(document, wrapper, sample)
    # XGBoost has changed what a file means before, and a file gets no self-check.
    if (release := document.integers("version").tolist()[:2]) > _NEWEST_KNOWN:
        warnings.warn(
            f"XGBoost {'.'.join(map(str, release))} saved this file, and is newer than any that "
            "treegen knows: treegen.convert would check the import against the library",
            TreegenWarning,
            stacklevel=2,
        )
    if every_round:
        return imported
    if wrapper:
        return _at_best_round(imported)
    if (best := imported.best_round) and best < len(imported.round_ends):
        warnings.warn(
            f"early stopping chose this XGBoost Booster's first {best} rounds, but all "
            f"{len(imported.round_ends)} are used, as in Booster.predict. To stop there, pass "
            "--n-rounds best, or n_rounds='best' to treegen.load",
            TreegenWarning,
            stacklevel=2,
        )
    return imported


def _at_best_round(imported: Imported) -> Imported:
    if imported.best_round is None:
        return imported
    model = stopped(imported, "best")
    leaf_ids, ends = (
        imported.leaf_ids[: len(model.trees)],
        imported.round_ends[: imported.best_round],
    )
    return replace(imported, model=model, leaf_ids=leaf_ids, round_ends=ends)


def _document_of(booster: Any) -> Section:
    try:
        content = bytes(booster.save_raw("ubj"))
    except ValueError as error:  # XGBoostError
        raise TreegenError(f"it is not trained: {str(error).splitlines()[0]}") from None
    return Section(parse_ubjson(content))


def _saved_wrapper(attributes: Section) -> _Wrapper:
    try:
        notes = json.loads(attributes.text("scikit_learn"))
        missing = notes.get("missing")  # only XGBoost 1 saves it
        is_classifier = notes.get("_estimator_type") == "classifier" or "n_classes_" in notes
        marker = math.nan if missing is None else float(missing)
        return _Wrapper(is_classifier, marker, list(notes.get("classes_", ())))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        raise attributes.error("scikit_learn", "does not describe an estimator") from None


def _import(document: Section, wrapper: _Wrapper | None, sample: Sample | None) -> Imported:
    learner = document.section("learner")
    objective = learner.section("objective").text("name")
    if objective not in _LINKS:
        raise TreegenError(f"XGBoost's objective {objective!r} is not supported")
    parameters = learner.section("learner_model_param")
    n_targets = parameters.count("num_target") if "num_target" in parameters else 1
    n_scores = max(parameters.count("num_class"), n_targets, 1)
    check_limit(n_scores, MAX_OUTPUTS, "the number of classes or targets")
    version = document.integers("version").tolist()
    if objective == "reg:quantileerror" and n_scores > 1 and version >= [3, 4]:
        raise TreegenError(
            "several quantiles in one model are not supported from XGBoost 3.4 on, which sorts "
            "each row's predictions: fit one model for each quantile_alpha"
        )
    marker = wrapper.marker if wrapper else math.nan
    features, named, trees, ends = read_forest(learner, n_scores, marker, version, sample)
    head = _head(objective, n_scores, wrapper)
    base = _base(parameters, head.output.name, n_scores, version)
    imported = assemble(features, trees, head, "float32", base=base, named_columns=named)
    attributes, best = learner.optional_section("attributes"), None
    if "best_iteration" in attributes and ends:
        best = min(attributes.count("best_iteration") + 1, len(ends))
    return replace(imported, round_ends=ends, best_round=best)


def _head(objective: str, n_scores: int, wrapper: _Wrapper | None) -> Head:
    link, classes = _LINKS[objective], wrapper.classes if wrapper else ()
    if link == "softmax":
        return classification(classes or range(n_scores), n_scores, link)
    is_binary = objective in ("binary:logistic", "binary:hinge")
    if n_scores == 1 and (wrapper.is_classifier if wrapper else is_binary):
        return classification(classes or (0, 1), n_scores, link)
    return regression(n_scores, link)


def _base(parameters: Section, link: LinkName, n_scores: int, version: list[int]) -> Floats:
    """`base_score` is on the side of the outputs; since 3.1 it is a list with one for each."""
    try:
        stated = [float(word) for word in parameters.text("base_score").strip("[]").split(",")]
        scores = np.broadcast_to(round_nearest(stated, "float32"), n_scores)
    except ValueError:
        raise parameters.error("base_score", f"must hold 1 or {n_scores} numbers") from None
    with np.errstate(all="ignore"):  # the model's validation refuses what is not finite
        if link == "sigmoid":
            if version >= [3, 2]:
                scores = scores.clip(1e-6, 1 - 1e-6)
            # In float32, as XGBoost does it: near 1 the subtraction loses digits.
            odds_against = np.float32(1) / scores.astype(np.float32) - np.float32(1)
            scores = -np.log(odds_against.astype(np.float64))
        elif link == "exp":
            scores = np.log(scores)
    return round_nearest(scores, "float32")


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    from xgboost import DMatrix

    model = imported.model
    # Codes, not names: XGBoost raises for an unseen name, or takes it for a neighbouring one.
    data = rows.copy()
    for column in imported.named_columns:
        positions = model.features[column].positions(rows[:, column])
        data[:, column] = np.where(np.isnan(rows[:, column]), np.nan, positions)
    is_wrapper = hasattr(source, "get_booster")
    booster = source.get_booster() if is_wrapper else source
    missing = source.missing if is_wrapper else None
    matrix = DMatrix(data, missing=missing, feature_names=booster.feature_names)
    leaves = None
    if all(tree.leaves.width == 1 for tree in model.trees):  # not every version has it otherwise
        leaves = booster.predict(matrix, pred_leaf=True).reshape(len(rows), -1)
        leaves = leaves[:, : len(model.trees)]
    if not is_wrapper:
        raw, outputs = booster.predict(matrix, output_margin=True), booster.predict(matrix)
        # multi:softmax gives labels.
        if model.output == Link("softmax") and outputs.size == len(rows):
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
