"""scikit-learn's trees, forests and both kinds of gradient boosting."""

import copy
from typing import Any

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.categories import as_categories, empty_beside_missing
from treegen.importers.imported import (
    Head,
    Imported,
    Indices,
    Nodes,
    SourceTree,
    assemble,
    classification,
    column_names,
    regression,
    require_fitted,
    scored_leaves,
)
from treegen.importers.self_check import Answers, as_frame
from treegen.importers.splits import bits_of, member_with_unseen_as_missing
from treegen.ir import Condition, Feature, Leaves, Link
from treegen.ir.floats import Floats, next_below, round_down
from treegen.ir.output import LinkName

_LINKS: dict[str, tuple[LinkName, float]] = {
    "IdentityLink": ("identity", 1.0),
    "LogLink": ("exp", 1.0),
    "LogitLink": ("sigmoid", 1.0),
    "HalfLogitLink": ("sigmoid", 2.0),
    "MultinomialLogit": ("softmax", 1.0),
}


def import_forest(estimator: Any) -> Imported:
    """A forest, or a single tree as the forest of one."""
    require_fitted(estimator, "n_outputs_")
    is_classifier = hasattr(estimator, "classes_")
    if is_classifier and estimator.n_outputs_ > 1:
        raise TreegenError(
            "a classifier with several outputs is not supported: fit one for each output"
        )
    trees = []
    for member in getattr(estimator, "estimators_", [estimator]):
        nodes = nodes_of(member)
        at = nodes.leaves_in_order()
        values, weights = member.tree_.value[at], member.tree_.weighted_n_node_samples[at]
        if is_classifier:
            leaves = _class_leaves(values[:, 0], weights)
        else:
            leaves = scored_leaves(values[:, :, 0], weights)
        trees.append(SourceTree(nodes.tree(leaves, at), at))
    if is_classifier:
        head = classification(estimator.classes_, len(estimator.classes_))
    else:
        head = regression(estimator.n_outputs_)
    return assemble(features_of(estimator, {}), trees, head, "float32", average=len(trees) > 1)


def import_boosting(estimator: Any) -> Imported:
    require_fitted(estimator, "estimators_")
    _require_constant_start(estimator.init_)
    trees = []
    for (_, score), member in np.ndenumerate(estimator.estimators_):
        nodes = nodes_of(member)
        at = nodes.leaves_in_order()
        values = estimator.learning_rate * member.tree_.value[at, 0, 0]
        leaves = scored_leaves(values, member.tree_.weighted_n_node_samples[at])
        trees.append(SourceTree(nodes.tree(leaves, at, score), at))
    base = estimator._raw_predict_init(np.zeros((1, estimator.n_features_in_)))[0]
    head = _boosted_head(estimator, len(base))
    if head.output.cutoff is not None:
        # Unlike the other boosters, this one gives a raw score of exactly 0 to the second class.
        head = head.with_cutoff(float(next_below(0.0, "float64")))
    return assemble(
        features_of(estimator, {}), trees, head, "float32", base=base, trees_a_round=len(base)
    )


def import_histogram_boosting(estimator: Any) -> Imported:
    require_fitted(estimator, "_predictors")
    categories = _categories_by_column(estimator)
    features = features_of(estimator, categories)
    # The estimator moves its categorical columns to the front before the trees see them.
    columns = np.array([*categories, *(n for n in range(len(features)) if n not in categories)])
    trees = [
        _histogram_tree(predictor, score, features, columns)
        for predictors in estimator._predictors
        for score, predictor in enumerate(predictors)
    ]
    base = estimator._baseline_prediction.ravel()
    head = _boosted_head(estimator, len(base))
    return assemble(
        features,
        trees,
        head,
        "float64",
        base=base,
        named_columns=categories,
        trees_a_round=len(base),
    )


def _require_constant_start(start: Any) -> None:
    kind = type(start).__name__
    is_dummy = kind in ("DummyClassifier", "DummyRegressor") and start.strategy != "stratified"
    if not (is_dummy or start == "zero"):
        raise TreegenError(f"init={kind} is not supported: the starting score must be a constant")


def features_of(estimator: Any, categories: dict[int, list[Any]]) -> list[Feature]:
    return [
        Feature(name, as_categories(categories[n], name)) if n in categories else Feature(name)
        for n, name in enumerate(column_names(estimator))
    ]


def nodes_of(member: Any) -> Nodes:
    if np.any(getattr(member, "is_categorical_", None)):
        raise TreegenError("categorical splits are supported only in HistGradientBoosting")
    tree = member.tree_
    return Nodes(
        true_child=tree.children_left,
        false_child=tree.children_right,
        feature=tree.feature,
        threshold=round_down(tree.threshold, "float32"),
        missing=tree.missing_go_to_left != 0,
        conditions={},
    )


def _class_leaves(shares: Floats, totals: Floats) -> Leaves:
    """Class weights read better than shares, but must give the same bits, or ties would change."""
    weights = shares * totals[:, None]
    for candidate in (weights.round(), weights):
        if np.allclose(candidate, weights, rtol=1e-9, atol=0) and (candidate >= 0).all():
            leaves = Leaves.of_class_weights(candidate)
            if np.array_equal(leaves.scores, shares):
                return leaves
    return scored_leaves(shares, totals)


def _boosted_head(estimator: Any, n_scores: int) -> Head:
    link_name = type(estimator._loss.link).__name__
    if link_name not in _LINKS:
        raise TreegenError(f"a loss with the link {link_name} is not supported")
    if hasattr(estimator, "classes_"):
        return classification(estimator.classes_, n_scores, *_LINKS[link_name])
    return regression(n_scores, *_LINKS[link_name])


def _categories_by_column(estimator: Any) -> dict[int, list[Any]]:
    if estimator.is_categorical_ is None:
        return {}
    columns = np.flatnonzero(estimator.is_categorical_).tolist()
    known = estimator._preprocessor.named_transformers_["encoder"].categories_
    for column, values in zip(columns, known, strict=True):
        if values.dtype == object and "" in values and values[-1] != values[-1]:
            raise TreegenError(empty_beside_missing(features_of(estimator, {})[column].name))
    # The encoder lists NaN last, so dropping it moves no other category.
    return {
        column: [value for value in values if value == value]
        for column, values in zip(columns, known, strict=True)
    }


def _histogram_tree(
    predictor: Any, score: int, features: list[Feature], columns: Indices
) -> SourceTree:
    table = predictor.nodes
    is_leaf = table["is_leaf"] != 0
    feature = columns[table["feature_idx"]]
    missing = table["missing_go_to_left"] != 0
    conditions: dict[int, Condition] = {}
    for node in np.flatnonzero((table["is_categorical"] != 0) & ~is_leaf).tolist():
        column = int(feature[node])
        goes_left = bits_of(predictor.raw_left_cat_bitsets[table["bitset_idx"][node]])
        holds = goes_left[: len(features[column].codes)]
        conditions[node] = member_with_unseen_as_missing(column, holds, bool(missing[node]))
    nodes = Nodes(
        true_child=np.where(is_leaf, -1, table["left"].astype(np.int64)),
        false_child=table["right"],
        feature=feature,
        threshold=table["num_threshold"],
        missing=missing,
        conditions=conditions,
    )
    at = nodes.leaves_in_order()
    leaves = scored_leaves(table["value"][at], table["count"][at])
    return SourceTree(nodes.tree(leaves, at, score), at)


def ask(estimator: Any, imported: Imported, rows: Floats) -> Answers:
    # Threads would add a forest's trees in any order, and so break its ties at random.
    estimator = copy.copy(estimator)
    estimator.n_jobs, estimator.verbose = 1, 0
    try:
        return _answers(estimator, imported, rows)
    except ValueError as refusal:
        if "NaN" not in str(refusal):
            raise
        return _answers(estimator, imported, np.where(np.isnan(rows), 0.0, rows))


def _answers(estimator: Any, imported: Imported, rows: Floats) -> Answers:
    frame = as_frame(imported, rows)
    data = frame if hasattr(estimator, "feature_names_in_") else frame.to_numpy()
    predicted = estimator.predict(data)
    is_classifier = imported.model.classes is not None
    outputs = estimator.predict_proba(data) if is_classifier else predicted
    if hasattr(estimator, "decision_function"):
        raw = estimator.decision_function(data)
    else:
        raw = np.log(outputs) if imported.model.output == Link("exp") else outputs
    return Answers(
        rows=rows,
        leaves=estimator.apply(data) if hasattr(estimator, "apply") else None,
        raw=raw,
        outputs=outputs,
        labels=predicted if is_classifier else None,
    )
