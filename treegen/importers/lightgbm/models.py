"""LightGBM's boosters, its scikit-learn wrappers and its text file."""

from dataclasses import replace
from typing import Any

from treegen.errors import TreegenError
from treegen.importers.imported import (
    Head,
    Imported,
    assemble,
    classification,
    not_fitted,
    regression,
)
from treegen.importers.lightgbm.large_integers import rounded, rounds_integers
from treegen.importers.lightgbm.text import Block, ModelText, parse_model_text
from treegen.importers.lightgbm.trees import read_trees
from treegen.importers.sample import Sample
from treegen.importers.self_check import Answers, as_frame
from treegen.ir.expressions import apply, read
from treegen.ir.floats import Floats
from treegen.ir.output import Formula, LinkName
from treegen.limits import MAX_OUTPUTS, check_limit

_LINKS: dict[str, LinkName] = {
    "binary": "sigmoid",
    "cross_entropy": "sigmoid",
    "cross_entropy_lambda": "softplus",
    "custom": "identity",
    "fair": "identity",
    "gamma": "exp",
    "huber": "identity",
    "lambdarank": "identity",
    "mape": "identity",
    "multiclass": "softmax",
    "multiclassova": "sigmoid",
    "poisson": "exp",
    "quantile": "identity",
    "rank_xendcg": "identity",
    "regression": "identity",
    "regression_l1": "identity",
    "tweedie": "exp",
}
_CLASSIFYING = ("binary", "multiclass", "multiclassova")


def import_object(source: Any, sample: Sample | None) -> Imported:
    if hasattr(source, "model_to_string"):
        return import_text(source.model_to_string(), sample, _sigmoid_in_use(source))
    if not source.__sklearn_is_fitted__():
        raise not_fitted()
    text = parse_model_text(source.booster_.model_to_string())
    objective, n_scores, link, scale = _objective(text.header)
    if not hasattr(source, "predict_proba"):
        return _import(text, sample, regression(n_scores, link, scale))
    if objective == "custom":
        raise TreegenError(
            "a classifier with a custom objective has no probabilities: "
            "convert its booster_ for the raw scores"
        )
    return _import(text, sample, classification(source.classes_, n_scores, link, scale))


def import_text(content: str, sample: Sample | None, sigmoid: float | None = None) -> Imported:
    text = parse_model_text(content)
    objective, n_scores, link, scale = _objective(text.header)
    if sigmoid and objective in ("binary", "multiclassova"):
        scale = sigmoid
    if objective in _CLASSIFYING:
        head = classification(range(max(n_scores, 2)), n_scores, link, scale)
        return replace(_import(text, sample, head), lacks_labels=text.may_be_wrappers)
    return _import(text, sample, regression(n_scores, link, scale))


def _sigmoid_in_use(booster: Any) -> float | None:
    """The text has six digits of it, but a booster that can still train predicts with them all."""
    can_train = getattr(booster, "train_set", None) is not None
    return float(booster.params["sigmoid"]) if can_train and "sigmoid" in booster.params else None


def _objective(header: Block) -> tuple[str, int, LinkName, float]:
    """Its name, how many scores it has, its link and its scale."""
    words = header.words("objective") if "objective" in header else []
    name, *options = words or ["custom"]
    if name not in _LINKS:
        raise header.error("objective", f"{name!r} is not supported")
    n_scores = header.count("num_tree_per_iteration")
    check_limit(n_scores, MAX_OUTPUTS, "the number of classes or targets")
    if n_scores == 0 or n_scores != header.count("num_class"):
        raise header.error("num_tree_per_iteration", "must be positive, and equal to num_class")
    link, scale = _LINKS[name], 1.0
    for option in options:
        key, _, value = option.partition(":")
        if option == "sqrt" and link == "identity":
            link = "signed_square"
        elif key == "sigmoid" and link == "sigmoid":
            try:
                scale = float(value)
            except ValueError:
                raise header.error("objective", f"has {value!r} for a number") from None
        elif option != f"num_class:{n_scores}":
            raise header.error("objective", f"has the unexpected option {option!r}")
    return name, n_scores, link, scale


def _import(text: ModelText, sample: Sample | None, head: Head) -> Imported:
    rounds = rounds_integers(text, sample)
    features, named, trees = read_trees(text, sample, rounds)
    average = "average_output" in text.header
    imported = assemble(
        features,
        trees,
        head,
        "float64",
        average=average,
        named_columns=named,
        trees_a_round=text.header.count("num_tree_per_iteration"),
    )
    # A forest's decision_function is the sum of its trees.
    sums = (apply("multiply", n, read(score)) for score, n in enumerate(imported.model.divisors))
    decision = Formula((), tuple(sums)) if average else None
    return replace(imported, rounds_integers=rounds, decision=decision)


def as_given(imported: Imported, rows: Floats) -> Any:
    frame = as_frame(imported, rounded(rows) if imported.rounds_integers else rows)
    return frame if imported.named_columns else frame.to_numpy()


def ask(source: Any, imported: Imported, rows: Floats) -> Answers:
    data = as_given(imported, rows)
    leaves = source.predict(data, pred_leaf=True)
    raw = source.predict(data, raw_score=True) / imported.model.divisors  # a forest gives its sum
    if hasattr(source, "predict_proba"):
        return Answers(rows, leaves, raw, source.predict_proba(data), source.predict(data))
    return Answers(rows, leaves, raw, source.predict(data), None)
