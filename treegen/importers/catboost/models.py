"""CatBoost's objects and files, their loss functions and their classes."""

import json
import math
import struct
from pathlib import Path
from typing import Any

from treegen.errors import TreegenError
from treegen.importers.catboost.columns import Columns, text_refusal
from treegen.importers.catboost.names import saved_as_json
from treegen.importers.catboost.trees import Scoring, read_trees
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
from treegen.ir.floats import Floats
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
    "GroupQuantile": "identity",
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
    "RMSPE": "identity",
    "StochasticFilter": "identity",
    "StochasticRank": "identity",
    "SurvivalAft": "identity",
    "Tweedie": "exp",
    "YetiRank": "identity",
    "YetiRankPairwise": "identity",
}
_BEYOND_EVERY_SCORE = 1e30  # the cutoff for a probability of 0 or 1
_FOR_INFINITY = -float.fromhex("0x1.abcdeep127")  # a float32 that no table holds


def load_binary(path: Path) -> Any:
    """A `.cbm` file, as the kind of object that applies its loss function's link."""
    try:
        from catboost import CatBoost, CatBoostError, CatBoostRegressor
    except ImportError:
        raise TreegenError(
            "CatBoost's binary format needs its package: pip install catboost, or save the model "
            "with model.save_model('model.json', format='json')"
        ) from None
    try:
        source = CatBoost().load_model(str(path))
    except CatBoostError as error:
        raise TreegenError(f"the file is cut short or damaged, as CatBoost says: {error}") from None
    is_linked = _REGRESSING.get(_loss_of(source)) == "exp"
    return CatBoostRegressor().load_model(str(path)) if is_linked else source


def _loss_of(source: Any) -> str:
    parameters = json.loads(dict(source.get_metadata()).get("params", "{}"))
    return str(parameters.get("loss_function", {}).get("type"))


def import_object(source: Any, sample: Sample | None) -> Imported:
    if not source.is_fitted():
        raise not_fitted()
    if source.get_text_feature_indices() or source.get_embedding_feature_indices():
        raise text_refusal()
    writable = _with_finite_borders(source)
    document = Section(saved_as_json(writable))
    n_features = getattr(source, "n_features_in_", None) or 0
    columns = Columns(document, sample, n_features, None if writable is source else _FOR_INFINITY)
    # Only the regressor's own predict gives the exponent.
    is_regressor = any(kind.__name__ == "CatBoostRegressor" for kind in type(source).__mro__)
    imported = _import(document, columns, takes_exponent=is_regressor)
    if hasattr(source, "predict_proba") and imported.model.classes is None:
        raise TreegenError(
            "a classifier with several labels a row is not supported: "
            "save it and load the file for the probability of each label"
        )
    return imported


def _with_finite_borders(source: Any) -> Any:
    """CatBoost cannot write a border of -inf as JSON, so a copy gets a stand-in for it."""
    lists = [borders for borders in source.get_borders().values() if -math.inf in borders]
    if not lists:
        return source
    from catboost import CatBoost

    def stored(borders: list[float]) -> bytes:
        return struct.pack(f"<I{len(borders)}f", len(borders), *borders)

    content = bytes(source._serialize_model())
    for borders in lists:
        # A split holds when the value is above enough borders, so their order is what counts.
        finite = [_FOR_INFINITY if each == -math.inf else each for each in sorted(borders)]
        content = content.replace(stored(borders), stored(finite))
    return CatBoost().load_model(blob=content)


def import_document(document: Section, sample: Sample | None) -> Imported:
    return _import(document, Columns(document, sample), takes_exponent=True)


def _import(document: Section, columns: Columns, *, takes_exponent: bool) -> Imported:
    scale, bias = _scale_and_bias(document)
    head = _head(document.section("model_info"), len(bias))
    if head.output.name == "exp" and not takes_exponent:
        head = regression(len(bias))
    trees = read_trees(document, columns, Scoring(scale, len(bias)))
    return assemble(
        columns.features, trees, head, "float32", base=bias, trees_a_round=1, lets=columns.lets
    )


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
        if probability in (0, 1):
            return math.copysign(_BEYOND_EVERY_SCORE, probability - 0.5)
        return math.log(probability / (1 - probability))
    except (ValueError, TypeError, ArithmeticError):
        raise info.error(key, "must be a number between 0 and 1") from None
