"""The style `nodes`: each tree as a constant table of the textbook's `struct TreeNode`."""

from typing import NamedTuple

from treegen.exporters.c_syntax import number_literal
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.expressions import helpers_in
from treegen.exporters.cpp.node_entries import Entry, NodeWriter
from treegen.exporters.cpp.routes import BY_THRESHOLD, Routes
from treegen.exporters.cpp.syntax import braced, constant_label_type, listed_numbers, number_type
from treegen.exporters.rendering import render_template
from treegen.ir import Model, Tree
from treegen.lower.leaf_text import has_class_leaves, leaf_values


class _Table(NamedTuple):
    arrays: dict[str, list[Entry]]
    scores: list[str]  # by leaf; none where the labels are the scores
    width: int
    first_score: int


def core(model: Model) -> Core:
    routes = Routes(model)
    writer = NodeWriter(model, routes)
    is_lone_tree = len(model.trees) == 1
    labels_are_scores = not has_class_leaves(model) and all(
        tree.leaves.width == 1 and _same_numbers(model, tree) for tree in model.trees
    )
    tables = [
        _Table(
            writer.arrays(number, tree),
            [] if labels_are_scores else list(map(listed_numbers, tree.leaves.scores.tolist())),
            tree.leaves.width,
            tree.first_score,
        )
        for number, tree in enumerate(model.trees)
    ]
    has_model_labels = is_lone_tree or has_class_leaves(model)
    values = {
        "tables": tables,
        "has_lets": model.used_columns != model.used_features,
        "is_lone_tree": is_lone_tree,
        "labels_are_scores": labels_are_scores,
        "has_full_width": all(tree.leaves.width == model.n_scores for tree in model.trees),
        "number_type": number_type(model),
        "node_label_type": constant_label_type(model) if has_model_labels else "double",
        "tree_label_type": "Label" if has_model_labels else "double",
        "has_model_labels": has_model_labels,
        "route_tables": routes.tables,
        "route_size": max([BY_THRESHOLD, *(len(each.children) for each in routes.tables.values())]),
        "rules": routes.rules,
        "helpers": helpers_in(
            *(test.expression for rule in routes.rules.values() for test in rule)
        ),
        "base": braced([number_literal(value) for value in model.base]),
        "divisor": model.divisors[0],
    }
    return Core(
        render_template("cpp/nodes_walk.hpp.j2", **values),
        public_data=render_template("cpp/nodes_table.hpp.j2", **values),
        public_functions=render_template("cpp/nodes_predict.hpp.j2", **values),
        comments=(
            "predict(tree, sample) walks from `tree`, the root of the table of TreeNode below."
            if is_lone_tree
            else "predict(*trees[i], sample) walks one tree of the tables of TreeNode below.",
        ),
    )


def _same_numbers(model: Model, tree: Tree) -> bool:
    values = leaf_values(model, tree)
    return values.shape == tree.leaves.scores.shape and bool((values == tree.leaves.scores).all())
