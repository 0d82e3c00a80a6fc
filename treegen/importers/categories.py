"""A library's categories as a feature's: all of one type, and none of them the empty string."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from treegen.errors import TreegenError, TreegenWarning
from treegen.importers.imported import as_labels
from treegen.importers.sample import Sample
from treegen.ir import Condition, Feature, Label, Member, Model, Tree
from treegen.ir.conditions import Test, combine, fold
from treegen.runtime.cells import is_named_by_its_text

# Stands for "" while the model is built and checked. It is a noncharacter, so no text holds it.
_EMPTY = "\uffff"


def as_categories(values: Iterable[Any], feature_name: str) -> tuple[Label, ...]:
    """Intervals and times go by their text, and so do numbers that stand among words."""
    named = (str(each) if is_named_by_its_text(each) else each for each in values)
    labels = as_labels(named, f"the categories of {feature_name!r}")
    if len(set(map(type, labels))) > 1:
        labels = tuple(map(str, labels))
    return tuple(_EMPTY if each == "" else each for each in labels)


def empty_beside_missing(name: str) -> str:
    return (
        f'column {name!r} had both missing values and the category "", which are one thing to '
        "treegen: rename that category before training"
    )


def with_empty_as_missing(model: Model, sample: Sample | None) -> Model:
    """An empty cell is a missing one to treegen, so it takes the branches of the category ""."""
    empty = {
        column: feature.position_of[_EMPTY]
        for column, feature in enumerate(model.features)
        if _EMPTY in feature.position_of
    }
    if not empty:
        return model
    parted: set[int] = set()

    def of_test(test: Test) -> Condition:
        if not isinstance(test, Member) or (at := empty.get(test.feature)) is None:
            return test
        holds = (at in test.members) != test.negated
        if holds != test.missing:
            parted.add(test.feature)
        members = tuple(each - (each > at) for each in test.members if each != at)
        return replace(test, members=members, missing=holds)

    def rebuilt(tree: Tree) -> Tree:
        table = {node: fold(each, of_test, combine) for node, each in tree.side_table.items()}
        return replace(tree, side_table=table)

    trees = tuple(map(rebuilt, model.trees))
    features = list(model.features)
    for column in empty:
        name, categories = features[column].name, features[column].categories or ()
        features[column] = Feature(name, tuple(c for c in categories if c != _EMPTY) or ("any",))
        if column in parted and sample is not None and not sample.is_file:
            cells = sample.columns([each.name for each in model.features], [column])[column]
            if cells.isna().any():
                raise TreegenError(empty_beside_missing(name))
        if column in parted:
            warnings.warn(
                f'the library tells the category "" of {name!r} from a missing value, and treegen '
                'cannot: both get the answer for "". To keep them apart, rename it before training',
                TreegenWarning,
                stacklevel=2,
            )
    return replace(model, features=tuple(features), trees=trees)
