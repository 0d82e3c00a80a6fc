"""Training from a tree that a person wrote: joining its declarations with a table's columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from treegen.errors import TreegenError
from treegen.ir import Feature, Label, Link, Model, evaluate
from treegen.ir.conditions import opposite
from treegen.ir.features import kind_of
from treegen.ir.floats import Floats, Ints
from treegen.ir.transforms import with_more_features
from treegen.learn.holding_out import model_rows
from treegen.learn.options import Options
from treegen.loading import model_as_spelt
from treegen.lower.class_options import find_class
from treegen.lower.multiway import fallback_leaves
from treegen.lower.notation import condition_text, label_text, name_text
from treegen.runtime.messages import warn
from treegen.tables.dataset import Column, Dataset
from treegen.tables.header import Header
from treegen.tables.options import as_texts, reading_from
from treegen.tables.sources import is_path, open_table


@dataclass(frozen=True)
class Start:
    """The tree to grow from. The table that goes with it has a feature for each of its columns."""

    model: Model
    hidden: frozenset[int]  # the columns that its own tests may read, but the learner may not

    def rows_by_seed(self, columns: Floats) -> dict[int, NDArray[np.intp]]:
        """By the node of each leaf with weights: the rows that reach it, if any do."""
        (tree,) = self.model.trees
        nodes = evaluate.final_nodes(self.model, tree, columns)
        order = np.argsort(nodes, kind="stable")
        reached, firsts = np.unique(nodes[order], return_index=True)
        groups = zip(reached.tolist(), np.split(order, firsts[1:]), strict=True)
        is_decided = np.isnan(tree.leaves.weights)[tree.leaf_number]
        return {node: rows for node, rows in groups if not is_decided[node]}

    def warn_of_unreached(self, columns: Floats) -> None:
        """Such a leaf keeps what it says, which may have been written only to mark the place."""
        (tree,) = self.model.trees
        seeds = np.flatnonzero(tree.is_leaf)[~np.isnan(tree.leaves.weights)].tolist()
        expected = {*self.rows_by_seed(columns), *fallback_leaves(self.model, tree)}
        if unreached := [node for node in seeds if node not in expected]:
            path = " and ".join(self.path_to(unreached[0]))
            warn(
                f"start: no row reaches {len(unreached):,} of the leaves with weights, so what is "
                f"written there stays. The first is where {path}"
            )

    def path_to(self, leaf: int) -> list[str]:
        """The conditions on the way to this node."""
        (tree,) = self.model.trees
        node, path = 0, []
        while node != leaf:
            condition, goes_on = tree.condition(node), leaf < tree.false_child[node]
            text = condition_text(self.model, condition if goes_on else opposite(condition))
            path.append(f"({text})" if " or " in text else text)
            node = node + 1 if goes_on else int(tree.false_child[node])
        return path


def load_start(source: Any) -> Model:
    if not (is_path(source) or isinstance(source, Model)):
        raise TreegenError(f"start must be a model or the path of one, not {source!r}")
    model = model_as_spelt(source)
    obstacles = {
        "several trees": len(model.trees) > 1,
        "several targets": len(model.targets) > 1,
        "a base, a link, a scale or a formula": model.output != Link() or any(model.base),
        "scores in its leaves": model.classes and model.trees[0].leaves.class_weights is None,
    }
    for obstacle, is_there in obstacles.items():
        if is_there:
            place = source if is_path(source) else "start"
            raise TreegenError(f"{place}: training starts from one plain tree, not {obstacle}")
    return model


def options_for(model: Model, given: Mapping[str, Any]) -> tuple[dict[str, Any], set[str]]:
    """The user's options, with what the tree settles; and its columns that they say to ignore."""
    task = "regression" if model.classes is None else "classification"
    if given.get("task") not in (None, task):
        raise TreegenError(f"start: the tree is for {task}, but the task is {given['task']}")
    read = [model.columns[column] for column in model.used_features]
    needed = Header("", tuple(each.name for each in (*read, *model.columns[len(model.features) :])))
    ignored = [
        part
        for text in as_texts(given.get("ignore") or ())
        for part in ([text] if needed.matches(text) or "," not in text else text.split(","))
    ]
    forced = [feature.name for feature in read if feature.categories]
    defaults = {
        "target": model.targets[0],
        "weight": model.row_weight or None,
        "na": model.na,
        "costs": model.costs or None,
        "class_weight": dict(zip(model.classes or (), model.class_factors, strict=False)) or None,
    }
    options = defaults | {name: value for name, value in given.items() if value is not None}
    options["task"] = task
    options["categorical"] = [*as_texts(given.get("categorical") or ()), *forced]
    options["ignore"] = [name for name in ignored if not needed.matches(name)]
    return options, {needed.names[at] for name in ignored for at in needed.matches(name)}


def joined(model: Model, table: Dataset, hidden: set[str]) -> tuple[Start, Dataset]:
    """The file's features keep their places and types. The table's other columns follow."""
    header = Header("the data", tuple(feature.name for feature in table.features))
    declared, taken = [], set()
    for number, feature in enumerate(model.features):
        if header.matches(feature.name):
            at = header.find(feature.name)
            taken.add(at)
            declared.append(_as_declared(feature, table.features[at], table.columns[at]))
        elif number in model.used_features:
            raise TreegenError(
                f"start: the tree tests {feature.name!r}, which the data lacks or leaves empty"
            )
        else:
            declared.append(
                (feature, np.full(len(table), np.int32(-1) if feature.categories else np.nan))
            )
    # Where `target` names another column, that of the file's own target holds answers too.
    reserved = (*model.targets, *(let.name for let in model.lets))
    taken.update(at for name in reserved for at in header.matches(name))
    others = [at for at in range(len(table.features)) if at not in taken]
    declared += [(table.features[at], table.columns[at]) for at in others]
    features, columns = zip(*declared, strict=True)
    model = with_more_features(model, features)
    answers = table.answers if model.classes is None else _class_positions(model, table)
    inputs = Dataset(features, columns, model.targets[0], model.classes, answers, table.weights)
    compared = evaluate.as_compared(model, model_rows(inputs))
    columns = tuple(
        columns[at] if column.categories else compared[:, at].astype(model.precision)
        for at, column in enumerate(model.columns)
    )
    unseen = frozenset(at for at, column in enumerate(model.columns) if column.name in hidden)
    return Start(model, unseen), replace(inputs, features=model.columns, columns=columns)


def _as_declared(feature: Feature, found: Feature, column: Column) -> tuple[Feature, Column]:
    """The categories that only the data has go last, where no written test holds them."""
    if feature.categories is None:
        if found.kind == "text":
            raise TreegenError(
                f"start: the tree declares {feature.name!r} a number, but its column holds "
                "categories. List them in its `feature` line, or correct the data"
            )
        if found.categories:
            column = np.append(found.codes, np.nan)[column.astype(np.intp)]
        return feature, column
    labels: Sequence[Label] | None = found.categories
    if labels is None:
        values = np.unique(column[~np.isnan(column)])
        labels = [int(value) if value.is_integer() else str(value) for value in values]
        column = np.where(np.isnan(column), -1, np.searchsorted(values, column))
    categories = list(feature.categories)
    positions = _positions(feature, labels)
    for at in np.flatnonzero(positions < 0).tolist():
        label = str(labels[at]) if feature.kind == "text" else labels[at]
        if kind_of((label,)) != feature.kind:
            raise TreegenError(
                f"start: the tree gives {feature.name!r} {feature.kind} categories, "
                f"but the data has {label_text(label)}"
            )
        positions[at] = len(categories)
        categories.append(label)
    codes = np.append(positions, -1).astype(np.int32)[column.astype(np.intp)]
    return Feature(feature.name, tuple(categories)), codes


def _class_positions(model: Model, table: Dataset) -> Ints:
    labels = table.classes or ()
    positions = _positions(Feature(table.target, model.classes), labels)
    answers = positions[table.answers.astype(np.intp)]
    if (answers < 0).any():
        unknown = labels[int(table.answers[answers.argmin()])]
        raise TreegenError(
            f"start: the data has the class {label_text(unknown)}, which the tree lacks. Add it "
            f"to the line `target {name_text(model.targets[0])}`, or remove its rows"
        )
    return answers


def _positions(feature: Feature, labels: Sequence[Label]) -> Ints:
    """Among the feature's categories, or -1. They are matched as `predict` would match them."""
    frame = pd.DataFrame({feature.name: list(map(str, labels))})
    with open_table(frame, reading_from()) as table:
        matched = feature.positions(table.whole()(0).encode(feature)).tolist()
    count = len(feature.categories or ())
    return np.array(
        [
            feature.position_of.get(label, at if at < count else -1)
            for label, at in zip(labels, matched, strict=True)
        ],
        np.int32,
    )


def check_start(model: Model, options: Options) -> None:
    """Refuse what the tree cannot hold, and warn if nothing can grow."""
    (tree,) = model.trees
    label = options.unseen_label
    if label is not None and find_class(model.classes or (), label) is None:
        raise TreegenError(f"unseen_label: first add {label!r} to the start tree's `target` line")
    depths = tree.node_depth[tree.is_leaf][~np.isnan(tree.leaves.weights)]
    if not len(depths):
        example = "0 weight 1" if model.classes is None else '"yes" {"yes": 1}'
        warn(
            "start: nothing can grow, since every leaf is a decision. Give a leaf any weight, "
            f"as in `return {example}`, to have it learnt"
        )
    elif options.max_depth is not None and 0 < depths.min() >= options.max_depth:
        warn(
            f"start: nothing can grow, since max_depth counts the {depths.min()} written tests too"
        )
    elif options.max_leaves is not None and 1 < len(tree.leaves) >= options.max_leaves:
        warn(
            f"start: nothing can grow, since max_leaves counts the {len(tree.leaves):,} written "
            "leaves too"
        )
