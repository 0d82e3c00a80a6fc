"""What the user adds to an imported model: where it stops, its labels and its features' names."""

from collections.abc import Iterable
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal

from treegen.errors import TreegenError
from treegen.importers.imported import Imported, as_labels
from treegen.importers.sample import is_stand_in
from treegen.ir import Model

Rounds = int | Literal["best"] | None


def stopped(imported: Imported, n_rounds: Rounds) -> Model:
    """The model as it was after that many rounds of boosting."""
    model, ends = imported.model, imported.round_ends
    if n_rounds is None:
        return model
    if not ends:
        raise TreegenError("--n-rounds is for boosted models, and this one records no rounds")
    count: Any = n_rounds
    if n_rounds == "best" and (count := imported.best_round) is None:
        raise TreegenError(
            "this model records no best round (LightGBM and CatBoost save only the rounds up to "
            "it): leave --n-rounds out, or give a number"
        )
    if (
        isinstance(count, bool)
        or not isinstance(count, Integral)
        or not 0 < int(count) <= len(ends)
    ):
        raise TreegenError(
            f"--n-rounds takes 'best' or a number from 1 to {len(ends)}, not {n_rounds!r}"
        )
    return replace(model, trees=model.trees[: ends[int(count) - 1]])


def with_classes(model: Model, classes: Iterable[Any]) -> Model:
    labels = as_labels(_as_list(classes, "classes"), "the classes")
    if model.classes is None:
        raise TreegenError("--classes is for a classifier, and this model is a regression")
    if len(labels) != len(model.classes):
        raise TreegenError(
            f"--classes gives {len(labels)} label(s), but the model has {len(model.classes)}"
        )
    are_positions = model.classes == tuple(range(len(labels)))
    if not are_positions and list(map(str, labels)) != list(map(str, model.classes)):
        raise TreegenError(
            f"this model has labels of its own, {list(model.classes)}: leave --classes out"
        )
    return replace(model, classes=labels) if are_positions else model


def with_feature_names(model: Model, feature_names: Iterable[Any]) -> Model:
    """For a model that was fitted on an array. Names from a frame cannot be changed."""
    names = [str(name) for name in _as_list(feature_names, "feature_names")]
    own = [feature.name for feature in model.features]
    if len(names) != len(own):
        raise TreegenError(
            f"feature_names has {len(names)} name(s), but the model has {len(own)} features"
        )
    for position, (old, new) in enumerate(zip(own, names, strict=True)):
        if old not in (new, new.replace(" ", "_")) and not is_stand_in(old, position):
            raise TreegenError(
                f"feature_names has {new!r} where the model was fitted on a column named {old!r}"
            )
    renamed = (replace(each, name=name) for each, name in zip(model.features, names, strict=True))
    return replace(model, features=tuple(renamed))


def _as_list(values: Any, what: str) -> list[Any]:
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise TreegenError(f"{what} must be a list, not {values!r}")
    return list(values)
