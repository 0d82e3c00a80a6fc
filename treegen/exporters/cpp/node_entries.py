"""A tree as the initializers of its `TreeNode`s."""

from typing import NamedTuple

from treegen.exporters.c_syntax import comment_text, number_literal
from treegen.exporters.cpp.routes import Routes
from treegen.exporters.cpp.syntax import braced_numbers, label_literal
from treegen.ir import Cut, Model, Tree
from treegen.ir.conditions import tests_in
from treegen.lower.leaf_text import has_class_leaves, leaf_classes, leaf_evidence, leaf_values
from treegen.lower.multiway import branches
from treegen.lower.notation import condition_text, name_text

# clang takes quadratic time over one constant array, and gives up near 100,000 nodes.
_NODES_OF_AN_ARRAY = 4096


class Entry(NamedTuple):
    fields: str
    comment: str


class _Split(NamedTuple):
    feature: int
    threshold: str
    route: str
    comment: str
    children: list[tuple[int, str]]  # each with its branch, where its place does not tell


class NodeWriter:
    def __init__(self, model: Model, routes: Routes) -> None:
        self._model = model
        self._routes = routes
        self._names = [comment_text(name_text(feature.name)) for feature in model.columns]
        self._classes = list(map(label_literal, model.classes or ()))
        self._has_class_leaves = has_class_leaves(model)

    def arrays(self, number: int, tree: Tree) -> dict[str, list[Entry]]:
        """Level by level, so that a node's children stand together: in its array or a later one."""
        first = "nodes" if len(self._model.trees) == 1 else f"nodes_{number}"
        labels, evidence = self._labels(tree), leaf_evidence(tree, self._model)
        is_leaf, leaf_number = tree.is_leaf.tolist(), tree.leaf_number.tolist()
        arrays: dict[str, list[Entry]] = {first: []}
        last, taken = first, 1
        waiting = [
            (0, "", first)
        ]  # a node, the branch of a multiway split that leads to it, and its array
        for node, branch, array in waiting:
            place = len(arrays[array])
            if is_leaf[node]:
                leaf = leaf_number[node]
                fields = f"-1, 0, {labels[leaf]}, {{{array} + {place}, 0}}, &stay, {leaf}"
                comment = f"leaf, {evidence[leaf]}" if evidence[leaf] else "leaf"
            else:
                feature, threshold, route, comment, children = self._split(tree, node)
                if taken >= _NODES_OF_AN_ARRAY:
                    last, taken = f"{first}_part_{len(arrays)}", 0
                    arrays[last] = []
                span = f"{{{last} + {taken}, {len(children)}}}"
                fields = f"{feature}, {threshold}, {{}}, {span}, &{route}, -1"
                waiting += [(child, lead, last) for child, lead in children]
                taken += len(children)
            arrays[array].append(Entry(fields, f"{place}{branch}: {comment}"))
        return arrays

    def _labels(self, tree: Tree) -> list[str]:
        model = self._model
        if self._has_class_leaves:
            return [self._classes[position] for position in leaf_classes(model, tree)]
        values = leaf_values(model, tree)
        if len(model.trees) == 1 and model.n_outputs > 1:
            return list(map(braced_numbers, values.tolist()))
        return list(map(number_literal, values[:, 0].tolist()))

    def _split(self, tree: Tree, node: int) -> _Split:
        model = self._model
        condition = tree.condition(node)
        if isinstance(condition, Cut):
            children = [(node + 1, ""), (int(tree.false_child[node]), "")]
            threshold = number_literal(condition.threshold, model.precision)
            route = "missing_left" if condition.missing != condition.negated else "missing_right"
            comment = f"{self._names[condition.feature]} <= {threshold.removesuffix('f')}"
            sides = children[::-1] if condition.negated else children
            return _Split(condition.feature, threshold, route, comment, sides)
        multiway = branches(tree, node)
        conditions = tuple(each.condition for each in multiway if each.condition is not None)
        texts = [comment_text(condition_text(model, each)) for each in conditions]
        feature = tests_in(condition)[0].feature
        route = self._routes.name_of(conditions)
        if len(conditions) == 1:
            return _Split(feature, "0", route, texts[0], [(each.child, "") for each in multiway])
        leads = [f" ({text})" for text in [*texts, "otherwise"]]
        children = [(each.child, lead) for each, lead in zip(multiway, leads, strict=True)]
        return _Split(feature, "0", route, f"by {self._names[feature]}", children)
