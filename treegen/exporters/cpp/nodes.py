"""The style `nodes`: each tree as a constant table of the textbook's `struct TreeNode`."""

from collections.abc import Iterator
from typing import NamedTuple

from treegen.analysis.answers import has_class_leaves, leaf_classes, leaf_evidence, leaf_values
from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.core import Core
from treegen.exporters.cpp.expressions import calls_set_helpers
from treegen.exporters.cpp.literals import (
    braced,
    braced_numbers,
    constant_label_type,
    label_literal,
    listed_numbers,
    number_type,
)
from treegen.exporters.cpp.routes import BY_THRESHOLD, Routes
from treegen.exporters.rendering import render_template
from treegen.ir import Cut, Model, Tree
from treegen.ir.conditions import tests_in
from treegen.ir.notation import condition_text, name_text
from treegen.ir.structured import branches


class _Table(NamedTuple):
    nodes: list[tuple[str, str]]  # an initializer and its comment
    scores: list[str]  # by leaf; none where the labels are the scores
    width: int
    first_score: int


def core(model: Model) -> Core:
    routes = Routes(model)
    writer = _NodeWriter(model, routes)
    is_lone_tree = len(model.trees) == 1
    labels_are_scores = not has_class_leaves(model) and all(
        tree.leaves.width == 1 and _same_numbers(model, tree) for tree in model.trees
    )
    tables = [
        _Table(
            list(writer.nodes(number, tree)),
            [] if labels_are_scores else list(map(listed_numbers, tree.leaves.scores.tolist())),
            tree.leaves.width,
            tree.first_score,
        )
        for number, tree in enumerate(model.trees)
    ]
    has_model_labels = is_lone_tree or has_class_leaves(model)
    values = {
        "tables": tables,
        "is_lone_tree": is_lone_tree,
        "labels_are_scores": labels_are_scores,
        "number_type": number_type(model),
        "node_label_type": constant_label_type(model) if has_model_labels else "double",
        "tree_label_type": "Label" if has_model_labels else "double",
        "has_model_labels": has_model_labels,
        "route_tables": routes.tables,
        "route_size": max([BY_THRESHOLD, *(len(each.children) for each in routes.tables.values())]),
        "rules": routes.rules,
        "has_sets": any(
            calls_set_helpers(test.expression) for rule in routes.rules.values() for test in rule
        ),
        "base": braced([number_literal(value) for value in model.base]),
        "divisor": model.divisor,
    }
    return Core(
        render_template("cpp/nodes_walk.hpp.j2", **values),
        public_data=render_template("cpp/nodes_table.hpp.j2", **values),
        public_functions=render_template("cpp/nodes_predict.hpp.j2", **values),
        remarks=(
            "predict(tree, sample) walks from `tree`, the root of the table of TreeNode below."
            if is_lone_tree
            else "predict(*trees[i], sample) walks one tree of the tables of TreeNode below.",
        ),
    )


def _same_numbers(model: Model, tree: Tree) -> bool:
    values = leaf_values(model, tree)
    return values.shape == tree.leaves.scores.shape and bool((values == tree.leaves.scores).all())


class _NodeWriter:
    def __init__(self, model: Model, routes: Routes) -> None:
        self._model = model
        self._routes = routes
        self._names = [comment_text(name_text(feature.name)) for feature in model.features]
        self._classes = list(map(label_literal, model.classes or ()))
        self._has_class_leaves = has_class_leaves(model)

    def nodes(self, number: int, tree: Tree) -> Iterator[tuple[str, str]]:
        """Level by level, so that a node's children stand together."""
        table = "nodes" if len(self._model.trees) == 1 else f"nodes_{number}"
        labels, evidence = self._labels(tree), leaf_evidence(tree)
        is_leaf, leaf_number = tree.is_leaf.tolist(), tree.leaf_number.tolist()
        order = [(0, "")]  # each node, and the branch that leads to it if its place does not tell
        for place, (node, branch) in enumerate(order):
            if is_leaf[node]:
                leaf = leaf_number[node]
                fields = f"-1, 0, {labels[leaf]}, {{{table} + {place}, 0}}, &stay, {leaf}"
                remark = f"leaf, {evidence[leaf]}" if evidence[leaf] else "leaf"
            else:
                feature, threshold, route, remark, children = self._split(tree, node)
                span = f"{{{table} + {len(order)}, {len(children)}}}"
                fields = f"{feature}, {threshold}, {{}}, {span}, &{route}, -1"
                order += children
            yield fields, f"{place}{branch}: {remark}"

    def _labels(self, tree: Tree) -> list[str]:
        model = self._model
        if self._has_class_leaves:
            return [self._classes[position] for position in leaf_classes(model, tree)]
        values = leaf_values(model, tree)
        if len(model.trees) == 1 and model.n_outputs > 1:
            return list(map(braced_numbers, values.tolist()))
        return list(map(number_literal, values[:, 0].tolist()))

    def _split(self, tree: Tree, node: int) -> tuple[int, str, str, str, list[tuple[int, str]]]:
        model = self._model
        condition = tree.condition(node)
        if isinstance(condition, Cut):
            children = [(node + 1, ""), (int(tree.false_child[node]), "")]
            threshold = number_literal(condition.threshold, model.precision)
            route = "missing_left" if condition.missing != condition.negated else "missing_right"
            remark = f"{self._names[condition.feature]} <= {threshold.removesuffix('f')}"
            sides = children[::-1] if condition.negated else children
            return condition.feature, threshold, route, remark, sides
        fan = branches(tree, node)
        conditions = tuple(each.condition for each in fan if each.condition is not None)
        texts = [comment_text(condition_text(model, each)) for each in conditions]
        feature = tests_in(condition)[0].feature
        route = self._routes.name_of(conditions)
        if len(conditions) == 1:
            return feature, "0", route, texts[0], [(each.child, "") for each in fan]
        leads = [f" ({text})" for text in [*texts, "otherwise"]]
        children = [(each.child, lead) for each, lead in zip(fan, leads, strict=True)]
        return feature, "0", route, f"by {self._names[feature]}", children
