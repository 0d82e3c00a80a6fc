"""CatBoost models on numeric features, and their JSON files.

A split holds when `float32(x) > border`, and for NaN only if the feature says `AsTrue`.
"""

import json
import math
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from treegen.errors import TreegenError
from treegen.importers.documents import Section
from treegen.importers.imported import (
    Head,
    Imported,
    Nodes,
    SourceTree,
    assemble,
    classification,
    not_fitted,
    regression,
    scored_leaves,
)
from treegen.importers.sample import Sample
from treegen.importers.self_check import Answers
from treegen.ir import Cut, Feature, Leaves, Tree
from treegen.ir.floats import Floats, round_nearest
from treegen.ir.output import LinkName

_CLASSIFYING: dict[str, LinkName] = {
    "CrossEntropy": "sigmoid",
    "Focal": "sigmoid",
    "Logloss": "sigmoid",
    "MultiClass": "softmax",
    "MultiClassOneVsAll": "sigmoid",
}
_REGRESSING: dict[str, LinkName] = {
    "Cox": "identity",
    "Expectile": "identity",
    "Huber": "identity",
    "LambdaMart": "identity",
    "LogCosh": "identity",
    "LogLinQuantile": "identity",
    "Lq": "identity",
    "MAE": "identity",
    "MAPE": "identity",
    "MultiCrossEntropy": "sigmoid",
    "MultiLogloss": "sigmoid",
    "MultiQuantile": "identity",
    "MultiRMSE": "identity",
    "MultiRMSEWithMissingValues": "identity",
    "PairLogit": "identity",
    "PairLogitPairwise": "identity",
    "Poisson": "exp",
    "Quantile": "identity",
    "QueryCrossEntropy": "identity",
    "QueryRMSE": "identity",
    "QuerySoftMax": "identity",
    "RMSE": "identity",
    "StochasticFilter": "identity",
    "StochasticRank": "identity",
    "SurvivalAft": "identity",
    "Tweedie": "exp",
    "YetiRank": "identity",
    "YetiRankPairwise": "identity",
}
_MAX_DEPTH = 16  # CatBoost's own limit


class _Column(NamedTuple):
    position: int
    nan_is_below: bool


class _Scoring(NamedTuple):
    scale: float
    width: int


def load_binary(content: bytes) -> Any:
    """A `.cbm` file, as the kind of object that applies its loss function's link."""
    try:
        from catboost import CatBoost, CatBoostError, CatBoostRegressor
    except ImportError:
        raise TreegenError(
            "CatBoost's binary format needs its package: pip install catboost, or save the model "
            "with model.save_model('model.json', format='json')"
        ) from None
    try:
        source = CatBoost().load_model(blob=content)
    except CatBoostError as error:
        raise TreegenError(f"CatBoost cannot read the file: {error}") from None
    is_linked = _REGRESSING.get(_loss_of(source)) == "exp"
    return CatBoostRegressor().load_model(blob=content) if is_linked else source


def _loss_of(source: Any) -> str:
    parameters = json.loads(dict(source.get_metadata()).get("params", "{}"))
    return str(parameters.get("loss_function", {}).get("type"))


def import_object(source: Any, sample: Sample | None) -> Imported:
    if not source.is_fitted():
        raise not_fitted()
    if source.get_cat_feature_indices():
        raise _not_numeric("categorical")
    if source.get_text_feature_indices() or source.get_embedding_feature_indices():
        raise _not_numeric("text or embedding")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.json")
        source.save_model(str(path), format="json")
        imported = import_document(Section(json.loads(path.read_bytes())), sample)
    if hasattr(source, "predict_proba") and imported.model.classes is None:
        raise TreegenError(
            "a classifier with several labels a row is not supported: "
            "save it as JSON and load that for the probability of each label"
        )
    return imported


def import_document(document: Section, sample: Sample | None) -> Imported:
    features, columns = _features(document.section("features_info"))
    scale, bias = _scale_and_bias(document)
    scoring = _Scoring(scale, len(bias))
    head = _head(document.section("model_info"), len(bias))
    if "oblivious_trees" in document:
        trees = [
            _symmetric(each, columns, scoring) for each in document.sections("oblivious_trees")
        ]
    else:
        trees = [_nested(each, columns, scoring) for each in document.sections("trees")]
    return assemble(features, trees, head, "float32", base=bias, trees_a_round=1)


def _not_numeric(kind: str) -> TreegenError:
    return TreegenError(
        f"CatBoost's {kind} features are not supported, because it splits on hashes and counters "
        "that it computes from them: encode these columns as numbers before training"
    )


def _features(info: Section) -> tuple[list[Feature], dict[int, _Column]]:
    for kind in ("categorical", "text", "embedding"):
        if info.fields.get(f"{kind}_features"):
            raise _not_numeric(kind)
    entries = info.sections("float_features")
    features, columns = [], {}
    for position, entry in enumerate(entries):
        if entry.count("flat_feature_index") != position:
            raise entry.error("flat_feature_index", f"must be {position}")
        treatment = entry.text("nan_value_treatment")
        if treatment not in ("AsIs", "AsFalse", "AsTrue"):
            raise entry.error("nan_value_treatment", f"{treatment!r} is not supported")
        name = entry.text("feature_id") if "feature_id" in entry else ""
        features.append(Feature(name or f"x{position}"))
        columns[entry.count("feature_index")] = _Column(position, treatment != "AsTrue")
    return features, columns


def _scale_and_bias(document: Section) -> tuple[float, Floats]:
    pair = document.values("scale_and_bias")
    named = Section(dict(zip(("scale", "bias"), pair, strict=False)), "scale_and_bias: the ")
    if not len(bias := named.numbers("bias")):
        raise named.error("bias", "must hold a number for each output")
    return named.number("scale"), bias


def _head(info: Section, n_scores: int) -> Head:
    if "params" not in info:
        raise TreegenError(
            "a model that does not record its loss function, as after sum_models, is not supported"
        )
    loss = info.section("params").section("loss_function").text("type")
    if loss in _REGRESSING:
        return regression(n_scores, _REGRESSING[loss])
    if loss not in _CLASSIFYING:
        raise TreegenError(f"CatBoost's loss function {loss!r} is not supported")
    head = classification(_classes(info, n_scores), n_scores, _CLASSIFYING[loss])
    if head.output.cutoff is not None and "binclass_probability_threshold" in info:
        head = head.with_cutoff(_logit(info, "binclass_probability_threshold"))
    return head


def _classes(info: Section, n_scores: int) -> list[Any]:
    stored = info.optional_section("class_params")
    names = stored.values("class_names") if "class_names" in stored else []
    if "class_to_label" not in stored:
        return names or list(range(max(n_scores, 2)))
    labels = stored.numbers("class_to_label").tolist()
    if max(len(names), stored.count("classes_count")) > len(labels):
        raise TreegenError("classes that never occurred in training are not supported")
    return names or labels


def _logit(info: Section, key: str) -> float:
    try:
        probability = float(info.fields[key])
        return math.log(probability / (1 - probability))
    except (ValueError, TypeError, ArithmeticError):
        raise info.error(key, "must be a number between 0 and 1") from None


def _cut(split: Section, columns: Mapping[int, _Column]) -> Cut:
    """The opposite of CatBoost's split, so that its first child is our true one."""
    if (kind := split.text("split_type")) != "FloatFeature":
        raise split.error("split_type", f"{kind!r} is not supported")
    if (column := columns.get(split.count("float_feature_index"))) is None:
        raise split.error("float_feature_index", "is out of range")
    border = float(round_nearest(split.number("border"), "float32"))
    return Cut(column.position, border, missing=column.nan_is_below)


def _symmetric(tree: Section, columns: Mapping[int, _Column], scoring: _Scoring) -> SourceTree:
    """Split d sets bit d of a leaf's number, so the last goes at the root."""
    cuts = [_cut(each, columns) for each in tree.sections("splits")] if "splits" in tree else []
    if len(cuts) > _MAX_DEPTH:
        raise tree.error("splits", f"has more than {_MAX_DEPTH} levels")
    n_leaves = 1 << len(cuts)
    values = tree.numbers("leaf_values", n_leaves * scoring.width).reshape(n_leaves, -1)
    weights = tree.numbers("leaf_weights") if "leaf_weights" in tree else None
    levels = [*reversed(cuts), Cut(0, 0.0)]  # the last stands in for the leaves
    level_sizes = 1 << np.arange(len(levels))
    node = np.arange(2 * n_leaves - 1)
    nodes = Nodes(
        true_child=np.where(node < n_leaves - 1, 2 * node + 1, -1),
        false_child=2 * node + 2,
        feature=np.repeat([cut.feature for cut in levels], level_sizes),
        threshold=np.repeat([cut.threshold for cut in levels], level_sizes),
        missing=np.repeat([cut.missing for cut in levels], level_sizes),
        conditions={},
    )
    leaves = _leaves(values, weights, scoring)
    return SourceTree(nodes.tree(leaves, node[n_leaves - 1 :]), np.arange(n_leaves))


def _nested(root: Section, columns: Mapping[int, _Column], scoring: _Scoring) -> SourceTree:
    splits: list[Cut | None] = []
    values, weights, places = [], [], []
    # CatBoost numbers the leaves in our order, except that it keeps a second child in its parent's
    # place, and so ahead of all the leaves under the first child, if that one is a split.
    waiting: list[tuple[Section, int | None]] = [(root, None)]
    while waiting:
        node, parents_place = waiting.pop()
        place = len(splits)
        if "split" in node:
            splits.append(_cut(node.section("split"), columns))
            left = node.section("left")
            waiting += (node.section("right"), place if "split" in left else None), (left, None)
        else:
            splits.append(None)
            places.append(place if parents_place is None else parents_place)
            wide = scoring.width > 1
            values.append(node.numbers("value", scoring.width) if wide else [node.number("value")])
            weights.append(node.number("weight") if "weight" in node else math.nan)
    leaves = _leaves(np.array(values), np.array(weights), scoring)
    return SourceTree(Tree.from_preorder(splits, leaves), np.argsort(np.argsort(places)))


def _leaves(values: Floats, weights: Floats | None, scoring: _Scoring) -> Leaves:
    with np.errstate(all="ignore"):  # Leaves refuses what is not finite
        return scored_leaves(scoring.scale * values, weights)


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    from catboost import CatBoost

    def predict(kind: str) -> Any:
        return CatBoost.predict(source, rows, prediction_type=kind)

    model = imported.model
    leaves, raw = source.calc_leaf_indexes(rows), predict("RawFormulaVal")
    if model.classes is not None:
        return Answers(rows, leaves, raw, predict("Probability"), predict("Class"))
    # Only the regressor's own predict applies the link.
    is_regressor = any(kind.__name__ == "CatBoostRegressor" for kind in type(source).__mro__)
    return Answers(rows, leaves, raw, source.predict(rows) if is_regressor else None, None)
